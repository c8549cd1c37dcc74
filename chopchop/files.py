"""Users' text files: UTF-8, with or without a byte order mark, and with any line ends."""

from os import PathLike
from pathlib import Path

from chopchop.errors import ChopChopError


def read_text(path: str | PathLike[str]) -> str:
    """The file's text, without a byte order mark and with every line ending in a line feed."""
    return plain_lines(decode(read_bytes(path), str(path)))


def read_bytes(path: str | PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ChopChopError(f"cannot read {path}: {error.strerror}") from error


def decode(data: bytes, source: str) -> str:
    """The text of UTF-8 bytes, with its line ends as they are. Errors name the `source`."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
    else:
        # Without this check, UTF-16 that has no byte order mark would pass for UTF-8.
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    raise ChopChopError(
        f"{source}, line {line}: this is not UTF-8 text. It may be in another encoding, such as "
        "UTF-16 or Windows-1252. Save it as UTF-8."
    )


def plain_lines(text: str) -> str:
    """The text without a byte order mark, and with a line feed for each CRLF or CR."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
