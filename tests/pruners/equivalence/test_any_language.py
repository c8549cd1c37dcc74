"""`equivalent_in`: the same machinery on a user's grammar."""

import runpy
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop import ChopChopError, Grammar
from chopchop.pruners.equivalence import equivalent_in

DE_MORGAN = """
    not (a and b) <=> not a or not b
    not (a or b) <=> not a and not b
    not not a => a
"""


def boolean(start="?start", atom="NAME -> var"):
    return Grammar(
        rf"""
        {start}: any
        ?any: all | any "or" all -> either
        ?all: atom | all "and" atom -> both
        ?atom: {atom} | "not" atom -> negated | "(" any ")"
        NAME: /[a-z]+/
        %ignore " "
        """,
        lexer="basic",
    )


@pytest.mark.parametrize("start", ["?start", "start"])
@pytest.mark.parametrize("atom", ["NAME -> var", "NAME"])
def test_de_morgan_however_the_grammar_wraps_its_trees(start, atom):
    constraint = equivalent_in(boolean(start, atom), "x or not (p and not q)", DE_MORGAN)
    assert constraint.accepts("x or (not p or q)")
    assert not constraint.accepts("x or not p and q")
    assert constraint.accepts(constraint.complete("x or (not p"))


def test_rules_over_constructors_in_egglog():
    rules = """(rewrite (Negated (Both a b)) (Either (Negated a) (Negated b)))
               (rewrite (Negated (Var "no")) (Var "yes"))"""
    assert equivalent_in(boolean(), "not (p and no)", rules).accepts("not p or yes")


def test_explain_names_the_wrong_part_and_one_that_could_be_right():
    explanation = equivalent_in(boolean(), "not (p and q)", DE_MORGAN).explain("not p or not r")
    assert explanation.offset == len("not p or not ")
    assert explanation.reason.startswith("'r' cannot be right")
    assert explanation.reason.endswith("Var('q')")


def truth_table(formula):
    rows = product([False, True], repeat=3)
    return [eval(formula, dict(zip("pqr", row, strict=True))) for row in rows]


formulas = st.recursive(
    st.sampled_from("pqr"),
    lambda inner: (
        inner.map("not {}".format)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=15)
@given(formulas, st.randoms(use_true_random=False))
def test_whatever_is_accepted_has_the_same_truth_table(formula, random):
    reference = f"not {formula}"
    constraint = equivalent_in(boolean(), reference, DE_MORGAN)
    assert constraint.accepts(reference)
    words, prefix = ["p ", "q ", "r ", "not ", "and ", "or ", "(", ")"], ""
    for _ in range(12):
        prefix += random.choice([w for w in words if constraint.realizable(prefix + w)] or [""])
        assert truth_table(constraint.complete(prefix)) == truth_table(reference)


def test_lists_absent_children_arities_and_awkward_texts():
    grammar = Grammar(r"""
        ?start: string | set | NAME
        string: /'[^']*'/
        set: "{" (start ("," start)*)? "}" [NAME] | "{" start ":" start ":" start "}"
        NAME: /[a-z]+/
        %ignore " "
    """)
    text = "'\"\\ ;é\n)'"
    constraint = equivalent_in(
        grammar, f"{{{text}, {{x}}tag}}", ["{a, b} => {b, a}", "{a}t => {a:a:t}"]
    )
    assert constraint.accepts(f"{{{{x:x:tag}}, {text}}}")
    assert not constraint.accepts(f"{{{text}, {{x}}}}")
    assert not constraint.accepts(f"{{{text}, {{x}}tag}}tag")


def test_the_language_may_have_an_arrow_of_its_own():
    grammar = Grammar(r"""
        ?start: atom | atom "=>" atom -> implies
        ?atom: /[a-z]/ | "!" atom -> negated | "(" start ")"
        %ignore " "
    """)
    assert equivalent_in(grammar, "p => q", ["a => b <=> !b => !a", "!!a => a"]).accepts("!q => !p")
    with pytest.raises(ChopChopError, match="column 8: more than one arrow"):
        equivalent_in(grammar, "p", "a => b => a")
    with pytest.raises(ChopChopError, match="column 5: more than one arrow"):
        equivalent_in(grammar, "p", "a=>" * 3000 + "a")
    deep = "(a => " * 9 + "a" + ")" * 9
    assert equivalent_in(grammar, deep.replace("a", "p"), f"{deep} => a").accepts("p")


def test_a_marked_name_is_not_a_variable_for_any_tree():
    grammar = Grammar(r"""
        ?start: NAME -> var | "&" NAME -> address | "*" start -> at
        NAME: /[a-z]+/
    """)
    assert equivalent_in(grammar, "*&x", "*&a => &a").accepts("&x")
    assert not equivalent_in(grammar, "*x", "*&a => &a").accepts("x")
    with pytest.raises(ChopChopError, match="`a` stands for a leaf in one place"):
        equivalent_in(grammar, "*&x", "*&a => a")


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "examples/de_morgan.py"), run_name="__main__")
    assert "!rain | !cold" in capsys.readouterr().out
