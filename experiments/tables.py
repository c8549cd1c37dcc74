"""A table of text, written as plain columns, Markdown, CSV or LaTeX."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chopchop.errors import ChopChopError
from chopchop.experiments.latex import LatexColumn, latex_table


@dataclass(frozen=True, slots=True)
class Table:
    """Rows of text under named columns. A cell stays one cell, and text, in every format."""

    name: str
    """The name of the table's files, and of its marked place in a page."""
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int
    """How many columns at the left hold names. The others hold figures."""
    groups: Sequence[str] = ()
    """For each column, the heading that LaTeX sets over it and its like neighbours, or ""."""
    best: frozenset[tuple[int, int]] = frozenset()
    """The row and the column of each cell that LaTeX sets in bold."""

    def plain(self) -> str:
        lines = [[*map(_one_line, line)] for line in [self.columns, *self.rows]]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = (
            "  ".join(
                cell.ljust(width) if index < self.labels else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(line, widths, strict=True))
            ).rstrip()
            for line in lines
        )
        return "\n".join([_one_line(self.caption), "", *aligned, ""])

    def markdown(self) -> str:
        header, *rows = ([*map(_markdown, line)] for line in [self.columns, *self.rows])
        rule = ["---" if index < self.labels else "---:" for index in range(len(header))]
        lines = (f"| {' | '.join(line)} |" for line in [header, rule, *rows])
        return "\n".join([_markdown(self.caption), "", *lines, ""])

    def csv(self) -> str:
        return "".join(_csv_line(line) + "\n" for line in [self.columns, *self.rows])

    def latex(self) -> str:
        cells = [[*map(_one_line, row)] for row in self.rows]
        groups = self.groups or [""] * len(self.columns)
        columns = [
            LatexColumn(
                _one_line(name),
                _one_line(groups[index]),
                [row[index] for row in cells],
                frozenset(row for row, column in self.best if column == index),
            )
            for index, name in enumerate(self.columns)
        ]
        names, figures = columns[: self.labels], columns[self.labels :]
        return latex_table(self.name, _one_line(self.caption), names, figures)

    def with_columns(self, names: Sequence[str]) -> Table:
        """Only these columns, in the table's own order. A group's name stands for all of it."""
        groups = self.groups or [""] * len(self.columns)
        known = dict.fromkeys(filter(None, [*self.columns, *groups]))
        if unknown := [name for name in names if name not in known]:
            raise ChopChopError(
                f"{self.name} has no column {unknown[0]!r}. It has: {', '.join(known)}"
            )
        kept = [
            i for i, pair in enumerate(zip(self.columns, groups, strict=True)) if {*pair} & {*names}
        ]
        return replace(
            self,
            columns=[self.columns[index] for index in kept],
            rows=[[row[index] for index in kept] for row in self.rows],
            labels=sum(index < self.labels for index in kept),
            groups=[groups[index] for index in kept],
            best=frozenset((row, kept.index(i)) for row, i in self.best if i in kept),
        )


def _one_line(text: str) -> str:
    """Line breaks, and the characters that steer a terminal or TeX, become spaces."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def _csv_line(cells: Sequence[str]) -> str:
    # The writer quotes a carriage return only if its own line ending has one.
    out = io.StringIO()
    csv.writer(out, lineterminator="\r\n").writerow(map(_not_a_formula, cells))
    return out.getvalue().removesuffix("\r\n")


def _markdown(text: str) -> str:
    # A bracket is markup only where a link's target follows, and those brackets are escaped.
    return re.sub(r"[\\`*_|<>&$~]|\](?=[(\[])", r"\\\g<0>", _one_line(text))


def _not_a_formula(cell: str) -> str:
    is_number = re.fullmatch(r"[+-]?\d+(\.\d+)?", cell)
    return "'" + cell if cell.lstrip().startswith(tuple("=+-@")) and not is_number else cell
