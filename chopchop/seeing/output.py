"""What every format needs: text that stays text, and a file to put it in."""

from os import PathLike
from pathlib import Path

from chopchop import ChopChopError


def visible(text: str, keep: str = "") -> str:
    """`text`, with controls and other unprintable characters as Python's escapes."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def write(path: str | PathLike[str], text: str) -> None:
    try:
        Path(path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ChopChopError(f"cannot write {path}: {error.strerror}") from error
