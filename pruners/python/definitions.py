"""The headers of functions and classes, and the states in which their bodies begin and end."""

from __future__ import annotations

from typing import NamedTuple

from chopchop.rules import Scope, rule

from . import arguments, forms, names, operators, parameters
from .calls import CallArguments, routine_of
from .expressions import typed
from .members import attribute_names
from .state import Need, ProgramState, Tree, Variable
from .syntax import any_name, ast
from .types import (
    ClassObject,
    ClassTable,
    Instance,
    Overload,
    ProgramClass,
    Routine,
    Value,
    forced,
    options,
)

_OF_GENERATORS = tuple(
    f"typing.{prefix}{name}"
    for prefix in ("", "Async")
    for name in ("Generator", "Iterator", "Iterable")
)


class Opened(NamedTuple):
    """A definition whose body comes next."""

    outer: ProgramState
    """The state around it, with its name bound."""
    inner: ProgramState


@rule
def header(node: Tree, state: ProgramState, decorators: tuple[Value, ...]) -> Opened:
    match node:
        case ast.Decorated(decorator, inner):
            value, state, *_ = typed(decorator, state)
            return header(inner, state, (*decorators, value))
        case ast.Function():
            return _function(node, state, decorators)
    return _class(node, state, decorators)


def closed(opened: Opened, inner: ProgramState) -> ProgramState:
    """The state after a definition whose body ends in `inner`."""
    state = names.outside(opened.outer, inner)
    if (place := opened.inner.place).kind == "class" and place.cls:
        return names.with_table(place.cls, state, is_finished=True)
    return state


def _function(node: Tree, state: ProgramState, decorators: tuple[Value, ...]) -> Opened:
    (is_async, leaf, listed, returns), place = node.children, state.place
    name, setting = any_name(leaf), place.setting
    is_required = place.kind == "module" and name == setting.required
    signature = setting.signature if is_required else None
    state = state if is_required else names.reserved(name, state)
    calls = frozenset() if decorators or signature else _early_calls(name, state)
    written, state = parameters.parameter_list(
        listed, typed, state, signature and signature.parameters, calls
    )
    stated: Value = None
    if returns is not None:
        stated, state, *_ = parameters.annotation(returns, typed, state)
    required = signature and forced(signature.result)
    result = parameters.agreed(forms.denoted(stated), required, state, "its result")
    # A generator's annotation says what it yields, and `return` then means something else.
    may_yield = any(
        type(each) is Instance and each.cls.name in _OF_GENERATORS for each in options(result)
    )
    given = result
    if is_async is not None:
        coroutine = state.world.standard.instance("typing.Coroutine", None, None, result)
        given = None if may_yield or result is None else coroutine
    binding = forms.binding_in_class(name) if place.kind == "class" else "static"
    function = Routine(name, (Overload(written, given),), binding, is_plain=True)
    outer = _defined(name, _decorated(function, decorators, state), state)
    if is_required and not place.indent:
        outer = outer._replace(debts=outer.debts.pay(Need("function", name)))
    inner = names.inside(
        outer,
        parameters.local_names(written, outer),
        kind="function" if is_async is None else "async",
        outer=names.closure_of(outer),
        result=None if may_yield else operators.as_declared(result),
        is_deferred=True,
        is_tried=False,
    )
    return Opened(outer, inner)


def _early_calls(name: str, state: ProgramState) -> frozenset[CallArguments]:
    """The arguments that earlier text gives to the function that is being defined."""
    cls = state.place.cls
    if state.place.kind != "class" or cls is None:
        is_owed = Need("name", name) in state.debts and state.place.kind == "module"
        return state.early_calls.get(name, frozenset()) if is_owed else frozenset()
    if name in cls.table(state.world).members or name == "__new__":
        return frozenset()
    calls = state.early_calls.get(f"{cls.key}.{name}", frozenset())
    return frozenset(each._replace(positional=(None, *each.positional)) for each in calls)


def _decorated(function: Value, decorators: tuple[Value, ...], state: ProgramState) -> Value:
    for decorator in reversed(decorators):
        is_object = type(decorator) is Instance and not decorator.cls.name.startswith("builtins.")
        if is_object and "__call__" in (attribute_names(decorator, state.world) or ()):
            decorator = routine_of(decorator, state.world)
        function = forms.decorated_function(function, decorator)
    return function


def _defined(name: str, value: Value, state: ProgramState) -> ProgramState:
    old = state.names[name] if name in state.names else Variable()
    if value is None and type(old.type) is Routine and old.type.binding == "property":
        return state  # This is the property's setter.
    if old.is_declared:
        state = state._replace(names=state.names.minus(name))
    return names.bound(name, value, state)


def _class(node: Tree, state: ProgramState, decorators: tuple[Value, ...]) -> Opened:
    leaf, listed = node.children
    name = any_name(leaf)
    applied = arguments.arguments(
        listed, typed, arguments.Applied(None, names.reserved(name, state))
    )
    state, given = applied.state, applied.arguments
    bases = [*given.positional, *[None] * (given.has_sequence or given.has_mapping)]
    metaclasses = [value for keyword, value in given.keywords if keyword == "metaclass"]
    found = forms.class_header(decorators, bases, metaclasses, state.world.standard)
    cls = ProgramClass(str(len(state.world.classes)), name, *found)
    table = ClassTable(Scope(), is_finished=False, cls=cls)
    state = state._replace(
        world=state.world._replace(classes=state.world.classes.plus(cls.key, table))
    )
    outer = _defined(name, ClassObject(Instance(cls)), state)
    closure = names.closure_of(outer)
    # Methods find `__class__` among the names that are nearest to them.
    closure = (closure[0].plus("__class__", Variable()), *closure[1:])
    inner = names.inside(
        outer,
        Scope(__module__=Variable(), __qualname__=Variable()),
        kind="class",
        outer=names.closure_of(state),
        closure=closure,
        cls=cls,
        loops=state.place.loops,
        uncertain=state.place.uncertain,
    )
    return Opened(outer, inner)
