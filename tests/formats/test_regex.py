import re
from itertools import product

import pytest

from chopchop import ChopChopError, Constraint

TEXTS = ["".join(p) for n in range(5) for p in product("abB\n", repeat=n)]


@pytest.mark.parametrize(
    "pattern", ["a|ab", "a*?b?", "", "(a|ab)(b|)$", r"(?!ab).+\n?", re.compile("a.b", re.I | re.S)]
)
def test_a_regex_means_fullmatch(pattern):
    constraint = Constraint.from_regex(pattern)
    assert list(filter(constraint.accepts, TEXTS)) == [t for t in TEXTS if re.fullmatch(pattern, t)]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [(r"(a)\1", "backreference"), ("(a", "position 0"), ("(?=a)b", "no text")],
)
def test_a_regex_that_cannot_be_used_says_why(pattern, message):
    with pytest.raises(ChopChopError, match=message):
        Constraint.from_regex(pattern)


def test_choices_are_taken_literally():
    constraint = Constraint.from_choices(["a", "ab", "", "a.\n"])
    assert list(filter(constraint.accepts, [*TEXTS, "a.\n"])) == ["", "a", "ab", "a.\n"]


@pytest.mark.parametrize("choices", [[], "yes", [1]])
def test_choices_are_a_list_of_strings(choices):
    with pytest.raises(ChopChopError):
        Constraint.from_choices(choices)


def test_two_regexes_combine():
    both = Constraint.from_regex("[ab]{3}") & Constraint.from_regex("b.*b")
    assert list(filter(both.accepts, TEXTS)) == ["bab", "bbb"]
