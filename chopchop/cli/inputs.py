"""Texts from files and from standard input."""

import argparse
import sys

from chopchop.errors import ChopChopError
from chopchop.files import decode, plain_lines, read_bytes

STANDARD_INPUT = "-"


def typed_text(word: str) -> str:
    """A text from the command line. Python hands on bytes that it cannot decode as surrogates."""
    try:
        word.encode()
    except UnicodeEncodeError:
        raise argparse.ArgumentTypeError(
            f"this is not text in the locale's encoding ({sys.getfilesystemencoding()}). "
            "Type it in UTF-8, with PYTHONUTF8=1."
        ) from None
    return word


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
