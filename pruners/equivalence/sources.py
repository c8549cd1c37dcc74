"""Texts that a user wrote, and errors that point into them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike

from chopchop import ChopChopError, Constraint, Grammar, ParseError, Space
from chopchop.files import plain_lines, read_text

Text = str | PathLike[str]
"""A `str` is the text itself, never the name of a file."""

_EGGLOG_COMMAND = re.compile(
    r"\s*\(\s*(?:(?:bi)?rewrite|rule|ruleset|let|union|set|datatype\*?|constructor|function"
    r"|relation|sort|run|run-schedule|check|include|input|output|push|print-[a-z]+)\b(?![^;\n]*=>)"
)


@dataclass(frozen=True, slots=True)
class GivenText:
    name: str
    text: str

    @staticmethod
    def of(given: Text, role: str) -> "GivenText":
        if isinstance(given, PathLike):
            return GivenText(str(given), read_text(given))
        if not isinstance(given, str):
            raise ChopChopError(f"{role} must be a text or a Path, not {type(given).__name__}")
        return GivenText(role, plain_lines(given))

    @staticmethod
    def of_rules(given: Text | Iterable[Text]) -> list["GivenText"]:
        if isinstance(given, str | bytes | PathLike) or not isinstance(given, Iterable):
            return [GivenText.of(given, "the rules")]
        return [GivenText.of(each, f"rules[{index}]") for index, each in enumerate(given)]

    @property
    def is_egglog(self) -> bool:
        return self.text.lstrip().startswith(";") or bool(_EGGLOG_COMMAND.match(self.text))

    def egglog_start(self) -> str | None:
        """If this reference is egglog and not a program: the name `start`, as it spells that."""
        if found := re.search(r"(?m)^[^;\n]*\(\s*let\s+(\$?start)\s+[^=\s]", self.text):
            return found[1] if self.is_egglog else None
        if self.text.lstrip().startswith(";"):
            raise self.error(0, "an egglog reference names its program with `(let start ...)`")
        return None

    def error(self, offset: int, message: str) -> ChopChopError:
        start = self.text.rfind("\n", 0, offset) + 1
        line, column = self.text.count("\n", 0, start) + 1, offset - start + 1
        start = max(start, offset - 80)
        excerpt = self.text[start : offset + 80].split("\n")[0].replace("\t", " ")
        return ChopChopError(
            f"{self.name}, line {line}, column {column}: {message}\n"
            f"    {excerpt}\n    {' ' * (offset - start)}^"
        )

    def parse(self, grammar: Grammar, start: int = 0, end: int | None = None) -> Space:
        """The tree of the text, or of one stretch of it."""
        text = self.text[start:end]
        try:
            tree: Space = grammar.parse(text)
            return tree
        except ParseError:
            if (problem := Constraint(grammar).explain(text)) is None:
                raise
        found = repr(text[problem.offset]) if problem.offset < len(text) else "end"
        expected = f". Expected: {', '.join(problem.expected)}" if problem.expected else ""
        raise self.error(start + problem.offset, f"unexpected {found}{expected}")
