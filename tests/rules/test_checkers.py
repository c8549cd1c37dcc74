import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product

import pytest

from chopchop import ChopChopError, Cons, Constraint, Grammar, Leaf, Nil, done, fold, pruner, refuse
from chopchop.rules import Refused, Scope, each, narrow, prefer, require, rule, through, word
from chopchop.rules.pruning import OPENED_LEVELS

grammar = Grammar(
    r"""
    ?start: NAME -> variable | INT -> number | "true" -> truth
        | "if" start "then" start "else" start -> if
        | "let" NAME "=" start "in" start -> let
        | "(" start "," [start] ")" -> pair
        | "[" [start ("," start)*] "]" -> list
        | "-" start -> minus
    NAME: /[a-z]+/
    INT: /[0-9]+/
    %ignore " "
    """,
    lexer="basic",
)
ast = grammar.ast
INT, BOOL = "Int", "Bool"
names = Grammar('start: [NAME ("," NAME)*]\nNAME: /[a-z]+/')


@rule
def typed(node, scope, want):
    match node:
        case ast.Variable(name):
            return scope[word(name, among=scope.of_type(want))]
        case ast.If(test, yes, no):
            typed(test, scope, BOOL)
            return typed(no, scope, typed(yes, scope, want))
        case ast.Let(name, value, body):
            return typed(body, scope.plus(word(name), typed(value, scope, None)), want)
        case ast.Number():
            require(want in (None, INT), f"a number is no {want}")
            return INT
        case ast.Truth():
            require(want in (None, BOOL), f"true is no {want}")
            return BOOL
        case ast.Minus(operand):
            require(want in (None, INT), f"a negation is no {want}")
            return typed(operand, scope, INT)
    require(False, "that has no type")


def passes(check, text, *arguments, grammar=grammar):
    try:
        check(grammar.parse(text), *arguments)
    except Refused:
        return False
    return True


def agrees(check, *arguments, good, bad, grammar=grammar):
    """The constraint, once both forms of the rule have judged the texts as they should."""
    constraint = Constraint(grammar, check.given(*arguments))
    for text in [*good, *bad]:
        assert passes(check, text, *arguments, grammar=grammar) == (text in good), text
        assert constraint.accepts(text) == (text in good), text
    return constraint


def test_one_function_is_a_checker_and_a_pruner():
    assert typed(grammar.parse("let x = true in if x then 1 else 2"), Scope(), None) == INT
    with pytest.raises(ChopChopError, match=r"^a number is no Bool$") as raised:
        typed(grammar.parse("if 7 then 1 else 2"), Scope(), None)
    assert repr(raised.value.where) == "Number('7')"
    constraint = Constraint(grammar, typed.given(Scope(), None))
    assert constraint.explain("if 7 then 1 else 2").reason == "a number is no Bool"
    assert constraint.explain(text := "let count = 1 in cost").offset == text.index("cost") + 2
    assert passes(typed, constraint.complete("let b = true in if b then b"), Scope(), None)


def test_the_function_stays_reachable():
    assert typed.__name__ == typed.given().__name__ == typed.__wrapped__.__name__ == "typed"


def test_a_rule_and_its_arguments_can_be_pickled():
    given = typed.given(Scope(a=INT), None)
    assert pickle.loads(pickle.dumps(given)) == given


def test_a_call_whose_value_is_dropped_does_not_wait():
    @rule
    def backwards(node):
        typed(node.children[1], Scope(), INT)
        typed(node.children[0], Scope(), BOOL)

    pairs = Constraint(grammar, only(ast.Pair), backwards.given())
    assert pairs.accepts("(true, 1)") and not pairs.realizable("(1")


def only(constructor):
    return pruner(lambda node: node if isinstance(node, constructor) else refuse("another node"))


def test_a_call_by_way_of_a_built_in_gets_its_value():
    @rule
    def size(node):
        if isinstance(node, Leaf):
            return 1
        return sum(map(size, filter(None, node.children)))

    @rule
    def small(node):
        require(size(node) < 3)

    agrees(small, good=["(1, 2)", "(1,)"], bad=["(1, (2, 3))"])


def test_code_after_a_call_that_cannot_pass_is_not_blamed():
    @rule
    def keyed(node, slots):
        require(isinstance(node, ast.Let))
        word(node.children[0], among=slots[:1])
        typed(node.children[1], Scope(), slots[0] and INT)

    assert not Constraint(grammar, keyed.given(())).realizable("")


@rule
def by_chopchop_error(node):
    try:
        return typed(node, Scope(), INT)
    except ChopChopError:
        return typed(node, Scope(), BOOL)


@rule
def by_exception(node):
    try:
        typed(node, Scope(), INT)
    except Exception:
        typed(node, Scope(), BOOL)


@rule
def by_bare_except(node):
    for want in (INT, BOOL):
        try:
            return typed(node, Scope(), want)
        except:  # noqa: E722
            continue
    require(False)


@rule
def by_finally(node):
    passed = False
    try:
        typed(node, Scope(), INT)
        passed = True
    finally:
        return passed or typed(node, Scope(), BOOL)  # noqa: B012


@rule
def by_context_manager(node):
    with suppress(Refused):
        return typed(node, Scope(), INT)
    return typed(node, Scope(), BOOL)


@rule
def by_reason(node):
    try:
        return typed(node, Scope(), INT)
    except Refused as error:
        if "true is no" not in str(error):
            raise
    return typed(node, Scope(), BOOL)


FALLBACKS = [by_chopchop_error, by_exception, by_bare_except, by_finally, by_context_manager]


@pytest.mark.parametrize("check", [*FALLBACKS, by_reason], ids=lambda check: check.__name__)
def test_an_author_may_try_one_typing_and_fall_back_on_another(check):
    good = ["1", "true", "if true then true else true", "let x = 1 in if true then 2 else x"]
    constraint = agrees(check, good=good, bad=["x", "if true then 1 else true", "-true"])
    assert check is by_reason or not constraint.realizable("if true then true else 1")


def test_a_reason_may_be_wrapped_without_loss_of_pruning():
    @rule
    def wrapping(node):
        try:
            typed(node, Scope(), INT)
        except Refused as error:
            raise Refused(f"in the result: {error}") from None

    assert not agrees(wrapping, good=["--1"], bad=["-true"]).realizable("--[")


def test_a_handler_cannot_hide_a_mistake():
    @rule
    def broken(node):
        return {}[word(node.children[0])]

    @rule
    def hiding(node):
        try:  # noqa: SIM105
            broken(node.children[0])
        except:  # noqa: E722
            pass

    constraint = Constraint(grammar, only(ast.Minus), hiding.given())
    for act in (lambda: hiding(grammar.parse("-x")), lambda: constraint.accepts("-x")):
        with pytest.raises(ChopChopError, match=r"rule `broken`, on \w+, raised \w+Error"):
            act()


def test_a_key_error_says_what_to_do_and_a_scope_refuses():
    @rule
    def looked_up(leaf, table):
        return (table or {})[word(leaf)]

    one = Grammar("?start: NAME\nNAME: /[a-z]+/")
    with pytest.raises(ChopChopError, match=r"KeyError\('x'\). Narrow a name with `word"):
        Constraint(one, looked_up.given(None)).accepts("x")
    declared = agrees(looked_up, Scope(a=1), good=["a"], bad=["b"], grammar=one)
    assert declared.explain("b").reason.endswith("b is not declared")


def test_an_unhashable_argument_is_named():
    @rule
    def passing(node):
        typed(node.children[0], {}, None)

    for act in (
        lambda: typed(grammar.parse("1"), {}, None),
        lambda: typed.given({}, None),
        lambda: Constraint(grammar, passing.given()).accepts("-1"),
    ):
        with pytest.raises(ChopChopError, match="rule `typed` got an unhashable dict for `scope`"):
            act()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: typed("1", Scope(), None), "takes a tree first"),
        (lambda: typed(grammar.parse("1"), Scope()), "missing 1 required"),
        (lambda: typed.given(Scope(), wanted=None), "called wrongly"),
        (lambda: word(grammar.parse("-1")), "reads a leaf"),
        (lambda: word(grammar.parse("x").children[0], "abc"), "not the one string"),
        (lambda: rule(lambda node: (yield)), "returns its value"),
        (lambda: each(names.parse("a"), len), "takes a @rule"),
        (lambda: through(grammar.parse("1"), typed, 0), "takes a list"),
        (lambda: Constraint(grammar, lambda s: typed(s, Scope(), None)).accepts("1"), "given"),
        (lambda: Constraint(grammar, typed).accepts("1"), "given"),
    ],
)
def test_a_misuse_is_named(act, message):
    with pytest.raises(ChopChopError, match=message):
        act()


def test_a_rule_that_never_returns_is_named():
    @rule
    def endless(node):
        return endless(node)

    for act in (lambda: endless(grammar.parse("1")), Constraint(grammar, endless.given()).complete):
        with pytest.raises(ChopChopError, match=r"`endless`.*without end"):
            act()


def test_keywords_defaults_and_methods():
    class Language:
        def __init__(self, most):
            self.most = most

        @rule
        def shallow(self, node, depth=0):
            require(depth <= self.most, "too deep")
            if isinstance(node, ast.Minus):
                self.shallow(node.children[0], depth=depth + 1)

    agrees(Language(2).shallow, good=["--1"], bad=["---1"])
    assert not Constraint(grammar, Language(2).shallow.given(depth=2)).realizable("-")


def test_an_absent_child_is_none_for_a_rule():
    @rule
    def count(node):
        match node:
            case None:
                return 0
            case ast.Pair(left, right):
                require((total := count(left) + count(right)) <= 2)
                return total
        return 1

    agrees(count, good=["((1,), 2)"], bad=["((1, 2), 3)"])
    assert word(None, among=["a"]) is None


def test_a_nested_pattern_prunes_as_the_text_is_written():
    @rule
    def shaped(node):
        match node:
            case ast.Pair(ast.Minus(ast.Variable(name)), ast.Number(digits)):
                word(digits, between=(0, len(word(name, among=["ab", "abcde"]))))
            case _:
                require(False, "another shape")

    constraint = agrees(shaped, good=["(-ab, 2)", "(-abcde, 5)"], bad=["(-ab, 3)", "(ab, 1)"])
    assert not any(map(constraint.realizable, ["(1", "(-ax, 1", "(-ab, 3", "(-ab, -"]))
    assert constraint.complete("(-ab") == "(-ab,0)"


def test_a_pattern_is_followed_into_two_levels_of_first_children():
    @rule
    def negated(node, times):
        for _ in range(times):
            require(isinstance(node, ast.Minus))
            node = node.children[0]

    assert not Constraint(grammar, negated.given(3)).realizable("--[")
    assert agrees(negated, 5, good=["-----1"], bad=["----1"]).realizable("---[")


def test_trees_compare_by_value():
    @rule
    def twice(node):
        require(isinstance(node, ast.Pair) and isinstance(node.children[1], ast.Minus))
        require(node.children[0] == node.children[1])

    @rule
    def same(node, earlier):
        require(node == earlier)

    @rule
    def handing_down(node):
        require(isinstance(node, ast.Pair))
        same(node.children[1], node.children[0])

    for check in (twice, handing_down):
        agrees(check, good=["(-1, -1)"], bad=["(-1, -2)", "(-1,)"])


@rule
def distinct_by_loop(chain):
    seen = set()
    for name in chain:
        seen.add(word(name, excluding=seen, why="twice"))


@rule
def distinct_by_recursion(chain, seen=Scope()):  # noqa: B008
    match chain:
        case Cons(first, rest):
            distinct_by_recursion(rest, seen.plus(word(first, excluding=seen, why="twice"), None))


@rule
def new_name(name, seen):
    return seen.plus(word(name, excluding=seen, why="twice"), None)


@rule
def distinct_by_through(chain):
    through(chain, new_name, Scope())


DISTINCT = [distinct_by_loop, distinct_by_recursion, distinct_by_through]


@pytest.mark.parametrize("check", DISTINCT, ids=lambda check: check.__name__)
def test_a_list_is_pruned_element_by_element(check):
    start = rule(lambda node: check(node.children[0]))
    constraint = agrees(start, good=["", "a", "a,b,c"], bad=["a,b,a"], grammar=names)
    refusal = constraint.explain("a,b,a,c,d")
    assert (refusal.offset, refusal.reason) == (5, "twice")
    count = OPENED_LEVELS + 20
    long = ",".join(["".join(letters) for letters in product("abcde", repeat=3)][:count])
    assert not constraint.realizable(long[: 4 * 99] + "aaa,")  # That is the 100th element.
    assert constraint.accepts(long) and not constraint.accepts(f"{long},aaa")


def test_each_gives_the_values_of_a_list():
    @rule
    def numbers(node, most):
        require(isinstance(node, ast.List))
        require(len(each(node.children[0], typed.given(Scope(), INT))) <= most)

    constraint = agrees(numbers, 2, good=["[]", "[1, -2]"], bad=["[1, true]", "[1, 2, 3]"])
    assert not constraint.realizable("[1, [")


def test_any_depth():
    text = "-" * 10_000 + "1"
    assert typed(grammar.parse(text), Scope(), None) == INT
    assert Constraint(grammar, typed.given(Scope(), None)).accepts(f"let x = {text[9000:]} in x")


@pytest.mark.parametrize("depth", [22, 23, 24])
def test_a_loop_is_not_started_again_for_each_element(depth):
    loops = []

    @rule
    def walk(node):
        if isinstance(node, ast.Minus):
            walk(node.children[0])
        elif isinstance(node, ast.List):
            loops.append(node)
            for element in node.children[0]:
                walk(element)

    walk(grammar.parse(f"{'-' * depth}[{','.join(map(str, range(20)))}]"))
    assert len(loops) <= 2


def test_a_bare_except_is_safe_at_depth():
    @rule
    def depth(node):
        if not isinstance(node, ast.Minus):
            return 0
        try:
            return depth(node.children[0]) + 1
        except:  # noqa: E722
            return depth(node.children[0]) - 1000

    @fold
    def by_fold(tree):
        return depth(tree)

    @rule
    def exactly(node, count):
        require(isinstance(node, ast.Pair) and by_fold(node.children[0]) == count)

    assert depth(grammar.parse("-" * 300 + "1")) == 300
    agrees(exactly, 90, good=[f"({'-' * 90}1,)"], bad=[f"({'-' * 91}1,)"])


def test_threads_share_a_rule():
    def judge(count):
        text = "let a = true in " * count + "if a then 1 else "
        constraint = Constraint(grammar, typed.given(Scope(), None))
        return constraint.accepts(text + "2"), passes(typed, text + "a", Scope(), None)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(judge, range(24, 32))) == {(True, False)}


@pruner
def odd(node):
    if isinstance(node, ast.Number):
        return ast.Number(node.children[0].matching("[0-9]*[13579]", why="even"))
    return node.map(odd)


def test_a_rule_applies_a_pruner():
    @rule
    def first_is_odd(node):
        require(isinstance(node, ast.Pair))
        return typed(narrow(node.children[0], odd), Scope(), None)

    @rule
    def dropping(node):
        odd(node.children[0])

    constraint = agrees(first_is_odd, good=["(-3, 2)"], bad=["(-2, 3)", "([], 1)"])
    assert constraint.explain("(-2 , 3)").reason == "even"
    with pytest.raises(ChopChopError, match=r"narrow\(child, pruner\)"):
        Constraint(grammar, dropping.given()).accepts("-1")


def test_a_pruner_applies_a_rule():
    @pruner
    def alike(node):
        if not isinstance(node, ast.Pair):
            return refuse("no pair")
        left, right = node.children
        if tree := done(left := typed.given(Scope(), None)(left)):
            right = typed.given(Scope(), typed(tree, Scope(), None))(right)
        return ast.Pair(left, right)

    constraint = Constraint(grammar, alike)
    assert constraint.accepts("(1, 2)") and not constraint.realizable("(true, 1")


def test_a_hint_steers_the_witness_and_refuses_nothing():
    @rule
    def owing(name, paid):
        if not paid:
            prefer(name, lambda leaf: leaf.among(["password"]))
        return paid or word(name) == "password"

    @rule
    def whole(node):
        through(node.children[0], owing, False, require)

    constraint = agrees(whole, good=["a,password,b"], bad=["a,b", ""], grammar=names)
    assert constraint.complete("a,") == "a,password"


def test_a_start_rule_may_be_a_leaf():
    @rule
    def keyword(leaf):
        require(isinstance(leaf, Leaf) and leaf.terminal == "NAME" and not isinstance(leaf, Nil))
        return word(leaf, among=["select", "from"], excluding=["FROM"], ignore_case=True)

    one = Grammar("?start: NAME\nNAME: /[a-zA-Z]+/")
    assert not agrees(keyword, good=["SeLect"], bad=["from", "sel"], grammar=one).realizable("sx")
