"""What annotations, decorators and bases mean, in a library and in the program alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .types import (
    ANY_PARAMETERS,
    NONE,
    SELF,
    ClassObject,
    FormalParameter,
    Instance,
    Overload,
    PythonClass,
    Routine,
    SpecialForm,
    StandardClasses,
    TypeForm,
    TypeVariable,
    Value,
    either,
    inherits,
    is_identity,
    is_of,
    lineage,
    options,
    shallow,
    substituted,
)

_ALIASES = {
    **{name: f"builtins.{name.lower()}" for name in "List Dict Set FrozenSet Tuple Type".split()},
    **{name: f"collections.{name}" for name in ("Counter", "OrderedDict", "ChainMap")},
    "DefaultDict": "collections.defaultdict",
    "Deque": "collections.deque",
    "Text": "builtins.str",
    "LiteralString": "builtins.str",
}
_QUALIFIERS = {"ClassVar", "Final", "Annotated", "InitVar", "Required", "NotRequired", "ReadOnly"}
_FORMS = _QUALIFIERS | {
    *"Any Optional Union Literal Callable Self Generic Protocol TypeGuard TypeIs".split(),
    *"NoReturn Never Concatenate Unpack TypeAlias TypedDict KW_ONLY".split(),
}
_BINDINGS = {
    **dict.fromkeys(["builtins.staticmethod", "abc.abstractstaticmethod"], "static"),
    **dict.fromkeys(["builtins.classmethod", "abc.abstractclassmethod"], "class"),
    **dict.fromkeys(["builtins.property", "abc.abstractproperty"], "property"),
    "functools.cached_property": "property",
}
_KEEPING_PARAMETERS = {
    *("contextlib.contextmanager", "contextlib.asynccontextmanager"),
    *("functools.cache", "functools.lru_cache"),
}
_KEEPING_CLASSES = {"functools.total_ordering", "enum.unique", "typing.runtime_checkable"}
DATACLASS = "dataclasses.dataclass"
DECORATORS_WITH_OPTIONS = {DATACLASS, "functools.lru_cache"}


def special_value(module: str, name: str, standard: StandardClasses) -> Value:
    """The value of a name whose stub says less than a type checker knows, or else `None`."""
    if (module, name) == ("_typeshed", "MaybeNone"):
        return TypeForm(standard.instance(NONE))
    if module == "sys" and name in ("stdin", "stdout", "stderr"):
        return either(standard.instance(f"io.{kind}") for kind in ("TextIOWrapper", "StringIO"))
    if module not in ("typing", "typing_extensions", "dataclasses"):
        return None
    if name in _ALIASES:
        return ClassObject(standard.instance(_ALIASES[name]))
    return SpecialForm(name) if name in _FORMS else None


def name_of(value: Value) -> str:
    """The full name of a function or a class."""
    if type(value) is ClassObject:
        return value.instance.cls.name
    return value.name if type(value) is Routine else ""


def is_type(value: Value) -> bool:
    return isinstance(value, ClassObject | TypeForm | SpecialForm | TypeVariable)


def denoted(value: Value) -> Value:
    """The type for which a value stands in an annotation."""
    match value:
        case ClassObject(instance, True):
            is_any_class = instance.cls.name == "builtins.type"
            return Routine("type", (Overload(ANY_PARAMETERS),)) if is_any_class else instance
        case TypeForm(inner):
            return inner
        case TypeVariable():
            return value
        case SpecialForm("Self"):
            return SELF
        case SpecialForm("Callable"):
            return Routine("Callable", (Overload(ANY_PARAMETERS),))
    return value if is_of(value, NONE) else None


def subscripted(base: Value, given: Sequence[Value], standard: StandardClasses) -> Value:
    """The value of `base[given]`, where `base` is a type."""
    types = [denoted(each) for each in given]
    match base:
        case _ if not given:
            return None
        case SpecialForm("Optional"):
            return TypeForm(either([types[0], standard.instance(NONE)]))
        case SpecialForm("Union"):
            return TypeForm(either(types))
        case SpecialForm("Literal"):
            constants = [each if type(each) is Instance else denoted(each) for each in given]
            return TypeForm(either(constants))
        case SpecialForm("Callable"):
            taken = given[0].items if type(given[0]) is Instance else None
            parameters = tuple(FormalParameter("", "/", False, denoted(t)) for t in taken or ())
            overload = Overload(parameters or ANY_PARAMETERS, types[-1])
            return TypeForm(Routine("Callable", (overload,)))
        case SpecialForm("TypeGuard" | "TypeIs"):
            return TypeForm(standard.instance("builtins.bool"))
        case SpecialForm("Generic" | "Protocol" as form):
            return TypeForm(standard.instance("builtins.tuple", *types), form)
        case SpecialForm(form) if form in _QUALIFIERS:
            return TypeForm(types[0], form)
        case ClassObject(instance) if instance.cls.name == "builtins.type":
            classes = [type(t) is Instance and ClassObject(t, False) for t in options(types[0])]
            return TypeForm(either(each or None for each in classes))
        case ClassObject(instance) if inherits(instance.cls, "enum.Enum"):
            return None
        case ClassObject(instance) if not instance.arguments:
            if instance.cls.name != "builtins.tuple":
                return base._replace(instance=instance._replace(arguments=tuple(types)))
            if len(types) == 2 and types[1] is None:  # That may be `...`.
                return ClassObject(instance._replace(arguments=(types[0],)))
            items = tuple(types) if all(types) or len(types) > 2 else None
            return ClassObject(Instance(instance.cls, (either(types),), items))
        case ClassObject() | TypeForm():
            # An alias, such as `Pair = tuple[T, T]`.
            known = dict(zip(variables_in([denoted(base)]), types, strict=False))
            return TypeForm(substituted(denoted(base), known))
    return None


def variables_in(values: Iterable[Value]) -> tuple[TypeVariable, ...]:
    found: list[TypeVariable] = []
    for value in values:
        for option in options(value):
            if type(option) is TypeVariable:
                found.append(option)
            elif type(option) is Instance:
                found += variables_in(option.items or option.arguments)
    return tuple(dict.fromkeys(found))


def decorated_function(function: Value, decorator: Value) -> Value:
    if type(function) is not Routine:
        return None
    if (name := name_of(decorator)) in _BINDINGS:
        return function._replace(binding=_BINDINGS[name], is_plain=False)
    if name in _KEEPING_PARAMETERS:
        return without_results(function)
    is_kept = type(decorator) is Routine and name != "typing.overload" and is_identity(decorator)
    return function._replace(is_plain=False) if is_kept else None


def without_results(function: Routine) -> Routine:
    overloads = tuple(Overload(each.parameters) for each in function.overloads)
    return function._replace(overloads=overloads, is_plain=False)


def without_types(function: Routine) -> Routine:
    overloads = tuple(
        each._replace(parameters=tuple(p._replace(annotation=None) for p in each.parameters))
        for each in function.overloads
    )
    return function._replace(overloads=overloads)


def binding_in_class(name: str) -> str:
    if name in ("__init_subclass__", "__class_getitem__"):
        return "class"
    return "static" if name == "__new__" else "method"


class ClassHeader(NamedTuple):
    """What the decorators, the bases and the metaclass say of a class."""

    bases: tuple[Instance, ...]
    metaclass: PythonClass | None
    is_protocol: bool
    is_record: bool
    is_dynamic: bool


def class_header(
    decorators: Sequence[Value],
    written: Sequence[Value],
    metaclasses: Sequence[Value],
    standard: StandardClasses,
) -> ClassHeader:
    forms = {each[-1] for each in written if isinstance(each, SpecialForm | TypeForm)}
    others = [
        denoted(each)
        for each in written
        if not (isinstance(each, SpecialForm | TypeForm) and each[-1] in ("Generic", "Protocol"))
    ]
    bases = tuple(each for each in others if type(each) is Instance)
    bases += tuple(standard.instance("builtins.type") for each in written if _is_type_class(each))
    metaclass = next((base.cls.metaclass for base in bases if base.cls.metaclass), None)
    is_dynamic = len(bases) < len(others) or any(base.cls.is_dynamic for base in bases)
    for each in metaclasses:
        metaclass = each.instance.cls if type(each) is ClassObject else None
        is_dynamic |= name_of(each) not in ("abc.ABCMeta", "enum.EnumMeta", "builtins.type")
    names = set(map(name_of, decorators))
    is_dynamic |= not all(
        name_of(each) in {DATACLASS, *_KEEPING_CLASSES}
        or (type(each) is Routine and is_identity(each))
        for each in decorators
    )
    is_record = DATACLASS in names or any(base.cls.name.endswith(".NamedTuple") for base in bases)
    if is_record:  # The fields of a named tuple have their own types.
        bases = tuple(base._replace(arguments=()) for base in bases)
    return ClassHeader(bases, metaclass, "Protocol" in forms, is_record, is_dynamic)


def _is_type_class(value: Value) -> bool:
    return type(value) is ClassObject and name_of(value) == "builtins.type"


def field_of(name: str, annotation: Value, values: Sequence[Value]) -> FormalParameter | None:
    """The field that `name: annotation = value` makes in a dataclass. There may be no value."""
    if isinstance(annotation, SpecialForm | TypeForm) and annotation[-1] in ("ClassVar", "KW_ONLY"):
        return None
    # A default that cannot be read may be a `field(...)` that takes the name out of the order.
    kind = "?" if values and values[0] is None else ""
    return FormalParameter(name, kind, bool(values), declared(annotation, values))


def declared(annotation: Value, defaults: Sequence[Value] = ()) -> Value:
    """The type that an annotation declares. A default of `None` is admitted too."""
    return either([denoted(annotation), *[each for each in defaults if is_of(each, NONE)]])


def is_enumeration(cls: PythonClass) -> bool:
    return cls.metaclass is not None and any(c.name == "enum.Enum" for c in lineage(cls))


def tuple_of(items: Sequence[Value] | None, standard: StandardClasses) -> Instance:
    """Without `items`, a tuple of which nothing more is known."""
    if items is None:
        return standard.instance("builtins.tuple")
    # A subscript reads the constants of its tuple, as in `Literal[1, 2]`, so they are kept.
    kept = tuple([i if type(i) is Instance and i.literal else shallow(i, 1) for i in items])
    whole = standard.instance("builtins.tuple", shallow(either(kept), 1))
    return whole._replace(items=kept, is_exact=True)
