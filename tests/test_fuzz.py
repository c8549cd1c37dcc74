"""The fuzzer's seeds reach each reader, and the smallest input of each fault stays mended."""

import pytest

from fuzz.readers import READERS

_LAUGHS = "\n".join(f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]" for i in range(12))
FAULTS = [
    ("regex", "Z" + "$" * 40 + "\nZ", True),
    ("schema", "a0: &a0 1\n" + _LAUGHS, False),
    ("schema", "&a [*a]", False),
    ("schema", "!!bool x", False),
    ("schema", "!!timestamp x", False),
    ("schema", "!!int [1]", False),
]


@pytest.mark.filterwarnings("ignore:the rules had not saturated")
@pytest.mark.parametrize("name", READERS)
def test_every_seed_is_read(name):
    seeds = READERS[name].seeds()
    assert seeds
    for seed in seeds:
        READERS[name].read(seed)


@pytest.mark.parametrize(("name", "text", "is_read"), FAULTS, ids=lambda value: str(value)[:20])
def test_a_fault_stays_mended(name, text, is_read):
    assert READERS[name].survives(text) == is_read
