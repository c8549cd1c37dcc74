"""`word`: how a rule reads a leaf."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from chopchop.automata.numerals import Number
from chopchop.automata.texts import Complement, Texts
from chopchop.errors import PrunerError
from chopchop.rules.checkers import demanded
from chopchop.rules.refusals import Refused
from chopchop.rules.scopes import Scope
from chopchop.space.nodes import Leaf, done


def word(
    leaf: Any,
    among: Iterable[str] | None = None,
    excluding: Iterable[str] | None = None,
    *,
    matching: str | None = None,
    between: tuple[Number | None, Number | None] | None = None,
    within: Texts | None = None,
    ignore_case: bool = False,
    why: str | Callable[[str], str] | None = None,
) -> Any:
    """The text of `leaf`, which is refused at its first letter that cannot meet the conditions.

    They mean what the methods of a `Leaf` with the same names do. `why` is the reason, or a
    function from the refused text to it. An absent leaf gives `None`.
    """
    if leaf is None:
        return None
    allowed, barred, reason = _collected(among), _collected(excluding), why or _not_allowed

    def beyond_sets(space: Any) -> Any:
        if matching is not None:
            space = space.matching(matching, why=reason)
        if between is not None:
            space = space.between(*between, why=reason)
        return space if within is None else space.within(within, why=reason)

    def narrowed(space: Any) -> Any:
        if isinstance(allowed, Scope) and not ignore_case:
            space = space.within(allowed.names, why=reason)
        elif allowed is not None:
            space = space.among(allowed, ignore_case=ignore_case, why=reason)
        if isinstance(barred, Scope) and not ignore_case:
            space = space.within(Complement(barred.names), why=reason)
        elif barred is not None:
            space = space.excluding(barred, ignore_case=ignore_case, why=reason)
        return beyond_sets(space)

    def text(tree: Any) -> str:
        if not isinstance(tree, Leaf):
            raise PrunerError(f"`word` reads a leaf, and was given {type(tree).__name__}(...).")
        written = tree.text
        if ignore_case:
            passes = done(narrowed(tree)) is not None
        else:
            passes = (allowed is None or written in allowed) and written not in (barred or ())
            passes = passes and beyond_sets(tree) is tree
        if not passes:
            raise Refused((lambda: reason(written)) if callable(reason) else reason, tree)
        return written

    return demanded("word", leaf, narrowed, text)


def _collected(words: Iterable[str] | None) -> Scope[Any] | frozenset[str] | None:
    if isinstance(words, str):
        raise PrunerError(f"`word` expects a collection of words, not the one string {words!r}.")
    return words if words is None or isinstance(words, Scope) else frozenset(words)


def _not_allowed(text: str) -> str:
    return f"{text!r} is not allowed here"
