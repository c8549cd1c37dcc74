"""The text that has to come next."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from chopchop.automata.texts import ALL_BYTES
from chopchop.engine.cursor import Cursor
from chopchop.syntax.spelling import representatives

_LONGEST = 256
_BYTES = bytes(dict.fromkeys(b" \n" + representatives(ALL_BYTES, ALL_BYTES)))
"""All of them. Blanks are the likeliest to be allowed."""
_PLAIN_BYTES = _BYTES.replace(b"\\", b"")
_ESCAPE_LETTERS, _HEX_DIGITS = b'u"\\bfnrt/', b"0123456789abcdef"

_Move = tuple[bytes, Cursor]


def forced(
    cursor: Cursor, only_move: Callable[[Cursor], _Move | None], can_end: Callable[[Cursor], bool]
) -> bytes:
    """The bytes up to the next choice, where `only_move` has none, or the text may end."""
    text = b""
    while len(text) < _LONGEST and not can_end(cursor) and (move := only_move(cursor)):
        text, cursor = text + move[0], move[1]
    return text


def only_byte(cursor: Cursor, among: bytes = _BYTES) -> _Move | None:
    moves = list(islice(_moves(cursor, among), 2))
    return moves[0] if len(moves) == 1 else None


def only_json_character(cursor: Cursor) -> _Move | None:
    """In a JSON string, `a` and `\\u0061` are one character, so they are no choice."""
    if (escaping := cursor.read(b"\\")) is None:
        return only_byte(cursor)
    data, character = b"", ""
    while not character:
        if (move := only_byte(cursor, _PLAIN_BYTES)) is None:
            return None
        data, cursor = data + move[0], move[1]
        character = data.decode(errors="ignore")
    if character == '"':
        return None  # This closes the string, and an escape would go on with it.
    escape = "u" + "\\u".join(character.encode("utf-16-be").hex(" ", 2).split())
    letters = _ESCAPE_LETTERS.replace(data, b"") if character == "/" else _ESCAPE_LETTERS
    for index, byte in enumerate(escape.encode()):
        move = only_byte(escaping, _HEX_DIGITS + b"\\u" if index else letters)
        if move is None or move[0][0] != byte:
            return None
        escaping = move[1]
    return data, cursor


def _moves(cursor: Cursor, among: bytes) -> Iterator[_Move]:
    for byte in among:
        if after := cursor.read(data := bytes((byte,))):
            yield data, after
