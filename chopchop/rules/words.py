"""`word` and `lookup`: how a rule reads a leaf."""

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

TextReason = str | Callable[[str], str]


def word(
    leaf: Any,
    among: Iterable[str] | None = None,
    excluding: Iterable[str] | None = None,
    *,
    matching: str | None = None,
    between: tuple[Number | None, Number | None] | None = None,
    within: Texts | None = None,
    ignore_case: bool = False,
    why: TextReason | None = None,
) -> Any:
    """The text of `leaf`, which is refused at its first letter that cannot meet the conditions.

    They mean what the methods of a `Leaf` with the same names do. `why` is the reason, or a
    function from the refused text to it. An absent leaf gives `None`.
    """
    if leaf is None:
        return None
    allowed = None if among is None else _collected(among, leaf)
    barred = None if excluding is None else _collected(excluding, leaf)
    wanted = _WordConditions(allowed, barred, why or _not_allowed)
    if matching is not None or between is not None or within is not None or ignore_case:
        wanted.further = (matching, between, within, ignore_case)
    return demanded("word", leaf, wanted.narrowed, wanted.text)


def lookup(leaf: Any, scope: Scope[Any], want: Any = None, *, why: TextReason | None = None) -> Any:
    """The value in `scope` of the name in `leaf`, which must be there with a value that fits."""

    def reason(name: str) -> str:
        if name in scope:
            return f"{name} does not have the type that is wanted here"
        return f"{name} is not declared"

    if leaf is None:
        return None
    if not isinstance(scope, Scope):
        raise PrunerError(f"`lookup` takes a Scope, not a {type(scope).__name__}.")
    wanted = _WordConditions(scope.of_type(want), None, why or reason)
    name = demanded("lookup", leaf, wanted.narrowed, wanted.text)
    return None if name is None else scope[name]


class _WordConditions:
    """What `word` asks, once as a narrowing of a space and once as a test of a finished leaf."""

    __slots__ = ("allowed", "barred", "further", "why")

    def __init__(self, allowed: Any, barred: Any, why: TextReason) -> None:
        self.allowed, self.barred, self.why = allowed, barred, why
        self.further: tuple[Any, ...] = ()

    def narrowed(self, space: Any) -> Any:
        allowed, barred, why = self.allowed, self.barred, self.why
        matching, between, within, ignore_case = self.further or (None, None, None, False)
        if type(allowed) is Scope and not ignore_case:
            space = space.within(allowed.names, why=why)
        elif allowed is not None:
            space = space.among(allowed, ignore_case=ignore_case, why=why)
        if barred and type(barred) is Scope and not ignore_case:
            space = space.within(Complement(barred.names), why=why)
        elif barred:
            space = space.excluding(barred, ignore_case=ignore_case, why=why)
        if matching is not None:
            space = space.matching(matching, why=why)
        if between is not None:
            space = space.between(*between, why=why)
        return space if within is None else space.within(within, why=why)

    def text(self, tree: Any) -> str:
        if type(tree) is not Leaf:
            raise PrunerError(f"`word` reads a leaf, and was given {type(tree).__name__}(...).")
        text, why = tree.text, self.why
        if self.further:
            passes = done(self.narrowed(tree)) is not None
        else:
            passes = self.allowed is None or text in self.allowed
            passes = passes and (self.barred is None or text not in self.barred)
        if not passes:
            raise Refused((lambda: why(text)) if callable(why) else why, tree)
        return text


def _collected(words: Iterable[str], leaf: Any) -> Iterable[str]:
    """A finished leaf is tested at once, so a set that the rule changes later needs no copy."""
    if type(words) is Scope or (type(leaf) is Leaf and type(words) in (set, dict)):
        return words
    if isinstance(words, str):
        raise PrunerError(f"`word` expects a collection of words, not the one string {words!r}.")
    return frozenset(words)


def _not_allowed(text: str) -> str:
    return f"{text!r} is not allowed here"
