"""Lays a table out in LaTeX, so that it fits the page of a plain article and needs only booktabs.

A column with one value moves into the caption. If the rest is too wide, the names at the left
become headings between the rows, and the type shrinks. What still does not fit gets further floats.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import wrap
from typing import NamedTuple

_ESCAPES = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)
_NEEDS_T1 = "ĄąĘęĮįŲųǪǫÐðÞþĐđŊŋ«»‹›‚„"
"""pdfLaTeX knows these characters, and its default fonts lack them."""
_GLYPH = (
    r"\providecommand{\glyphorcode}[2]{\ifdefined\Umathcode"
    r'\iffontchar\font"#2 #1\else{\tiny U+#2}\fi\else'
    r"\ifcsname u8:\detokenize{#1}\endcsname #1\else{\tiny U+#2}\fi\fi}"
)
"""A character that the document cannot set becomes its code, and neither an error nor a gap."""

_LINE_WIDTH = 345
"""Points, in an article of 10 points."""
_SIZES = ((r"\small", 4.7), (r"\footnotesize", 4.3), (r"\scriptsize", 4.0))
"""Each with the width of a digit, in points."""
_GAP = 6
_MOST_LINES = 41
_LONGEST_NAME = 32


class LatexColumn(NamedTuple):
    name: str
    group: str
    cells: Sequence[str]
    bold: frozenset[int]


def latex_table(
    name: str, caption: str, names: Sequence[LatexColumn], figures: Sequence[LatexColumn]
) -> str:
    caption = re.sub(r"^Table \d+[:,] (.)", lambda found: found[1].upper(), caption)
    names = [_without_owners(column) for column in names]
    figures = [_compact(column) for column in figures if any(column.cells)] or figures
    constant = [c for c in (*names, *figures) if _is_constant(c) and not c.group]
    if all(map(_is_constant, figures)):
        constant = [column for column in constant if column not in figures]
    names, figures = ([c for c in some if c not in constant] for some in (names, figures))
    if any(column.bold for column in figures):
        caption += " The best is in bold."
    if constant:
        caption += f" Throughout, {'; '.join(f'{c.name}: {c.cells[0]}' for c in constant)}."
    size, headings, panels = _layout(names, figures)
    floats: list[str] = []
    for panel in panels:
        for lines in _bodies(names[:headings], names[headings:], panel):
            title = (
                r"\addtocounter{table}{-1}\caption[]{Continued.}"
                if floats
                else rf"\caption{{{_escaped(caption)}}}\label{{tab:{name}}}"
            )
            floats.append(_float(title, size, names[headings:], panel, lines))
    glyphs = [_GLYPH] if any(r"\glyphorcode" in each for each in floats) else []
    return "\n".join([r"% Needs \usepackage{booktabs}.", *glyphs, *floats, ""])


def _is_constant(column: LatexColumn) -> bool:
    """A long text would not break in a caption."""
    cells = column.cells
    return len(cells) > 1 and len(set(cells)) == 1 and len(cells[0]) <= _LONGEST_NAME


def _without_owners(column: LatexColumn) -> LatexColumn:
    """`HuggingFaceTB/SmolLM2` becomes `SmolLM2`, unless that makes two models one."""
    short = [cell.rpartition("/")[2] for cell in column.cells]
    is_clear = column.name == "model" and all(short) and len({*short}) == len({*column.cells})
    return column._replace(cells=short) if is_clear else column


def _compact(column: LatexColumn) -> LatexColumn:
    name = "won:lost" if column.name == "by task" else column.name
    cells = [re.sub(r"^(\d+) of (\d+)$", r"\1/\2", cell) for cell in column.cells]
    cells = [re.sub(r"^(\d+) won, (\d+) lost$", r"\1:\2", cell) for cell in cells]
    return column._replace(name=name, cells=cells)


def _layout(
    names: Sequence[LatexColumn], figures: Sequence[LatexColumn]
) -> tuple[str, int, list[list[LatexColumn]]]:
    """The size of type, how many columns become headings, and the figures of each float."""
    most = max(len(names) - 1, 0)
    for size, digit in _SIZES:
        for headings in range(most + 1):
            if _width([*names[headings:], *figures], digit) <= _LINE_WIDTH:
                return size, headings, [list(figures)]
    size, digit = _SIZES[1]
    panels: list[list[LatexColumn]] = [[]]
    for _, members in groupby(figures, lambda column: column.group or id(column)):
        group = list(members)
        is_small = _width([*names[most:], *group], digit) <= _LINE_WIDTH
        for piece in [group] if is_small else [[column] for column in group]:
            if panels[-1] and _width([*names[most:], *panels[-1], *piece], digit) > _LINE_WIDTH:
                panels.append([])
            panels[-1] += piece
    return size, most, panels


def _width(columns: Sequence[LatexColumn], digit: float) -> float:
    def points(column: LatexColumn) -> float:
        lines = [line for cell in column.cells for line in _lines(cell, _LONGEST_NAME)]
        widest = max(map(_digits, [*_heading(column), *lines]))
        return widest * digit * (1.12 if column.bold else 1) + _GAP

    return sum(map(points, columns)) - _GAP


def _digits(text: str) -> float:
    """How many digits are about as wide as the text."""
    narrow = sum((character in " .,[]il") + 0.5 * (character in "()cefjrst") for character in text)
    wide = sum(character.isupper() or character in "+%@mw" for character in text)
    wide += len(re.findall(r"-\d", text))
    coded = sum(character > "ſ" for character in text)
    return len(text) - 0.4 * narrow + 0.6 * wide + 5.5 * coded


def _lines(text: str, longest: int) -> list[str]:
    """Lines about as wide as `longest` letters."""
    letters = max(_digits(text) / 1.3, len(text), 1)
    return wrap(text, max(int(longest * len(text) / letters), 1)) or [""]


def _heading(column: LatexColumn) -> list[str]:
    """Under a group's name, a column does not repeat it."""
    name = column.name.removeprefix(column.group).strip() if column.group else column.name
    longest = max(8, *map(len, column.cells)) if column.cells else 8
    broken = wrap((name or "points").replace("/", "/ "), longest, break_long_words=False)
    return [part.replace("/ ", "/") for line in broken for part in _lines(line, _LONGEST_NAME)]


def _bodies(
    headings: Sequence[LatexColumn], names: Sequence[LatexColumn], figures: Sequence[LatexColumn]
) -> Iterator[list[str]]:
    """The lines of each float. A name is left out where it repeats the one above."""
    labels = {
        row: tuple(column.cells[row] for column in (*headings, *names))
        for row in range(len((names or figures)[0].cells))
        if not figures or any(column.cells[row] for column in figures)
    }
    lines: list[str] = []
    height, above = 0.0, tuple[str, ...]()
    for row, label in labels.items():
        block = [each for each in labels.values() if each[:-1] == label[:-1]]
        starts_block = label[:-1] != above[:-1]
        if height + (len(block) if starts_block and len(block) < 9 else 1) > _MOST_LINES:
            yield lines
            lines, height, above = [], 0, ()
        same = next((i for i, text in enumerate(above) if text != label[i]), len(above))
        if lines and same < max(len(headings), 1) < len(label):
            lines.append(r"\addlinespace")
            height += 0.5
        if headings and (not above or same < len(headings)):
            for line in _lines(", ".join(label[: len(headings)]), 56):
                span = len(names) + len(figures)
                lines.append(rf"\multicolumn{{{span}}}{{@{{}}l}}{{\emph{{{_escaped(line)}}}}} \\")
                height += 1
        shown = [text if i >= min(same, len(label) - 1) else "" for i, text in enumerate(label)]
        stacks = [_lines(text, _LONGEST_NAME) for text in shown[len(headings) :]]
        cells = [_stacked(stack, "l") for stack in stacks]
        lines.append(" & ".join(cells + [_figure(column, row) for column in figures]) + r" \\")
        height, above = height + max(map(len, stacks), default=1), label
    yield lines


def _figure(column: LatexColumn, row: int) -> str:
    text = re.sub(r"-(?=\d)", "$-$", _escaped(column.cells[row]))
    return rf"\textbf{{{text}}}" if row in column.bold else text


def _float(
    title: str,
    size: str,
    names: Sequence[LatexColumn],
    figures: Sequence[LatexColumn],
    body: Sequence[str],
) -> str:
    header = [_stacked(_heading(column), "l") for column in names]
    header += [_stacked(_heading(column), "r") for column in figures]
    spans, rules, start = [], [], 1
    for group, members in groupby([*names, *figures], lambda column: column.group):
        width = len(list(members))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_escaped(group)}}}")
        rules += [rf"\cmidrule(l){{{start}-{start + width - 1}}}"] if group else []
        start += width
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            title,
            rf"\smallskip{size}\setlength{{\tabcolsep}}{{{_GAP / 2}pt}}",
            rf"\begin{{tabular}}{{@{{}}{'l' * len(names)}{'r' * len(figures)}@{{}}}}",
            r"\toprule",
            *([" & ".join(spans) + r" \\", " ".join(rules)] if rules else []),
            " & ".join(header) + r" \\",
            *(r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _stacked(lines: Sequence[str], side: str) -> str:
    text = r"\\".join(map(_escaped, lines))
    if len(lines) < 2:
        return text
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _escaped(text: str) -> str:
    return "".join(map(_character, text))


def _character(character: str) -> str:
    if character.isascii():
        return _ESCAPES.get(character, character)
    glyph = rf"\glyphorcode{{{character}}}{{{ord(character):04X}}}"
    if character in _NEEDS_T1:
        return rf"{{\ifdefined\Umathcode\else\fontencoding{{T1}}\selectfont\fi{glyph}}}"
    return glyph
