"""Texts from files and from standard input."""

import sys

from chopchop.errors import ChopChopError
from chopchop.files import decode, plain_lines, read_bytes

STANDARD_INPUT = "-"


def read_input(path: str) -> str:
    """The text of a file, or of standard input for "-", with line feeds for its line ends."""
    return plain_lines(read_exact(path))


def read_exact(path: str) -> str:
    """The same, with its line ends as they are."""
    if path != STANDARD_INPUT:
        return decode(read_bytes(path), path)
    if sys.stdin is None:
        raise ChopChopError("standard input is closed")
    if sys.stdin.isatty():
        print("chopchop: reading standard input. End it with Ctrl-D.", file=sys.stderr)
    return decode(sys.stdin.buffer.read(), "standard input")
