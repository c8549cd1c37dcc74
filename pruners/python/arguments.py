"""The arguments of a call, each checked as it is written."""

from __future__ import annotations

from typing import NamedTuple

from chopchop.rules import Refused, prefer, require, rule, word

from . import calls, displays, forms, hints, names, operators
from .calls import CallArguments
from .fitting import Degree
from .members import attribute_names
from .state import Inferred, Mark, ProgramState, Tentative, Tree
from .syntax import ast
from .targets import GLOBALS, Typing
from .types import (
    ClassObject,
    Instance,
    ModuleObject,
    ProgramClass,
    Routine,
    Value,
    described,
    either,
    options,
)

_TENTATIVE = {Degree.NO: Tentative.NOTHING, Degree.UNLIKELY: Tentative.NAMES}


class Applied(NamedTuple):
    """A callee with the arguments so far. Without a `routine`, any arguments fit."""

    routine: Routine | None
    state: ProgramState
    callee_origin: str | None = None
    origin: str | None = None
    arguments: CallArguments = CallArguments()
    subject: str | None = None
    """The variable that is the first argument."""
    awaited: str | None = None

    @property
    def strict_routine(self) -> Routine | None:
        """The routine, unless a `for` may yet make the callee another."""
        return None if self.state.may_doubt(self.callee_origin) else self.routine


def call(node: Tree, typed: Typing, callee: Inferred) -> Inferred:
    """For a `Call`, whose first argument is positional, or a `KeywordCall`."""
    state = callee.state
    try:
        routine = calls.routine_of(callee.type, state.world)
        if state.place.is_guarded and routine and not routine.name.startswith("builtins."):
            routine = None  # Another version may have other parameters.
        start = Applied(routine, state, callee.origin, callee.origin, awaited=callee.awaited)
    except Refused as refusal:
        start = Applied(None, state.doubting(callee.origin, refusal))
    if isinstance(node, ast.KeywordCall):
        return _result(arguments(node.children[0], typed, start))
    (first, rest), level = node.children, Tentative.TYPES
    _before_positional(first, start)
    if routine := start.strict_routine:
        if rest is None:  # This refuses the shape of a call that needs more than one argument.
            calls.result_of(routine, CallArguments((None,)), state.world)
        level = _TENTATIVE.get(calls.use_of_generators(routine, state.world), level)
    head = typed(first, displays.tentatively(state, level))
    return _after_first(rest, typed, first, start, head)


@rule
def _after_first(
    rest: Tree, typed: Typing, first: Tree, start: Applied, head: Inferred
) -> Inferred:
    if isinstance(rest, ast.Comprehension):
        if routine := start.strict_routine:
            use = calls.use_of_generators(routine, start.state.world)
            require(use != Degree.NO, lambda: f"{described(routine)} takes no generator")
        value = displays.display(rest, typed, "tuple", first, start.state, head)
        return _result(_with_positional(start, value))
    head = head._replace(state=displays.confirmed(start.state, head.state))
    applied = _with_positional(start._replace(subject=head.name), head)
    return _result(applied if rest is None else arguments(rest.children[0], typed, applied))


@rule
def arguments(node: Tree, typed: Typing, before: Applied) -> Applied:
    given, state = before.arguments, before.state
    match node:
        case None | ast.Nothing():
            return before
        case ast.Then(earlier, last):
            return arguments(last, typed, arguments(earlier, typed, before))
    _prefer_what_is_missing(node, before)
    match node:
        case ast.Keyword(leaf, inner):
            name = _keyword(leaf, before)
            if before.routine:
                hints.prefer_anything(inner)
            value = typed(inner, state)
            given = given._replace(keywords=(*given.keywords, (name, value.type)))
        case ast.Starred():
            require(not given.has_mapping, "`*` cannot follow `**`")
            value, given = typed(node, state), given._replace(has_sequence=True)
        case ast.Unpacked():
            value, given = typed(node, state), given._replace(has_mapping=True)
        case _:
            require(
                not (given.keywords or given.has_mapping), "a keyword is needed after a keyword"
            )
            _before_positional(node, before)
            return _with_positional(before, typed(node, state))
    return _checked(before, given, value)


def _keyword(leaf: Tree, before: Applied) -> str:
    used = [name for name, _ in before.arguments.keywords]
    routine = before.strict_routine
    allowed = routine and calls.open_keywords(routine, before.arguments)

    def why(name: str) -> str:
        if name in used or routine is None:
            return f"{name} is given twice"
        return f"{described(routine)} has no parameter {name} that is still open"

    name: str = word(leaf, among=allowed, excluding=[*used, "__debug__"], why=why)
    return name


def _before_positional(node: Tree, before: Applied) -> None:
    if (routine := before.strict_routine) and not before.arguments.has_sequence:
        wanted = calls.next_types(routine, before.arguments)
        require(wanted, lambda: f"{described(routine)} takes no more positional arguments")
        if all(wanted):
            hints.prefer_anything(node)


def _prefer_what_is_missing(node: Tree, before: Applied) -> None:
    """One `*` or `**` stands for any number of arguments, which spares the search a long list."""
    if before.routine and len(before.routine.overloads[0].parameters) > 1:
        kinds = calls.missing_kinds(before.routine, before.arguments)
        if len(kinds) > 1 or "=" in kinds or (kinds and before.arguments.keywords):
            spread = ast.Starred if "/" in kinds else ast.Unpacked
            prefer(node, hints.built.given(spread, hints.ellipsis.given()))


def _with_positional(before: Applied, value: Inferred) -> Applied:
    given = before.arguments
    if not given.has_sequence:
        given = given._replace(positional=(*given.positional, value.type))
    return _checked(before, given, value)


def _checked(before: Applied, given: CallArguments, value: Inferred) -> Applied:
    routine, state, origin = before.routine, value.state, before.origin or value.origin
    try:
        if routine:
            calls.result_of(routine, given, state.world, False)
    except Refused as refusal:
        routine, state = None, state.doubting(value.origin or origin, refusal)
    return before._replace(routine=routine, state=state, origin=origin, arguments=given)


def _result(applied: Applied) -> Inferred:
    routine, state, _, origin, given, _, awaited = applied
    if awaited:
        shapes = state.early_calls.get(awaited, frozenset()) | {given.without_types()}
        state = state._replace(early_calls=state.early_calls.plus(awaited, shapes))
    if routine is None:
        return Inferred(None, state)
    try:
        value = calls.result_of(routine, given, state.world)
    except Refused as refusal:
        return Inferred(None, state.doubting(origin, refusal))
    if routine.name in forms.DECORATORS_WITH_OPTIONS and not given.positional:
        value = routine
    elif routine.name.startswith(("builtins.", "typing.")):
        return _special(routine.name.partition(".")[2], applied, Inferred(value, state, origin))
    return Inferred(value, state, origin)


def _special(function: str, applied: Applied, result: Inferred) -> Inferred:
    """What a call of a built-in function tells, beside its result."""
    state, subject = result.state, applied.subject
    first, second = [*applied.arguments.positional, None, None][:2]
    match function:
        case "isinstance":
            return _tested(subject, first, second, result)
        case "type" | "callable" | "issubclass" if subject and first:
            state = names.retyped(subject, None, state)
        case "hasattr" | "getattr" | "setattr" if type(second) is Instance and second.literal:
            state = names.with_extra([str(name) for name in second.literal], state)
            if isinstance(first, ModuleObject) and function == "hasattr":
                state = state.marked(Mark.ASKED_PLATFORM)
        case "setattr" | "vars" | "object.__setattr__":
            state = opened(first, state)
        case "super" if state.place.cls and len(state.place.cls.bases) == 1:
            return Inferred(None if second else state.place.cls.bases[0], state)
        case "cast":
            return Inferred(operators.as_declared(forms.denoted(first)), state)
        case "globals":
            return result._replace(origin=GLOBALS)
    return result._replace(state=state)


def opened(owner: Value, state: ProgramState) -> ProgramState:
    """The state after the attributes of `owner` were reached by computed names."""
    instance = owner.instance if type(owner) is ClassObject else owner
    if type(instance) is Instance and type(instance.cls) is ProgramClass:
        return names.with_table(instance.cls, state, is_open=True)
    return state


def _tested(subject: str | None, value: Value, classes: Value, result: Inferred) -> Inferred:
    """After `isinstance(value, classes)`, the value may be of those classes wherever it is used."""
    listed = classes.items if type(classes) is Instance and classes.items else [classes]
    shown, state = operators.as_declared(either(map(forms.denoted, listed))), result.state
    if value is None:
        abstract = ("typing.", "numbers.", "builtins.object")
        is_abstract = any(
            type(each) is not Instance or each.cls.name.startswith(abstract) or each.cls.is_protocol
            for each in options(shown)
        )
        return result._replace(implied=((subject, shown),) if subject and not is_abstract else ())
    if subject:
        return result._replace(state=names.retyped(subject, either([value, shown]), state))
    known, more = attribute_names(value, state.world), attribute_names(shown, state.world)
    return result._replace(state=names.with_extra(more - known, state) if known and more else state)
