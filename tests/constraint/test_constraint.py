import subprocess
import sys

import pytest

from chopchop import (
    EMPTY,
    ChopChopError,
    Cons,
    Constraint,
    Grammar,
    Leaf,
    Limits,
    done,
    fold,
    pruner,
    refuse,
    union,
)
from tests.constraint.test_matcher import declared_first

SUMS = Grammar(r"""
    ?start: sum
    ?sum: lit | sum "+" lit -> add
    lit: INT | "(" sum ")"
    %import common.INT
    %ignore " "
""")
Add, Lit = SUMS.ast.Add, SUMS.ast.Lit


@pruner
def odds(node):
    return node.matching("[0-9]*[13579]") if isinstance(node, Leaf) else node.map(odds)


def test_a_lexeme_is_open_until_the_next_byte():
    only_odds = Constraint(SUMS, odds)
    assert only_odds.realizable("1 + 2") and not only_odds.realizable(b"1 + 2 ")
    assert only_odds.complete("(1 + 2") == "(1 + 21)"
    assert only_odds.complete(b"1+") == b"1+1"
    assert only_odds.complete("2+") is None


def test_an_explanation_says_where_why_and_what_could_come():
    program = 'let count = "é";\nlet twice = count + (cost);'.replace(
        "+ (cost)", "+ count; show(cost)"
    )
    explanation = declared_first().explain(program)
    assert explanation.offset == program.index("cost") + 2
    assert (explanation.line, explanation.column) == (2, 35)
    assert (explanation.reason, explanation.expected) == ("cost is not declared", ("count",))
    assert str(explanation).splitlines()[2:] == [" " * 38 + "^", "could continue with: count"]


def test_an_unfinished_text_is_explained_at_its_end():
    explanation = Constraint(SUMS).explain("(1 + 2")
    assert (explanation.offset, explanation.expected) == (6, (")", "+"))
    assert Constraint(SUMS).explain("(1 + 2)") is None


def test_a_refusal_of_a_finished_tree_gives_its_reason():
    @pruner
    def distinct(node):
        if (
            isinstance(node, Add)
            and done(node)
            and done(node.children[0]) is done(node.children[1])
        ):
            return refuse("a sum of equals")
        return node.map(distinct)

    assert Constraint(SUMS, distinct).explain("(1 + 1) + 2").reason == "a sum of equals"


def mistaken(body):
    @pruner
    def faulty(node):
        return body(*node.children) if isinstance(node, Add) else node

    return Constraint(SUMS, faulty)


def nested_pattern(left, right):
    match left:
        case Lit(_):
            return EMPTY
    return Add(left, right)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda left, right: None, "returned None"),
        (lambda left, right: True, "returned True"),
        (lambda left, right: left, "same constructor"),
        (lambda left, right: Lit(left), "same constructor"),
        (lambda left, right: Add(left), "same constructor"),
        (lambda left, right: Add(right, left), "moved"),
        (lambda left, right: Add(left, None), "moved"),
        (lambda left, right: Add(Lit(left), right), "moved"),
        (nested_pattern, "nested pattern on an unfinished child"),
        (lambda left, right: right.text, "`.text` of an unfinished child"),
        (lambda left, right: right == "1", "compared a child with a string"),
        (lambda left, right: Add(odds(left, [1]), right), "unhashable list"),
        (lambda left, right: Add(left, right.matching("(")), "not a leaf"),
        (lambda left, right: Add(left, right.among("ab")), "collection of words"),
    ],
)
def test_a_pruners_mistake_names_the_pruner_and_the_node(body, cause):
    for ask in (lambda c: c.accepts("1+2"), lambda c: c.space("1+2").is_empty):
        with pytest.raises(ChopChopError, match=cause) as caught:
            ask(mistaken(body))
        named = "`faulty`, on Add(_, _)" if cause != "not a leaf" else "`matching`, on Lit(_)"
        assert named in str(caught.value)


@pytest.mark.parametrize("grow", [lambda want: want + "[]", lambda want: want + want])
def test_an_argument_that_grows_without_bound_is_named(grow):
    @pruner
    def typed(node, want):
        return (
            Add(typed(node.children[0], grow(want)), node.children[1])
            if isinstance(node, Add)
            else node
        )

    limits = Limits(demands=200, text_bytes=10_000)
    with pytest.raises(ChopChopError, match=r"(?=.*`typed`)(?=.*`want`).*Limits\."):
        Constraint(SUMS, lambda space: typed(space, "number"), limits=limits).realizable("1")


def test_a_pruner_that_hands_a_node_to_itself_closes_a_cycle():
    @pruner
    def either(node):
        return union(either(node), odds(node))

    assert Constraint(SUMS, either).accepts("1+3") and not Constraint(SUMS, either).accepts("2")


def test_a_pruners_own_exception_reaches_the_caller_and_does_no_harm():
    @pruner
    def inverse(node):
        if isinstance(node, Leaf) and done(node):
            return node if 1 / int(node.text) else EMPTY
        return node.map(inverse)

    constraint = Constraint(SUMS, inverse)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError, match="`inverse`, on the Leaf INT"):
            constraint.accepts("1+0")
        assert constraint.accepts("1+2")


def test_folds_and_done_are_safe_at_any_depth():
    @fold
    def total(tree):
        return int(tree.text) if isinstance(tree, Leaf) else sum(map(total, tree.children))

    def exactly(space):
        tree = done(odds(space))
        return odds(space) if tree is None or total(tree) == 3000 else EMPTY

    constraint = Constraint(SUMS, exactly)
    assert constraint.accepts("(" * 2999 + "1" + "+1)" * 2999)
    assert not constraint.accepts("+".join("1" * 2999))
    assert not constraint.space("+".join("1" * 3000)).is_empty


def test_ambiguity_is_paid_for_only_where_a_pruner_waits():
    grammar = Grammar('start: s\ns: "i" s | "i" s "e" s | "x"')
    text = "i" * 32 + "x" + "ex" * 16

    @pruner
    def everywhere(node):
        return node.map(everywhere)

    assert Constraint(grammar, everywhere).accepts(text)
    waiting = Constraint(grammar, lambda space: done(space) or space, limits=Limits(parses=500))
    with pytest.raises(ChopChopError, match=r"Limits\.parses"):
        waiting.accepts(text)
    assert waiting.accepts("iixex")


def test_a_long_chain_closes_in_constant_work():
    @pruner
    def each(node):
        if isinstance(node, Cons):
            done(node.children[0])
        return node.map(each)

    constraint = Constraint(Grammar('start: "{" /x/* "}"'), each, limits=Limits(work=20))
    assert constraint.accepts("{" + "x" * 5000 + "}")


def test_lexemes_that_would_run_together_are_spelled_apart():
    assert Constraint(Grammar("start: /a+/ /[ab]/")).complete("") == "ab"


def test_importing_the_package_imports_no_heavy_library():
    code = "import sys, chopchop; print({'torch', 'transformers', 'egglog'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
