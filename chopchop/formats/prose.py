"""Replies in which only some parts have a constraint: fenced blocks, tagged parts, the answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.parts import Part, ReplyConstraint, ReplyWithFallback
from chopchop.constraint.sections import Section
from chopchop.errors import ChopChopError
from chopchop.formats.avoiding import avoiding, ending_in, free_text

_FENCES = ("```", "````", "~~~")
_SAME_LANGUAGE = (
    ("typescript", "ts", "tsx", "mts", "cts"),
    ("javascript", "js", "jsx", "mjs", "cjs"),
    ("python", "py", "python3", "py3"),
    ("sql", "sqlite", "sqlite3"),
    ("json", "jsonc", "json5"),
    ("yaml", "yml"),
)
_BEFORE_FENCE = r"[ \t>*+0-9.)-]*"
"""What may start the line of a fence: indentation, and the marks of quotes and of lists."""
_MOST_COUNTED = 64


@dataclass(frozen=True, slots=True)
class PartKind:
    """What `fenced` and `tagged` return, for `in_prose`."""

    constraint: Constraint
    trigger: str
    """A pattern for a text that ends where a reader could tell that this part has been opened."""
    sections: Callable[[Section], list[Section]]
    """Makes the sections of one such part, given the prose after it, and returns its openings."""
    names: frozenset[str]
    """The tag, or the languages after a fence. A fence alone stands for every language."""
    described: str


def fenced(constraint: Any, *languages: str) -> PartKind:
    """Each Markdown block in one of `languages`, or with none given, every block.

    Case does not matter, and a language's other common names count too, such as `ts`.
    """
    constraint = _as_constraint(constraint)
    for name in languages:
        if not (isinstance(name, str) and re.fullmatch(r"[\w+#.-]+", name)):
            raise ChopChopError(f'a language is one word, such as "sql", not {name!r:.60}')
    names = {name.lower() for name in languages}
    names.update(*(same for same in _SAME_LANGUAGE if names.intersection(same)))
    word = f"(?i:{'|'.join(map(re.escape, sorted(names)))})" if names else r"[A-Za-z0-9+#.-]*"
    # At the start of a line, more may follow the language. Elsewhere that would be talk about it.
    begun = rf"[ \t]*{word}[ \t\r{{:,]" if names else r"[^`~\n]"
    bare = rf"[ \t]*{word}[ \t\r]*\n"
    trigger = rf"(?:.*\n)?{_BEFORE_FENCE}(?:`{{3,}}|~{{3,}}){begun}|.*(?:```|~~~){bare}"
    label, line_break = languages[0] if languages else "", Section.matching(r"\r?\n").constraint
    marks = [
        (
            fence,
            Constraint.from_regex(rf"{_BEFORE_FENCE}{fence}(?:{begun}[^`\n]*\n|{bare})"),
            Constraint.from_regex(fence + bare),
            constraint.within(avoiding(rf"(?:.*\n)?[ \t]*{fence}")),
            Constraint.from_regex(rf"[ \t]{{0,32}}{fence}{fence[0]}{{0,8}}[ \t]{{0,8}}"),
        )
        for fence in _FENCES
    ]

    def sections(prose: Section) -> list[Section]:
        openings, line = [], partial(Section, last_byte=b"\n")
        after = line(line_break, following=[prose], usual="\n")
        for fence, at_line_start, anywhere, inside, closing in marks:
            end = Section(closing, following=[after], usual=fence, only_after=b"\n")
            end.may_end = prose.may_end
            # The line break before the fence is the part's own only if its constraint needs it.
            part = Section(inside, following=[line(line_break, following=[end], usual="\n"), end])
            part.label, usual = label or "```", f"{fence}{label}\n"
            openings.append(line(at_line_start, following=[part], usual=usual, only_after=b"\n"))
            openings.append(line(anywhere, following=[part], not_after=fence[0].encode()))
        return openings

    keys = frozenset(f"```{name}" for name in names or {""})
    return PartKind(constraint, trigger, sections, keys, f"block that starts with ```{label}")


def tagged(constraint: Any, opening: str, closing: str) -> PartKind:
    """Each text between two tags, such as `<tool_call>` and `</tool_call>`."""
    constraint = _as_constraint(constraint)
    _check_tags(opening, closing)
    inside = constraint.within(avoiding(ending_in(closing)))

    def sections(prose: Section) -> list[Section]:
        part = Section(inside, following=[Section.spelled(closing, prose)], label=opening)
        return [Section.spelled(opening, part)]

    described = f"text between {opening} and {closing}"
    return PartKind(constraint, ending_in(opening), sections, frozenset([opening]), described)


def in_prose(*kinds: PartKind, at_least: int = 0, at_most: int | None = None) -> ReplyConstraint:
    """Free text, in which each part of these kinds obeys its constraint, and is closed.

        reply = in_prose(fenced(well_typed(), "typescript"), at_least=1)

    `at_least` and `at_most` count the parts of all kinds together.
    """
    _check_kinds(kinds)
    for name, bound in (("at_least", at_least), ("at_most", at_most or 0)):
        if type(bound) is not int or not 0 <= bound <= _MOST_COUNTED:
            raise ChopChopError(f"{name} must be from 0 to {_MOST_COUNTED}, not {bound!r:.60}")
    if at_most is not None and at_most < at_least:
        raise ChopChopError(f"at_most={at_most} is less than at_least={at_least}")
    free, top = free_text("|".join(kind.trigger for kind in kinds)), at_most or at_least
    # There is prose for each number of parts so far. Without `at_most`, the last one loops.
    levels = [Section(free, may_end=count >= at_least) for count in range(top + 1)]
    for count, prose in enumerate(levels):
        for kind in kinds if count != at_most else ():
            prose.following += kind.sections(levels[min(count + 1, top)])
    instructions = "\n\n".join(_instructions(kinds, at_least)) or None
    has_fallback = any(hasattr(kind.constraint, "stricter_after") for kind in kinds)
    return (ReplyWithFallback if has_fallback else ReplyConstraint)(levels[0], instructions)


def _instructions(kinds: Sequence[PartKind], at_least: int) -> Iterator[str]:
    if at_least:
        yield f"Your answer needs a {' or a '.join(kind.described for kind in kinds)}."
    for kind in kinds:
        if kind.constraint.instructions:
            yield f"This holds for each {kind.described}:\n{kind.constraint.instructions}"


def after_thought(
    constraint: Any,
    opening: str = "<think>",
    closing: str = "</think>",
    *,
    opened: bool = False,
    line_breaks: int = 2,
) -> ReplyConstraint:
    """A free thought between two tags, if the model wants one, and then a text of `constraint`.

    With `opened`, the prompt has written the opening tag already. Up to `line_breaks` may follow
    the closing one. Under `max_tokens`, the thought is closed once half of them are used.
    """
    _check_tags(opening, closing)
    if type(line_breaks) is not int or line_breaks < 0:
        raise ChopChopError(f"line_breaks must be a whole number, 0 or more: {line_breaks!r:.60}")
    if isinstance(answer := _as_constraint(constraint), ReplyConstraint):
        begun = Section.matching("", answer.first)
    else:
        begun = Section.matching("", Section(answer, may_end=True, label="answer"))
    gap = Section.matching(rf"(?:\r?\n){{0,{line_breaks}}}", begun, last_byte=b"\n")
    thought = Section(free_text(ending_in(closing)), following=[Section.spelled(closing, gap)])
    thought.is_thought = True
    if opened:
        return _AnswerAfterThought(thought, begun, answer)
    tag = Section.matching(rf"\n{{0,2}}{re.escape(opening)}", thought, commits=True)
    return _AnswerAfterThought(Section.matching("", begun, tag), begun, answer)


class _AnswerAfterThought(ReplyConstraint):
    """Its one part is the whole answer, and its value is the answer's."""

    def __init__(self, first: Section, begun: Section, answer: Constraint) -> None:
        self._begun, self._answer = begun, answer
        super().__init__(first, answer.instructions)

    @property
    def part_constraints(self) -> list[Constraint]:
        return [self._answer]

    def parts(self, text: str) -> list[Part]:
        start = next(start for section, start, _ in self.spans(text) if section is self._begun)
        return [Part("answer", text[start:], start, self._answer)]

    def read_value(self, text: str) -> Any:
        return self.parts(text)[0].value


def _as_constraint(wish: Any) -> Constraint:
    if isinstance(wish, Constraint):
        return wish
    if wish is None or isinstance(wish, str | dict | PartKind) or hasattr(wish, "ast"):
        raise ChopChopError(f"a part needs a constraint or a type, not {wish!r:.60}")
    from chopchop.formats.types.constraint import constraint_for

    return constraint_for(wish)


def _check_tags(*tags: str) -> None:
    for tag in tags:
        if not (isinstance(tag, str) and tag):
            raise ChopChopError(f"a tag is a string that is not empty, not {tag!r:.60}")


def _check_kinds(kinds: Sequence[PartKind]) -> None:
    """If one opening held another, a part could keep to either constraint."""
    if not kinds or not all(isinstance(kind, PartKind) for kind in kinds):
        raise ChopChopError("in_prose takes one or more of what `fenced` and `tagged` return")
    for index, kind in enumerate(kinds):
        for other in kinds[:index]:
            for one, another in ((a, b) for a in kind.names for b in other.names):
                shorter, longer = sorted((one, another), key=len)
                is_language = shorter.startswith("```") and shorter != "```"
                if longer == shorter or (shorter in longer and not is_language):
                    raise ChopChopError(f"two kinds of part can both start with {longer}")
