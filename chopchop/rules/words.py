"""`word` and `lookup`: how a rule reads a leaf."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Final

from chopchop.automata.numerals import Number
from chopchop.automata.texts import Complement, Texts
from chopchop.errors import PrunerError
from chopchop.rules.checkers import demanded
from chopchop.rules.refusals import Refused
from chopchop.rules.scopes import Scope
from chopchop.rules.wants import SuchThat, described, fits
from chopchop.space.narrowings import WITHIN
from chopchop.space.nodes import EMPTY, Leaf, done

TextReason = str | Callable[[str], str]
_MISSING: Final = object()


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
    further = None
    if matching is not None or between is not None or within is not None or ignore_case:
        further = (matching, between, within, ignore_case)
    return demanded("word", leaf, _Word, (allowed, barred, further, why or _not_allowed))


def lookup(leaf: Any, scope: Scope[Any], want: Any = None, *, why: TextReason | None = None) -> Any:
    """The value in `scope` of the name in `leaf`, which must be there with a value that fits."""
    if leaf is None:
        return None
    if not isinstance(scope, Scope):
        raise PrunerError(f"`lookup` takes a Scope, not a {type(scope).__name__}.")
    why = why or partial(_unfit, scope, want)
    if type(leaf) is Leaf and leaf.store:  # A finished name needs no search of the scope.
        if (value := scope.get(leaf.text, _MISSING)) is _MISSING or not fits(value, want):
            raise _refusal(why, leaf)
        return value
    return demanded("lookup", leaf, _Lookup, (scope.of_type(want), why))


class _Word:
    """The requirement of `word`."""

    @staticmethod
    def narrowed(space: Any, arguments: tuple[Any, ...]) -> Any:
        allowed, barred, further, why = arguments
        matching, between, within, ignore_case = further or (None, None, None, False)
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

    @staticmethod
    def value(tree: Any, arguments: tuple[Any, ...]) -> str:
        allowed, barred, further, why = arguments
        if type(tree) is not Leaf:
            raise _no_leaf("word", tree)
        text = tree.text
        if further:
            passes = done(_Word.narrowed(tree, arguments)) is not None
        else:
            passes = (allowed is None or text in allowed) and (barred is None or text not in barred)
        if not passes:
            raise _refusal(why, tree)
        return text


class _Lookup:
    """The requirement of `lookup`."""

    @staticmethod
    def narrowed(space: Any, arguments: tuple[Any, ...]) -> Any:
        fitting, why = arguments[0], space.kept_reason(arguments[1])
        return space.narrowed_by(WITHIN, (fitting.names, why)) if why or fitting else EMPTY

    @staticmethod
    def value(tree: Any, arguments: tuple[Any, ...]) -> Any:
        fitting, why = arguments
        if type(tree) is not Leaf:
            raise _no_leaf("lookup", tree)
        if (value := fitting.get(tree.text, _MISSING)) is _MISSING:
            raise _refusal(why, tree)
        return value


def _refusal(why: TextReason, leaf: Leaf) -> Refused:
    return Refused(partial(why, leaf.text) if callable(why) else why, leaf)


def _unfit(scope: Scope[Any], want: Any, name: str) -> str:
    if name not in scope:
        return f"{name} is not declared"
    if type(want) is SuchThat:
        return f"{name} does not have the type that is wanted here"
    return f"expected a value of type {described(want)}, and {name} has the type {scope[name]}"


def _no_leaf(name: str, tree: Any) -> PrunerError:
    return PrunerError(f"`{name}` reads a leaf, and was given {type(tree).__name__}(...).")


def _collected(words: Iterable[str], leaf: Any) -> Iterable[str]:
    """A finished leaf is tested at once, so a set that the rule changes later needs no copy."""
    if type(words) is Scope or (type(leaf) is Leaf and type(words) in (set, dict)):
        return words
    if isinstance(words, str):
        raise PrunerError(f"`word` expects a collection of words, not the one string {words!r}.")
    return frozenset(words)


def _not_allowed(text: str) -> str:
    return f"{text!r} is not allowed here"
