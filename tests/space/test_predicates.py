from itertools import product

import pytest

from chopchop import ChopChopError, Constraint, Grammar, predicate
from examples.labels import grammar, program
from tests.analysis.oracles import is_program

LINES = ["at a;", "at b;", "go a;", "go b;", "swap a b;", "swap b b;"]


def test_a_guess_and_a_predicate_agree_with_brute_force():
    for text in ("".join(lines) for count in range(5) for lines in product(LINES, repeat=count)):
        assert program.accepts(text) == is_program(text)
        assert program.realizable(text) == ("swap b b" not in text)


def test_a_witness_pays_every_guess():
    names = [a + b for a in "bcd" for b in "wxyz"]
    assert is_program(program.complete("".join(f"go {name};" for name in names)))


def test_each_says_why():
    assert program.explain("go a;").reason.endswith("there is no label a")
    assert program.explain("swap a a; at b;").reason == "a swap needs two different names"


def test_a_predicate_tests_a_terminal():
    @predicate("NAME")
    def palindrome(name):
        return name.text == name.text[::-1]

    constraint = Constraint(grammar, palindrome)
    assert constraint.accepts("at aba;") and constraint.realizable("at ab")
    assert constraint.explain("at ab;").reason == "`palindrome` does not hold"


def test_a_predicate_must_say_what_it_tests():
    with pytest.raises(ChopChopError, match="say what a predicate tests"):
        predicate(lambda tree: True)


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ("INTT", "INTT.*They have: INT"),
        ("Add", "grammar.ast"),
        ("_PLUS", "_PLUS"),
        (None, "another"),
    ],
)
def test_a_predicate_on_what_no_tree_holds_is_an_error(label, cause):
    grammar = Grammar('start: INT _PLUS INT -> add\n_PLUS: "+"\n%import common.INT')
    never = predicate(label or Grammar('start: "a"').ast.Start)(lambda tree: False)
    with pytest.raises(ChopChopError, match=cause):
        Constraint(grammar, lambda space: never(space)).accepts("1+2")
