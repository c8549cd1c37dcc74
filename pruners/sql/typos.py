"""A typo in a result column looks like a name that a later subquery will define.

`SELECT nme FROM users` can still go on with `, (SELECT 1 nme)`. That is valid, and nobody wants it.
"""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import Any

from chopchop import Constraint, Explanation, Limits
from chopchop.pruners.sql.catalog import Catalog
from chopchop.pruners.sql.names import QUOTED_OR_COMMENT
from chopchop.pruners.sql.queries import statement
from chopchop.pruners.sql.rehearsal import Rehearsal
from chopchop.pruners.sql.syntax import GRAMMAR

_UNFINISHED = re.compile(r"^the text is unfinished: (?=no such column)")
_BRACKET = re.compile(r"(?i)\(\s*(?:select|values|with)\b|[()]")


class QueryConstraint(Constraint):
    """What `valid_query` returns."""

    def __init__(
        self, catalog: Catalog, require_limit: bool, rehearsal: Rehearsal, limits: Limits
    ) -> None:
        self._pruner = partial(_pruned, catalog, require_limit, rehearsal)
        super().__init__(GRAMMAR, self._pruner, limits=limits)
        self._stricter: tuple[Constraint, Constraint] | None = None
        """With the constraint that it was made for, since a copy has other pruners or judges."""

    def explain(self, text: str | bytes) -> Explanation | None:
        """Where a query ends with a column unknown, that column is the news, and not the end."""
        if (found := super().explain(text)) is None:
            return None
        return replace(found, reason=_UNFINISHED.sub("", found.reason))

    def complete(self, prefix: str | bytes = "", *, time_limit: float | None = None) -> Any:
        """Half a name is not taken for a later one, if the text can do without."""
        if self._pruner.args[0].later_names:
            stricter = self._without_later_names()
            if found := stricter.complete(prefix, time_limit=time_limit):
                return found
        return super().complete(prefix, time_limit=time_limit)

    def stricter_after(self, text: str) -> Constraint | None:
        """The constraint without later names, if a model that was overruled after `text` needs it.

        It does if `text` owes a name that no table has, and is not inside a subquery that could be
        about to define it. Left alone, the model would be forced to invent one.
        """
        catalog: Catalog = self._pruner.args[0]
        if not catalog.later_names or (stricter := self._without_later_names()).realizable(text):
            return None
        if (refusal := stricter.explain(text)) is None or _has_open_subquery(text, refusal.offset):
            return None
        ending = (self.without_judges().complete(text) or text)[len(text) :]
        return stricter if "select" in ending.lower() else None

    def _without_later_names(self) -> Constraint:
        if self._stricter is None or self._stricter[0] is not self:
            catalog, *others = self._pruner.args
            own = partial(_pruned, catalog.without_later_names, *others)
            stricter = self & Constraint(GRAMMAR)
            stricter.pruners = tuple(own if each is self._pruner else each for each in self.pruners)
            stricter._pruner, stricter._stricter = own, None
            self._stricter = self, stricter
        return self._stricter[1]


def _pruned(catalog: Catalog, require_limit: bool, rehearsal: Rehearsal, space: Any) -> Any:
    return statement(space, catalog, require_limit, rehearsal)


def _has_open_subquery(text: str, start: int) -> bool:
    """Whether a subquery begins after `start`, and has not ended."""
    code = QUOTED_OR_COMMENT.sub(lambda found: " " * len(found[0]), text)
    opened: list[str] = []
    for bracket in _BRACKET.findall(code, start):
        opened = opened[:-1] if bracket == ")" else [*opened, bracket]
    return any(bracket != "(" for bracket in opened)
