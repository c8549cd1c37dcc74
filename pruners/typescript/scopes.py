"""Scopes: the names that are declared at a point of the program, and what is known of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ..values import Value, value
from .assignability import assignable
from .library import Library
from .names import (
    AUTO,
    AUTO_ARRAY,
    Names,
    NarrowedType,
    Path,
)
from .types import (
    UNASSIGNED,
    Type,
    between,
    each,
    either,
    members,
    only,
)


class Facts:
    """An immutable map from paths to facts. A change costs no Python steps for the other paths."""

    __slots__ = ("_hash", "known", "parts", "unassigned")

    def __init__(self) -> None:
        self.known: Mapping[Path, NarrowedType] = {}
        self.parts: frozenset[Path] = frozenset()
        """The paths that are more than a name."""
        self.unassigned: frozenset[Path] = frozenset()
        self._hash = 0

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Facts) and self.known == other.known)

    def changed(self, changes: Mapping[Path, NarrowedType | None]) -> Facts:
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
class FlowScope(Value):
    """The names at one point of a program, and how tests and assignments have narrowed them.

    After `let x: number | null = 1;`, `names` has the declared type of `x`, and `facts` says that
    it is a number. Entering a block changes nothing here, so the engine reuses its work in blocks.
    """

    library: Library
    names: Names
    depth: int
    """The depth of the innermost block that has declared a name."""
    facts: Facts
    reachable: bool = True
    owed: frozenset[str] | None = None
    """Functions that were called and must be declared later. `None` where that is not allowed."""
    banned: frozenset[str] = frozenset()
    """Operators that `tsc` would parse as something else here."""

    def knowing(self, changes: Mapping[Path, NarrowedType | None]) -> FlowScope:
        facts = self.facts.changed(changes)
        return self if facts is self.facts else self._with(facts, self.reachable, self.owed)

    def owing(self, owed: frozenset[str] | None) -> FlowScope:
        return self if owed == self.owed else self._with(self.facts, self.reachable, owed)

    def banning(self, operators: frozenset[str]) -> FlowScope:
        if operators == self.banned:
            return self
        fields = (self.library, self.names, self.depth, self.facts, self.reachable, self.owed)
        return FlowScope(*fields, operators)

    def _with(self, facts: Facts, reachable: bool, owed: frozenset[str] | None) -> FlowScope:
        return FlowScope(self.library, self.names, self.depth, facts, reachable, owed, self.banned)

    def with_names(self, names: Names, depth: int) -> FlowScope:
        return FlowScope(
            self.library, names, depth, self.facts, self.reachable, self.owed, self.banned
        )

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

    def narrowed(self, path: Path, type_: Type, declared: Type) -> FlowScope:
        if not self.reachable:
            return self
        return self.knowing({path: None if type_ == declared else NarrowedType(type_, declared)})

    def overwritten(self, path: Path) -> FlowScope:
        """Without what was known of the parts of `path`, and of the elements that it indexes."""
        stale = [
            known
            for known in self.facts.parts
            if known != path and (known[: len(path)] == path or path in known)
        ]
        return self.knowing(dict.fromkeys(stale)) if stale else self

    def unreachable(self) -> FlowScope:
        """After a jump. `tsc` narrows nothing there."""
        if not self.reachable:
            return self
        return self._with(self._carried(lambda path, fact: None), False, self.owed)

    def captured(self, hoisted: bool) -> FlowScope:
        """As the body of a function sees it, which may run at any later time."""

        def carried(path: Path, fact: NarrowedType) -> NarrowedType | None:
            binding = self.names.get(str(path[0]))
            if UNASSIGNED in members(fact.type):
                return fact
            if hoisted or binding is None or path != (binding.name, binding.depth):
                return None
            if not binding.mutable:
                return fact
            # A local variable stays narrowed, unless it is assigned somewhere further on.
            doubted = NarrowedType(between(fact.type, fact.declared), fact.declared)
            return doubted if binding.depth and doubted.type != fact.declared else None

        return self._with(self._carried(carried), True, self.owed)

    def _carried(self, carry: Callable[[Path, NarrowedType], NarrowedType | None]) -> Facts:
        changes = {
            path: NarrowedType(UNASSIGNED, fact.declared)
            if fact.declared is AUTO or fact.declared is AUTO_ARRAY
            else carry(path, fact)
            for path, fact in self.facts.known.items()
        }
        return self.facts.changed(changes)

    def back_in(self, outer: FlowScope) -> FlowScope:
        """After leaving the blocks that were entered since `outer`."""
        if self.names is outer.names:
            return self

        def local(path: Path) -> bool:
            roots = (path, *(step for step in path if isinstance(step, tuple)))
            return any(root[1] > outer.depth for root in roots)

        gone = dict.fromkeys(filter(local, self.facts.differences(outer.facts)))
        return outer._with(self.facts.changed(gone), self.reachable, self.owed)


def joined(one: FlowScope, other: FlowScope | None) -> FlowScope:
    """Where two paths through the same block meet."""
    if other is None or one is other:
        return one
    owed = one.owed if other.owed is None or one.owed is None else one.owed | other.owed
    if not (one.reachable and other.reachable):
        return (one if one.reachable else other).owing(owed)
    changes: dict[Path, NarrowedType | None] = {}
    for path in one.facts.differences(other.facts):
        mine, theirs = one.facts.known.get(path), other.facts.known.get(path)
        changes[path] = None
        if mine and theirs:
            type_, declared = either(mine.type, theirs.type), either(mine.declared, theirs.declared)
            changes[path] = None if type_ == declared else NarrowedType(type_, declared)
        elif (fact := mine or theirs) and UNASSIGNED in members(fact.type):
            changes[path] = NarrowedType(UNASSIGNED, fact.declared)
    return one.knowing(changes).owing(owed)


def met(one: FlowScope | None, other: FlowScope | None) -> FlowScope | None:
    """`joined`, where either path may not exist."""
    return joined(one, other) if one else other
