"""Lark is the oracle, for terminals that overlap, backtrack and look around."""

from itertools import product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lark import Lark, LarkError

from chopchop import ChopChopError, Constraint, Grammar
from tests.automata.regexes import regexes

TEXTS = ["".join(letters) for n in range(5) for letters in product("ab ", repeat=n)] + [
    "aéb",
    "ababa",
    "a b a",
    "a\n",
]
RULES = ["A B", "(A | B)+", "A B? C", "(A B)* C", "A+ B", "C? (A C | B)"]
STRINGS = ['"a"', '"ab"', '"aba"', '"b"', '"A"i', '"a" | "ab"', '"b "']

terminals = st.one_of(st.sampled_from(STRINGS), regexes.map("/{}/".format))


def lark_accepts(parser, text):
    try:
        parser.parse(text)
    except LarkError:
        return False
    except RuntimeError as error:  # Lark found more parses than it can return.
        assert "multiple start symbol" in str(error)
    return True


@pytest.mark.parametrize("lexer", ["dynamic", "basic"])
@settings(max_examples=100)
@given(
    rule=st.sampled_from(RULES),
    patterns=st.tuples(terminals, terminals, terminals),
    priority=st.sampled_from(["", ".2"]),
    ignore=st.sampled_from(["", '%ignore " "', "%ignore / +/", "%ignore B", "%ignore /b a/"]),
)
def test_texts_are_cut_as_lark_cuts_them(lexer, rule, patterns, priority, ignore):
    source = "start: {}\nA: {}\nB{}: {}\nC: {}\n{}\n"
    source = source.format(rule, patterns[0], priority, *patterns[1:], ignore)
    try:
        oracle = Lark(source, lexer=lexer)
    except LarkError:
        assume(False)
    accepted = {text for text in TEXTS if lark_accepts(oracle, text)}
    try:
        constraint = Constraint(Grammar(source, lexer=lexer))
    except ChopChopError as error:
        assert "derives no text" in str(error) and not accepted
        return
    assert {text for text in TEXTS if constraint.accepts(text)} == accepted
    for prefix in {text[:cut] for text in accepted for cut in range(len(text))}:
        assert constraint.realizable(prefix)
        assert not constraint.space(prefix).is_empty
    if accepted:
        assert lark_accepts(oracle, constraint.complete(""))


def test_only_the_basic_lexer_reserves_keywords():
    source = 'start: "let" NAME "=" NAME\nNAME: /[a-z]+/\n%ignore " "'
    dynamic, basic = (Constraint(Grammar(source, lexer=name)) for name in ("dynamic", "basic"))
    assert dynamic.accepts("letter = b") and dynamic.accepts("let let = b")
    assert not basic.realizable("lett") and not basic.realizable("let let ")
    assert basic.accepts("let letter = b")
    assert basic.complete("let le") == "let le=a"
