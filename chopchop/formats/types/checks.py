"""The built-in checks that Pydantic applies to one value, such as `gt=0` and `max_length=5`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

Node = Mapping[str, Any]
"""One node of a core schema: Pydantic's own description of how it validates a type."""

BOUNDS = ("gt", "ge", "lt", "le")
OF_NUMBERS = (*BOUNDS, "multiple_of", "max_digits", "decimal_places")
OF_SIZED = ("min_length", "max_length", "pattern")
_FLAGS = ("allow_inf_nan", "strip_whitespace", "ascii_only", "tz_constraint", "now_op")


@dataclass(frozen=True, slots=True)
class Checks:
    """Checks by name. A value passes them all, and a name may come more than once.

    Pydantic puts a check that follows a validator or a union outside it. So checks are collected
    on the way down a core schema, and applied where the type is known.
    """

    pairs: tuple[tuple[str, Any], ...] = ()
    converted: bool = False
    """Whether a user's validator runs before the checks, and so may change the value's type."""

    def plus(self, keywords: Node, regex_engine: str | None = None) -> Checks:
        """With the checks among `keywords`. A pattern is kept with its engine's name."""
        engine = keywords.get("regex_engine", regex_engine)
        more = [
            (name, (value, engine) if name == "pattern" else value)
            for name in (*OF_NUMBERS, *OF_SIZED, *_FLAGS)
            if (value := keywords.get(name)) is not None
        ]
        return replace(self, pairs=(*self.pairs, *more))

    def all(self, name: str) -> list[Any]:
        return [value for key, value in self.pairs if key == name]

    def bounds(self, kinds: Any) -> list[tuple[str, Any]]:
        """The bounds that are instances of `kinds`, each after its name."""
        return [(k, value) for k, value in self.pairs if k in BOUNDS and isinstance(value, kinds)]

    def rule_out(self, names: tuple[str, ...]) -> bool:
        """Whether a value always fails, if the checks with these names cannot be applied to it."""
        return not self.converted and any(key in names for key, _ in self.pairs)

    @property
    def shortest(self) -> int:
        return max(self.all("min_length"), default=0)

    @property
    def longest(self) -> int | None:
        return min(self.all("max_length"), default=None)
