"""The demand engine, the definition and brute force, held to each other."""

from itertools import islice

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chopchop import ChopChopError, Constraint
from tests.engine.worlds import LONGEST, tables, texts, worlds

TEXTS = texts()


def grammar_of(world):
    try:
        return world.grammar()
    except ChopChopError as error:
        assume("defined twice" not in str(error))
        raise


def realizable_prefixes(realizable):
    found = [""] if realizable("") else []
    for prefix in found:
        found += [prefix + c for c in "ab01" if len(prefix) < LONGEST and realizable(prefix + c)]
    return set(found)


@pytest.mark.parametrize("waits", [False, True])
@settings(max_examples=250)
@given(world=worlds(), data=st.data())
def test_both_engines_agree_with_brute_force(waits, world, data):
    assume((parses := world.parses()) is not None)
    grammar, chosen = grammar_of(world), data.draw(st.lists(tables(waits), min_size=1, max_size=2))
    accepted = {text for text, tree in parses if all(table.holds(tree) for table in chosen)}
    pruners = [table.as_pruner() for table in chosen]
    constraint, reverse = Constraint(grammar, *pruners), Constraint(grammar, *pruners[::-1])

    prefixes = realizable_prefixes(constraint.realizable)
    assert prefixes == realizable_prefixes(reverse.realizable)
    assert prefixes == realizable_prefixes(lambda prefix: not constraint.space(prefix).is_empty)
    assert prefixes >= {text[:cut] for text in accepted for cut in range(len(text) + 1)}
    assert {text for text in TEXTS if constraint.accepts(text)} == accepted
    assert {text for text in prefixes if reverse.accepts(text)} == accepted
    wanted = {text[:cut] for text in accepted for cut in range(3)} if waits else prefixes
    for prefix in sorted(wanted)[:12]:
        witness = constraint.complete(prefix)
        assert witness is not None and witness.startswith(prefix), prefix
        assert witness in accepted if len(witness) <= LONGEST else constraint.accepts(witness)


@settings(max_examples=150)
@given(worlds(), tables(waits=False))
def test_exact_pruners_leave_no_dead_ends_even_in_cyclic_grammars(world, table):
    constraint = Constraint(grammar_of(world), table.as_pruner())
    for prefix in texts(2):
        witness = constraint.complete(prefix)
        assert constraint.realizable(prefix) == (witness is not None)
        assert constraint.space(prefix).is_empty == (witness is None)
        assert witness is None or constraint.accepts(witness)


def plain(tree):
    if tree is None or not hasattr(tree, "children"):
        return tree and tree.text
    return (type(tree).__name__.lower(), *map(plain, tree.children))


@settings(max_examples=60)
@given(worlds(), tables(waits=False))
def test_a_space_enumerates_only_its_own_trees(world, table):
    grammar = grammar_of(world)
    space = Constraint(grammar, table.as_pruner()).space("")
    trees = [plain(tree) for tree in islice(space.trees(), 4)]
    assert len(set(trees)) == len(trees) and bool(trees) != space.is_empty
    assert all(map(table.holds, trees))
    assert table.as_pruner()(grammar.space).is_empty == space.is_empty
