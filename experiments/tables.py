"""A table of text, written as plain columns, Markdown, CSV or LaTeX."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

_LATEX = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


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
        header, *rows = (
            " & ".join(map(_latex, line)) + r" \\" for line in [self.columns, *self.rows]
        )
        alignment = "l" * self.labels + "r" * (len(self.columns) - self.labels)
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            rf"\caption{{{_latex(self.caption)}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join([*lines, ""])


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


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in _one_line(text))


def _not_a_formula(cell: str) -> str:
    is_number = re.fullmatch(r"[+-]?\d+(\.\d+)?", cell)
    return "'" + cell if cell.lstrip().startswith(tuple("=+-@")) and not is_number else cell
