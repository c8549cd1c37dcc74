"""Scopes: the names that are declared at a point of the program, and what is known of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ..values import Value, value
from .assignability import assignable, shape_of
from .names import COUNTER, HOLDS_COUNTER, READABLE, WRITABLE, Names
from .types import (
    ANY,
    NUMBER,
    UNASSIGNED,
    VOID,
    Array,
    Primitive,
    Tuple,
    Type,
    between,
    each,
    either,
    members,
    only,
)

if TYPE_CHECKING:
    from .library import Library

Path = tuple[object, ...]
"""A name and its depth, then for `a.b[i]` a key for `b` and the path of `i`."""

AUTO, AUTO_ARRAY = Primitive("any, until it is assigned"), Primitive("an array of what it is given")
"""The declared types of `let x;` and `let x = []`, which take the types of their writes."""
RESERVED = Primitive("reserved")
"""The type of a keyword, and of a name of the real library that is not supported."""


class Fact(NamedTuple):
    """That a reference has a narrower type here than its declared one."""

    type: Type
    declared: Type


Knowledge = frozenset[tuple[Path, Fact]]


@value
class Binding(Value):
    name: str
    depth: int
    """Of its block. The library and the top level have 0."""
    type: Type
    mutable: bool = False
    ready: bool = True
    """False within its own declaration."""
    numeric_key: bool = False
    """It runs over the keys of an array, so it may index one although it is a string."""
    tests: tuple[Knowledge, Knowledge] | None = None
    """For `const zero = n === 0`: what follows if it is true, and if it is false."""

    @property
    def uses(self) -> int:
        if not self.ready or VOID in members(self.type):
            return 0
        uses = READABLE | HOLDS_COUNTER * holds_counter(self.type)
        return uses | WRITABLE | COUNTER * is_counter(self.type) if self.mutable else uses


def is_counter(type_: Type) -> bool:
    return type_ is NUMBER or type_ is ANY


def holds_counter(type_: Type, depth: int = 3) -> bool:
    """Whether some element or member of it, not far down, is a number that can be written."""
    parts: Iterable[Type] = ()
    if isinstance(type_, Array):
        parts = (type_.element,)
    elif isinstance(type_, Tuple):
        parts = (either(*type_.elements),)
    elif shape := shape_of(type_):
        fields = [member.type for _, member in shape.fields if not member.readonly]
        parts = filter(None, (*fields, shape.entry))
    return type_ is ANY or any(
        is_counter(part) or (depth > 0 and holds_counter(part, depth - 1)) for part in parts
    )


class Facts:
    """An immutable map from paths to facts. A change costs no Python steps for the other paths."""

    __slots__ = ("_hash", "known", "parts", "unassigned")

    def __init__(self) -> None:
        self.known: Mapping[Path, Fact] = {}
        self.parts: frozenset[Path] = frozenset()
        """The paths that are more than a name."""
        self.unassigned: frozenset[Path] = frozenset()
        self._hash = 0

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Facts) and self.known == other.known)

    def changed(self, changes: Mapping[Path, Fact | None]) -> Facts:
        changes = {path: fact for path, fact in changes.items() if fact != self.known.get(path)}
        if not changes:
            return self
        facts, known = Facts(), dict(self.known)
        facts.known, facts._hash = known, self._hash
        facts.parts, facts.unassigned = self.parts, self.unassigned
        for path, fact in changes.items():
            if path in known:
                facts._hash ^= hash((path, known.pop(path)))
            if fact:
                known[path] = fact
                facts._hash ^= hash((path, fact))
            if (fact is not None and len(path) > 2) != (path in facts.parts):
                facts.parts ^= {path}
            if bool(fact and UNASSIGNED in members(fact.type)) != (path in facts.unassigned):
                facts.unassigned ^= {path}
        return facts

    def differences(self, other: Facts) -> set[Path]:
        return set() if self is other else {p for p, _ in self.known.items() ^ other.known.items()}


@value
class Scope(Value):
    """Entering a block leaves it as it is, so that blocks share their predictions."""

    library: Library
    names: Names
    depth: int
    """That of the innermost block that has declared a name."""
    facts: Facts
    reachable: bool = True
    owed: frozenset[str] | None = None
    """Functions that were called and must be declared later. `None` where that is not allowed."""
    banned: frozenset[str] = frozenset()
    """Operators that `tsc` would parse as something else here."""

    def knowing(self, changes: Mapping[Path, Fact | None]) -> Scope:
        facts = self.facts.changed(changes)
        return self if facts is self.facts else self._with(facts, self.reachable, self.owed)

    def owing(self, owed: frozenset[str] | None) -> Scope:
        return self if owed == self.owed else self._with(self.facts, self.reachable, owed)

    def banning(self, operators: frozenset[str]) -> Scope:
        if operators == self.banned:
            return self
        fields = (self.library, self.names, self.depth, self.facts, self.reachable, self.owed)
        return Scope(*fields, operators)

    def _with(self, facts: Facts, reachable: bool, owed: frozenset[str] | None) -> Scope:
        return Scope(self.library, self.names, self.depth, facts, reachable, owed, self.banned)

    def with_names(self, names: Names, depth: int) -> Scope:
        return Scope(self.library, names, depth, self.facts, self.reachable, self.owed, self.banned)

    @property
    def unassigned(self) -> frozenset[str]:
        """The names that may not be read, since they may have no value."""
        bindings = (self.names.get(str(name)) for name, _ in self.facts.unassigned)
        return frozenset(
            b.name for b in bindings if b and (b.name, b.depth) in self.facts.unassigned
        )

    def type_at(self, path: Path, declared: Type) -> Type:
        fact = self.facts.known.get(path)
        if fact is None:
            return declared
        if fact.declared == declared:
            return fact.type
        # What it is a member of has been narrowed since.
        return each(declared, lambda member: only(fact.type, lambda m: assignable(m, member)))

    def narrowed(self, path: Path, type_: Type, declared: Type) -> Scope:
        if not self.reachable:
            return self
        return self.knowing({path: None if type_ == declared else Fact(type_, declared)})

    def overwritten(self, path: Path) -> Scope:
        """Without what was known of the parts of `path`, and of the elements that it indexes."""
        stale = [
            known
            for known in self.facts.parts
            if known != path and (known[: len(path)] == path or path in known)
        ]
        return self.knowing(dict.fromkeys(stale)) if stale else self

    def unreachable(self) -> Scope:
        """After a jump. `tsc` narrows nothing there."""
        if not self.reachable:
            return self
        return self._with(self._carried(lambda path, fact: None), False, self.owed)

    def captured(self, hoisted: bool) -> Scope:
        """As the body of a function sees it, which may run at any later time."""

        def carried(path: Path, fact: Fact) -> Fact | None:
            binding = self.names.get(str(path[0]))
            if UNASSIGNED in members(fact.type):
                return fact
            if hoisted or binding is None or path != (binding.name, binding.depth):
                return None
            if not binding.mutable:
                return fact
            # A local variable stays narrowed, unless it is assigned somewhere further on.
            doubted = Fact(between(fact.type, fact.declared), fact.declared)
            return doubted if binding.depth and doubted.type != fact.declared else None

        return self._with(self._carried(carried), True, self.owed)

    def _carried(self, carry: Callable[[Path, Fact], Fact | None]) -> Facts:
        changes = {
            path: Fact(UNASSIGNED, fact.declared)
            if fact.declared is AUTO or fact.declared is AUTO_ARRAY
            else carry(path, fact)
            for path, fact in self.facts.known.items()
        }
        return self.facts.changed(changes)

    def back_in(self, outer: Scope) -> Scope:
        """After leaving the blocks that were entered since `outer`."""
        if self.names is outer.names:
            return self

        def local(path: Path) -> bool:
            roots = (path, *(step for step in path if isinstance(step, tuple)))
            return any(root[1] > outer.depth for root in roots)

        gone = dict.fromkeys(filter(local, self.facts.differences(outer.facts)))
        return outer._with(self.facts.changed(gone), self.reachable, self.owed)


def joined(one: Scope, other: Scope | None) -> Scope:
    """Where two paths through the same block meet."""
    if other is None or one is other:
        return one
    owed = one.owed if other.owed is None or one.owed is None else one.owed | other.owed
    if not (one.reachable and other.reachable):
        return (one if one.reachable else other).owing(owed)
    changes: dict[Path, Fact | None] = {}
    for path in one.facts.differences(other.facts):
        mine, theirs = one.facts.known.get(path), other.facts.known.get(path)
        changes[path] = None
        if mine and theirs:
            type_, declared = either(mine.type, theirs.type), either(mine.declared, theirs.declared)
            changes[path] = None if type_ == declared else Fact(type_, declared)
        elif (fact := mine or theirs) and UNASSIGNED in members(fact.type):
            changes[path] = Fact(UNASSIGNED, fact.declared)
    return one.knowing(changes).owing(owed)


def met(one: Scope | None, other: Scope | None) -> Scope | None:
    """`joined`, where either path may not exist."""
    return joined(one, other) if one else other
