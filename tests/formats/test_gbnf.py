import json
import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop import ChopChopError, Constraint

LONGEST = 4
TEXTS = ["".join(p) for n in range(LONGEST + 1) for p in product("ab", repeat=n)]

atoms = st.sampled_from(['"a"', '"b"', '"ab"', '""', "[ab]", "[^a]", "root", "other"])
expressions = st.recursive(
    atoms,
    lambda inner: (
        st.tuples(st.sampled_from([" ", " | "]), inner, inner)
        | st.tuples(st.sampled_from(["*", "+", "?", "{2}", "{0,2}", "{2,}", "{0}"]), inner)
    ),
    max_leaves=7,
)
COUNTS = {"*": (0, 5), "+": (1, 5), "?": (0, 1), "{2}": (2, 2), "{0,2}": (0, 2), "{2,}": (2, 5)}


def written(expression):
    if isinstance(expression, str):
        return expression
    operator, *parts = expression
    return f"({operator.join(map(written, parts))}){operator * (len(parts) == 1)}"


def joined(left, right):
    return {a + b for a in left for b in right if len(a + b) <= LONGEST}


def short_texts(expression, rules):
    if isinstance(expression, str):
        known = rules | {"[ab]": {"a", "b"}, "[^a]": {"b"}}
        return known.get(expression, {expression[1:-1]})
    operator, *parts = expression
    sets = [short_texts(part, rules) for part in parts]
    if len(sets) == 2:
        return joined(*sets) if operator == " " else sets[0] | sets[1]
    least, most = COUNTS.get(operator, (0, 0))
    texts, power = set(), {""}
    for count in range(most + 1):
        texts |= power if count >= least else set()
        power = joined(power, sets[0])
    return texts


@settings(max_examples=150)
@given(expressions, expressions)
def test_a_grammar_means_its_least_fixpoint(root, other):
    rules, before = {"root": set(), "other": set()}, None
    while rules != before:
        before = rules
        rules = {"root": short_texts(root, rules), "other": short_texts(other, rules)}
    try:
        constraint = Constraint.from_gbnf(f"root ::= {written(root)}\nother ::= {written(other)}")
    except ChopChopError as error:
        assert "no text" in str(error)
        assert not rules["root"]
        return
    assert set(filter(constraint.accepts, TEXTS)) == rules["root"]
    for text in filter(constraint.realizable, TEXTS[:7]):
        assert constraint.accepts(constraint.complete(text))


SAMPLES = {
    "arithmetic": ("a+(b1 *2)= x\n7=7\n", "a+=1\n"),
    "c": ("int f(int n){while(n>0){n = n-1;}/* a*b */return f(n, 2);}", "int f(){return;}"),
    "chess": ("1. e4 e5\n2. Nf3 O-O-O#\n", "1. e4 e9\n"),
    "english": ("It's [a] \\test,\nok", "two  spaces"),
    "japanese": ("ねこは、 カタカナ漢字", "neko"),
    "json": (json.dumps({"a": [1.5, None, {"é": "\n"}]}, indent=2), '{"a":  1}'),
    "json_arr": ('[\n{"a": 1},\n"b"]', "[1]"),
    "list": ("- one\n- two\n", "- one\u2028\n"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_grammars_of_llama_cpp(data, name):
    constraint = Constraint.from_gbnf((data / f"grammars/llama.cpp/{name}.gbnf").read_text("utf-8"))
    good, bad = SAMPLES[name]
    assert constraint.accepts(good)
    assert not constraint.accepts(bad)
    for stop in range(len(good)):
        assert constraint.accepts(constraint.complete(good[:stop]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('root ::= "a" b', "line 1, column 14: rule `b` is used but not defined"),
        ('root ::= a\na ::= ("x" | "y"\nb ::= "z"', "line 2, column 7: this ( is not closed"),
        ('root ::= "a', "line 1, column 10: this literal is not closed"),
        ('root ::= "\\q"', "line 1, column 11: \\q is not an escape"),
        ("root ::= [z-a]", "column 11: this range runs backwards"),
        ('root ::= "a"{3,2}', "the first count is more"),
        ("root ::= <[1000]>", "tokens of a vocabulary cannot be named"),
        ('root ::= "a"\nroot ::= "b"', "line 2, column 1: rule `root` is defined twice"),
        ('start ::= "a"', "`root`"),
    ],
)
def test_a_mistake_is_located(text, message):
    with pytest.raises(ChopChopError, match=re.escape(message)):
        Constraint.from_gbnf(text)


def test_deep_and_long_grammars_need_no_deep_stack():
    nested = "root ::= " + '("a" ' * 1100 + ")" * 1100
    assert Constraint.from_gbnf(nested).accepts("a" * 1100)
    doubling = "".join(f"r{i} ::= r{i + 1} r{i + 1}?\n" for i in range(40))
    assert Constraint.from_gbnf(f'root ::= r0\n{doubling}r40 ::= "a"').accepts("aaa")


@pytest.mark.parametrize(
    "rules",
    [
        "text ::= [^.] text | [^.]",
        "text ::= text [^.] | [^.]",
        "text ::= [^.] (text)?",
        'text ::= [^.] more\nmore ::= "" | [^.] text | text',
    ],
)
def test_recursion_at_one_end_becomes_one_terminal(rules):
    constraint = Constraint.from_gbnf(f'root ::= text "."\n{rules}')
    assert len(constraint.grammar.tables.terminals) == 1
    assert constraint.accepts("It is.") and not constraint.realizable(".")
