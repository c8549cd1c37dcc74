"""Calls: choosing an overload, and inferring its type parameters from the arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from . import signatures
from .assignability import assignable, element_of, overloads_of, subtype
from .inference import covering, infer
from .members import receiver, skippable
from .narrowing import grown, guarded, narrowed
from .recursion import checked, folds
from .rules import IllTyped, Tree, judgement
from .scopes import FlowScope, joined
from .syntax import ast
from .types import (
    ANY,
    CONSTRUCT,
    GROWS,
    NEVER,
    NUMBER,
    OWED,
    UNKNOWN,
    Function,
    Signature,
    Type,
    TypeParameter,
    between,
    contains,
    described,
    each,
    either,
    members,
    only,
    substituted,
    widened,
)
from .wants import ANYTHING, ITERABLE, Form, Typed, TypeWant

Overloads = tuple[Signature, ...]
Relation = Callable[[Type, Type], bool]

_UNCHECKED = (Signature((), 0, ANY, ANY),)


def callee(typed: Typed) -> Overloads:
    if typed.type is OWED:
        return _UNCHECKED
    if typed.type is GROWS:
        return (Signature((), 0, ANY, NUMBER),)
    if typed.form & Form.LAMBDA:
        raise IllTyped("a function may not be called where it is written")
    type_ = receiver(typed)
    if overloads := (_UNCHECKED if type_ is ANY else overloads_of(type_)):
        return overloads
    raise IllTyped(lambda: f"{typed} is {described(type_)}, which cannot be called")


def constructors(class_: Typed, given: tuple[Type, ...] | None) -> Overloads:
    overloads = overloads_of(class_.type, CONSTRUCT)
    if given is not None:
        overloads = tuple(
            instantiated(overload, dict(zip(overload.variables, given, strict=True)))
            for overload in overloads
            if len(overload.variables) == len(given)
        )
    if not overloads:
        raise IllTyped(f"{class_} cannot be constructed like this")
    return overloads


def instantiated(signature: Signature, chosen: dict[TypeParameter, Type]) -> Signature:
    if not signature.variables:
        return signature
    return replace(signature.map(lambda part: substituted(part, chosen)), variables=())


def call(function: Typed, arguments: Tree, context: Type | None) -> Typed:
    overloads = callee(function)
    signature, given, scope = resolved(
        arguments, overloads, function.scope, guide(overloads, context)
    )
    owner = function.reference.owner if function.reference else None
    tested = None
    if function.type is OWED:
        assert function.reference and scope.owed is not None
        scope = scope.owing(scope.owed | {str(function.reference.path[0])})
    elif function.type is GROWS:
        assert owner and owner.reference
        for argument in given:
            scope = grown(scope, owner.reference, argument.type)
    elif (guard := signature.guards) and signature.guards_this and owner:
        tested = narrowed(scope, owner, lambda type_: between(guard, type_)), scope
    elif guard and given and not signature.guards_this:
        tested = guarded(scope, given[0], guard)
    if function.unless_skipped:
        skipped = skippable(function, signature.returns)
        return Typed(skipped, scope, Form.ACCESS, unless_skipped=signature.returns)
    return Typed(signature.returns, scope, Form.ACCESS, branches=tested)


def guide(overloads: Overloads, context: Type | None) -> Type | None:
    """The context of a call, where it can matter."""
    return context if any(overload.variables for overload in overloads) else None


@judgement
def resolved(
    arguments: Tree, overloads: Overloads, scope: FlowScope, context: Type | None
) -> tuple[Signature, tuple[Typed, ...], FlowScope]:
    """As `tsc` does: the first overload that fits without the help of `any`, else the first."""
    trees = list(arguments)
    fitting = [s for s in overloads if s.required <= len(trees) and _has_room(s, trees)]
    failure = IllTyped(lambda: f"{overloads[-1]} does not take {len(trees)} argument(s)")
    settled: dict[Tree, tuple[Type, ...]] = {}
    for relation in (subtype, assignable)[len(overloads) == 1 :]:
        for signature in fitting:
            attempt = _OverloadAttempt(signature, scope, context)
            try:
                attempt.take_values(trees, relation)
                return attempt.take_functions(trees, relation, settled)
            except IllTyped as error:
                failure = IllTyped(error.why)
    raise failure


def _has_room(signature: Signature, trees: Sequence[Tree]) -> bool:
    if any(isinstance(tree, ast.Spread) for tree in trees[: len(signature.parameters)]):
        return False
    return signature.rest is not None or len(trees) <= len(signature.parameters)


def viable(
    overloads: Overloads, trees: Sequence[Tree], scope: FlowScope, context: Type | None
) -> Overloads:
    """The overloads that the first arguments leave."""
    kept, failure = [], IllTyped("no overload takes these arguments")
    for signature in (s for s in overloads if _has_room(s, trees)):
        try:
            _OverloadAttempt(signature, scope, context).take_values(trees, assignable)
            kept.append(signature)
        except IllTyped as error:
            failure = IllTyped(error.why)
    if not kept:
        raise failure
    return tuple(kept)


def next_argument(
    overloads: Overloads,
    trees: Sequence[Tree],
    position: int,
    scope: FlowScope,
    context: Type | None,
) -> Type:
    """What the argument after `trees` may be. A parameter that a later one decides is `any`."""
    values: list[Type] = []
    function: list[Type] = []
    for signature in overloads:
        if (parameter := signature.at(position)) is None:
            continue
        if signature.variables:
            attempt = _OverloadAttempt(signature, scope, context)
            attempt.take_values(trees, assignable)
            later = signature.parameters[position + 1 :]
            for variable in signature.variables:
                if _is_function(parameter) and any(_mentions(t, variable) for t in later):
                    attempt.fixed[variable] = ANY
            parameter = attempt.context_of(parameter, len(signature.parameters) + 4)
        values.append(only(parameter, lambda member: not isinstance(member, Function)))
        function = [m for m in members(parameter) if isinstance(m, Function)] or function
    if not values:
        raise IllTyped(lambda: f"{overloads[-1]} takes no more arguments")
    return either(*values, *function)


def _is_function(type_: Type) -> bool:
    return any(isinstance(member, Function) for member in members(type_))


def _mentions(type_: Type, variable: TypeParameter) -> bool:
    return contains(type_, variable.__eq__)


def _infer_known(
    pairs: list[tuple[Type | None, Type]], found: dict[TypeParameter, list[Type]]
) -> None:
    for source, target in pairs:
        if source is not None:
            infer(source, target, found)


@dataclass(slots=True)
class _OverloadAttempt:
    """One overload, tried on the arguments: first the values, then the functions."""

    signature: Signature
    scope: FlowScope
    context: Type | None
    hints: dict[TypeParameter, list[Type]] = field(default_factory=dict)
    """What the type wanted of the result suggests."""
    found: dict[TypeParameter, list[Type]] = field(default_factory=dict)
    taken: dict[TypeParameter, list[Type]] = field(default_factory=dict)
    """What the parameters of function arguments are declared to take."""
    fixed: dict[TypeParameter, Type] = field(default_factory=dict)
    """Those that a function's parameters have been typed by."""
    given: list[Typed] = field(default_factory=list)

    def take_values(self, trees: Sequence[Tree], relation: Relation) -> None:
        variables = self.signature.variables
        self.hints = {variable: [] for variable in variables}
        self.found = {variable: [] for variable in variables}
        self.taken = {variable: [] for variable in variables}
        if self.context and variables:
            infer(self.context, self.signature.returns, self.hints)
        for position, tree in enumerate(trees):
            parameter = self.signature.at(position) or NEVER
            if isinstance(tree, ast.Lambda):
                self.given.append(Typed(NEVER, self.scope))
                if variables and (expected := signatures.expected(parameter)):
                    self._note_annotations(tree, expected)
                continue
            if isinstance(tree, ast.Spread):
                whole = checked(tree.children[0], self.scope, ITERABLE)
                given = Typed(element_of(whole.type) or NEVER, whole.scope)
            else:
                context = TypeWant("", self.context_of(parameter, 0)).context
                given = ANYTHING.check(folds.typed(tree, self.scope, context))
            self.given.append(given)
            self.scope = given.scope
            if variables:
                infer(given.type, parameter, self.found)
                self._note_taken(given.type, parameter)
        self._check(relation, self._choices(final=False))

    def _note_annotations(self, function: Tree, expected: Signature) -> None:
        """Where a parameter has no type, the types that are written count as those of values."""
        annotations = signatures.written_types(function, self.scope)
        pairs = list(zip(annotations, expected.parameters, strict=False))
        _infer_known(pairs, self.taken)
        if None in annotations:
            pairs.append((signatures.written_result(function, self.scope), expected.returns))
            _infer_known(pairs, self.found)

    def _note_taken(self, function: Type, parameter: Type) -> None:
        if expected := signatures.expected(parameter):
            for overload in overloads_of(function)[-1:]:
                pairs = [(overload.at(at), wanted) for at, wanted in enumerate(expected.parameters)]
                _infer_known(pairs, self.taken)

    def take_functions(
        self, trees: Sequence[Tree], relation: Relation, settled: dict[Tree, tuple[Type, ...]]
    ) -> tuple[Signature, tuple[Typed, ...], FlowScope]:
        for position, tree in enumerate(trees):
            if isinstance(tree, ast.Lambda):
                parameter = self.signature.at(position) or NEVER
                annotations = signatures.written_types(tree, self.scope)
                context = self.context_of(parameter, len(annotations) * (None in annotations))
                # `tsc` types the parameters once, by the first overload that gets this far.
                if None in annotations and (expected := signatures.expected(context)):
                    pairs = zip(expected.parameters, annotations, strict=False)
                    types = tuple(type_ for type_, written in pairs if written is None)
                    if settled.setdefault(tree, types) != types:
                        raise IllTyped("the parameters of this function fit no overload")
                given = folds.typed(tree, self.given[position].scope, context)
                self.given[position] = given
                self.scope = self.scope.owing(joined(self.scope, given.scope).owed)
                infer(given.type, parameter, self.found)
        return self._check(relation, self._choices(final=True)), tuple(self.given), self.scope

    def context_of(self, parameter: Type, typed_by_it: int) -> Type:
        """The parameter as an argument sees it, whose first parameters it has to type."""
        if not self.signature.variables:
            return parameter
        if expected := signatures.expected(parameter):
            for variable in self.signature.variables:
                needed = any(_mentions(t, variable) for t in expected.parameters[:typed_by_it])
                if needed and variable not in self.fixed:
                    self.fixed[variable] = widened(self._choice(variable) or UNKNOWN)
        hinted = {variable: either(*hints) for variable, hints in self.hints.items() if hints}

        def seen(member: Type) -> Type:
            known = substituted(member, hinted | self.fixed)
            if not (isinstance(member, Function) and isinstance(known, Function)):
                return known
            # A function's result is guided by the hints alone, not by the other arguments.
            returns = substituted(member.overloads[0].returns, hinted)
            return Function((replace(known.overloads[0], returns=returns),))

        return each(parameter, seen)

    def _choice(self, variable: TypeParameter) -> Type | None:
        found, taken = self.found[variable], self.taken[variable]
        if not (found or taken):
            # Some of our wants are no context to `tsc`, and any of them would decide a bare result.
            hints = [] if variable in members(self.signature.returns) else self.hints[variable]
            return either(*hints) if hints else None
        given = covering(found) if found else NEVER
        is_usable = given not in (NEVER, ANY) and all(assignable(t, widened(given)) for t in found)
        if not taken or (is_usable and any(assignable(given, type_) for type_ in taken)):
            return given
        return reduce(lambda least, type_: type_ if subtype(type_, least) else least, taken)

    def _choices(self, final: bool) -> dict[TypeParameter, Type]:
        chosen = {}
        for variable in self.signature.variables:
            choice = self.fixed.get(variable) or self._choice(variable)
            if (
                choice
                and variable not in members(self.signature.returns)
                and self._is_bare(variable)
            ):
                choice = widened(choice)
            if final and (bound := self._bound(variable)):
                if not (choice and self.found[variable]):
                    choice = between(NEVER, UNKNOWN)
                elif not assignable(choice, bound):
                    raise IllTyped(f"this tests for {choice}, which is no {bound}")
            if choice or final:
                chosen[variable] = choice or UNKNOWN
        return chosen

    def _bound(self, variable: TypeParameter) -> Type | None:
        """In the real library, the `S` of a test `(x: T) => x is S` extends `T`."""
        tests = filter(None, map(signatures.expected, self.signature.parameters))
        return next((test.at(0) for test in tests if test.guards == variable), None)

    def _is_bare(self, variable: TypeParameter) -> bool:
        """Whether it is the whole type of a parameter, so that a literal for it widens."""
        parameters = (*self.signature.parameters, self.signature.rest or NEVER)
        return any(variable in members(parameter) for parameter in parameters)

    def _check(self, relation: Relation, chosen: dict[TypeParameter, Type]) -> Signature:
        signature = instantiated(self.signature, chosen)
        for position, given in enumerate(self.given):
            parameter = signature.at(position) or NEVER
            if not relation(given.type, parameter):
                TypeWant("this argument", parameter).check(given)
                raise IllTyped("no overload takes these arguments")
        return signature
