"""Hostile input gets its answer or a named limit, and nothing leaves a constraint broken."""

import gc
import json
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import fields
from pathlib import Path

import pytest

from chopchop import (
    EMPTY,
    ChopChopError,
    Constraint,
    Grammar,
    LimitError,
    Limits,
    Vocabulary,
    done,
    fold,
    pruner,
)
from chopchop.pruners.typescript import well_typed
from chopchop.space.store import Store

ROOT = Path(__file__).parents[2]
PARENTHESES = Grammar('?start: "(" start ")" -> group | "x" -> x')
AMBIGUOUS = Grammar('?start: start start -> both | "a" -> a')
BYTES = Vocabulary([bytes([byte]) for byte in range(256)], end_tokens=[256])
QUESTIONS = ["accepts", "realizable", "complete", "explain", "space"]


@pytest.mark.parametrize("question", QUESTIONS)
def test_deep_nesting_names_its_limit(question):
    constraint = Constraint(PARENTHESES)
    with pytest.raises(LimitError, match=r"Limits\.nesting"):
        getattr(constraint, question)("(" * 200_000 + "x" + ")" * 200_000)
    assert constraint.accepts("((x))") and not constraint.accepts("((x)")


def test_the_limit_on_nesting_spares_lists_and_not_arrays_in_arrays():
    anything = Constraint.from_json_schema({}, limits=Limits(nesting=20))
    assert anything.accepts(json.dumps([[[1]]] * 500))
    assert anything.explain(json.dumps([1] * 500) + "]").offset == 1500
    with pytest.raises(LimitError, match=r"Limits\.nesting"):
        anything.accepts("[" * 30)


def test_a_raised_limit_gives_the_answer_and_the_stack_is_freed_without_recursion():
    code = """
from chopchop import *
grammar = Grammar('?start: "(" start ")" -> group | "x" -> x')
constraint = Constraint(grammar, limits=Limits(nesting=float("inf")))
assert constraint.realizable("(" * 200_000)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


@pytest.mark.parametrize("question", QUESTIONS)
def test_ambiguity_names_its_limit(question):
    constraint = Constraint(AMBIGUOUS, limits=Limits(work=2_000))
    with pytest.raises(LimitError, match=r"Limits\.work"):
        getattr(constraint, question)("a" * 3_000)
    assert constraint.accepts("a" * 30) and not constraint.accepts("ab")


def test_closing_a_long_list_that_is_kept_is_not_work():
    @pruner
    def waits(node):
        done(node)
        return node

    letters = Constraint(Grammar('start: A+ "."\nA: "a"'), waits, limits=Limits(work=100))
    assert letters.accepts("a" * 2_000 + ".")


def test_a_matcher_counts_the_bytes_of_its_text():
    matcher = Constraint.from_regex("a*", limits=Limits(text_bytes=3)).matcher(BYTES, prefix="aa")
    matcher.advance(ord("a"))
    with pytest.raises(LimitError, match=r"Limits\.text_bytes"):
        matcher.advance(ord("a"))
    assert matcher.text == b"aaa" and matcher.is_complete


def test_the_manual_gives_every_limit():
    manual = (ROOT / "docs/grammars.md").read_text()
    for field in fields(Limits):
        [row] = [line for line in manual.splitlines() if f"`{field.name}`" in line and "|" in line]
        assert f"{field.default:,.0f}" in row


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
def test_a_failure_at_any_run_of_a_pruner_leaves_the_constraint_as_it_was(failure):
    grammar = Grammar('?start: start "+" lit -> add | lit\nlit: /[0-9]+/')
    runs_left = [0]

    @pruner
    def rising(node, least):
        runs_left[0] -= 1
        if runs_left[0] == 0:
            raise failure
        if isinstance(node, grammar.ast.Lit):
            return node.map(lambda digits: digits.between(least, None))
        left, right = node.children
        left = rising(left, 0)
        if finished := done(left):
            last = finished if isinstance(finished, grammar.ast.Lit) else finished.children[1]
            right = rising(right, int(last.children[0].text))
        return grammar.ast.Add(left, right)

    def answers(constraint):
        masks = [constraint.matcher(BYTES, prefix=p).mask().tolist() for p in ["3+", "3+4+1"]]
        return masks, constraint.accepts("1+5+2"), constraint.complete("7+")

    right = answers(Constraint(grammar, lambda space: rising(space, 0)))
    runs = -runs_left[0]
    assert runs > 10
    for failing in range(1, runs + 1):
        constraint, runs_left[0] = Constraint(grammar, lambda space: rising(space, 0)), failing
        with pytest.raises(failure):
            answers(constraint)
        assert answers(constraint) == right


@pytest.mark.parametrize("make", [well_typed, lambda **k: Constraint.from_json_schema({}, **k)])
def test_eight_threads_get_the_answers_that_one_gets(make):
    texts = [f'[{i}, "a{i}", [{i}.5]]'.encode() for i in range(16)]

    def masks(constraint, text):
        matcher, found = constraint.matcher(BYTES), []
        for byte in text:
            found.append(matcher.mask().tobytes())
            matcher.advance(byte)
        return found, constraint.complete(text[:-3])

    alone = make()
    expected = [masks(alone, text) for text in texts]
    shared, interval = make(limits=Limits(cache_entries=500)), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda text: masks(shared, text), texts)) == expected
    finally:
        sys.setswitchinterval(interval)


def test_caches_level_off_and_go_with_their_constraint():
    constraint, counts = Constraint.from_json_schema({}, limits=Limits(cache_entries=2_000)), []
    for batch in range(6):
        for i in range(batch * 100, batch * 100 + 100):
            constraint.matcher(BYTES, prefix=f'{{"key{i}": 1, "other{i}"').mask()
        gc.collect()
        counts.append(len(gc.get_objects()))
    assert max(counts[3:]) - max(counts[:3]) < 20_000

    def mine(space):
        return space

    constraint, held = Constraint(PARENTHESES, mine), weakref.ref(mine)

    constraint.matcher(BYTES, prefix="((").mask()
    del constraint, mine
    gc.collect()
    assert held() is None


def test_a_deep_copy_of_a_matcher_is_a_fork():
    matcher = Constraint(PARENTHESES).matcher(BYTES)
    copied = deepcopy({"matcher": matcher})["matcher"]
    copied.advance(ord("x"))
    assert copied.is_complete and not matcher.is_complete


def test_witness_steps_bounds_the_runs_of_a_pruner_that_only_judges_whole_texts():
    grammar = Grammar(
        '?start: "[" start ("," start)* "]" -> list | /[a-z]/ -> word | start "+" start -> add'
    )
    runs = []
    never = pruner(lambda node: runs.append(1) or (EMPTY if done(node) else node))
    assert Constraint(grammar, never, limits=Limits(witness_steps=1_000)).complete("[a,") is None
    assert 10 < len(runs) <= 3_000


def test_witness_steps_bounds_a_search_whose_every_step_runs_many_folds():
    grammar = Grammar('?start: "[" start ("," start)* "]" -> list | /[a-z]/ -> word')
    runs = []
    costly = fold(lambda tree, number: runs.append(1))

    @pruner
    def never(node):
        if (tree := done(node)) is None:
            return node
        for number in range(1_000):
            costly(tree, number)
        return EMPTY

    assert Constraint(grammar, never).complete("[a,") is None
    assert 10_000 < len(runs) < 200_000


def test_an_ending_that_is_too_long_to_write_is_not_written():
    def doubling(times):
        rules = "".join(f"a{i + 1}: a{i} a{i}\n" for i in range(times))
        return Constraint(Grammar(f'start: a{times}\na0: "x"\n{rules}'))

    assert doubling(10).complete("") == "x" * 1024
    assert doubling(22).complete("") is None and doubling(40).complete("") is None


def test_a_deeply_nested_text_is_finished_on_little_patience():
    constraint = Constraint(PARENTHESES, limits=Limits(witness_steps=50))
    assert constraint.complete("(" * 3_000) == "(" * 3_000 + "x" + ")" * 3_000


def test_an_end_token_far_past_the_vocabulary_is_a_mistake():
    with pytest.raises(ChopChopError, match="10,000,000,000"):
        Vocabulary([b"a"], [10**10])


def test_a_long_text_leaves_full_caches_behind_and_can_still_be_taken_back():
    text = "".join(f"let v{i} = {i};" for i in range(40)).encode()
    small, plain = well_typed(limits=Limits(cache_entries=2_000)), well_typed()
    matcher, first = small.matcher(BYTES), weakref.ref(small.caches.current(hinting=False))
    for byte in text:
        assert matcher.best([1.0] * 257)
        matcher.advance(byte)
    gc.collect()
    assert first() is None and matcher.text == text
    matcher.rollback(len(text) - 20)
    assert (matcher.mask() == plain.matcher(BYTES, prefix=text[:20]).mask()).all()


def test_the_witnesses_of_a_long_text_keep_no_full_caches_alive():
    def stores():
        gc.collect()
        return sum(type(each) is Store for each in gc.get_objects())

    text = "".join(f"let v{i} = {i};" for i in range(60)).encode()
    matcher = well_typed(limits=Limits(cache_entries=500)).matcher(BYTES, len(text) + 50)
    matcher.advance(text[0])
    before = stores()
    for byte in text[1:]:
        matcher.advance(byte)
    assert stores() <= before + 1
