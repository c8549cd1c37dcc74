"""Python's own codec is the oracle."""

import random
from itertools import pairwise

from chopchop.automata.utf8 import FINISHED, begun, character_set

EDGES = [0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xE000, 0xFFFF, 0x10000, 0x10FFFF]
BYTES = [0, 0x41, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xFF]


def test_bytes_begin_a_character_exactly_if_python_can_finish_them():
    todo = [(bytes([byte]), begun(byte)) for byte in range(256)]
    for data, character in todo:
        endings = [data + bytes([fill]) * n for n in range(4) for fill in (0x80, 0xBF)]
        whole = [text for e in endings if (text := e.decode(errors="ignore")).encode() == e]
        assert (character is not None) == bool(whole), data
        if character:
            assert all(character.first <= ord(text) <= character.last for text in whole)
            assert (character.pending == 0) == (whole[0].encode() == data)
            if character.pending:
                todo += [(data + bytes([byte]), character.then(byte)) for byte in BYTES]


def test_a_set_reads_its_own_characters_and_treats_bytes_between_cuts_alike():
    rng = random.Random(0)
    for _ in range(40):
        points = [*rng.sample(EDGES, 3), *(rng.randrange(1 << bits) for bits in (7, 11, 16, 20))]
        ends = sorted(set(points))
        ranges = tuple(zip(ends[::2], ends[1::2], strict=False))
        for point in {p + d for p in points + EDGES for d in (-1, 0, 1)} - {-1, 0x110000}:
            state = character_set(ranges)
            for byte in chr(point).encode(errors="surrogatepass"):
                for a, b in pairwise(range(256)) if state and point in points else ():
                    assert state.cuts >> b & 1 or state.step(a) is state.step(b)
                state = state and state.step(byte)
            inside = any(low <= point <= high for low, high in ranges)
            assert (state is FINISHED) == (inside and not 0xD800 <= point < 0xE000)
