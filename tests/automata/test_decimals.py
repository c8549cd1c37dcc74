import re
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop import ChopChopError, Constraint, Grammar, Leaves
from chopchop.automata.decimals import between
from chopchop.automata.states import State

TEXTS = ["".join(p) for length in range(5) for p in product("+-.0159", repeat=length)]
BOUNDS = st.none() | st.fractions(-20, 20, max_denominator=20) | st.sampled_from([0, 1, -1])


def members(texts):
    state = State.of(texts, {})
    return [text for text in TEXTS if state.accepts(text.encode())]


def number(text):
    try:
        return Fraction(text)
    except ValueError:
        return None


NUMBERS = {text: number(text) for text in TEXTS if number(text) is not None}


@settings(max_examples=25)
@given(BOUNDS, BOUNDS, st.booleans())
def test_between_has_every_spelling_of_the_numbers_in_its_bounds(low, high, without_zero):
    assert members(between(low, high, without_zero=without_zero)) == [
        text
        for text, n in NUMBERS.items()
        if (low is None or low <= n) and (high is None or n <= high) and (n or not without_zero)
    ]


@settings(max_examples=20)
@given(st.sampled_from([Leaves.integers(-15, 15), Leaves.remainders(7)]), st.data())
def test_a_partition_gives_the_texts_of_the_wanted_values(leaves, data):
    wanted = data.draw(st.frozensets(st.sampled_from(leaves.values)))
    expected = [text for text in TEXTS if leaves.value(text) in wanted]
    assert members(leaves.texts(wanted)) == expected
    assert all((int(text) - leaves.value(text)) % 7 == 0 for text in expected)


def test_the_first_class_that_matches_wins():
    leaves = Leaves.classes({"zero": "0+", "small": ["0", "1", "5"], "other": "[0-9]+"})
    assert members(leaves.texts(frozenset(["small"]))) == ["1", "5"]
    others = [t for t in TEXTS if re.fullmatch("[0-9]+", t) and int(t) and t not in "15"]
    assert set(members(leaves.texts(frozenset(["other"])))) == {*others, "15"}


def test_between_refuses_at_the_first_impossible_digit():
    grammar = Grammar("?start: SIGNED_NUMBER\n%import common.SIGNED_NUMBER")
    port = Constraint(grammar, lambda leaf: leaf.between(1024, 65535, why="not a port"))
    assert port.accepts("08080") and port.accepts("+1024.5") and port.complete("1") == "1024"
    assert (port.explain("65536").offset, port.explain("65536").reason) == (4, "not a port")
    assert port.explain("-1").offset == 0
    assert Constraint(grammar, lambda leaf: leaf.between(0.1, None)).accepts("9" * 5000)
    with pytest.raises(ChopChopError, match="not a finite number"):
        Constraint(grammar, lambda leaf: leaf.between(0, float("nan"))).accepts("1")
