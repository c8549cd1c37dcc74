import re
from decimal import Decimal
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop.automata.numerals import Numbers, Numerals
from chopchop.errors import ChopChopError

PLAIN = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
SHORT = ["".join(p) for n in range(1, 5) for p in product("0125.-", repeat=n)]

bounds = st.builds(Fraction, st.integers(-250, 250), st.sampled_from([1, 1, 2, 10, 100]))
factors = st.sampled_from([Fraction(n) for n in ("1", "2", "3", "0.5", "0.25", "1.5", "10")])
sets = st.builds(
    Numbers,
    low=st.none() | bounds,
    high=st.none() | bounds,
    low_open=st.booleans(),
    high_open=st.booleans(),
    multiple_of=st.none() | factors,
    not_multiple_of=st.frozensets(factors, max_size=1),
    excluded=st.frozensets(st.sampled_from([Fraction(n) for n in (0, 1, -2, 10, "0.5")])),
    places=st.sampled_from([None, None, 0, 1, 2]),
    digits=st.sampled_from([None, None, 3]),
    exponent=st.booleans(),
)


def after(state, text, known=None):
    """With `known`, equal states stand in for each other, as they do in the engine."""
    for byte in text.encode():
        if (state := state.step(byte)) is None:
            return None
        state = state if known is None else known.setdefault(state, state)
    return state


def has_value(numbers, text):
    value = Fraction(Decimal(text))
    return (
        (numbers.low is None or (value > numbers.low if numbers.low_open else value >= numbers.low))
        and (
            numbers.high is None
            or (value < numbers.high if numbers.high_open else value <= numbers.high)
        )
        and (numbers.multiple_of is None or value % numbers.multiple_of == 0)
        and all(value % factor != 0 for factor in numbers.not_multiple_of)
        and value not in numbers.excluded
    )


def is_member(numbers, text):
    if not PLAIN.fullmatch(text) or (
        text[0] == "-" and (numbers.low or 0) >= 0 and numbers.low is not None
    ):
        return False
    whole, _, places = text.lstrip("-").partition(".")
    if numbers.places is not None and len(places) > numbers.places:
        return False
    if places and numbers.digits is not None and len(whole + places) > numbers.digits:
        return False
    return has_value(numbers, text)


@settings(max_examples=35)
@given(sets)
def test_numerals_agree_with_arithmetic_and_every_state_can_finish(numbers):
    known = {}
    for text in SHORT:
        state = after(Numerals(numbers), text, known)
        assert (state is not None and state.accepting) == is_member(numbers, text), text
        if state is not None:
            assert is_member(numbers, text + state.example().decode()), text


@settings(max_examples=35)
@given(sets)
def test_an_exponent_is_judged_by_the_value(numbers):
    known = {}
    for mantissa in ["1", "2", "5", "-1", "-2", "1.0", "1.2", "1.25", "2.5", "2.4", "-1.5"]:
        allowed = numbers.exponent and after(Numerals(numbers), mantissa) is not None
        for text in (mantissa + tail for tail in ["e0", "e1", "E+2", "e-1", "e-02", "e30"]):
            state = after(Numerals(numbers), text, known)
            expected = allowed and has_value(numbers, text)
            assert (state is not None and state.accepting) == expected, text


def test_a_float_bound_means_what_it_says():
    tenths = Numerals.between(0.1, 0.3, multiple_of=0.1)
    assert after(tenths, "0.3").accepting
    assert after(tenths, "0.30000000000000004") is None


def test_digits_far_from_the_bounds_share_a_state():
    start = Numerals.between(0, 10**9)
    assert after(start, "2345.67") == after(start, "98.1")


def test_a_bound_must_be_finite():
    with pytest.raises(ChopChopError, match="finite"):
        Numerals.between(0, float("inf"))
