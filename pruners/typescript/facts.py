"""What tests and assignments have told about references, at one point of a program."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from .types import (
    NULL,
    SOMETHING,
    UNASSIGNED,
    UNDEFINED,
    UNKNOWN,
    UNSETTLED,
    Primitive,
    Type,
    either,
    members,
)
from .unions import regular

Path = tuple[Any, ...]
"""A name, its generation, and the keys after it. A key is a member's name, or a variable's path."""
THIS_PATH: Final[Path] = ("this", 0)
ANY_ELEMENT: Final = "[]"

AUTO = Primitive("any, until something is assigned")
AUTO_ARRAY = Primitive("any[], until something is written")
"""What `let x;` and `let xs = []` declare. Only facts give such a variable a type."""

EXACT: Final = 0
IN_LOOP: Final = 1
IN_CLOSURE: Final = 2
"""Why a fact may yet be widened: by a later round of its loop, or by a later assignment."""

_ANYTHING = either(SOMETHING, NULL, UNDEFINED)


class NarrowedType(NamedTuple):
    type: Type
    declared: Type
    doubt: int = EXACT


class Facts:
    """The references whose type is not the declared one. It is immutable."""

    __slots__ = ("_hash", "known")

    def __init__(self, known: dict[Path, NarrowedType]) -> None:
        self.known, self._hash = known, hash(frozenset(known.items()))

    def having(self, path: Path, fact: NarrowedType) -> Facts:
        if _says_nothing(fact):
            return self.keeping(lambda other: other != path) if path in self.known else self
        return self if self.known.get(path) == fact else Facts({**self.known, path: fact})

    def keeping(self, test: Callable[[Path], bool]) -> Facts:
        kept = {path: fact for path, fact in self.known.items() if test(path)}
        return self if len(kept) == len(self.known) else Facts(kept)

    def overwritten(self, path: Path) -> Facts:
        """Without what is known of a reference, of its members, and of what it indexes."""
        size = len(path)
        return self.keeping(lambda other: other[:size] != path and path not in other)

    def joined(self, other: Facts) -> Facts:
        """What holds on either of two ways."""
        if self == other:
            return self
        known = {}
        for path, fact in {**other.known, **self.known}.items():
            one, two = self.known.get(path), other.known.get(path)
            if one and two and fact.declared is AUTO and _is_unreached(one) != _is_unreached(two):
                fact = (two if _is_unreached(one) else one)._replace(doubt=one.doubt | two.doubt)
            elif one and two:
                fact = NarrowedType(
                    either(one.type, two.type), fact.declared, one.doubt | two.doubt
                )
            elif UNASSIGNED in members(fact.type):
                fact = NarrowedType(either(fact.declared, UNASSIGNED), fact.declared)
            else:
                continue
            if not _says_nothing(fact):
                known[path] = fact
        return Facts(known)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is Facts and self.known == other.known)


def is_untouched(path: Path, changed: frozenset[str]) -> bool:
    """Whether assignments to targets with only the `changed` words leave a reference alone."""
    keys = [key if isinstance(key, str) else key[0] for key in path[2:]]
    keys += [ANY_ELEMENT for key in keys if not key.isidentifier()]
    if len(path) > 2:  # `a[key] = ...` may assign to any member of `a`.
        keys += [f"{owner}{ANY_ELEMENT}" for owner in (path[0], *path[2:-1])]
    return changed.isdisjoint(keys) and path[0] not in changed


def _is_unreached(fact: NarrowedType) -> bool:
    """Whether only a later round of a loop can tell the type, which then comes from other ways."""
    return fact.type is UNSETTLED and bool(fact.doubt & IN_LOOP)


def _says_nothing(fact: NarrowedType) -> bool:
    type_, declared, _ = fact
    if type_ is declared or (declared is UNKNOWN and type_ is _ANYTHING):
        return True
    return len(members(declared)) > 1 and regular(type_) is regular(declared)


NO_FACTS: Final = Facts({})
