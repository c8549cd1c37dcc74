"""Short rules, such as `a * 2 <=> a + a`, written in the language itself and put into egglog."""

import re
from collections.abc import Iterator, Set
from itertools import accumulate
from string import ascii_lowercase
from typing import NamedTuple

from chopchop import ChopChopError, Space
from chopchop.pruners.equivalence.sources import GivenText
from chopchop.pruners.equivalence.terms import (
    Operand,
    PatternVariable,
    TermLanguage,
    Terms,
    name_of,
)

_ARROW = re.compile("<=>|=>")
_FORALL = re.compile(r"\s*forall\b([\w\s,]*):")
_WHICH_ARROW = "more than one arrow could be the rule's. Add parentheses"
_MOST_ARROWS = 8
"""The arrows of a rule that are tried as its own. Each try parses the whole rule."""
_LETTERS = frozenset(ascii_lowercase)


class ShortRule(NamedTuple):
    """One direction of a rule: what matches `pattern` is equal to `result`."""

    terms: Terms
    pattern: Operand
    result: Operand


def short_rules(source: GivenText, language: TermLanguage) -> Iterator[ShortRule]:
    """Each direction of each rule."""
    for line in re.finditer(r"(?m)^[^\S\n]*[^\s#].*", source.text):
        start, end = line.span()
        variables: Set[str] = _LETTERS
        if forall := _FORALL.match(source.text, start, end):
            start, variables = forall.end(), frozenset(forall[1].replace(",", " ").split())
        arrow, trees = _split(source, start, end, language)
        terms = Terms()
        left, right = language.rule(trees, terms, variables)
        directions = [(left, right, arrow.end(), end), (right, left, start, arrow.start())]
        for pattern, result, *extent in directions[: 2 if arrow[0] == "<=>" else 1]:
            if mistake := _misused_variable(terms.variables(pattern), terms.variables(result)):
                name, message = mistake
                found = re.compile(rf"(?<![^\W\d]){re.escape(name)}\b").search(source.text, *extent)
                raise source.error(found.start() if found else extent[0], message)
            yield ShortRule(terms, pattern, result)


def _split(
    source: GivenText, start: int, end: int, language: TermLanguage
) -> tuple[re.Match[str], tuple[Space, Space]]:
    """The rule's arrow and its two sides. The language may have such arrows of its own."""
    readings: list[tuple[re.Match[str], tuple[Space, Space]]] = []
    errors = []
    for arrow in _candidates(source, start, end):
        if len(readings) > 1:
            break
        try:
            left = source.parse(language.grammar, *_trimmed(source, start, arrow.start()))
            right = source.parse(language.grammar, *_trimmed(source, arrow.end(), end))
            readings.append((arrow, (left, right)))
        except ChopChopError as error:
            errors.append(error)
    if len(readings) > 1:
        raise source.error(readings[1][0].start(), _WHICH_ARROW)
    if readings:
        return readings[0]
    if errors:
        raise errors[0]
    message = "a rule is `left => right`, or `left <=> right` for both directions"
    if re.fullmatch(r"\S+\.[a-z]+", source.text):
        message += ". If this names a file, there is none, or it was not given as a Path"
    equals = re.compile("<?-+>|=").search(source.text, start, end)
    raise source.error(equals.start() if equals else start, message)


def _candidates(source: GivenText, start: int, end: int) -> list[re.Match[str]]:
    """The arrows that could be the rule's. Of many, only those outside all brackets are tried."""
    arrows = list(_ARROW.finditer(source.text, start, end))
    if len(arrows) <= _MOST_ARROWS:
        return arrows
    steps = ((letter in "([{") - (letter in ")]}") for letter in source.text[start:end])
    depths = list(accumulate(steps))
    outside = [arrow for arrow in arrows if depths[arrow.start() - start] == 0]
    if len(outside) > _MOST_ARROWS:
        raise source.error(outside[1].start(), _WHICH_ARROW)
    return outside


def _trimmed(source: GivenText, start: int, end: int) -> tuple[int, int]:
    """The stretch without the spaces at its ends, which the language may not ignore."""
    text = source.text[start:end].rstrip()
    return start + len(text) - len(text.lstrip()), start + len(text)


def _misused_variable(
    matched: set[PatternVariable], built: set[PatternVariable]
) -> tuple[str, str] | None:
    for name, is_text in sorted(matched | built):
        if PatternVariable(name, not is_text) in matched | built:
            return name, f"`{name}` stands for a leaf in one place and for a tree in another"
        if PatternVariable(name, is_text) not in matched:
            return name, (
                f"the variable `{name}` is not on the other side, so the rule cannot run toward "
                "this one. Point `=>` away from it, or list the variables, as in `forall a, b:`"
            )
    return None


def in_egglog(rule: ShortRule, language: TermLanguage, guard: str = "") -> Iterator[str]:
    """The commands for a rule that applies where the facts in `guard` hold."""
    terms, pattern, result = rule
    guard += " " + language.guard(terms.variables(pattern))
    matched = name_of(pattern, "old")
    actions = "".join(f"(let {name} {term}) " for name, term in terms.definitions(result, "new"))
    actions += f"(union {matched} {name_of(result, 'new')})"
    if isinstance(pattern, PatternVariable):
        # egglog cannot search for a bare variable, so each constructor is searched for in turn.
        for constructor, sorts in language.constructors.items():
            yield f"(rule ((= {matched} ({constructor}{' _' * len(sorts)})) {guard}) ({actions}))"
    else:
        facts = " ".join(f"(= {name} {term})" for name, term in terms.definitions(pattern, "old"))
        yield f"(rule ({facts} {guard}) ({actions}))"
