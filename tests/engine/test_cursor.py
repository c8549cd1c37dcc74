"""The parser is asked only about what the next bytes can really be."""

import re

from chopchop.engine.cursor import Cursor
from chopchop.pruners.typescript import well_typed


def entries_for_a_chain_of(count):
    tests = " else ".join(f"if (n > {i}) {{ m = {i}; }}" for i in range(count))
    engine = well_typed().caches.current(hinting=False).engine
    cursor = Cursor.start(engine)
    for token in re.findall(r" ?\w+| ?\W", f"function f(n: number) {{ let m = 0; {tests} }}"):
        cursor = cursor.read(token.encode())
    assert cursor.is_complete
    return engine.size


def test_the_work_on_a_chain_of_else_if_grows_with_its_length():
    assert entries_for_a_chain_of(400) < 12 * entries_for_a_chain_of(40)
