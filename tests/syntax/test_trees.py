"""Lark's own trees are the oracle, for random rules with groups, options and repetition."""

import pickle
import random
from functools import cache
from itertools import product
from string import ascii_uppercase

import pytest
from lark import Lark, LarkError, Token, Tree

from chopchop import (
    ChopChopError,
    Cons,
    Constraint,
    Grammar,
    Group,
    Leaf,
    Leaves,
    Nil,
    done,
    fold,
    pruner,
    refuse,
)
from chopchop.pruners.equivalence import equivalent_in
from chopchop.syntax import shaping
from chopchop.syntax.shaping import camel_case

TEXTS = ["".join(letters) for n in range(5) for letters in product("ab,", repeat=n)]
ATOMS = ["A", "B", "A", "x", '","', "_in", "_down"]
FORMS = ["{0} {1}", "({0} | {1})", "({0})*", "({0})+", "({0})?", "[{0}]", "({0})~2..3"]
FORMS += ["({0})~0..2", '{0} ("," {0})*', '[{0} ("," {0})*]', "{0} ({1} {0})*"]


def expression(rng, depth, atoms=ATOMS):
    if not depth or rng.random() < 0.2:
        return rng.choice(atoms)
    return rng.choice(FORMS).format(*(expression(rng, depth - 1, atoms) for _ in range(2)))


@cache
def random_cases():
    return list(_random_cases(60))


def _random_cases(count):
    """Grammars, each with Lark's tree for every short text that has exactly one."""
    for seed in range(count):
        rng = random.Random(seed)
        source = f"""
            ?start: {expression(rng, 2)}
            ?x: {rng.choice(["B+", 'B ("," A)*', "A B", '"," A* ","'])}
            _in: {expression(rng, 1, ["A", "B", '","'])}
            _down: B | "," _down | A _down
            A: "a"
            B: "b"
        """
        try:
            oracle = Lark(source, parser="lalr")
            every = Lark(source, ambiguity="explicit", lexer="basic")
        except LarkError:
            continue
        grammar, trees = Grammar(source), {}
        constraint = Constraint(grammar)
        for text in TEXTS:
            try:
                tree = oracle.parse(text)
            except LarkError:
                continue
            assert constraint.accepts(text), (source, text)
            if every.parse(text) == tree:
                trees[text] = tree
        yield source, grammar, trees


def flat(tree):
    """A tree of either kind as a list of nodes, without its chains, `_rule`s and `None`s."""
    if isinstance(tree, Token | Leaf):
        return [getattr(tree, "text", None) or str(tree)]
    if tree is None:
        return []
    children = [node for child in tree.children for node in flat(child)]
    name = camel_case(tree.data) if isinstance(tree, Tree) else type(tree).__name__
    return (
        children if isinstance(tree, Cons | Nil | Group) or name == "Down" else [(name, children)]
    )


def test_a_rule_with_a_question_mark_builds_its_constructor_where_lark_does():
    built = inlined = 0
    for source, grammar, trees in random_cases():
        for text, tree in trees.items():
            # Where Lark's one child is `None`, the tree here is the constructor around it.
            wanted = [("Start", [])] if tree is None else flat(tree)
            assert flat(grammar.parse(text)) == wanted, (source, text)
            built += wanted[0][0] == "Start"
            inlined += wanted[0][0] != "Start"
    assert built > 100 and inlined > 30


def test_trees_convert_to_larks_own_and_are_written_back():
    for source, grammar, trees in random_cases():
        for text, wanted in trees.items():
            tree = grammar.parse(text)
            assert grammar.to_lark(tree) == wanted, (source, text)
            unparsed = pickle.loads(pickle.dumps(tree))  # Like a pruner's, it has no text.
            assert flat(grammar.to_lark(unparsed)) == flat(wanted), (source, text)
            if isinstance(tree, grammar.ast.Start):
                assert grammar.source(tree) == text
                assert Constraint(grammar).accepts(grammar.source(unparsed)), (source, text)


SUMS = r"""
    ?start: product (/[+-]/ product)*
    ?product: atom | product "*" atom -> times
    ?atom: /\w+/ | "(" start ")" | "not" atom -> negation
    %ignore /\s+/
"""


def test_a_parsed_tree_has_larks_positions_and_its_own_text():
    grammar, text = Grammar(SUMS, lexer="basic"), " é*(a +\n b) - (a+b)*é "
    tree, wanted = (
        grammar.parse(text),
        Lark(SUMS, parser="lalr", propagate_positions=True).parse(text),
    )

    def places(root):
        tokens = root.scan_values(lambda _: True)
        found = [*tokens, *(node.meta for node in root.iter_subtrees_topdown())]
        return [(p.start_pos, p.line, p.column, p.end_pos, p.end_line, p.end_column) for p in found]

    assert places(grammar.to_lark(tree)) == places(wanted)
    first, rest = tree.children
    assert grammar.source(tree) == text.strip() and grammar.source(first) == "é*(a +\n b)"
    assert grammar.source(rest) == "- (a+b)*é" and grammar.to_lark(rest) == wanted.children[1:]
    assert grammar.source(next(iter(rest)).children[1].children[0]) == "a +\n b"


def test_a_pruners_tree_is_written_anew_with_the_brackets_that_it_needs():
    grammar, seen = Grammar(SUMS, lexer="basic"), []

    @pruner
    def note(node):
        seen.extend([done(node)] if done(node) else [])
        return node

    assert Constraint(grammar, note).accepts("((a+b))*(c)*not(d)")
    assert grammar.source(seen[-1]) == "( a + b ) * c * not d"
    for wrong in ("a+b", Grammar('start: "x"').parse("x").children, grammar.ast.Times(None, None)):
        with pytest.raises(ChopChopError, match="finished tree"):
            grammar.source(wrong)


def optional_items(form, prefix="", count=20):
    names = ascii_uppercase[:count]
    items = " ".join(form.format(name if n % 2 else name.lower()) for n, name in enumerate(names))
    rules = [f"{name}: /{name.lower()}[0-9]/\n{name.lower()}: {name}" for name in names]
    return Grammar("\n".join([f'{prefix}start: "go" {items}', *rules]))


def test_twenty_optional_items_keep_their_documented_shapes():
    tree = optional_items("[{}]").parse("goa1t2")
    assert repr(tree) == f"Start(A('a1'), {'None, ' * 18}'t2')" and len(tree.__match_args__) == 20
    assert repr(optional_items("{}?").parse("goa1t2")) == "Start(A('a1'), 't2')"
    inlined = optional_items("{}?", "?")
    assert [repr(inlined.parse(text)) for text in ("go", "gob1")] == ["Start()", "'b1'"]


@pruner
def even(node):
    return node.matching(".[02468]") if isinstance(node, Leaf) else node.map(even)


@pruner
def last_needs_first(node):
    return refuse("no") if node.children[-1] is not None and node.children[0] is None else node


def test_pruners_on_twenty_optional_items():
    grammar = optional_items("[{}]")
    mapped, looking = Constraint(grammar, even), Constraint(grammar, last_needs_first)
    assert (
        mapped.accepts("goa2t4") and not mapped.realizable("goa1") and not mapped.realizable("got1")
    )
    assert mapped.complete("gos") == "gos0" and mapped.explain("gob2c3").offset == 5
    assert looking.accepts("goa1t1") and looking.accepts("gob1") and not looking.accepts("gob1t1")
    assert not (mapped & looking).accepts("goa1t2") and (mapped & looking).accepts("goa2t2")


def test_up_to_ten_optional_items_a_pruner_that_looks_at_them_runs_at_once():
    ten, eleven = (Constraint(optional_items("[{}]", count=n), last_needs_first) for n in (10, 11))
    assert not ten.realizable("goj") and eleven.realizable("gok") and not eleven.accepts("gok1")


@pruner
def by_position(node, digits="01"):
    if isinstance(node, Leaf):
        return node.matching(f".[{digits}]")
    turns = iter("0101010101")
    if isinstance(node, Cons):
        return node.map(by_position)
    return node.map(lambda child: by_position(child, next(turns)))


@pytest.mark.parametrize(
    "rule",
    [
        "start: [A] B? [A B]",
        "?start: A? B? A*",
        'start: ([A] [B] ",")+',
        '?start: (A? B? ",")? [B+]',
        'start: (A? B? "," A B)*',
    ],
)
def test_segments_give_what_a_rule_for_each_shape_gives(rule, monkeypatch):
    source = f"{rule}\nA: /a[01]/\nB: /b[01]/\n"
    plain = Grammar(source)
    monkeypatch.setattr(shaping, "_MOST_SHAPES", 1)
    split = Grammar(source + "\n")
    texts = [
        "".join(each) for n in range(4) for each in product(["a0", "a1", "b1", "b0", ","], repeat=n)
    ]
    for pruners in [(), (even,), (by_position,)]:
        one, other = Constraint(plain, *pruners), Constraint(split, *pruners)
        for text in texts:
            assert one.accepts(text) == other.accepts(text), text
            assert one.realizable(text) <= other.realizable(text), text
            assert other.realizable(text) != other.space(text).is_empty, text
    for text in filter(Constraint(plain).accepts, texts):
        tree = split.parse(text)
        assert flat(tree) == flat(plain.parse(text))
        written = split.source(pickle.loads(pickle.dumps(tree)))
        assert written.replace(",", "") == text.replace(",", "")


def test_what_needs_every_shape_says_that_there_are_too_many():
    grammar = optional_items("[{}]")
    assert [shape.constructor for shape in grammar.shapes].count(grammar.ast.Start) == 1
    with pytest.raises(ChopChopError, match="too many optional items"):
        equivalent_in(grammar, "goa1", [])
    leaves = {name: Leaves.classes({0: ".."}) for name in ascii_uppercase[:20]}
    with pytest.raises(ChopChopError, match="too many optional items"):
        Constraint(grammar, fold(grammar, domain=[0], leaves=leaves)(lambda _: 0).where()).accepts(
            "go"
        )


@pytest.mark.parametrize("text", ["[]", "[1]", "[1,2]"])
def test_a_start_rule_that_is_one_optional_list_is_its_chain(text):
    source = '?start: "[" [INT ("," INT)*] "]"\n%import common.INT'
    tree = (grammar := Grammar(source)).parse(text)
    assert [leaf.text for leaf in tree] == text[1:-1].replace(",", " ").split()
    assert grammar.to_lark(tree) == Lark(source).parse(text)
