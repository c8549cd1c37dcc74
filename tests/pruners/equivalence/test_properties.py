"""The constraint against evaluation, against a plain rewriter, and against brute force."""

from collections import Counter
from itertools import combinations_with_replacement, product
from random import Random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chopchop import Limits
from chopchop.experiments.equivalence_judge import Judge
from chopchop.pruners.equivalence import equivalent_in, equivalent_to, grammar
from chopchop.pruners.equivalence.arithmetic import PAPER_RULES
from chopchop.pruners.equivalence.automaton import ENode, TreeAutomaton
from chopchop.pruners.equivalence.wants import Planner
from tests.pruners.equivalence.expressions import (
    REFERENCES,
    changed_once,
    expressions,
    rewritten,
    text_of,
    with_bindings,
)

SMALL = Limits(egraph_nodes=300, egraph_rounds=12)
pytestmark = pytest.mark.filterwarnings("ignore::chopchop.pruners.equivalence.PartialWarning")


def slips(part):
    """Small mistakes. Most change the value, and some do not."""
    if isinstance(part, tuple) and len(part) == 3:
        yield from ((sign, *part[1:]) for sign in "+-*/")
        yield from ((part[0], part[2], part[1]), part[1], part[2])
    yield from (("neg", part), ("*", part, 1), "a", 2)


@settings(max_examples=25)
@given(expressions, st.integers(0, 1 << 30))
def test_random_rewrites_of_random_references_are_accepted(reference, seed):
    random = Random(seed)
    constraint = equivalent_to(text_of(reference), limits=SMALL)
    assume(not constraint.partial)
    for steps in (0, 1, 2, 4, 8, 16):
        program = with_bindings(rewritten(reference, random, steps), random)
        assert constraint.accepts(program), program


@settings(max_examples=25)
@given(expressions, st.integers(0, 1 << 30))
def test_what_is_accepted_has_the_value_of_the_reference(reference, seed):
    random = Random(seed)
    constraint, judge = equivalent_to(text_of(reference), limits=SMALL), Judge(text_of(reference))
    for _ in range(8):
        slipped = random.choice(list(changed_once(rewritten(reference, random, 3), slips)))
        program = with_bindings(slipped, random)
        assert not constraint.accepts(program) or judge.same_value(program), program
        prefix = program[: random.randrange(len(program))]
        while not constraint.realizable(prefix):
            prefix = prefix[:-1]
        assert judge.same_value(constraint.complete(prefix)), prefix


@pytest.mark.parametrize("reference", REFERENCES)
def test_every_realizable_prefix_of_a_random_walk_has_a_witness(reference):
    random, constraint, judge = Random(reference), equivalent_to(reference), Judge(reference)
    names = sorted(
        {*filter(str.isidentifier, reference.replace("(", " ").replace(")", " ").split())}
    )
    words = [*names, *"0124+-*/()=uvwyz", *["let", "in"] * 6]
    for _ in range(2):
        prefix = "let "
        for _ in range(30):
            random.shuffle(words)
            word = next((w for w in words if constraint.realizable(f"{prefix}{w} ")), "")
            prefix += f"{word} "
            witness = constraint.complete(prefix)
            assert witness is not None and witness.startswith(prefix), prefix
            assert judge.same_value(witness), witness
        assert not judge(witness).unused_binding


@pytest.mark.parametrize("reference", ["a - b * (c + a)", "f (a + b) - -c"])
def test_the_tuned_pruner_agrees_with_the_plain_automaton_where_nothing_is_bound(reference):
    rules = [PAPER_RULES, "0 + 0 => 0"]
    tuned = equivalent_to(reference, rules, paper_rules=False)
    plain = equivalent_in(grammar(), reference, rules)
    assert not (tuned.partial or plain.partial)
    random, words = Random(reference), list("abcf0+-*/()")
    for _ in range(6):
        prefix = "( "
        for _ in range(16):
            allowed = [word for word in words if plain.realizable(f"{prefix}{word} ")]
            assert allowed == [w for w in words if tuned.realizable(f"{prefix}{w} ")], prefix
            assert plain.accepts(prefix) == tuned.accepts(prefix)
            prefix += f"{random.choice(allowed or [''])} "


@st.composite
def automata(draw):
    states = st.integers(0, 3)
    moves = st.dictionaries(st.lists(states, min_size=1, max_size=2).map(tuple), states, max_size=5)
    nodes = [ENode("Add" if len(c) == 2 else "Neg", c, state) for c, state in draw(moves).items()]
    return TreeAutomaton(0, nodes + [ENode("Var", (name,), i) for i, name in enumerate("abcd")])


@settings(max_examples=80)
@given(automata())
def test_a_debt_can_be_paid_exactly_if_some_tree_has_room_for_it(automaton):
    most, states = 4, range(len(automaton.nodes))
    holds = [{(), (state,)} for state in states]
    size = 0
    while size < (size := sum(map(len, holds))):
        for node in (node for nodes in automaton.nodes for node in nodes):
            for parts in product(*[holds[child] for child in node.children]):
                if len(together := sum(parts, ())) <= most:
                    holds[node.state].add(tuple(sorted(together)))

    planner = Planner(automaton, Limits())
    for count in range(most):
        for owed in combinations_with_replacement(states, count):
            assert bool(planner.result(owed).choices) == (owed in holds[0])
            debt, choices = planner.debt(owed), planner.bindable(owed).choices
            for state in states if owed in holds[0] else ():
                for paid in holds[state]:
                    if not Counter(paid) - Counter(owed):
                        left = (Counter(owed) - Counter(paid) + Counter([state])).elements()
                        used = debt.share_of(paid)
                        allowed = any(s == state and not share & ~used for s, share in choices)
                        assert allowed == (tuple(sorted(left)) in holds[0])
