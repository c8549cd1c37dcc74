"""`equivalent_in` confuses no operators, computes with numerals, and captures no variable."""

import pickle
from itertools import product

import pytest

from chopchop import ChopChopError, Constraint, Grammar
from chopchop.pruners.equivalence import equivalent_in, equivalent_to

TERMINALS = '\nNAME: /[a-z]+/\nINT: /[0-9]+/\n%ignore " "'


def grammar(rules):
    return Grammar(rules + TERMINALS, lexer="basic")


def test_a_rule_about_one_unnamed_operator_is_not_about_the_other():
    sums = grammar('?start: atom | start ("+" | "-") atom\n?atom: NAME | "(" start ")"')
    constraint = equivalent_in(sums, "(p - q) + r", "a + b => b + a")
    assert constraint.accepts("(r) + (p - q)")
    assert not any(map(constraint.accepts, ["q - p + r", "p + q + r", "p - q - r"]))


@pytest.mark.parametrize(
    "rules",
    ['start: NAME NAME | "-" NAME', '?start: atom atom | "-" atom\n?atom: NAME | "(" start ")"'],
)
def test_a_variable_never_stands_for_an_operator(rules):
    laws = ["a b => b b", "- a => - a"]
    assert equivalent_in(grammar(rules), "p q", laws).accepts("q q")
    assert not equivalent_in(grammar(rules), "- q", laws).accepts("q q")


@pytest.mark.parametrize("mark", ["?", ""])
def test_a_rule_about_one_chain_is_not_about_another(mark):
    chains = grammar(
        f"""{mark}start: product ("+" product)*
        ?product: atom ("*" atom)*
        ?atom: NAME | "(" start ")" """
    )
    constraint = equivalent_in(chains, "p * q + r", "a + b => b + a")
    assert constraint.grammar is chains
    assert constraint.accepts("r + p * q")
    assert constraint.complete("r") == "r+p*q"
    assert not any(map(constraint.accepts, ["q * p + r", "(p + q) * r", "p + q + r"]))


def test_the_start_rules_own_operator_is_part_of_a_rule():
    negations = grammar('?start: "!" start | NAME -> var')
    constraint = equivalent_in(negations, "!!p", "!!!a => !a")
    assert not constraint.accepts("p")


SUMS = '?start: atom | start "+" atom -> add\n?atom: NAME -> var | '
NUMBERED = grammar(SUMS + "INT -> num")
FOLD = "(rewrite (Add (Num a) (Num b)) (Num (+ a b)))"


@pytest.mark.parametrize(
    ("atom", "rule"),
    [
        ("INT -> num", FOLD),
        ("INT", '(rewrite (Add (leaf "INT" a) (leaf "INT" b)) (leaf "INT" (+ a b)))'),
    ],
)
def test_rules_add_numerals_and_never_join_them(atom, rule):
    constraint = equivalent_in(grammar(SUMS + atom), "1 + 2 + 9 + x", rule)
    assert [n for n in range(130) if constraint.accepts(f"{n} + x")] == [12]
    assert constraint.accepts("3 + 9 + x")


def test_numerals_are_compared_as_numbers_and_may_still_be_matched_as_texts():
    rules = """(rewrite (Add (Num a) (Num b)) (Add (Num b) (Num a)) :when ((< (+ a b) 20) (< a b)))
               (rewrite (Add (Num a) (Num b)) (Add (Num b) (Num a)) :when ((< (- a b) 20) (< a b)))
               (rewrite (Add e (Num "007")) (Add e (Var "bond")))"""
    assert equivalent_in(NUMBERED, "9 + 10 + 007", rules).accepts("10 + 9 + bond")
    assert not equivalent_in(NUMBERED, "10 + 9", rules).accepts("9 + 10")


@pytest.mark.parametrize(
    ("atom", "rule", "message"),
    [
        ("/[0-9a-f]+h?/ -> num", FOLD, "would join two texts"),
        ("INT -> num", '(rewrite (Num a) (Num (+ a "0")))', "would join two texts"),
        ("INT -> num", "(rewrite (Num a) (Num (+ a b)))", "Unbound symbol b"),
        ("INT -> num", "(rewrite (Nmu a) (Num a))", "`Nmu` is not a constructor"),
        ("INT", '(rewrite (leaf "INTT" a) (Var a))', 'column 16: "INTT" is no terminal'),
    ],
)
def test_a_mistake_about_numerals_is_named(atom, rule, message):
    with pytest.raises(ChopChopError, match=message):
        equivalent_in(grammar(SUMS + atom), "1 + 2", rule)


LETS = """?start: sum | "let" NAME "=" sum "in" start -> let
?sum: atom | sum "+" atom -> add
?atom: INT -> num | "(" start ")" | """
BINDERS = {"Let": (0, 2)}
SHORT = ["(let x = v in b) + c <=> let x = v in b + c", "let x = v in b => b"]
EGGLOG = """(birewrite (Add (Let x v b) c) (Let x v (Add b c)))
            (rewrite (Let x v b) b :when ((!= x "")))"""


def value(tree, scope):
    match type(tree).__name__, getattr(tree, "children", (tree,)):
        case "Let", (name, bound, body):
            return value(body, scope | {name.text: value(bound, scope)})
        case "Add", (left, right):
            return value(left, scope) + value(right, scope)
        case _, (leaf,):
            return scope.get(leaf.text) or int(leaf.text)


@pytest.mark.parametrize(("atom", "rules"), [("NAME -> var", SHORT), ("NAME", EGGLOG)])
def test_exactly_the_moves_that_keep_the_value_are_made(atom, rules):
    lets, scope = grammar(LETS + atom), {"p": 10, "q": 100}
    for body, other in product("pq", ["p", "q", "(let p = 2 in p)"]):
        reference = f"(let p = 1 in {body}) + {other}"
        constraint = equivalent_in(lets, reference, rules, binders=BINDERS)
        for text in (f"let p = 1 in {body} + {other}", f"{body} + {other}"):
            is_equal = value(lets.parse(text), scope) == value(lets.parse(reference), scope)
            assert constraint.accepts(text) == is_equal, (reference, text)


@pytest.mark.parametrize(
    ("rule", "safe", "result", "unsafe", "wrong"),
    [
        (
            "a + b => let tmp = a in tmp + b",
            *("1 + q", "let tmp = 1 in tmp + q"),
            *("1 + tmp", "let tmp = 1 in tmp + tmp"),
        ),
        (
            "one => 1",
            *("let p = 2 in one", "let p = 2 in 1"),
            *("let one = 2 in one", "let one = 2 in 1"),
        ),
        (
            "let x = a in let y = b in x => a",
            *("let p = 1 in let q = 2 in p", "1"),
            *("let p = 1 in let p = 2 in p", "1"),
        ),
    ],
)
def test_the_names_of_a_rule_are_kept_apart_from_the_programs(rule, safe, result, unsafe, wrong):
    lets = grammar(LETS + "NAME -> var")
    assert equivalent_in(lets, safe, rule, binders=BINDERS).accepts(result)
    assert not equivalent_in(lets, unsafe, rule, binders=BINDERS).accepts(wrong)


def test_a_binder_may_have_a_list_of_names():
    functions = grammar(
        '?start: call | "fn" NAME+ "." start -> fn\n'
        '?call: atom | call atom -> app\n?atom: NAME -> var | "(" start ")"'
    )

    def reduces(function):
        reference = f"fn p q. {function} p q"
        eta = equivalent_in(functions, reference, "fn x y. f x y => f", binders={"Fn": (0, 1)})
        return eta.accepts(function)

    assert [*map(reduces, ["g", "(g q)", "(fn r q. q)"])] == [True, False, True]


@pytest.mark.parametrize(
    ("binders", "rules", "message"),
    [
        ({"Lett": (0, 2)}, "", "no rule or alias is called Lett"),
        ({"Let": (0, 3)}, "", r"Let\(NAME, sum, start\)"),
        ({"Let": (2, 0)}, "", "can be a whole expression"),
        ({"Let": 0}, "", "must be different numbers"),
        (["Let"], "", "binders is a mapping"),
        (BINDERS, "(rule ((= e (Let x v b))) ((union e b)))", "column 14: Let is a binder"),
    ],
)
def test_a_mistake_about_binders_is_named(binders, rules, message):
    with pytest.raises(ChopChopError, match=message):
        equivalent_in(grammar(LETS + "NAME -> var"), "1", rules, binders=binders)


def test_both_constraints_can_be_pickled():
    folding = pickle.loads(pickle.dumps(equivalent_in(NUMBERED, "1 + 2", FOLD)))
    assert (folding & Constraint(NUMBERED)).accepts("3")
    assert not folding.accepts("4")
    swapping = pickle.loads(pickle.dumps(equivalent_to("a + b")))
    assert swapping.accepts("let c = b in c + a")
    assert not swapping.accepts("a - b")
