"""From a derivation to the tree that Lark builds for it."""

from __future__ import annotations

from typing import Any

import lark
import numpy as np

from chopchop.constraint.derivations import TreeOrigin, bottom_up, first_pack
from chopchop.reference.chart import Forest, Lexeme


def larks_children(origin: TreeOrigin) -> list[Any]:
    """What the derivation adds to its parent in Lark: one tree, or the elements of a repetition."""
    places = None if origin.text is None else _Places(origin.text)
    stack: list[list[Any]] = []  # Each list is reversed, so that a chain grows at the cheap end.
    for part in bottom_up(origin.derivation):
        if isinstance(part, Lexeme):
            where = places.of(part.start, part.start + len(part.text)) if places else {}
            stack.append([lark.Token(part.terminal.name, part.text.decode(), **where)])
            continue
        assert isinstance(part, Forest)
        rule = first_pack(part).rule
        label, collapses, nones = rule.in_lark
        children: list[Any] = []
        for dot in reversed(range(len(rule.symbols) + 1)):
            if dot < len(rule.symbols) and rule.slots[dot] is not None:
                if children:
                    children += stack.pop()
                else:
                    children = stack.pop()
            children += [None] * nones.count(dot)
        if label and not label.startswith("_") and not (collapses and len(children) == 1):
            tree = lark.Tree(label, children[::-1])
            if places and part.start < part.stop:
                vars(tree.meta).update(places.of(part.start, part.stop), empty=False)
            children = [tree]
        stack.append(children)
    return stack[0][::-1]


class _Places:
    """Turns offsets in bytes into Lark's positions, which count characters."""

    def __init__(self, text: bytes) -> None:
        data = np.frombuffer(text, np.uint8)
        self._continuations = np.flatnonzero(data & 0xC0 == 0x80)
        self._line_starts = np.concatenate([[0], np.flatnonzero(data == ord("\n")) + 1])

    def of(self, start: int, stop: int) -> dict[str, Any]:
        names = ("start_pos", "line", "column", "end_pos", "end_line", "end_column")
        return dict(zip(names, (*self._at(start), *self._at(stop)), strict=True))

    def _at(self, offset: int) -> tuple[int, int, int]:
        line = int(self._line_starts.searchsorted(offset, "right"))
        position = self._characters(offset)
        return position, line, position - self._characters(self._line_starts[line - 1]) + 1

    def _characters(self, offset: int) -> int:
        return int(offset - self._continuations.searchsorted(offset))
