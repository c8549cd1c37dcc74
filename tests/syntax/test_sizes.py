"""Small sources that stand for huge grammars, and large ones that must keep loading."""

import random
from string import ascii_lowercase

import networkx as nx
import pytest

from chopchop import ChopChopError, Constraint, Grammar, LimitError, Limits
from chopchop.syntax.graphs import components

SMALL = Limits(grammar_size=2_000, automaton_states=4_000)


def doubling(name, count):
    lines = [f"{name}{i + 1}: {name}{i} {name}{i}" for i in range(count)]
    return "\n".join([f"start: {name}{count}", f'{name}0: "x"', *lines])


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ('start: t{"a"}\nt{x}: x | t{u{x}}\nu{x}: x x', "grammar_size"),
        ('start: t{"a"}\nt{x}: x | t{u{x, x}}\nu{x, y}: x y', "grammar_size"),
        (doubling("A", 30), "grammar_size"),
        (doubling("_a", 30), "grammar_size"),
        ('start: "a"~1000000000', "grammar_size"),
        ('start: [[[A~49]~49]~49]\nA: "a"', "grammar_size"),
        ("start: /a{1000000000}/", "automaton_states"),
        ("start: /[ab]*(?<=a[ab]{30})c/", "automaton_states"),
    ],
    ids=range(8),
)
def test_an_oversized_grammar_names_its_limit(source, limit):
    with pytest.raises(LimitError, match=f"Limits.{limit}"):
        Grammar(source, limits=SMALL)


@pytest.mark.parametrize("source", ['start: "x"~2048', doubling("_a", 11), doubling("A", 11)])
def test_the_limit_that_is_named_governs(source):
    with pytest.raises(LimitError, match="grammar_size"):
        Grammar(source, limits=Limits(grammar_size=500))
    assert Constraint(Grammar(source)).accepts("x" * 2048)


def test_endless_empty_rounds_in_a_terminal_are_refused(monkeypatch):
    monkeypatch.setattr("chopchop.automata.regex._MOST_WAYS", 2_000)
    with pytest.raises(ChopChopError, match="ways to match the empty text"):
        Grammar("start: /(a?){1000000000}b/")


def test_an_lalr_table_with_exponentially_many_states_names_its_limit():
    lines = ["start: " + " | ".join(f"r{i}" for i in range(16))]
    for i in range(16):
        lines.append(f'r{i}: "e{i}" | ' + " | ".join(f'"t{j}" r{i}' for j in range(16) if j != i))
    with pytest.raises(LimitError, match=r"LALR table.*grammar_size"):
        Grammar("\n".join(lines), lexer="contextual", limits=SMALL)


def test_a_source_pays_for_its_own_length():
    source = "start: " + " | ".join(f'"k{i}" /[0-9]+/' for i in range(200))
    assert Constraint(Grammar(source, limits=Limits(grammar_size=1))).accepts("k1991")


def test_a_keyword_is_told_from_a_pattern_without_backtracking():
    word = "a" * 60
    assert Constraint(Grammar(f'start: /(a+)+b/ | "{word}"', lexer="basic")).accepts(word)


def test_a_long_count_of_a_ragged_class_has_a_text():
    assert Constraint(Grammar(r"start: /\w{300}/")).complete() == "0" * 300
    assert Constraint.from_regex(r"\w{3000}").complete("é") == "é" + "0" * 2999


def test_a_huge_count_costs_a_regex_nothing_until_its_text_is_wanted():
    huge = Constraint.from_regex("a{1000000000}", limits=SMALL)
    assert huge.realizable("aaa") and not huge.realizable("ab")
    with pytest.raises(LimitError, match="automaton_states"):
        huge.complete()
    assert Constraint.from_regex("(a?){1000000000}b").complete("aa") == "aab"


def test_twenty_optional_flags_load():
    flags = Constraint(
        Grammar('start: "pack"' + "".join(f' " -{c}"?' for c in ascii_lowercase[:20]))
    )
    assert flags.accepts("pack -c -t") and not flags.realizable("pack -t ")


def test_components_are_those_of_networkx_and_come_bottom_up():
    for seed in range(200):
        rng = random.Random(seed)
        graph = {node: rng.choices(range(9), k=rng.randrange(3)) for node in range(9)}
        found = list(components(graph))
        wanted = nx.strongly_connected_components(nx.DiGraph(graph))
        assert sorted(map(sorted, found)) == sorted(map(sorted, wanted))
        rank = {node: index for index, part in enumerate(found) for node in part}
        assert all(rank[below] <= rank[node] for node in graph for below in graph[node])
