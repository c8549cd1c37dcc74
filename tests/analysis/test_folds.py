"""Folds with a domain, held to brute force."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop import (
    ChopChopError,
    Cons,
    Constraint,
    Grammar,
    Interval,
    Leaf,
    Leaves,
    LimitError,
    Limits,
    Nil,
    fold,
    pruner,
    refuse,
)
from examples import exact_folds, interval_folds
from tests.analysis import oracles

EXACT = [
    (exact_folds.odd, oracles.is_odd, ["1", "2", "+", "*", "(", ")"], 5),
    (exact_folds.hundred, oracles.is_hundred, ["[", "]", ",", "0", "1", "50", "99"], 6),
    (exact_folds.speed, oracles.is_speed, ["1m", "2s", "+", "*", "/", "(", ")"], 5),
]
SOUND = [
    (interval_folds.percentage, oracles.is_percentage, ["0", "60", "+", "-", "*", "/"], 5),
    (interval_folds.defined, oracles.is_defined, ["0", "1", "-", "/", "(", ")"], 5),
    (interval_folds.distribution, oracles.is_distribution, ["[", "]", ",", "0.5", "0", "1"], 6),
]


def prefixes(constraint, alphabet, length):
    """Every prefix that the grammar allows, up to one symbol past what the constraint does."""
    syntax, found = Constraint(constraint.grammar), [("", 0)]
    for text, count in found:
        if count < length and constraint.realizable(text):
            found += [(text + s, count + 1) for s in alphabet if syntax.realizable(text + s)]
    return [text for text, _ in found]


@pytest.mark.parametrize(("constraint", "oracle", "alphabet", "length"), EXACT + SOUND)
def test_an_example_agrees_with_brute_force(constraint, oracle, alphabet, length):
    syntax = Constraint(constraint.grammar)
    texts = [text for text in prefixes(syntax, alphabet, length) if syntax.accepts(text)]
    right = [text for text in texts if oracle(text)]
    assert 0 < len(right) < len(texts)
    assert [text for text in texts if constraint.accepts(text)] == right
    for prefix in {text[:cut] for text in right for cut in range(len(text))}:
        assert constraint.realizable(prefix)


@pytest.mark.parametrize(("constraint", "oracle", "alphabet", "length"), EXACT + SOUND[2:])
def test_a_realizable_prefix_has_a_right_witness(constraint, oracle, alphabet, length):
    alive = list(filter(constraint.realizable, prefixes(constraint, alphabet, length - 1)))
    for prefix in alive[:: 1 + len(alive) // 60]:
        assert oracle(constraint.complete(prefix))


def test_the_last_number_is_forced():
    grammar = Grammar('start: INT "," INT "," INT\nINT: /0|[1-9][0-9]*/')

    @fold(grammar, domain=range(301), leaves={"INT": Leaves.integers(0, 40)})
    def total(node):
        return sum(node.children)

    three = Constraint(grammar, total.where({100}))
    assert [n for n in range(100) if three.realizable(f"{n},")] == list(range(20, 41))
    assert [d for d in "0123456789" if three.realizable(f"35,28,{d}")] == ["3"]
    assert three.complete("35,28,") == "35,28,37"
    assert exact_folds.hundred.complete("[12, 30, 1") == "[12, 30, 1,57]"
    assert interval_folds.distribution.complete("[0.123, 0.4,") == "[0.123, 0.4,0.477]"


def test_a_fold_asks_for_a_set_of_values_and_not_for_each():
    space = exact_folds.hundred.space("[1, 2, ")
    todo, widest = [space], 0
    for part in todo:
        options = getattr(part, "alternatives", None) or getattr(part, "children", ())
        widest = max(widest, len(options))
        todo += [option for option in options if option not in todo and len(todo) < 300]
    assert widest <= 4


def test_a_long_list_and_a_deep_tree_need_no_deep_stack():
    assert exact_folds.hundred.accepts("[" + "0," * 1200 + "100]")
    assert interval_folds.distribution.accepts("[" + "0.001," * 999 + "0.001]")
    assert exact_folds.parity(exact_folds.arithmetic.parse("1+" * 1200 + "1")) == 1


# The rules that share `two` have different values for their children, and so do the two lists.
SHARED = Grammar(r"""
    ?start: left | "[" A+ "]" -> one | start "+" B -> two | "<" A left* ">" -> two
    ?left: A | B "-" left -> two | "(" A [B] start ")" -> three
    A: "a" | "c"
    B: "b"
""")
SHARED_TEXTS = prefixes(Constraint(SHARED), "abc[]+<>-()", 5)


def evaluated(tree, step):
    if tree is None or isinstance(tree, Leaf):
        return tree and "abc".index(tree.text)
    values = [evaluated(child, step) for child in tree.children]
    return 3 if 3 in values else step(type(tree), values)


@settings(max_examples=12)
@given(st.randoms(use_true_random=True), st.sets(st.integers(0, 2), min_size=1, max_size=2))
def test_a_random_tree_automaton_is_exact(random, wanted):
    ast = SHARED.ast
    table = {
        (constructor, values): random.choice([0, 1, 2, 0, 1, 3])
        for constructor, arity in [(Nil, 0), (Cons, 2), (ast.One, 1), (ast.Two, 2), (ast.Three, 3)]
        for values in product([0, 1, 2, None], repeat=arity)
    }

    def step(constructor, values):
        return table[constructor, tuple(values)]

    def is_right(text):
        return evaluated(SHARED.parse(text), step) in wanted

    letters = Leaves.classes({0: "a", 1: "b", 2: "c"})

    @fold(SHARED, domain=range(3), leaves={"A": letters, "B": letters})
    def state(node):
        result = step(type(node), node.children)
        return refuse("three") if result == 3 else result

    constraint, syntax = Constraint(SHARED, state.where(wanted)), Constraint(SHARED)
    for text in random.sample(SHARED_TEXTS, 60):
        assert constraint.realizable(text) != constraint.space(text).is_empty
        if syntax.accepts(text):
            assert constraint.accepts(text) == is_right(text)
        if constraint.realizable(text):
            assert is_right(constraint.complete(text))
        else:
            longer = [other for other in SHARED_TEXTS if other.startswith(text)][:10]
            assert not any(is_right(syntax.complete(other)) for other in longer)


OPERATORS = Grammar(r"""
    ?start: atom | start OP atom -> binary
    ?atom: INT | "(" start ")" | "|" start "|" -> size
    OP: "+" | "*" | "-"
    INT: /0|[1-9][0-9]*/
""")


def left_to_right(node):
    match node:
        case OPERATORS.ast.Binary(left, "+", right):
            return left + right
        case OPERATORS.ast.Binary(left, "-", right):
            return left - right
        case OPERATORS.ast.Binary(left, "*", right):
            return left * right
        case OPERATORS.ast.Size(inner):
            return abs(inner)


def plainly(tree):
    if isinstance(tree, Leaf):
        return int(tree.text) if tree.terminal == "INT" else tree.text
    return left_to_right(type(tree)(*map(plainly, tree.children)))


OPERATOR_TEXTS = [
    (text, plainly(OPERATORS.parse(text)))
    for syntax in [Constraint(OPERATORS)]
    for text in prefixes(syntax, ["0", "3", "+", "*", "-", "|"], 5)
    if syntax.accepts(text)
]


@pytest.mark.parametrize("bounds", [Interval(0), Interval(-3, -1), Interval(6, 40)])
@pytest.mark.parametrize("backwards", [True, False])
def test_flow_analysis_reads_operators_and_judges_exactly(bounds, backwards):
    value = fold(OPERATORS, domain=Interval, leaves={"INT": Leaves.numbers()})(left_to_right)
    constraint = Constraint(OPERATORS, value.where(bounds if backwards else bounds.meet))
    for text, number in OPERATOR_TEXTS:
        assert constraint.accepts(text) == (number in bounds), text


def test_a_witness_is_steered_through_signs_and_nested_lists():
    grammar = Grammar(r"""
        ?start: atom | start "+" atom -> add
        ?atom: NUMBER | "-" atom -> minus | "[" start ("," start)* "]"
        NUMBER: /[0-9]+(\.[0-9]+)?/
    """)

    @fold(grammar, domain=Interval, leaves={"NUMBER": Leaves.numbers()})
    def value(node):
        return -node.children[0] if isinstance(node, grammar.ast.Minus) else sum(node.children)

    one = Constraint(grammar, value.where(Interval(1)))
    assert one.complete("2.75+") == "2.75+-1.75"
    assert "0.877" in one.complete("[0.123,")


class Depths:
    """A domain of a user's own: (least, most)."""

    @staticmethod
    def join(a, b):
        return min(a[0], b[0]), max(a[1], b[1])

    @staticmethod
    def widen(old, new):
        return (old[0] if new[0] == old[0] else 0), (old[1] if new[1] == old[1] else float("inf"))


WORDS = Grammar('?start: WORD | "(" start "," start ")" -> pair\nWORD: /[a-z]+/')
LENGTHS = Leaves.read(lambda text: (len(text), len(text)), summary=(1, float("inf")))


def letters(node):
    (a, b), (c, d) = node.children
    return a + c, b + d


def test_a_domain_of_ones_own_prunes_what_cannot_meet_the_condition():
    length = fold(WORDS, domain=Depths, leaves={"WORD": LENGTHS})(letters)
    four = Constraint(WORDS, length.where(lambda span: span[0] <= 4 <= span[1], why="four"))
    syntax = Constraint(WORDS)
    for text in filter(syntax.accepts, prefixes(syntax, ["a", "bc", "(", ",", ")"], 7)):
        assert four.accepts(text) == (sum(map(str.isalpha, text)) == 4)
    assert four.realizable("(ab,(") and not four.realizable("(abc,(")
    assert four.explain("(abcd,a)").reason == "four"
    assert sum(map(str.isalpha, four.complete("(a,(a,"))) == 4


def test_a_fold_that_guards_its_division_keeps_the_zero():
    grammar = Grammar('start: INT "/" INT\nINT: /[0-9]+/')

    @fold(grammar, domain=Interval, leaves={"INT": Leaves.numbers()})
    def ratio(node):
        above, below = node.children
        return 0 if below == 0 else above / below

    assert Constraint(grammar, ratio.where(Interval(0))).accepts("5/0")


def test_refusals_are_explained():
    assert interval_folds.defined.explain("1/0").reason == "division by zero"
    assert interval_folds.defined.explain("1/(2-2)+1").reason == "division by zero"
    assert "one dimension" in exact_folds.speed.explain("(1m/1s + 2s)").reason
    assert "'x' is in none" in exact_folds.speed.explain("1x").reason
    assert exact_folds.hundred.explain("[60, 30]").reason == "the numbers must sum to 100"


def test_a_condition_applies_to_a_child_inside_a_pruner():
    grammar = exact_folds.arithmetic
    odd, even = exact_folds.parity.where({1}), exact_folds.parity.where({0})

    @pruner
    def even_times_odd(node):
        match node:
            case grammar.ast.Mul(left, right):
                return grammar.ast.Mul(even(left), odd(right))
        return refuse("not a product")

    constraint = Constraint(grammar, even_times_odd)
    assert constraint.accepts("(1+1)*3") and not constraint.accepts("(1+1)*(1+3)")


class Unending:
    join = widen = staticmethod(lambda old, new: Depths.join(old, new))


ONES = {"WORD": Leaves.classes({1: ".*"})}


@pytest.mark.parametrize(
    ("domain", "leaves", "step", "condition", "message"),
    [
        (range(3), ONES, lambda n: sum(n.children), None, r"Pair\(\d, \d\), returned 3.*domain"),
        (range(3), ONES, lambda n: None, None, "lack a case"),
        (range(3), ONES, lambda n: [], None, "not in the domain"),
        (range(3), ONES, lambda n: 1, 1, "a condition is a function or a collection"),
        (range(3), {}, lambda n: int(n.children[0] == "a"), None, "entry in `leaves`"),
        (range(3), {"NAME": LENGTHS}, letters, None, "names NAME, but the trees have only: WORD"),
        (range(3), {"WORD": len}, letters, None, "Make it with `Leaves`"),
        (range(3), {"WORD": LENGTHS}, letters, None, "finitely many values"),
        (None, {}, letters, None, "a fold's domain is"),
        (Depths, {"WORD": LENGTHS}, letters, lambda span: span == (4, 4), "no text meets"),
        (Unending, {"WORD": Leaves.classes({(1, 1): ".*"})}, letters, None, "keep growing"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(domain, leaves, step, condition, message):
    with pytest.raises(ChopChopError, match=message):
        fold(WORDS, domain=domain, leaves=leaves)(step).where(condition)


def test_mistakes_around_a_fold():
    with pytest.raises(ChopChopError, match="has no domain"):
        fold(letters).where(bool)
    with pytest.raises(ChopChopError, match="is no Grammar"):
        fold("start: A", domain={0})
    with pytest.raises(ChopChopError, match="which its grammar does not have"):
        Constraint(WORDS, exact_folds.parity.where({1})).accepts("a")


def test_too_many_cases_are_refused_before_they_are_run():
    runs = []

    def total(node):
        runs.append(node)
        return min(sum(child or 0 for child in node.children), 3000)

    def built(most, limits):
        lists = Grammar('start: INT ("," INT)*\n%import common.INT', limits=limits)
        leaves = {"INT": Leaves.integers(0, most)}
        return fold(lists, domain=range(3001), leaves=leaves)(total).where()

    for most, limits in ((300, Limits(fold_cases=80_000)), (10**30, Limits())):
        with pytest.raises(LimitError, match=r"000 combinations.*Limits\.fold_cases"):
            built(most, limits)
    assert len(runs) < 2_000
    with pytest.raises(LimitError, match="more than 500 combinations"):
        built(1, Limits(fold_cases=500))


def test_a_long_numeral_is_judged_exactly():
    thirds = "[0." + "3" * 4000 + ", 0." + "6" * 3999
    assert interval_folds.distribution.accepts(thirds + "7]")
    assert not interval_folds.distribution.accepts(thirds + "6]")


def test_a_function_as_a_condition_is_exact_on_a_long_list():
    @fold(interval_folds.lists, domain=Interval, leaves={"DECIMAL": Leaves.numbers()})
    def length(node):
        if isinstance(node, Cons):
            return node.children[1] + 1
        return 0 if isinstance(node, Nil) else node.children[0]

    def at_most(count):
        return Constraint(interval_folds.lists, length.where(lambda found: found.low <= count))

    assert not at_most(40).realizable("[" + "1," * 40)
    long = at_most(270)
    assert long.accepts("[" + "1," * 269 + "1]") and not long.accepts("[" + "1," * 270 + "1]")
    assert not long.realizable("[" + "1," * 400)
