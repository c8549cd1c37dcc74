"""`Grammar.shapes` and `Grammar.keeping_operators`."""

from itertools import product

import pytest

from chopchop import Constraint, Grammar

LOSSY = [
    'start: X "+" X | X "-" X',
    'start: X "+" X -> op | X "-" X -> op',
    'start: X ("+" | "-") X',
    'start: X (("+" | "-") X)*',
    '?start: X ("+" X | "-" X)*',
    'start: X ("+" X)* | X ("-" X)*',
    '?start: X ("+" X)* | X ("-" X)*',
    'start: ("+" | "-")* X',
    'start: X _OP X\n_OP: "+" | "-"',
    'start: X _op X\n_op: "+" | "-"',
    'start: _signs X\n_signs: | "+" _signs | "-" _signs',
    'start: "-"? X "+"',
    'start: ["-"] X ["+"]',
    '?start: X | "-" start | "+" start',
    '?start: X "-"* "+"?',
    'start: a | b\n?a: "+" X\n?b: "-" X',
    'start: "-" X "+" | "+" X "-"',
    'start: "-" X X | X "-" X | X X "+"',
    'start: sign X\nsign: "+" | "-"',
]


@pytest.mark.parametrize("rules", LOSSY)
def test_with_operators_kept_the_texts_are_the_same_and_each_has_its_own_tree(rules):
    original = Grammar(rules + '\nX: "x"')
    kept = original.keeping_operators()
    every = ["".join(each) for length in range(1, 6) for each in product("x+-", repeat=length)]
    texts = list(filter(Constraint(original).accepts, every))
    assert texts == list(filter(Constraint(kept).accepts, every))
    assert len({repr(original.parse(text)) for text in texts}) < len(texts)
    assert len({repr(kept.parse(text)) for text in texts}) == len(texts)


@pytest.mark.parametrize(
    "rules",
    [
        '?start: atom ("+" atom)*\n?atom: X | "(" start ")" | "-" atom -> neg',
        'start: atom ("+" atom)*\natom: X | "(" start ")"',
        '?start: X | "(" start ("," start)* ")"',
        'start: "[" [X ("," X)*] "]" "{" [X (";" X)*] "}"',
        '?start: sum ";"\nsum: X _PLUS X ["=" X]\n_PLUS: "+"',
        'start: "select"i X _NL?\n_NL: /(\\r?\\n[ \\t]*)+/',
    ],
)
def test_a_grammar_that_loses_no_operator_stays_itself(rules):
    grammar = Grammar(rules + '\nX: "x"')
    assert grammar.keeping_operators() is grammar


def test_parentheses_are_kept_where_they_do_more_than_group():
    lisp = Grammar('?start: X | "(" start+ ")"\nX: "x"').keeping_operators()
    assert repr(lisp.parse("(x)")) != repr(lisp.parse("x"))
    calls = Grammar('?start: X | "(" start ")" | X "(" X ")" | X "[" X "]"\nX: "x"')
    calls = calls.keeping_operators()
    assert repr(calls.parse("(x(x))")) == repr(calls.parse("x(x)")) != repr(calls.parse("x[x]"))


def test_shapes_list_each_constructor_with_its_children_and_punctuation():
    grammar = Grammar('start: pair+ -> all\npair: X [("=" | ":") X]\nX: "x"')
    assert sorted(map(str, grammar.shapes)) == [
        "All(<list of pair>): <list of pair>",
        "Pair(X, None): X",
        'Pair(X, X): X ("=" | ":") X',
    ]
    assert {shape.constructor for shape in grammar.shapes} == {grammar.ast.All, grammar.ast.Pair}
    assert grammar.terminals["X"] == "x"
