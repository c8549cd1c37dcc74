"""What a program may use without declaring it: the standard library, and the user's own API."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import takewhile
from pathlib import Path

from chopchop import ChopChopError

from .annotations import linked, object_of, overload_of, spelled, type_parameters
from .assignability import as_array, overloads_of, shape_of
from .names import NO_NAMES, RESERVED, Binding, Names
from .rules import IllTyped, Tree
from .syntax import GRAMMAR, ast
from .types import (
    ANY,
    BOOLEAN,
    CONSTRUCT,
    FALSE,
    NULL,
    NUMBER,
    STRING,
    THIS,
    TRUE,
    UNDEFINED,
    UNKNOWN,
    VOID,
    Array,
    Function,
    Iterates,
    LiteralType,
    Member,
    Named,
    Object,
    Signature,
    Tuple,
    Type,
    base,
    each,
    either,
    members,
    substituted,
)

STANDARD = Path(__file__).with_suffix(".d.ts").read_text(encoding="utf-8")
UNDECLARABLE = frozenset(
    # Reserved in strict mode, or read as a keyword in some places.
    """arguments await eval implements interface package private protected public static
    yield abstract accessor as async declare global module namespace of readonly satisfies
    using""".split()
)
_OTHER_GLOBALS = frozenset(
    """AggregateError ArrayBuffer Atomics BigInt BigInt64Array BigUint64Array DataView
    EvalError FinalizationRegistry Float32Array Float64Array Function Int16Array Int32Array
    Int8Array Intl Promise Proxy ReferenceError Reflect SharedArrayBuffer Symbol SyntaxError
    URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakRef WeakSet
    decodeURI decodeURIComponent encodeURI encodeURIComponent escape globalThis unescape""".split()
)
_KEYWORD_TYPES: Mapping[str, Type] = {
    str(type_): type_
    for type_ in (ANY, BOOLEAN, FALSE, NULL, NUMBER, STRING, TRUE, UNDEFINED, UNKNOWN, VOID)
}
_STANDARD_TYPES = frozenset(
    "Date Error IterableIterator Map RegExp RegExpExecArray RegExpMatchArray Set".split()
)
"""The interfaces of the standard library that an annotation may name."""
_CACHED_TYPES = 2000


class Interface:
    """A declared interface. Its members are read after all names, since they may refer to it."""

    def __init__(self, tree: Tree, standard: bool) -> None:
        self.name: str = tree.children[0].text
        self.variables = type_parameters(tree.children[1], self.name)
        self.standard = standard
        self.own = Object()
        self.extends: tuple[Type, ...] = ()
        self.shape = lru_cache(_CACHED_TYPES)(self._shape)

    def bases(self, arguments: tuple[Type, ...]) -> list[Type]:
        chosen = dict(zip(self.variables, arguments, strict=True))
        return [substituted(type_, chosen) for type_ in self.extends]

    def _shape(self, arguments: tuple[Type, ...], this: Type | None = None) -> Object:
        """Its members, with those of the interfaces that it extends."""
        chosen = dict(zip(self.variables, arguments, strict=True))
        chosen[THIS] = this or Named(self, arguments)
        shapes = [shape for type_ in self.bases(arguments) if (shape := shape_of(type_))]
        shapes.append(self.own.map(lambda part: substituted(part, chosen)))
        fields = {name: member for shape in shapes for name, member in shape.fields}
        indexed = next((shape for shape in reversed(shapes) if shape.key), shapes[-1])
        return Object(tuple(sorted(fields.items())), indexed.key, indexed.entry)


class Library:
    """The values and types of the standard library and of the user's declarations.

    `Library("declare const n: number;").values["n"]` is `NUMBER`. A library never changes.
    """

    def __init__(self, declarations: str) -> None:
        self.values: dict[str, Type] = {}
        self.arities = {"Array": 1, "Iterable": 1, "Record": 2} | dict.fromkeys(_KEYWORD_TYPES, 0)
        """The names that an annotation may use, and how many type arguments each takes."""
        self._interfaces: dict[str, Interface] = {}
        self._aliases: dict[str, Tree] = {}
        self._unfolding: list[str] = []
        self._standard = True
        self._read(STANDARD)
        self._standard = False
        self._read(declarations)
        self.classes = [name for name, t in self.values.items() if overloads_of(t, CONSTRUCT)]
        self.members_of = lru_cache(_CACHED_TYPES)(self._members_of)

    def _read(self, text: str) -> None:
        try:
            trees = list(linked(GRAMMAR.parse(text.removeprefix("\ufeff") + "\n")))
        except ChopChopError as error:
            raise ChopChopError(f"declarations: {error}") from None
        earlier = frozenset(self.values) | _OTHER_GLOBALS | UNDECLARABLE
        for tree in trees:
            self._announce(tree)
        for tree in trees:
            if not isinstance(tree, ast.Nothing):
                with _blaming(tree):
                    self._define(tree, earlier)
        for tree in trees:
            if isinstance(tree, ast.Interface):
                with _blaming(tree):
                    _check_ancestry(self._interfaces[tree.children[0].text])

    def _announce(self, tree: Tree) -> None:
        if isinstance(tree, ast.Interface | ast.Alias):
            name = tree.children[0].text
            if not self._standard and (name in self.arities or name in self._interfaces):
                raise ChopChopError(f'declarations: the type "{name}" is already declared')
            if isinstance(tree, ast.Alias):
                self._aliases[name] = tree
            else:
                self._interfaces[name] = Interface(tree, self._standard)
            if not self._standard or name in _STANDARD_TYPES:
                self.arities[name] = len(type_parameters(tree.children[1]))
        elif not isinstance(tree, ast.DeclaredFunction | ast.DeclaredVariable | ast.Nothing):
            raise ChopChopError(
                "declarations: only `declare function`, `declare const`, `interface` and `type` "
                "may be used, and no statement or function with a body"
            )

    def _define(self, tree: Tree, earlier: frozenset[str]) -> None:
        match tree:
            case ast.Interface(name, _, bases, fields):
                interface = self._interfaces[name.text]
                variables = (*interface.variables, THIS)
                interface.own = object_of(fields, self, variables)
                extended = () if bases is None else bases.children[0]
                interface.extends = tuple(spelled(type_, self, variables) for type_ in extended)
            case ast.Alias(name, generic, _):
                self.named(name.text, type_parameters(generic, name.text))
            case ast.DeclaredFunction(name, overload):
                known = self.values.get(name.text, Function(()))
                if name.text in earlier or not isinstance(known, Function):
                    raise IllTyped("the name is already taken")
                self.values[name.text] = Function((*known.overloads, overload_of(overload, self)))
            case ast.DeclaredVariable(_, name, annotation):
                if name.text in earlier or name.text in self.values:
                    raise IllTyped("the name is already taken")
                self.values[name.text] = spelled(annotation, self)

    def named(self, name: str, arguments: tuple[Type, ...]) -> Type:
        if name not in self.arities and not (self._standard and name in self._interfaces):
            raise IllTyped(f'the type "{name}" is not declared, or is not supported')
        if len(arguments) != (arity := self.arities.get(name, 0)):
            raise IllTyped(f'"{name}" takes {arity} type argument(s), not {len(arguments)}')
        if name in _KEYWORD_TYPES:
            return _KEYWORD_TYPES[name]
        if name in ("Array", "Iterable"):
            return (Array if name == "Array" else Iterates)(*arguments)
        if name == "Record":
            return _record(*arguments)
        if name in self._interfaces:
            return Named(self._interfaces[name], arguments)
        if name in self._unfolding:
            raise IllTyped(f'"{name}" is defined by itself. Only an interface may be')
        _, generic, annotation = self._aliases[name].children
        variables = type_parameters(generic, name)
        # Every alias is unfolded while the library is built. After that its type is remembered.
        self._unfolding.append(name)
        try:
            type_ = spelled(annotation, self, variables)
        finally:
            self._unfolding.pop()
        return substituted(type_, dict(zip(variables, arguments, strict=True)))

    def names(self) -> Names:
        """The names at the start of a program. The reserved ones are taken, and of no use."""
        bindings = [Binding(name, 0, type_) for name, type_ in self.values.items()]
        bindings += [Binding(name, 0, RESERVED, ready=False) for name in _OTHER_GLOBALS]
        bindings += [Binding(name, sys.maxsize, RESERVED, ready=False) for name in UNDECLARABLE]
        return reduce(Names.add, bindings, NO_NAMES)

    def regexp(self) -> Type:
        return Named(self._interfaces["RegExp"])

    def _members_of(self, type_: Type) -> Mapping[str, Member]:
        """The members that every alternative of a type has."""
        alternatives = sorted({_wrapper(member) for member in members(type_)}, key=str)
        if len(alternatives) != 1:
            tables = [self.members_of(alternative) for alternative in alternatives]
            shared = (
                (name for name in tables[0] if all(name in table for table in tables))
                if tables
                else ()
            )
            return {name: _merged([table[name] for table in tables]) for name in shared}
        [type_] = alternatives
        shapes = [self._interfaces["Object"].own]
        if array := as_array(type_):
            shapes.append(self._interfaces["Array"].shape((array.element,), type_))
            shapes.append(Object((("flat", _flat(array)),)))
        elif isinstance(type_, Function):
            shapes.append(self._interfaces["Function"].own)
        elif type_ in (NUMBER, STRING, TRUE):
            shapes.append(self._interfaces[str(base(type_)).capitalize()].own)
        elif not isinstance(type_, Object | Named | Iterates):
            return {}
        if isinstance(type_, Tuple):
            length = Member(LiteralType("number", float(len(type_.elements))), readonly=True)
            shapes.append(Object((("length", length),)))
        shapes.append(shape_of(type_) or Object())
        return {name: member for s in shapes for name, member in s.fields if name[-2:] != "()"}


def _wrapper(type_: Type) -> Type:
    """One type for all the literals that have the same members."""
    return TRUE if base(type_) is BOOLEAN else base(type_)


@contextmanager
def _blaming(tree: Tree) -> Iterator[None]:
    name = tree.children[isinstance(tree, ast.DeclaredVariable)].text
    try:
        yield
    except IllTyped as error:
        raise ChopChopError(f'declarations: in "{name}": {error}') from None


def _check_ancestry(interface: Interface) -> None:
    ancestors = list(interface.extends)
    for count, ancestor in enumerate(ancestors):
        if not isinstance(ancestor, Named | Object | Array | Iterates):
            raise IllTyped(f"an interface cannot extend {ancestor}")
        if isinstance(ancestor, Named):
            if ancestor.interface is interface or count > 100:
                raise IllTyped("it extends itself, or more than 100 interfaces")
            ancestors += ancestor.interface.bases(ancestor.arguments)


def _record(keys: Type, entry: Type) -> Type:
    if keys is STRING or keys is NUMBER:
        return Object((), keys, entry)
    names = [key.value for key in members(keys) if isinstance(key, LiteralType)]
    if len(names) < len(members(keys)) or not all(isinstance(name, str) for name in names):
        raise IllTyped("the keys of a Record must be `string`, `number` or literal strings")
    return Object(tuple((name, Member(entry)) for name in sorted(map(str, names))))


def _flat(array: Array) -> Member:
    """`flat()`, whose type takes more than a declaration can say here."""
    element = each(array.element, lambda m: inner.element if (inner := as_array(m)) else m)
    return Member(Function((Signature((), 0, None, Array(element)),)), readonly=True)


def _merged(found: list[Member]) -> Member:
    """One member for a union. Methods that differ take only the arguments that they agree on."""
    if len(set(found)) == 1:
        return found[0]
    offered = [m.type.overloads if isinstance(m.type, Function) else () for m in found]
    if all(len(overloads) == 1 and not overloads[0].variables for overloads in offered):
        signatures = [overloads[0] for overloads in offered]
        columns = zip(*(signature.parameters for signature in signatures), strict=False)
        agreed = tuple(types[0] for types in takewhile(lambda ts: len(set(ts)) == 1, columns))
        if (required := max(signature.required for signature in signatures)) <= len(agreed):
            returns = either(*(signature.returns for signature in signatures))
            signature = Signature(agreed, required, None, returns)
            return Member(Function((signature,)), readonly=True)
    return replace(found[0], type=either(*(member.type for member in found)), readonly=True)
