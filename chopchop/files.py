"""Users' text files, read the same however they were saved."""

import codecs
from os import PathLike
from pathlib import Path

from chopchop.errors import ChopChopError

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: str | PathLike[str]) -> str:
    """The file's text, without a byte order mark and with every line ending in a line feed."""
    return plain_lines(decode(read_bytes(path), str(path)))


def read_bytes(path: str | PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ChopChopError(f"cannot read {path}: {error.strerror}") from error


def decode(data: bytes, source: str) -> str:
    """UTF-8, or the encoding that a byte order mark names. Line ends stay as they are."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ChopChopError(
            f"{source}, line {line}: this is not {error.encoding.upper()}. Save the file as UTF-8."
        ) from None


def plain_lines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
