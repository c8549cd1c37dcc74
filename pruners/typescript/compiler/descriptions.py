"""Turns the compiler's descriptions into the rules' types, each when it is first looked at.

A source answers these requests, which catalogue.js implements:

| request | reply |
| --- | --- |
| `module SPECIFIER` | `{value, namespace}`, or `null` |
| `beginnings`, `likelyExports` | what specifiers.js finds out about the names of modules |
| `names NAMESPACE` | the names in it. The global one is "globalThis" |
| `meanings NAMESPACE NAME` | `{value, mutable, type, namespace}`, where `type` is an id |
| `heading ID` | `{name, alias, standard}` |
| `declaration ID` | `{variables, this, body, bases, enumerated}` |
| `member ID NAME` | the type of a member that the declaration left out |

A type is a keyword such as `"number"`, or a list that starts with its kind. `Map<K, 1 | null>` is
`["named", "Map", ["variable", "K"], ["union", ["literal", 1], "null"]]`. `TypeReader.type` has
all the kinds. Absent, false and empty fields are left out.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from typing import Any, Protocol

from chopchop.rules import Refused

from .. import types
from ..symbols import Namespace, Symbol
from ..types import (
    Array,
    Conditional,
    Declaration,
    Enumeration,
    Index,
    IntersectionType,
    LiteralType,
    Mapped,
    Member,
    Named,
    Object,
    Operator,
    Signature,
    Tuple,
    Type,
    TypeDefinition,
    TypeParameter,
    TypePredicate,
    either,
)

Description = Any
"""A value of JSON."""

_KEYWORDS: Mapping[str, Type] = {
    "any": types.ANY,
    "bigint": types.BIGINT,
    "boolean": types.BOOLEAN,
    "never": types.NEVER,
    "null": types.NULL,
    "number": types.NUMBER,
    "object": types.NON_PRIMITIVE,
    "string": types.STRING,
    "symbol": types.SYMBOL,
    "undefined": types.UNDEFINED,
    "unknown": types.UNKNOWN,
    "void": types.VOID,
}


class DescriptionSource(Protocol):
    """The compiler's process, or the table of its replies about the standard library."""

    settings: dict[str, Any]

    def describe(self, *request: str) -> Description: ...


class DescribedLibrary:
    """The `Library` of a source. Threads may share it: the first value to be stored is kept."""

    def __init__(self, source: DescriptionSource, is_judged: bool) -> None:
        self.source, self.is_judged = source, is_judged
        self.options = frozenset(source.settings["options"])
        self._namespaces: dict[str, Namespace] = {}
        self._declarations: dict[str, Declaration] = {}
        self.globals = self._namespace("globalThis")

    def module(self, specifier: str) -> Symbol | None:
        """A module without declarations has an unmodeled value, and no namespace."""
        found = self.source.describe("module", specifier) if self.is_judged else None
        return None if found is None else self.symbol(found, f"module {specifier}")

    def likely_exports(self) -> Mapping[str, Sequence[str]]:
        return self.source.describe("likelyExports") if self.is_judged else {}

    def specifier_starts(self) -> Sequence[str]:
        if not self.is_judged:
            return ()
        found = self.source.describe("beginnings")
        whole = [quote + name + quote for name in found["whole"] for quote in "\"'"]
        return whole + [quote + start for start in found["starts"] for quote in "\"'"]

    def symbol(self, meanings: Description, place: str) -> Symbol:
        value, type_, namespace = map(meanings.get, ("value", "type", "namespace"))
        return Symbol(
            None if value is None else TypeReader(self, place).whole(value),
            None if type_ is None else self.declaration(type_),
            None if namespace is None else self._namespace(namespace),
            "mutable" in meanings,
        )

    def declaration(self, identifier: str) -> Declaration:
        if identifier not in self._declarations:
            heading = self.source.describe("heading", identifier)
            load = partial(self._definition, identifier)
            made = Declaration(heading["name"], "alias" in heading, load, "standard" in heading)
            self._declarations.setdefault(identifier, made)
        return self._declarations[identifier]

    def put_off(self, identifier: str, name: str, parameters: tuple[TypeParameter, ...]) -> Type:
        """The type of a member, as an alias that is described when it is first resolved."""
        place = f"{identifier}\t{name}"

        def load() -> TypeDefinition:
            reader = TypeReader(self, place, {part.name: part for part in parameters})
            return TypeDefinition(
                parameters, reader.whole(self.source.describe("member", identifier, name))
            )

        made = Declaration(f"typeof {name}", True, load)
        return Named(self._declarations.setdefault(place, made), parameters)

    def enumeration(self, identifier: str) -> Enumeration:
        members = self.source.describe("declaration", identifier)["enumerated"]
        values = tuple((name, _value(value)) for name, value in members)
        return Enumeration(self.declaration(identifier).name, values)

    def _namespace(self, identifier: str) -> Namespace:
        return self._namespaces.setdefault(identifier, DescribedNamespace(self, identifier))

    def _definition(self, identifier: str) -> TypeDefinition:
        described = self.source.describe("declaration", identifier)
        this = {"this": types.THIS} if "this" in described else {}
        reader, parameters = TypeReader(self, identifier, this).with_variables(described)
        bases = tuple(map(reader.whole, described.get("bases", ())))
        return TypeDefinition(parameters, reader.whole(described["body"]), bases)


class DescribedNamespace(Namespace):
    def __init__(self, library: DescribedLibrary, identifier: str) -> None:
        self._library, self._identifier = library, identifier
        self._symbols: dict[str, Symbol] = {}

    @cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys(self._library.source.describe("names", self._identifier))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Symbol:
        if name not in self._symbols:
            if name not in self._names:
                raise KeyError(name)
            meanings = self._library.source.describe("meanings", self._identifier, name)
            self._symbols[name] = self._library.symbol(meanings, f"{self._identifier}\t{name}\t")
        return self._symbols[name]


class TypeReader:
    """Reads the types of one reply, with the type parameters that are in scope by their names."""

    def __init__(
        self,
        library: DescribedLibrary,
        place: str,
        variables: Mapping[str, TypeParameter] | None = None,
        binders: Iterator[int] | None = None,
    ) -> None:
        self._library, self._place = library, place
        self._variables = dict(variables or {})
        self._binders = binders or count()

    def whole(self, described: Description) -> Type:
        """A type that is too big for the rules is unmodeled."""
        try:
            return self.type(described)
        except Refused:
            return types.UNMODELED

    def type(self, described: Description) -> Type:
        match described:
            case str():
                return _KEYWORDS.get(described, types.UNMODELED)
            case "variable", name:
                return self._variables[name]
            case "literal" | "fresh" as kind, value, *owner:
                base = {bool: "boolean", str: "string"}.get(type(value), "number")
                enum = self._library.enumeration(owner[0]) if owner else None
                return LiteralType(base, _value(value), kind == "fresh", enum)
            case "named", "Array" | "ReadonlyArray" as name, element:
                return Array(self.type(element), name != "Array")
            case "named", identifier, *arguments:
                return Named(self._library.declaration(identifier), self._types(arguments))
            case "union", *members:
                return either(*self._types(members))
            case "intersection", *members:
                return IntersectionType(self._types(members))
            case "operator", name, *operands:
                return Operator(name, self._types(operands))
            case "tuple", fields:
                elements, rest = self._types(fields["elements"]), self._field(fields, "rest")
                return Tuple(elements, fields["required"], rest, "readonly" in fields)
            case "object", fields:
                return self._object(fields)
            case "mapped", fields:
                inner, [key] = self.with_variables(fields)
                keys, value = self.type(fields["keys"]), inner.type(fields["value"])
                signs = fields.get("optional", 0), fields.get("readonly", 0)
                renamed, source = inner._field(fields, "renamed"), self._field(fields, "source")
                return Mapped(key, keys, value, *signs, renamed, source)
            case "conditional", fields:
                inner, inferred = self.with_variables(fields)
                parts = [fields[part] for part in ("checked", "pattern", "then", "otherwise")]
                checked, pattern, then, otherwise = inner._types(parts)
                return Conditional(checked, pattern, then, otherwise, inferred)
        raise AssertionError(f"no type is described as {described}")

    def with_variables(self, fields: Description) -> tuple[TypeReader, tuple[TypeParameter, ...]]:
        """The type parameters that `fields` declares, and a reader that has them in scope."""
        if "variables" not in fields:
            return self, ()
        inner = TypeReader(self._library, self._place, self._variables, self._binders)
        owner = f"{self._place} {next(self._binders)}"
        declared = {variable["name"]: variable for variable in fields["variables"]}
        inner._variables |= {name: TypeParameter(name, owner) for name in declared}
        # A bound may mention a later parameter, so those that mention none are read first.
        for name in sorted(declared, key=lambda name: _looks_ahead(name, declared)):
            bound, default = (inner._field(declared[name], part) for part in ("bound", "default"))
            is_const = "const" in declared[name]
            inner._variables[name] = TypeParameter(name, owner, bound, default, is_const)
        return inner, tuple(inner._variables[name] for name in declared)

    def _types(self, described: Sequence[Description]) -> tuple[Type, ...]:
        return tuple([self.type(part) for part in described])

    def _field(self, fields: Description, name: str) -> Type | None:
        return self.type(fields[name]) if name in fields else None

    def _object(self, fields: Description) -> Object:
        members = [(member["name"], self._member(member)) for member in fields.get("members", ())]
        return Object(
            tuple(members),
            tuple(map(self._signature, fields.get("calls", ()))),
            tuple(map(self._signature, fields.get("constructs", ()))),
            tuple([self._index(*index) for index in fields.get("indexes", ())]),
            fields.get("origin", "type"),
        )

    def _index(self, key: Description, value: Description, readonly: bool) -> Index:
        if key not in ("string", "number", "symbol"):
            return Index(types.STRING, types.UNMODELED, False)
        return Index(self.type(key), self.type(value), readonly)

    def _member(self, fields: Description) -> Member:
        modifiers, in_scope = fields.get("modifiers", ""), tuple(self._variables.values())
        return Member(
            self._field(fields, "type")
            or self._library.put_off(self._place, fields["name"], in_scope),
            "?" in modifiers,
            "r" in modifiers,
            "private" if "-" in modifiers else "protected" if "#" in modifiers else "public",
            self._library.declaration(fields["owner"]) if "owner" in fields else None,
            "method" if "m" in modifiers else "accessor" if "g" in modifiers else "property",
            "a" in modifiers,
            self._field(fields, "writes"),
        )

    def _signature(self, fields: Description) -> Signature:
        inner, variables = self.with_variables(fields)
        predicate = None
        if found := fields.get("predicate"):
            predicate = TypePredicate(
                found["position"], inner._field(found, "type"), "asserts" in found
            )
        rest = inner._field(fields, "rest")
        signature = Signature(
            inner._types(fields["parameters"]),
            fields["required"],
            rest and _one_tuple(rest),
            inner.type(fields["returns"]),
            variables,
            predicate,
            "method" in fields,
            inner._field(fields, "this"),
        )
        # Mapping makes parameters of the elements of a tuple that is the rest.
        return signature.map(lambda part: part) if isinstance(signature.rest, Tuple) else signature


def _value(value: Any) -> float | str | bool:
    return value if isinstance(value, str | bool) else float(value)


def _looks_ahead(name: str, declared: Mapping[str, Description]) -> bool:
    later = list(declared)[list(declared).index(name) + 1 :]
    return any(str(["variable", other]) in str(declared[name]) for other in later)


def _one_tuple(rest: Type) -> Type:
    """`[] | [T]`, the arguments of an iterator's `next`, is one optional parameter."""
    match types.members(rest):
        case Tuple(rest=None) as first, Tuple(rest=None) as second:
            short, long = sorted((first, second), key=lambda part: len(part.elements))
            if not short.elements and len(long.elements) == 1:
                return Tuple(long.elements, 0, None, False)
    return rest
