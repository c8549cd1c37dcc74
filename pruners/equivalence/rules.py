"""Short rules, such as `a * 2 <=> a + a`, written in the language itself and put into egglog."""

import re
from collections.abc import Iterator, Set
from string import ascii_lowercase

from chopchop import ChopChopError, Space
from chopchop.pruners.equivalence.sources import Source
from chopchop.pruners.equivalence.terms import Language, Operand, Terms, Variable, name_of

_ARROW = re.compile("<=>|=>")
_FORALL = re.compile(r"\s*forall\b([\w\s,]*):")
_LETTERS = frozenset(ascii_lowercase)


def short_rules(source: Source, language: Language) -> Iterator[str]:
    """An egglog command for each direction of each rule."""
    for line in re.finditer(r"(?m)^[^\S\n]*[^\s#].*", source.text):
        start, end = line.span()
        variables: Set[str] = _LETTERS
        if forall := _FORALL.match(source.text, start, end):
            start, variables = forall.end(), frozenset(forall[1].replace(",", " ").split())
        arrow, trees = _split(source, start, end, language)
        terms = Terms()
        left, right = (language.term(tree, terms, variables) for tree in language.sides(*trees))
        directions = [(left, right, arrow.end(), end), (right, left, start, arrow.start())]
        for pattern, result, *extent in directions[: 2 if arrow[0] == "<=>" else 1]:
            if mistake := _misused_variable(terms.variables(pattern), terms.variables(result)):
                name, message = mistake
                found = re.compile(rf"(?<![^\W\d]){re.escape(name)}\b").search(source.text, *extent)
                raise source.error(found.start() if found else extent[0], message)
            yield from _commands(language, terms, pattern, result)


def _split(
    source: Source, start: int, end: int, language: Language
) -> tuple[re.Match[str], tuple[Space, Space]]:
    """The rule's arrow and its two sides. The language may have such arrows of its own."""
    readings, errors = [], []
    for arrow in _ARROW.finditer(source.text, start, end):
        try:
            left = source.parse(language.grammar, *_trimmed(source, start, arrow.start()))
            right = source.parse(language.grammar, *_trimmed(source, arrow.end(), end))
            readings.append((arrow, (left, right)))
        except ChopChopError as error:
            errors.append(error)
    if len(readings) > 1:
        raise source.error(
            readings[1][0].start(), "more than one arrow could be the rule's. Add parentheses"
        )
    if readings:
        return readings[0]
    if errors:
        raise errors[0]
    message = "a rule is `left => right`, or `left <=> right` for both directions"
    if re.fullmatch(r"\S+\.[a-z]+", source.text):
        message += ". If this names a file, there is none, or it was not given as a Path"
    equals = re.compile("<?-+>|=").search(source.text, start, end)
    raise source.error(equals.start() if equals else start, message)


def _trimmed(source: Source, start: int, end: int) -> tuple[int, int]:
    """The stretch without the spaces at its ends, which the language may not ignore."""
    text = source.text[start:end].rstrip()
    return start + len(text) - len(text.lstrip()), start + len(text)


def _misused_variable(matched: set[Variable], built: set[Variable]) -> tuple[str, str] | None:
    for name, is_text in sorted(matched | built):
        if Variable(name, not is_text) in matched | built:
            return name, f"`{name}` stands for a leaf in one place and for a tree in another"
        if Variable(name, is_text) not in matched:
            return name, (
                f"the variable `{name}` is not on the other side, so the rule cannot run toward "
                "this one. Point `=>` away from it, or list the variables, as in `forall a, b:`"
            )
    return None


def _commands(language: Language, terms: Terms, pattern: Operand, result: Operand) -> Iterator[str]:
    matched = name_of(pattern, "old")
    actions = "".join(f"(let {name} {term}) " for name, term in terms.definitions(result, "new"))
    actions += f"(union {matched} {name_of(result, 'new')})"
    if isinstance(pattern, Variable):
        # egglog cannot search for a bare variable, so each constructor is searched for in turn.
        for constructor, sorts in language.constructors.items():
            yield f"(rule ((= {matched} ({constructor}{' _' * len(sorts)}))) ({actions}))"
    else:
        facts = " ".join(f"(= {name} {term})" for name, term in terms.definitions(pattern, "old"))
        yield f"(rule ({facts}) ({actions}))"
