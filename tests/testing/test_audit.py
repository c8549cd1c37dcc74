from pathlib import Path

import pytest
from hypothesis import given, settings

from chopchop import (
    ChopChopError,
    Constraint,
    Grammar,
    Leaf,
    Limits,
    done,
    predicate,
    pruner,
    refuse,
)
from chopchop.rules import require, rule
from chopchop.testing import accepted_texts, audit, auditor, grammar_texts, realizable_prefixes
from chopchop.witness import effort
from examples import exact_folds, interval_folds, labels
from examples.quill import grammar as quill_grammar
from examples.quill import quill
from examples.quill_checker import PARSER, is_well_typed
from tests.analysis import oracles

SUMS = Grammar(r"""
    ?start: atom | start "+" atom -> add
    ?atom: INT | "(" start ")"
    INT: /0|[1-9][0-9]*/
    %ignore " "
""")


def all_odd(text):
    return all(int(word) % 2 for word in text.translate(dict.fromkeys(b"()+", " ")).split())


def leaves_matching(regex):
    @pruner
    def narrowed(node):
        return node.matching(regex) if isinstance(node, Leaf) else node.map(narrowed)

    return Constraint(SUMS, narrowed)


def texts_of(report, kind):
    return [fault.text for fault in report.faults if fault.kind == kind]


def test_a_right_pruner_passes_and_the_report_says_what_was_tried():
    report = audit(leaves_matching("[0-9]*[13579]"), all_odd, samples=30)
    assert report.ok and report.accepted == report.right and 0 < report.right < report.texts
    assert str(report).startswith(f"No fault in {report.texts} texts")


def test_accepted_but_wrong():
    report = audit(leaves_matching("[0-9]*[135789]"), all_odd, samples=40)
    assert list(report.counts) == ["accepted but wrong"] and not report.ok
    assert texts_of(report, "accepted but wrong") == ["8"]


def test_right_but_refused():
    report = audit(leaves_matching("[0-9]*[1359]"), all_odd, samples=40)
    assert list(report.counts) == ["right but refused"]
    assert texts_of(report, "right but refused") == ["7"]
    assert "line 1, column 2" in str(report)


def test_a_dead_end():
    @predicate("INT")
    def odd(leaf):
        return int(leaf.text) % 2

    report = audit(Constraint(SUMS, odd), all_odd, samples=40)
    assert list(report.counts) == ["dead end"]
    assert texts_of(report, "dead end")[0] == "0"
    assert audit(Constraint(SUMS, odd), all_odd, samples=40, dead_ends=False).ok


def test_each_dead_end_is_named_with_the_place_that_refuses_it():
    @rule
    def late(node):
        if isinstance(node, Leaf):
            require(len(node.text) > 1 or node.text != "0", "zero is too late")
        for child in getattr(node, "children", ()):
            late(child)

    constraint = Constraint(SUMS, late.given(), limits=Limits(witness_steps=50))
    report = audit(constraint, constraint.accepts, samples=30)
    dead_ends = [fault for fault in report.faults if fault.kind == "dead end"]
    assert len(dead_ends) >= report.counts["dead end"] - 2 > 3
    for fault in dead_ends:
        assert repr(fault.text) in str(report) and "zero is too late" in fault.detail
        assert "refused in late, at tests" in fault.detail.replace(f"{Path.cwd()}/", "")


def test_a_time_limit_cuts_a_search_short(monkeypatch):
    runs = []

    @pruner
    def never(node):
        runs.append(None)
        return refuse("no") if done(node) else node

    # On this clock, each run of the pruner takes a second.
    for module in (auditor, effort):
        monkeypatch.setattr(module, "monotonic", lambda: float(len(runs)))
    report = audit(Constraint(SUMS, never), lambda text: False, time_limit=60)
    assert report.stop_reason == "time_limit" and "time limit" in str(report)
    assert 60 <= len(runs) < 80 and not report.faults


def test_ctrl_c_gives_what_was_found():
    def impatient(text):
        if len(asked) == 30:
            raise KeyboardInterrupt
        asked.append(text)
        return False

    asked = []
    report = audit(Constraint(SUMS), impatient)
    assert (report.stop_reason, report.texts) == ("interrupted", 30)
    assert report.counts == {"accepted but wrong": 30} and len(report.faults) == 3
    assert not audit(Constraint(SUMS), impatient).ok


def test_a_broken_law_of_waiting():
    @pruner
    def hasty(node):
        match node:
            case SUMS.ast.Add(left, _) if done(left) is None:
                return SUMS.ast.Add(left, refuse("not yet"))
        return node.map(hasty)

    report = audit(Constraint(SUMS, hasty), lambda text: True, samples=20)
    assert texts_of(report, "broken law of waiting")[0] == "0+0"
    assert "pruner `hasty`, on Add(_, _), refuses Add('0', '0') while it waits" in str(report)


def test_a_broken_law_on_a_leaf():
    @pruner
    def hasty(node):
        if isinstance(node, Leaf):
            return node if done(node) else node.matching(".")
        return node.map(hasty)

    report = audit(Constraint(SUMS, hasty), lambda text: True, samples=20)
    assert {len(text) for text in texts_of(report, "broken law of waiting")} == {2}


def test_a_subtle_fault_in_a_type_checker():
    def allows_no_shadowing(text):
        return is_well_typed(text) and "(x) =>" not in text

    example = (
        "choice C { A(Int), B }\nfun f(c: C, x: Int): Int = match c { B => x, A(y) => 1 + 1 };"
    )
    report = audit(quill, allows_no_shadowing, samples=1, examples=[example.replace("y", "x")])
    [text, *_] = texts_of(report, "accepted but wrong")
    assert "(x) =>" in text and "c: C" not in text and "1 + 1" not in text


@pytest.mark.parametrize(
    ("constraint", "oracle"),
    [
        (exact_folds.odd, oracles.is_odd),
        (exact_folds.hundred, oracles.is_hundred),
        (exact_folds.speed, oracles.is_speed),
        (interval_folds.percentage, oracles.is_percentage),
        (interval_folds.defined, oracles.is_defined),
        (interval_folds.distribution, oracles.is_distribution),
        (labels.program, oracles.is_program),
        (quill, is_well_typed),
    ],
)
def test_the_examples_pass(constraint, oracle):
    report = audit(constraint, oracle, samples=25, size=20)
    assert report.ok and report.right > 10, report


def test_a_seed_repeats_an_audit():
    first, again, other = (audit(quill, is_well_typed, samples=8, seed=s) for s in (1, 1, 2))
    assert first == again != other


def test_a_constraint_that_accepts_nothing():
    report = audit(Constraint(SUMS, lambda space: refuse("no")), all_odd, samples=20)
    assert list(report.counts) == ["right but refused"] and report.prefixes == 0


def test_bad_arguments():
    constraint = Constraint(SUMS)
    with pytest.raises(ChopChopError, match="needs a Constraint"):
        audit(SUMS, all_odd)
    with pytest.raises(ChopChopError, match="the oracle returned None"):
        audit(constraint, lambda text: None)
    with pytest.raises(ChopChopError, match="samples must be"):
        audit(constraint, all_odd, samples=0)
    with pytest.raises(ChopChopError, match="time_limit must be"):
        audit(constraint, all_odd, time_limit=float("nan"))
    with pytest.raises(ChopChopError, match="time_limit must be"):
        constraint.complete("1", time_limit=0)
    with pytest.raises(ChopChopError, match="collection of texts"):
        audit(constraint, all_odd, examples=[b"1"])
    with pytest.raises(ZeroDivisionError) as caught:
        audit(constraint, lambda text: 1 / 0)
    assert "while auditing the text" in caught.value.__notes__[0]


@settings(max_examples=15)
@given(grammar_texts(quill_grammar), accepted_texts(quill), realizable_prefixes(quill))
def test_the_strategies(text, accepted, prefix):
    assert PARSER.parse(text).data == "start"
    assert is_well_typed(accepted)
    assert is_well_typed(quill.complete(prefix))
