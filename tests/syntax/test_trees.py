"""Lark's own trees are the oracle, for random rules with groups, options and repetition."""

import random
from itertools import product

from lark import Lark, LarkError, Token, Tree

from chopchop import Cons, Constraint, Grammar, Group, Leaf, Nil
from chopchop.syntax.shaping import camel_case

TEXTS = ["".join(letters) for n in range(5) for letters in product("ab,", repeat=n)]
ATOMS = ["A", "B", "A", "x", '","', "_in", "_down"]
FORMS = ["{0} {1}", "({0} | {1})", "({0})*", "({0})+", "({0})?", "[{0}]", "({0})~2..3"]
FORMS += ["({0})~0..2", '{0} ("," {0})*', '[{0} ("," {0})*]', "{0} ({1} {0})*"]


def expression(rng, depth, atoms=ATOMS):
    if not depth or rng.random() < 0.2:
        return rng.choice(atoms)
    return rng.choice(FORMS).format(*(expression(rng, depth - 1, atoms) for _ in range(2)))


def random_cases(count):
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
    for source, grammar, trees in random_cases(60):
        for text, tree in trees.items():
            # Where Lark's one child is `None`, the tree here is the constructor around it.
            wanted = [("Start", [])] if tree is None else flat(tree)
            assert flat(grammar.parse(text)) == wanted, (source, text)
            built += wanted[0][0] == "Start"
            inlined += wanted[0][0] != "Start"
    assert built > 100 and inlined > 30
