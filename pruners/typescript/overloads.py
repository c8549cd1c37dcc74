"""Choosing among the signatures of a callee, and inferring the type arguments of one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from chopchop.rules import Refused, require

from .assignability import assignable, related
from .contexts import keeps_literal, member_context, signature_context, stored
from .inference import FROM_RESULT, Inference, opened
from .judgements import typed, unsupported
from .own_results import OwnResults, own_results
from .scopes import NO_NOTES, FlowScope, Notes
from .shapes import is_generic, parameter_at, rest_element, shape_of, spread_out
from .spelling import described
from .structures import ASSIGNABLE, NEEDS_ITSELF, SUBTYPE, least_arguments
from .substitution import filled, instantiated, occurs
from .syntax import Tree, ast, elements
from .types import (
    HAS_UNMODELED,
    HAS_VARIABLE,
    NEVER,
    UNKNOWN,
    UNSETTLED,
    VOID,
    Array,
    InferenceVariable,
    Object,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import present, regular
from .wants import Form, Typed, TypeWant, guided
from .world import TypeWorld

ARGUMENT = "this argument"


class Argument(NamedTuple):
    """One argument, as it was typed when it was written."""

    type: Type
    """For a spread, that of each element."""
    written: Typed | None = None
    before: FlowScope | None = None
    spread: Type | None = None
    tree: Tree = None

    @property
    def form(self) -> int:
        return self.written.form if self.written else 0


class CallSetting(NamedTuple):
    world: TypeWorld
    this: Type | None
    """The owner of the method that is called."""
    expected: Type | None
    """The context of the call itself."""


def has_room(signature: Signature, arguments: tuple[Argument, ...]) -> bool:
    spreads = [position for position, argument in enumerate(arguments) if argument.spread]
    if spreads:
        return spreads[0] >= signature.required and bool(signature.rest)
    return bool(signature.rest) or len(arguments) <= len(signature.parameters)


def has_enough(world: TypeWorld, signature: Signature, arguments: tuple[Argument, ...]) -> bool:
    return len(arguments) >= signature.required or len(arguments) >= least_arguments(
        world, signature
    )


class GenericCall:
    """The inference for one generic signature, argument by argument."""

    def __init__(self, setting: CallSetting, signature: Signature) -> None:
        world = self._world = setting.world
        self.variables, self.signature = signature.variables, spread_out(world, opened(signature))
        self.inference = Inference(world, self.variables, self.signature.returns)
        self._expected: dict[TypeParameter, Type | None] = {}
        if setting.expected and setting.expected is not UNSETTLED:
            outer = filled(setting.expected, lambda variable: variable.expected or variable)
            self.inference.infer(outer, self.signature.returns, FROM_RESULT)
            self._expected = {p: self.inference.inferred(p) for p in self.variables}
            if outer.traits & HAS_VARIABLE:
                self._expect_shapes(filled(outer, lambda variable: variable.parameter))
            # In `pipe(map(f), map(g))`, the argument before says what `g` takes.
            if (known := filled(setting.expected, _as_inferred)) is not outer:
                self.inference = Inference(world, self.variables, self.signature.returns)
                self.inference.infer(known, self.signature.returns, FROM_RESULT)
        if self.signature.this and setting.this:
            self.inference.infer(setting.this, self.signature.this)

    def _expect_shapes(self, outer: Type) -> None:
        """In `new Map(a.map(x => [x, 1]))` a pair is expected, though not yet of which types."""
        shapes = Inference(self._world, self.variables, self.signature.returns)
        shapes.infer(outer, self.signature.returns, FROM_RESULT)
        for parameter, known in self._expected.items():
            if known is None and (found := shapes.inferred(parameter)) and not is_generic(found):
                self._expected[parameter] = found

    def takes_whole_rest(self, position: int) -> bool:
        rest = self.signature.rest
        return (
            position >= len(self.signature.parameters)
            and rest is not None
            and type(rest) is not Array
        )

    def learn(self, position: int, type_: Type) -> None:
        taken = parameter_at(self._world, self.signature, position)
        if taken and not self.takes_whole_rest(position):
            if keeps_literal(
                self._world,
                type_,
                filled(taken, lambda v: self._expected.get(v.parameter) or NEVER),
            ):
                type_ = regular(type_)
            self.inference.infer(type_, taken)

    def context(self, position: int, is_final: bool) -> Type | None:
        """The type of a parameter, whose variables say what has been inferred so far."""
        world, signature = self._world, self.signature
        taken = parameter_at(world, signature, position)
        if taken is None or not taken.traits & HAS_VARIABLE:
            return taken
        later = [*signature.parameters[position + 1 :]]
        later = [type_ for type_ in later if not _is_function(world, type_)]

        def suggested(variable: InferenceVariable) -> Type:
            parameter = variable.parameter
            is_open = not is_final and (
                any(occurs(variable, type_) for type_ in later)
                or (not _is_function(world, taken) and not self.inference.inferred(parameter))
            )
            guess = UNSETTLED if is_open else self.inference.guess(parameter)
            return InferenceVariable(parameter, guess, self._expected.get(parameter))

        return filled(taken, suggested)

    def learn_written(self, position: int, callback: Tree, given: Signature) -> None:
        """Infers from the types that a callback spells out, before the others are decided."""
        taken = present(
            self._world.resolved(parameter_at(self._world, self.signature, position) or NEVER)
        )
        if type(callback) not in (ast.Arrow, ast.FunctionValue) or is_generic(taken):
            return
        untyped = set(_untyped_places(callback))
        for call in shape_of(self._world, taken).calls:
            for place, type_ in enumerate(given.parameters):
                if place not in untyped:
                    self.inference.infer(type_, parameter_at(self._world, call, place) or NEVER)
            if callback.children[-2].children[2] is not None:
                self.inference.infer(given.returns, call.returns)

    def fix_for(self, position: int, callback: Tree) -> None:
        """Decides the type arguments that the parameters of a callback need."""
        taken = parameter_at(self._world, self.signature, position) or NEVER
        for choice in members(self._world.resolved(taken)):
            if type(callback) is ast.Object and not is_generic(choice):
                self._fix_for_members(choice, callback)
            for call in shape_of(self._world, choice).calls if not is_generic(choice) else ():
                for place in _untyped_places(callback):
                    needed = parameter_at(self._world, call, place) or NEVER
                    filled(needed, lambda variable: self.inference.fix(variable.parameter))

    def _fix_for_members(self, taken: Type, object_: Tree) -> None:
        """The same for the callbacks in an object, where earlier arguments have a say."""
        world, inference = self._world, self.inference
        for part in elements(object_.children[0]):
            if type(part) in (ast.Property, ast.ObjectMethod):
                is_method = type(part) is ast.ObjectMethod
                name = getattr(part.children[is_method], "text", "")
                context = member_context(world, taken, name) or NEVER
                for call in shape_of(world, present(world.resolved(context))).calls:
                    for place in _untyped_places(part if is_method else part.children[1]):
                        filled(
                            parameter_at(world, call, place) or NEVER,
                            lambda v: (
                                inference.fix(v.parameter) if inference.inferred(v.parameter) else v
                            ),
                        )


def _as_inferred(variable: InferenceVariable) -> Type:
    parameter = variable.parameter
    is_open = variable.guess in (None, UNKNOWN, UNSETTLED, parameter.default, parameter.bound)
    return (None if is_open else variable.guess) or variable.expected or variable


def _is_function(world: TypeWorld, type_: Type) -> bool:
    found = present(world.resolved(type_))
    return not is_generic(found) and any(shape_of(world, member).calls for member in members(found))


def _untyped_places(tree: Tree) -> Iterator[int]:
    while type(tree) is ast.Parenthesized:
        tree = tree.children[0]
    if type(tree) is ast.ShortArrow:
        yield 0
    elif type(tree) in (ast.Arrow, ast.FunctionValue, ast.ObjectMethod):
        for place, parameter in enumerate(tree.children[-2].children[1]):
            if len(parameter.children) > 1 and parameter.children[1] is None:
                yield place


def _is_taken_whole(rest: Type) -> bool:
    return is_generic(rest) or rest is NEVER or type(rest) is UnionType


def _misfit(argument: Argument, type_: Type, taken: Type) -> str:
    subject = argument.written or "this"
    return f"{subject} is {described(type_)}, and {ARGUMENT} must be {described(taken)}"


def is_postponed(argument: Argument) -> bool:
    """Whether its type follows from the other arguments: a callback, or a generic function."""
    type_ = argument.type
    is_generic_function = (
        type(type_) is Object and len(type_.calls) == 1 and bool(type_.calls[0].variables)
    )
    return bool(argument.form & Form.SENSITIVE) or is_generic_function


class OverloadResolution:
    """Checks finished arguments against each signature in turn, as `tsc` does."""

    def __init__(self, setting: CallSetting, arguments: tuple[Argument, ...]) -> None:
        self._setting, self._world, self._arguments = setting, setting.world, arguments
        self._notes = [a.written.scope.notes if a.written else NO_NOTES for a in arguments]
        self._callbacks: dict[int, tuple[object, Type | Refused]] = {}
        """A callback keeps the parameters that it got first, whichever signature is chosen."""
        self._calls: dict[int, Type] = {}
        """So does a generic call keep its type arguments."""
        self._own: dict[int, OwnResults] = {}

    def chosen(self, signatures: tuple[Signature, ...]) -> tuple[Signature, Notes]:
        """The signature without type parameters, and what the arguments owe under it."""
        refusal = None
        for relation in (SUBTYPE, ASSIGNABLE)[len(signatures) == 1 :]:
            for signature in signatures:
                try:
                    found = self._attempt(signature, relation)
                except Refused as error:
                    if error.why == NEEDS_ITSELF:
                        raise
                    refusal = error
                    continue
                notes = NO_NOTES
                for part in self._notes:
                    notes = notes.merged(part)
                return found, notes
        assert refusal is not None
        raise refusal

    def _attempt(self, signature: Signature, relation: str) -> Signature:
        world, arguments = self._world, self._arguments
        postponed = [place for place, argument in enumerate(arguments) if is_postponed(argument)]
        others = [place for place in range(len(arguments)) if place not in postponed]
        types: dict[int, Type] = {}
        self._own = {}
        if signature.variables:
            if any(p.is_const for p in signature.variables) and not world.is_judged:
                is_literal = any(argument.form & Form.OF_CONTEXT for argument in arguments)
                require(
                    not (is_literal or signature.rest),
                    "this use of a `const` type parameter is not supported",
                )
            call = GenericCall(self._setting, signature)
            self._note_own_results(call)
            for place in others:
                types[place] = self._retyped(place, call.context(place, True))
                call.learn(place, types[place])
            self._learn_rest(call, types)
            if postponed:
                so_far = spread_out(
                    world,
                    instantiated(
                        signature,
                        [call.inference.inferred(p) or UNSETTLED for p in signature.variables],
                    ),
                )
                for place in others:
                    if not call.takes_whole_rest(place):
                        self._check(so_far, place, types[place], relation)
            for place in postponed:
                types[place] = self._learn_postponed(call, place)
            self._learn_rest(call, types)
            signature = instantiated(signature, call.inference.solution())
        signature = spread_out(world, signature)
        if not (has_room(signature, arguments) and has_enough(world, signature, arguments)):
            raise Refused("this call has the wrong number of arguments")
        if (
            signature.this
            and signature.this is not VOID
            and not assignable(world, self._setting.this or VOID, signature.this)
        ):
            raise Refused(f"this must be called on {described(signature.this)}")
        if signature.this and signature.this.traits & HAS_UNMODELED and not world.is_judged:
            unsupported("this call")
        for place in (*others, *postponed):
            self._check(signature, place, types.get(place), relation)
        if signature.rest and _is_taken_whole(signature.rest):
            context = None if is_generic(signature.rest) else rest_element(world, signature.rest)
            given = self._rest(len(signature.parameters), {}, context)
            TypeWant("what is passed", signature.rest).require(world, given)
        return signature

    def _note_own_results(self, call: GenericCall) -> None:
        world, arguments = self._world, self._arguments
        if world.is_judged or not any(argument.tree for argument in arguments):
            return
        taken = [parameter_at(world, call.signature, place) for place in range(len(arguments))]
        trees = [argument.tree for argument in arguments]
        for place, own in own_results(world, zip(trees, taken, strict=True)).items():
            sharing = [
                argument
                for other, argument in enumerate(arguments)
                if other != place and any(occurs(v, taken[other] or NEVER) for v in own.variables)
                if not (call.takes_whole_rest(place) and call.takes_whole_rest(other))
            ]
            if any(_is_function(world, a.type) and not a.form & Form.SENSITIVE for a in sharing):
                continue  # It is compared with that function, or with a parameter of it.
            # A callback that gets the function may call it, which widens its result, or may not.
            is_passed_on = any(argument.form & Form.SENSITIVE for argument in sharing)
            want = guided(call.context(place, False))
            widened = self._typed(place, want) if is_passed_on else None
            self._own[place] = own
            if widened and self._typed(place, want) is not widened:
                unsupported("a function that returns a literal and has no return type, here,")

    def _learn_postponed(self, call: GenericCall, place: int) -> Type:
        argument, world = self._arguments[place], self._world
        type_ = argument.type
        if argument.form & Form.SENSITIVE:
            if type(type_) is Object and type_.fields:  # Its other members come first.
                plain = [(n, m) for n, m in type_.fields if not _is_function(world, m.type)]
                call.learn(place, Object(tuple(plain), origin="literal"))
            elif type(type_) is Object and type_.calls:
                call.learn_written(place, argument.tree, type_.calls[0])
            call.fix_for(place, argument.tree)
            type_ = self._retyped(place, call.context(place, True))
        elif context := signature_context(world, call.context(place, True)):
            assert type(type_) is Object
            bare = Signature(context.parameters, context.required, context.rest, UNKNOWN)
            type_ = Object(calls=(world.in_context(type_.calls[0], bare),))
        elif place in self._own:
            type_ = self._typed(place, guided(call.context(place, True)))
        call.learn(place, type_)
        return type_

    def _learn_rest(self, call: GenericCall, types: dict[int, Type]) -> None:
        size = len(call.signature.parameters)
        if (
            call.signature.rest
            and call.takes_whole_rest(size)
            and all(place in types for place in range(size, len(self._arguments)))
        ):
            context = rest_element(self._world, call.signature.rest)
            call.inference.infer(self._rest(size, types, context), call.signature.rest)

    def _rest(self, start: int, types: dict[int, Type], context: Type | None) -> Type:
        """The arguments from a position on, as a tuple."""
        elements: list[Type] = []
        for place, argument in enumerate(self._arguments[start:], start):
            if argument.spread:
                others = [a.type for a in self._arguments[place:]]
                rest = argument.spread if len(others) == 1 else Array(either(*others))
                return Tuple(tuple(elements), len(elements), rest) if elements else rest
            elements.append(stored(self._world, types.get(place, argument.type), context))
        return Tuple(tuple(elements), len(elements))

    def _check(self, signature: Signature, place: int, known: Type | None, relation: str) -> None:
        world, argument = self._world, self._arguments[place]
        last = len(signature.parameters) if argument.spread else place
        for position in range(place, max(last, place) + 1):
            if (
                position >= len(signature.parameters)
                and signature.rest
                and _is_taken_whole(signature.rest)
            ):
                return
            taken = parameter_at(world, signature, position) or NEVER
            is_kept = known and argument.form & (Form.LAMBDA | Form.SENSITIVE)
            type_ = known if known and is_kept else self._retyped(place, taken)
            if not related(world, type_, taken, relation):
                raise Refused(partial(_misfit, argument, type_, taken))

    def _retyped(self, place: int, context: Type | None) -> Type:
        argument = self._arguments[place]
        may_change = argument.form & Form.OF_CONTEXT or place in self._own
        if not may_change or argument.before is None or context is None:
            return argument.type
        if argument.form & Form.ACCESS and not (
            argument.form & Form.SENSITIVE or self._world.is_judged
        ):
            if place not in self._calls:
                self._calls[place] = self._typed(place, guided(context))
            return self._calls[place]
        if not argument.form & Form.SENSITIVE:
            want = TypeWant(ARGUMENT, context) if argument.form & Form.LAMBDA else guided(context)
            return self._typed(place, want)
        signature = signature_context(self._world, context)
        places = list(_untyped_places(argument.tree))
        given = signature and [parameter_at(self._world, signature, at) for at in places]
        if (
            argument.form & Form.LAMBDA
            and (first := self._callbacks.get(place))
            and first[0] != given
        ):
            if isinstance(first[1], Refused):
                raise first[1]
            return first[1]
        try:
            type_ = self._typed(place, TypeWant(ARGUMENT, context))
        except Refused as error:
            if signature:
                self._callbacks.setdefault(place, (given, error))
            raise
        self._callbacks[place] = (given, type_)
        return type_

    def _typed(self, place: int, want: TypeWant) -> Type:
        argument = self._arguments[place]
        scope = argument.before
        if scope and (own := self._own.get(place)):
            scope = scope.at(own_results=own.bodies)
        result = typed(argument.tree, scope, want)
        self._notes[place] = result.scope.notes
        return result.type
