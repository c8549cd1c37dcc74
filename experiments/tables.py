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
    name: str
    """Of its files, and of its place in a page."""
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int
    """How many columns at the left hold names. The others hold figures."""

    def plain(self) -> str:
        lines = [self.columns, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = (
            "  ".join(
                cell.ljust(width) if index < self.labels else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(line, widths, strict=True))
            ).rstrip()
            for line in lines
        )
        return "\n".join([self.caption, "", *aligned, ""])

    def markdown(self) -> str:
        header, *rows = ([*map(_markdown, line)] for line in [self.columns, *self.rows])
        rule = ["---" if index < self.labels else "---:" for index in range(len(header))]
        lines = (f"| {' | '.join(line)} |" for line in [header, rule, *rows])
        return "\n".join([_markdown(self.caption), "", *lines, ""])

    def csv(self) -> str:
        out = io.StringIO()
        lines = (map(_not_a_formula, line) for line in [self.columns, *self.rows])
        csv.writer(out, lineterminator="\n").writerows(lines)
        return out.getvalue()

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


def _markdown(text: str) -> str:
    # A bracket is markup only where a link's target follows, and those brackets are escaped.
    return re.sub(r"[\\`*_|<>&$~]|\](?=[(\[])", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))


def _not_a_formula(cell: str) -> str:
    is_number = re.fullmatch(r"[+-]?\d+(\.\d+)?", cell)
    return "'" + cell if cell.lstrip().startswith(tuple("=+-@")) and not is_number else cell
