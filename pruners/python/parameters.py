"""The parameters of a `def` or a `lambda`, and annotations wherever they stand."""

from __future__ import annotations

from typing import NamedTuple

from chopchop.rules import Refused, Scope, prefer, require, rule, through, word

from . import forms, hints, names, operators
from .calls import CallArguments, misfit
from .fitting import fits
from .state import Inferred, Mark, ProgramState, Tree, Variable
from .syntax import any_name, ast
from .targets import Typing
from .types import (
    ANY_PARAMETERS,
    ClassObject,
    FormalParameter,
    Instance,
    TypeForm,
    Value,
    described,
    forced,
    inherits,
    is_of,
)

_MARKERS = {"/": FormalParameter("", "/"), "*": FormalParameter("", "*")}


class ParameterList(NamedTuple):
    """The parameters so far. A bare `*` or `/` is among them, without a name."""

    written: tuple[FormalParameter, ...]
    state: ProgramState
    expected: tuple[FormalParameter, ...] | None
    """What the required function's list must be, in the same form."""
    calls: frozenset[CallArguments]
    """The arguments of the calls that came before the definition."""


def annotation(node: Tree, typed: Typing, state: ProgramState, is_run: bool = True) -> Inferred:
    """The value of an annotation. One that is never run may name what is defined later."""
    is_lazy = not is_run or Mark.LAZY_ANNOTATIONS in state.marks
    inner = state.at(in_annotation=True, is_deferred=is_lazy or state.place.is_deferred)
    value, after, *_ = typed(node, inner)
    if type(value) is Instance and is_of(value, "builtins.str"):
        name = str(value.literal[0]) if value.literal else ""
        scope = next((each for each in names.closure_of(state) if name in each), None)
        value = scope and names.seen_from_inside(name, scope[name], inner)
    return Inferred(value, after._replace(place=state.place, free=state.free))


def parameter_list(
    node: Tree,
    typed: Typing,
    state: ProgramState,
    signature: tuple[FormalParameter, ...] | None = None,
    calls: frozenset[CallArguments] = frozenset(),
) -> tuple[tuple[FormalParameter, ...], ProgramState]:
    expected = None if signature is None else _with_markers(signature)
    listed = _listed(node, typed, ParameterList((), state, expected, calls))
    return _without_markers(listed.written), listed.state


def _without_markers(written: tuple[FormalParameter, ...]) -> tuple[FormalParameter, ...]:
    slash = written.index(_MARKERS["/"]) if _MARKERS["/"] in written else 0
    return tuple(
        each._replace(kind="/") if index < slash else each
        for index, each in enumerate(written)
        if each.name
    )


def _unfit_call(listed: ParameterList, *further: FormalParameter) -> str | None:
    """Why an earlier call does not fit, if the list goes on with `further` and then ends."""
    parameters = (*_without_markers(listed.written), *further) if listed.calls else ()
    reasons = sorted(filter(None, [misfit(parameters, each) for each in listed.calls]))
    return f"an earlier call does not fit: this function {reasons[0]}" if reasons else None


def _may_go_on(listed: ParameterList) -> ParameterList:
    """Refuses a list that not even `*args` and `**kwargs` can fit to the earlier calls."""
    kinds = {each.kind for each in listed.written}
    further = [each for each in ANY_PARAMETERS if kinds.isdisjoint({each.kind, "**"})]
    if reason := _unfit_call(listed, *further):
        raise Refused(reason)
    return listed


def _with_markers(parameters: tuple[FormalParameter, ...]) -> tuple[FormalParameter, ...]:
    def of(*kinds: str) -> list[FormalParameter]:
        return [each for each in parameters if each.kind in kinds]

    before_slash = [each._replace(kind="") for each in of("/")]
    star = of("*") or [_MARKERS["*"]] * bool(of("="))
    return (*before_slash, *[_MARKERS["/"]] * bool(before_slash), *of(""), *star, *of("=", "**"))


@rule
def _listed(node: Tree, typed: Typing, start: ParameterList) -> ParameterList:
    listed: ParameterList = through(node.children[0], _parameter.given(typed), start, _may_end)
    return listed


def _may_end(listed: ParameterList) -> None:
    require(listed.written[-1:] != (_MARKERS["*"],), "a bare * needs a parameter after it")
    if reason := _unfit_call(listed):
        raise Refused(reason)
    if listed.expected is not None and (missing := listed.expected[len(listed.written) :]):
        raise Refused(f"the required function also has {missing[0].name or missing[0].kind}")


@rule
def _parameter(node: Tree, typed: Typing, before: ParameterList) -> ParameterList:
    written, state, expected, _ = before
    kinds = [each.kind for each in written]
    if _unfit_call(before):
        needs_star = "*" not in kinds and _unfit_call(before, ANY_PARAMETERS[1])
        prefer(node, hints.built.given(ast.PositionalRest if needs_star else ast.KeywordRest))
    require("**" not in kinds, "nothing can follow the ** parameter")
    leaf, declaration, default = [*node.children, None, None, None][:3]
    match node:
        case ast.Parameter():
            kind = "=" if "*" in kinds else ""
            if not kind and any(each.is_optional for each in written):
                require(default is not None, "a parameter after one with a default needs one too")
        case ast.PositionalOnly():
            kind = "/"
            require(kinds and set(kinds) == {""}, "/ comes once, after a parameter and before *")
        case ast.KeywordRest():
            kind = "**"
            require(written[-1:] != (_MARKERS["*"],), "a bare * needs a parameter after it")
        case _:
            kind = "*"
            require("*" not in kinds, "only one parameter may have a *")
    wanted, is_optional = None, default is not None or (leaf is not None and "*" in kind)
    if expected is not None:
        require(len(written) < len(expected), "the required function has no more parameters")
        wanted = expected[len(written)]
        shape = (kind, is_optional, leaf is not None)
        why = f"the required function has {wanted.kind.strip('=')}{wanted.name} here"
        why += ", with a default" * (wanted.is_optional and "*" not in wanted.kind)
        require(shape == (wanted.kind, wanted.is_optional, bool(wanted.name)), why)
        word(leaf, among=[wanted.name], why=why)
    if leaf is None:
        return _may_go_on(before._replace(written=(*written, _MARKERS[kind])))
    name = any_name(leaf)
    is_new = name != "__debug__" and all(name != each.name for each in written)
    require(is_new, f"the parameter {name} is given twice")
    stated, state = _declared(declaration, typed, kind == "*", state)
    type_ = agreed(forms.denoted(stated), wanted and forced(wanted.annotation), state, name)
    if default is not None:
        if type_:
            hints.prefer_anything(default)
        value, state, *_ = typed(default, state)
        type_ = forms.declared(TypeForm(type_), [value])
        names.require_fit(value, type_, state, f"{name} is declared as")
    parameter = FormalParameter(name, kind, is_optional, type_)
    return _may_go_on(before._replace(written=(*written, parameter), state=state))


@rule
def _declared(
    node: Tree, typed: Typing, may_unpack: bool, state: ProgramState
) -> tuple[Value, ProgramState]:
    if isinstance(node, ast.Nothing):
        return None, state
    is_starred = isinstance(node, ast.Starred)
    require(may_unpack or not is_starred, "only *args may have a starred annotation")
    value, state, *_ = annotation(node, typed, state)
    return None if is_starred else value, state


def agreed(written: Value, required: Value, state: ProgramState, name: str) -> Value:
    """The type of a part of the required function. The program may leave out its annotation."""
    one, other = operators.as_declared(written), operators.as_declared(required)
    if not (fits(one, other, state.world) and fits(other, one, state.world)):
        raise Refused(f"the required function has {described(other)} for {name}")
    return required or written


def local_names(parameters: tuple[FormalParameter, ...], state: ProgramState) -> Scope[Variable]:
    """The scope at the start of a function that is defined in `state`."""
    scope, cls, world = Scope[Variable](), state.place.cls, state.world
    for index, (name, kind, _, stated) in enumerate(parameters):
        value = operators.as_declared(forced(stated))
        if kind == "*":
            value = operators.container("builtins.tuple", [value], world)
        elif kind == "**":
            keys = world.standard.instance("builtins.str")
            value = operators.container("builtins.dict", [keys, value], world)
        elif cls and state.place.kind == "class" and index == 0 and not stated:
            receivers: dict[str, Value] = {
                "self": Instance(cls),
                "cls": ClassObject(Instance(cls), False),
            }
            value = None if inherits(cls, "builtins.type") else receivers.get(name)
        scope = scope.plus(name, Variable(value))
    return scope
