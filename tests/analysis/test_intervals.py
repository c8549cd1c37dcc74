import operator
from decimal import Decimal
from fractions import Fraction
from math import inf

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chopchop import ChopChopError, Interval
from chopchop.analysis.intervals import TracedInterval

OPERATIONS = [
    operator.add,
    operator.sub,
    operator.mul,
    operator.truediv,
    lambda a, b: abs(a) - b,
    lambda a, b: -a * a + b,
    lambda a, b: 1 - 2 / a + 3 * b,
    lambda a, b: (a - 1) / (a + b),
]
NUMBERS = st.sampled_from([Fraction(n, d) for n in range(-3, 4) for d in (1, 1, 2, 3)])
SLACK = st.sampled_from([0, 0, 1, Fraction(1, 2), 3, inf])


def around(data, number):
    return Interval(number - data.draw(SLACK), number + data.draw(SLACK))


@settings(max_examples=200)
@given(st.sampled_from(OPERATIONS), NUMBERS, NUMBERS, st.data())
def test_arithmetic_loses_no_number_forwards_or_backwards(operation, a, b, data):
    try:
        result = operation(a, b)
    except ZeroDivisionError:
        assume(False)
    left, right, wanted = around(data, a), around(data, b), around(data, result)
    assert operation(Interval(a), Interval(b)) == result
    assert result in operation(left, right)
    assert a in operation(TracedInterval(left), right).origin(wanted)
    assert b in operation(left, TracedInterval(right)).origin(wanted)


def test_the_way_back_is_tight():
    unknown = TracedInterval(Interval(0, inf))
    assert (Interval(3) - 2 * unknown).origin(Interval(0, 1)) == Interval(1, 1.5)
    assert (Interval(1) / unknown).origin(Interval(2, 4)) == Interval(0.25, 0.5)
    assert (unknown + 1).origin(Interval(0)) is None


def test_bounds_are_exact_and_may_be_huge():
    assert Interval(0.1) + Decimal("0.2") == Fraction(3, 10)
    assert Interval(10**400) + Interval(0, inf) == Interval(10**400, inf)
    assert Interval(0) * Interval(-inf, inf) == 0
    with pytest.raises(ChopChopError, match="no number from 2 to 1"):
        Interval(2, 1)
