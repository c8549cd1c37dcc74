"""The attributes of a value, and their types."""

from __future__ import annotations

from functools import lru_cache

from . import forms
from .types import (
    NONE,
    SELF,
    Alternatives,
    ClassObject,
    Instance,
    ModuleObject,
    ProgramClass,
    PythonClass,
    Routine,
    TypeVariable,
    Value,
    World,
    arguments_as,
    either,
    forced,
    inherits,
    lineage,
    shallow,
    substituted,
)

_OBJECT = "builtins.object"
_UNLISTED = frozenset(
    f"__{name}__"
    for name in (
        "lt le gt ge weakref slots class_getitem match_args dataclass_fields orig_bases "
        "abstractmethods"
    ).split()
)
"""Attributes that classes get by themselves, and that stubs leave out."""


def ancestors(cls: PythonClass, world: World) -> list[PythonClass]:
    return [*[c for c in lineage(cls) if c.name != _OBJECT], world.standard.instance(_OBJECT).cls]


def attribute_names(value: Value, world: World) -> frozenset[str] | None:
    """The attributes that it may have, or `None` if it may have any."""
    if type(value) is Instance:
        return _names(value.cls, value.is_exact, world)
    return _other_names(value, world) if value else None


@lru_cache(1024)
def _other_names(value: Value, world: World) -> frozenset[str] | None:
    parts: list[frozenset[str] | None] = [None]
    match value:
        case ModuleObject():
            parts = [value.names, world.extra]
        case Alternatives():
            parts = [attribute_names(option, world) for option in value.options]
        case ClassObject(Instance(cls), is_exact):
            is_abstract = any(each.is_protocol for each in lineage(cls))
            usual = world.standard.instance("abc.ABCMeta" if is_abstract else "builtins.type")
            metaclass = cls.metaclass or usual.cls
            own = _names(cls, is_exact, world)
            parts = [own, _names(metaclass, True, world)]
        case Routine(is_plain=True):
            parts = [attribute_names(world.standard.instance("types.FunctionType"), world)]
    return None if None in parts else frozenset().union(*filter(None, parts))


@lru_cache(1024)
def _names(cls: PythonClass, is_exact: bool, world: World) -> frozenset[str] | None:
    """An object that may be of a subclass may have what the known subclasses add."""
    classes = [cls]
    if not is_exact:
        if cls.name == _OBJECT or cls.name.lower().endswith("mixin"):
            return None
        classes += _known_subclasses(cls, world)
    names = {*world.extra, *_UNLISTED}
    for each in classes:
        found = defined_names(each, world)
        if found is None and (each is cls or type(cls) is ProgramClass):
            return None
        names |= found or set()
    return frozenset(names)


@lru_cache(1024)
def defined_names(cls: PythonClass, world: World) -> frozenset[str] | None:
    """What a class and its ancestors define, or `None` if its objects may have more."""
    # The objects of a metaclass are classes, with attributes of their own.
    is_standard = cls.name.startswith(("builtins.", "abc.", "enum."))
    if not is_standard and (cls.is_dynamic or inherits(cls, "builtins.type")):
        return None
    names: set[str] = set()
    for each in ancestors(cls, world):
        table = each.table(world)
        is_hooked = "__getattribute__" in table.members and not each.name.startswith("builtins.")
        if table.is_open or "__getattr__" in table.members or is_hooked:
            return None
        names.update(table.members)
    return frozenset(names)


def lacks(value: Value, world: World, *methods: str) -> bool:
    """Whether it certainly has none of those special methods, which `__getattr__` cannot supply."""
    if type(value) is not Instance:
        return isinstance(value, ModuleObject)
    if is_growing(value, world) or inherits(value.cls, "builtins.type"):
        return False
    classes = [value.cls]
    if not (value.is_exact or is_built_in(value)):
        classes += _known_subclasses(value.cls, world)
    return not any(
        each.is_dynamic or any(owner_of(each, method, world) for method in methods)
        for each in classes
    )


def is_built_in(value: Value) -> bool:
    return type(value) is Instance and value.cls.name.startswith(("builtins.", NONE))


def _known_subclasses(cls: PythonClass, world: World) -> list[PythonClass]:
    own = [table.cls for table in world.classes.values() if table.cls]
    in_library = () if cls.name.startswith("typing.") else cls.subclasses
    return [*[each for each in own if cls in lineage(each)], *in_library]


def is_growing(value: Value, world: World) -> bool:
    """Whether it is usual for later text of the program to give it more attributes."""
    if type(value) is ClassObject:
        value = value.instance
    if type(value) is Instance:
        return type(value.cls) is ProgramClass and not value.cls.table(world).is_finished
    return type(value) is Routine and value.is_plain


def hides_private_names(value: Value) -> bool:
    if isinstance(value, ModuleObject):
        return value.hides_private_names
    instance = value.instance if type(value) is ClassObject else value
    return type(instance) is Instance and instance.cls.hides_private_names


def owner_of(cls: PythonClass, name: str, world: World) -> PythonClass | None:
    """The nearest class that defines `name`."""
    for each in ancestors(cls, world):
        if name in each.table(world).members:
            return each
    return None


@lru_cache(8192)
def attribute(value: Value, name: str, world: World) -> Value:
    match value:
        case ModuleObject() if f"{value.name}.{name}" in world.extra:
            return None  # The program has replaced it.
        case ModuleObject():
            member = value.member(name)
            return member if type(member) is ClassObject else substituted(member, {})
        case _ if name in world.extra or name == "__new__":
            return None
        case Alternatives():
            having = [each for each in value.options if _may_have(each, name, world)]
            return either([attribute(each, name, world) for each in having])
        case Instance(cls):
            return _member(value, name, world, of_class=False) if not cls.is_dynamic else None
        case ClassObject(instance) if not instance.cls.is_dynamic:
            return _member(instance, name, world, of_class=True)
    return None


def _may_have(value: Value, name: str, world: World) -> bool:
    names = attribute_names(value, world)
    return names is None or name in names or is_growing(value, world)


def _member(instance: Instance, name: str, world: World, of_class: bool) -> Value:
    if (owner := owner_of(instance.cls, name, world)) is None:
        return None if of_class or name == "__getattr__" else _computed(instance, world)
    if name == "__class__":
        return None
    if owner.name == _OBJECT and (of_class or not instance.is_exact):
        return None  # Subclasses replace these freely, with other signatures.
    if owner.hides_private_names and name.startswith("_") and not name.endswith("_"):
        member: Value = None  # Stubs do not keep up with private signatures.
    else:
        member = owner.table(world).members[name]
    known: dict[TypeVariable, Value] = dict.fromkeys(owner.parameters)
    if owner.parameters:
        known.update(zip(owner.parameters, arguments_as(instance, owner), strict=False))
    known[SELF] = shallow(instance)
    if type(member) is Routine:
        if owner is not instance.cls and is_growing(instance, world):
            member = forms.without_types(member)  # The class may yet override it.
        return _bound(member, instance, known, of_class)
    if forms.is_enumeration(owner) and not owner.name.startswith("enum."):
        is_constant = type(member) is Instance and member.literal and not name.startswith("_")
        return Instance(owner) if is_constant and of_class else None
    if type(member) is Instance and owner_of(member.cls, "__get__", world):
        return None
    return substituted(member, known)


def _computed(instance: Instance, world: World) -> Value:
    """What a library's `__getattr__` is declared to give, such as a column of a table."""
    hook = _member(instance, "__getattr__", world, of_class=False)
    if type(hook) is not Routine or len(hook.overloads) > 1 or type(instance.cls) is ProgramClass:
        return None
    return substituted(forced(hook.overloads[0].result), dict(hook.known))


def _bound(
    method: Routine, instance: Instance, known: dict[TypeVariable, Value], of_class: bool
) -> Value:
    if method.binding == "property":
        return None if of_class else substituted(forced(method.overloads[0].result), known)
    receiver: tuple[Value, ...] = ()
    if method.binding == "class":
        receiver = (None,)
    elif method.binding == "method" and not of_class:
        receiver = (instance,)
    elif of_class:
        known = {SELF: known[SELF]}
    if method.receiver:
        return method
    return method._replace(binding="static", receiver=receiver, known=tuple(known.items()))


def can_hold_attributes(value: Value) -> bool:
    """False for the objects that have no room for a new attribute, such as a string."""
    if type(value) is ClassObject:
        return not (value.is_exact and value.instance.cls.name.startswith("builtins."))
    if type(value) is not Instance:
        return type(value) is not Routine or not value.name.startswith("builtins.")
    cls = value.cls
    return not is_built_in(value) or inherits(cls, "builtins.BaseException")
