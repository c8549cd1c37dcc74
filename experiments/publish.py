"""Writes tables and figures to a folder, and into the marked places of a Markdown page."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from chopchop.errors import ChopChopError
from chopchop.experiments.tables import Table
from chopchop.files import read_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLACE = re.compile(r"^<!-- ([\w-]+) -->\n.*?^<!-- /\1 -->$", re.MULTILINE | re.DOTALL)


def write_folder(folder: Path, tables: Sequence[Table], figures: Mapping[str, Figure]) -> None:
    """Each table as Markdown, CSV and LaTeX, and each figure as PNG and PDF."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for table in tables:
            for suffix, text in (
                ("md", table.markdown()),
                ("csv", table.csv()),
                ("tex", table.latex()),
            ):
                (folder / f"{table.name}.{suffix}").write_text(text, encoding="utf-8")
        for name, figure in figures.items():
            figure.savefig(folder / f"{name}.png")
            figure.savefig(folder / f"{name}.pdf")
    except OSError as error:
        raise ChopChopError(f"cannot write {error.filename}: {error.strerror}") from error


def update_page(page: Path, tables: Sequence[Table], figures: Mapping[str, Figure]) -> None:
    """Replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`.

    Images go in a folder named like the page.
    """
    text = read_text(page)
    images = page.with_suffix("")
    contents = {table.name: table.markdown() for table in tables}
    contents |= {name: f"![{name}]({quote(images.name)}/{name}.png)\n" for name in figures}
    marked = {found[1] for found in _PLACE.finditer(text)} & contents.keys()
    if not marked:
        raise ChopChopError(
            f"{page} marks no place. Add a line <!-- NAME --> and a line <!-- /NAME -->, "
            f"where NAME is one of {', '.join(contents)}."
        )

    def fill(found: re.Match[str]) -> str:
        name = found[1]
        return (
            f"<!-- {name} -->\n{contents[name]}\n<!-- /{name} -->" if name in marked else found[0]
        )

    try:
        for name in marked & figures.keys():
            images.mkdir(exist_ok=True)
            figures[name].savefig(images / f"{name}.png")
        page.write_text(_PLACE.sub(fill, text), encoding="utf-8")
    except OSError as error:
        raise ChopChopError(f"cannot write {error.filename}: {error.strerror}") from error
