"""Python's scoping rules: reading a name, binding one, and entering and leaving a function."""

from __future__ import annotations

import builtins
import keyword
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from chopchop.rules import Debts, Refused, Scope, require, word

from .fitting import fits
from .members import attribute, attribute_names, hides_private_names
from .state import Inferred, Mark, Need, ProgramState, Status, Tentative, Tree, Variable
from .syntax import any_name
from .types import (
    NONE,
    Alternatives,
    ClassObject,
    Instance,
    ModuleObject,
    ProgramClass,
    Routine,
    Value,
    described,
    either,
    is_of,
    is_placeholder,
    options,
)

_OF_EVERY_MODULE = "name doc file spec loader package builtins annotations debug".split()
_OF_THE_SITE = "copyright credits exit help license quit".split()
_LASTING_MARKS = frozenset({Mark.LAZY_ANNOTATIONS, Mark.ANY_NAME})
_DECLARATIONS = (Status.GLOBAL, Status.NONLOCAL)


@cache
def built_in_names(may_import: bool) -> Scope[Variable]:
    def is_original(name: str) -> bool:  # A notebook or a test runner adds names of its own.
        value = getattr(builtins, name)
        home = getattr(value, "__module__", "builtins")
        return home in ("builtins", "io", "_io") or name in ("open", "print", "input")

    names = [name for name in dir(builtins) if name[0].isalpha() and is_original(name)]
    names = [name for name in names if not keyword.iskeyword(name)]
    names += [*_OF_THE_SITE, "__build_class__", *["__import__"] * may_import]
    special = {f"__{name}__": Variable() for name in _OF_EVERY_MODULE}
    return Scope({name: Variable(module="builtins") for name in names} | special)


def undefined(name: str) -> str:
    return f"{name} is not defined"


def read(leaf: Tree, state: ProgramState) -> Inferred:
    """Where no later text can supply a name, it is refused at its first impossible letter."""
    place = state.place
    if place.is_deferred or place.tentative or place.uncertain or Mark.ANY_NAME in state.marks:
        return value_of(any_name(leaf), state)
    visible = _visible((state.iterated, state.names, *place.outer), state.provided)
    return value_of(word(leaf, among=visible, why=undefined), state)


@lru_cache(256)
def _visible(scopes: tuple[Scope[Variable], ...], more: frozenset[str]) -> frozenset[str]:
    if len(scopes) > 1:
        return more.union(*[_visible((scope,), frozenset()) for scope in scopes])
    return frozenset(scopes[0])


def value_of(name: str, state: ProgramState) -> Inferred:
    place = state.place
    if name in state.iterated:
        return Inferred(state.iterated[name].type, state, None, name)
    is_hidden = place.kind == "class" and place.in_comprehension
    variable = state.names[name] if name in state.names and not is_hidden else None
    if variable is None or (variable.status is Status.UNBOUND and not place.in_function):
        return _from_outside(name, state, place.outer, "name")
    if variable.status is Status.GLOBAL:
        return _from_outside(name, state, place.outer[-2:], "global")
    if variable.status is Status.UNBOUND and not (place.uncertain or name in state.shared):
        return _missing(name, state, f"{name} is local here, and has no value yet")
    value = seen_from_inside(name, variable, state) if variable.module else variable.type
    if variable.status is not Status.BOUND or name in state.shared:
        value = value if variable.is_declared else None
    elif variable.loops < place.loops and not variable.is_declared:
        # The loop may assign it further on.
        is_none = any(is_of(option, NONE) for option in options(value))
        if is_none or (variable.loops < place.uncertain and is_placeholder(value)):
            value = None
    return _found(name, value, variable, state)


def _from_outside(
    name: str, state: ProgramState, scopes: Iterable[Scope[Variable]], need: str
) -> Inferred:
    place = state.place
    if place.kind != "module" and name not in state.free:
        state = state._replace(free=state.free.plus(name, place.loop if place.uncertain else 0))
    for scope in scopes:
        if name in scope and (place.is_deferred or scope[name].status is not Status.UNBOUND):
            variable = scope[name]
            if variable.status is Status.GLOBAL and need != "global":
                return _from_outside(name, state, place.outer[-2:], "global")
            return _found(name, seen_from_inside(name, variable, state), variable, state)
    if name in state.provided or Mark.ANY_NAME in state.marks:
        return Inferred(None, state, None, name)
    if place.is_deferred or place.uncertain:
        state = state.owing(Need(need if place.is_deferred else "loop", name))
        return Inferred(None, state, awaited=name)
    return _missing(name, state, undefined(name))


def seen_from_inside(name: str, variable: Variable, state: ProgramState) -> Value:
    """By the time that a function runs, outer variables may have been filled in."""
    if name in state.shared and not variable.is_declared:
        return None
    if variable.module:
        return attribute(state.place.setting.libraries.module(variable.module), name, state.world)
    if variable.is_declared or not state.place.is_deferred:
        return variable.type
    return None if is_placeholder(variable.type) else without_contents(variable.type)


def _found(name: str, value: Value, variable: Variable, state: ProgramState) -> Inferred:
    if variable.tells_platform:
        state = state.marked(Mark.ASKED_PLATFORM)
    # Nobody names a comprehension's variable after a module, a class or a function of their own.
    is_fixed = isinstance(value, ModuleObject | ClassObject | Routine) and not variable.module
    return Inferred(value, state, None if value is None or is_fixed else name, name)


def _missing(name: str, state: ProgramState, reason: str) -> Inferred:
    require(state.place.tentative != Tentative.NOTHING, reason)
    doubts = state.doubts.owe((name, Tentative.NAMES), where=reason)
    return Inferred(None, state._replace(doubts=doubts))


def member_name(leaf: Tree, owner: Value, known: frozenset[str], why: Callable[[str], str]) -> str:
    """The name of an attribute. A stub does not list the private ones."""
    if not hides_private_names(owner):
        return str(word(leaf, among=known, why=why))
    try:
        return str(word(leaf, among=known, why=why))
    except Refused:
        return str(word(leaf, matching="_.*", why=why))


def without_contents(value: Value) -> Value:
    """The type of a container after somebody may have put something else into it."""
    if type(value) is Alternatives:
        return either(map(without_contents, value.options))
    if type(value) is Instance and value.arguments and not value.is_declared:
        return value if value.items is not None else value._replace(arguments=())
    return value


def reserved(name: str, state: ProgramState) -> ProgramState:
    """The state in which `name` is about to be assigned. From here on it is local."""
    place = state.place
    require(name != "__debug__", "__debug__ cannot be assigned")
    if name == place.setting.required and place.kind == "module":
        raise Refused(f"{name} must be defined by `def`, and stay so")
    if not place.in_function or name in state.names:
        return state
    if name in state.free and not (place.in_test or 0 < place.loop == state.free[name]):
        raise Refused(f"this function has read {name} before it assigns it")
    return state._replace(names=state.names.plus(name, Variable(status=Status.UNBOUND)))


def bound(name: str, value: Value, state: ProgramState, is_declared: bool = False) -> ProgramState:
    place = state.place
    old = state.names[name] if name in state.names else Variable()
    if old.status in _DECLARATIONS:
        provided = state.provided | {name} if old.status is Status.GLOBAL else state.provided
        return state._replace(shared=state.shared | {name}, provided=provided)
    if old.is_declared and not is_declared:
        require_fit(value, old.type, state, f"{name} is declared as")
        value, is_declared = old.type, True
    tells = Mark.ASKED_PLATFORM in state.marks
    names = state.names.plus(name, Variable(value, Status.BOUND, place.loops, is_declared, tells))
    if place.kind == "class" and place.cls:
        return with_member(place.cls, name, value, state._replace(names=names), is_declared)
    debts = state.debts
    if debts:
        kinds = ("name", "nonlocal") if place.in_function else ("name", "global", "loop")
        debts = debts.pay(*[Need(kind, name) for kind in kinds if Need(kind, name) in debts])
    return state._replace(names=names, debts=debts)


def bound_lazily(name: str, module: str, state: ProgramState) -> ProgramState:
    state = bound(name, None, state)
    return state._replace(names=state.names.plus(name, Variable(module=module)))


def require_fit(value: Value, wanted: Value, state: ProgramState, subject: str) -> None:
    if not fits(value, wanted, state.world):
        raise Refused(f"{subject} {described(wanted)}, not {described(value)}")


def with_member(
    cls: ProgramClass, name: str, value: Value, state: ProgramState, is_declared: bool = False
) -> ProgramState:
    """A member that is assigned more than once may have any of the types."""
    table = cls.table(state.world)
    assert type(table.members) is Scope
    if not is_declared:
        if any(field.name == name for field in table.fields):
            return state
        value = None if is_placeholder(value) else without_contents(value)
        if name in table.members and table.members[name] != value:
            value = either([table.members[name], value])
    members = table.members.plus(name, value)
    if name.startswith("__") and not name.endswith("__"):
        members = members.plus(f"_{cls.name.lstrip('_')}{name}", None)
    return with_table(cls, state, members=members)


def with_table(cls: ProgramClass, state: ProgramState, **changes: object) -> ProgramState:
    table = cls.table(state.world)._replace(**changes)  # type: ignore[arg-type]
    world = state.world._replace(classes=state.world.classes.plus(cls.key, table))
    return collected(state._replace(world=world))


def with_extra(attributes: Iterable[str], state: ProgramState) -> ProgramState:
    if state.world.extra.issuperset(attributes):
        return state
    world = state.world._replace(extra=state.world.extra.union(attributes))
    return collected(state._replace(world=world))


def collected(state: ProgramState) -> ProgramState:
    """The state without the debts of attributes that now exist."""
    paid = []
    for need in state.debts:
        if need.kind == "attribute":
            names = attribute_names(need.owner, state.world)
            paid += [need] * (names is None or need.name in names)
    return state._replace(debts=state.debts.pay(*paid)) if paid else state


def retyped(name: str, value: Value, state: ProgramState) -> ProgramState:
    """The state in which a test has shown a variable to have another type, or an unknown one."""
    if name in state.iterated:
        return state._replace(iterated=state.iterated.plus(name, Variable(value)))
    if name not in state.names:
        return state._replace(shared=state.shared | {name})
    variable = state.names[name]
    if variable.status is not Status.BOUND or variable.type == value:
        return state
    return state._replace(names=state.names.plus(name, variable._replace(type=value, module="")))


def narrowed(test: Inferred) -> ProgramState:
    """The state in which the test has come out true."""
    state = test.state.after_test()
    for name, value in test.implied:
        if name in state.iterated or name in state.names:
            state = retyped(name, value, state)
    return state


def joined(other: Scope[Variable], state: ProgramState) -> ProgramState:
    """The state where control may also have come with the names of `other`."""
    names = state.names
    for name in other if other != names else ():
        one, two = other[name], names.get(name)
        if one is two or (two and (two.status in _DECLARATIONS or one.status is Status.UNBOUND)):
            continue
        if two and two.status is Status.BOUND and one.status is Status.BOUND:
            one = two._replace(
                type=either([one.type, two.type]),
                module=one.module if one.module == two.module else "",
                loops=min(one.loops, two.loops),
                tells_platform=one.tells_platform or two.tells_platform,
            )
        names = names.plus(name, one) if one != two else names
    return state if names is state.names else state._replace(names=names)


def rewound(before: Scope[Variable], state: ProgramState) -> ProgramState:
    """The state at the start of a second branch. What the first one bound may be bound."""
    names = before
    for name in state.names if before != state.names else ():
        variable = state.names[name]
        if name not in before or before[name].status is Status.UNBOUND:
            is_kept = variable.is_declared or variable.status is not Status.BOUND
            names = names.plus(name, variable if is_kept else variable._replace(type=None))
    return state._replace(names=names)


def closure_of(state: ProgramState) -> tuple[Scope[Variable], ...]:
    """The names that a function which is defined here can see."""
    place = state.place
    scopes = place.closure if place.kind == "class" else (state.names, *place.outer)
    return (state.iterated, *scopes) if state.iterated else scopes


def inside(state: ProgramState, names: Scope[Variable], **changes: object) -> ProgramState:
    """The state at the start of a function's body, or of a class's."""
    place = state.place._replace(
        **{"loops": 0, "loop": 0, "uncertain": 0, "may_jump": False, "in_group_handler": False}
        | {"result": None, "in_comprehension": False, "in_annotation": False, "in_test": False}
        | changes  # type: ignore[arg-type]
    )
    return state._replace(
        place=place,
        names=names,
        iterated=Scope(),
        free=Scope(),
        debts=Debts(),
        marks=state.marks & _LASTING_MARKS,
    )


def outside(before: ProgramState, inner: ProgramState) -> ProgramState:
    """The state after a body that was entered in `before`. Its debts pass to the scope around."""
    if len(closure_of(before)) <= 2:
        for need in inner.debts:
            require(need.kind != "nonlocal", f"no enclosing function has a variable {need.name}")
    # The annotations in a class may name the class, which is bound only after its body.
    owed = [n for n in inner.debts if n.kind != "name" or n.name not in closure_of(before)[0]]
    kept = {Mark.ANY_NAME, Mark.MISSED_IMPORT}
    state = before._replace(
        world=inner.world,
        shared=inner.shared,
        provided=inner.provided,
        doubts=inner.doubts,
        early_calls=inner.early_calls,
        debts=before.debts.owe(*owed) if owed else before.debts,
        marks=before.marks | (inner.marks & kept),
    )
    for name in sorted(inner.provided - before.provided):
        needs = [Need(kind, name) for kind in ("name", "global", "loop")]
        state = state._replace(debts=state.debts.pay(*[n for n in needs if n in state.debts]))
    return collected(state)
