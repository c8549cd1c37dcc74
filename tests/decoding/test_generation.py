"""Batches, stopping early, and mistakes in a call."""

import subprocess
import sys
from dataclasses import dataclass
from typing import Literal

import pytest

from chopchop import ChopChopError, Constraint, Grammar, Limits, generate, load_model
from chopchop.decoding import Done, Generation, Step, meter
from tests.decoding.toys import END, ToyModel, scripted

DIGITS = Constraint(Grammar("start: /[0-9]+/"))
LETTERS = Constraint(Grammar("start: /[ab]+/"))


def uniform():
    return ToyModel(list("12ab"), dict.fromkeys([*"12ab", END], 1))


def endless():
    return ToyModel(["1"], {"1": 1})


def test_a_row_depends_on_its_own_options_and_not_on_its_neighbours():
    rows = [
        {"constraint": DIGITS, "seed": 5, "prefix": "1", "temperature": 1, "strategy": "mask"},
        {"constraint": LETTERS, "seed": 6, "prefix": "", "temperature": 2, "strategy": "smc"},
        {"constraint": None, "seed": 7, "prefix": "b", "temperature": 0.5, "strategy": "mask"},
    ] * 2
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    together = generate(uniform(), [""] * 6, batch_size=4, **columns)
    alone = [generate(uniform(), "", **row) for row in rows]
    assert [(r.text, r.tries) for r in together] == [(r.text, r.tries) for r in alone]


def test_a_call_is_greedy_unless_it_asks_for_sampling_and_its_seed_repeats_it():
    model = ToyModel(["1", "2"], lambda text: {END: 1} if text else {"1": 0.51, "2": 0.49})

    def texts(**options):
        results = generate(model, [""] * 40, DIGITS, **options)
        again = [generate(model, "", DIGITS, seed=result.seed) for result in results[:8]]
        assert [result.text for result in again] == [result.text for result in results[:8]]
        return {result.text for result in results}

    assert texts() == {"1"}
    for options in ({"seed": 0}, {"samples": 2}, {"top_k": 2}, {"temperature": 0.5}):
        assert texts(**options) == {"1", "2"}


def test_samples_count_up_from_the_seed_and_any_run_can_be_repeated():
    results = generate(uniform(), ["p", "q"], DIGITS, samples=3, seed=10)
    assert [result.seed for result in results] == list(range(10, 16))
    assert len({result.text for result in results}) > 2
    unseeded = generate(uniform(), "", DIGITS)
    assert generate(uniform(), "", DIGITS, seed=unseeded.seed).tokens == unseeded.tokens


def test_a_chat_is_one_prompt_and_an_empty_list_is_none():
    assert isinstance(generate(uniform(), [{"role": "user", "content": "Hi"}]), Generation)
    assert generate(uniform(), []) == []


def test_finished_rows_make_room_for_new_ones():
    model = endless()
    generate(model, [""] * 3, max_tokens=[0, 4, 1], batch_size=2)
    assert [len(call) for call in model.calls] == [2, 2, 2, 1, 1]


@pytest.mark.parametrize("strategy", ["mask", "smc"])
def test_ctrl_c_returns_what_there_is(strategy):
    def rule(text):
        if len(text) == 3:
            raise KeyboardInterrupt
        return {END if text == "2" else "1": 1}

    events = []
    results = generate(
        ToyModel(["1", "2"], rule),
        [""] * 4,
        DIGITS,
        prefix=["2", "", "", "22"],
        batch_size=2,
        strategy=strategy,
        on_event=events.append,
    )
    assert [(result.text, result.stop_reason) for result in results] == [
        ("2", "end"),
        ("111", "interrupted"),
        ("11", "interrupted"),
        ("22", "interrupted"),
    ]
    assert [event.result for event in events if isinstance(event, Done)] == results


@pytest.mark.parametrize("limit", ["time_limit", "row_time_limit"])
def test_a_time_limit_returns_what_there_is(limit, monkeypatch):
    model = endless()
    monkeypatch.setattr(meter.time, "monotonic", lambda: float(len(model.calls)))
    result = generate(model, "", DIGITS, **{limit: 4.5})
    assert (result.text, result.finished, result.stop_reason) == ("1111", False, "time_limit")


def test_tries_are_counted_and_can_be_limited():
    model = ToyModel(list("ab1"), {"a": 4, "b": 3, "1": 2})
    result = generate(model, "", DIGITS, temperature=0, max_tries=10, min_mass=0)
    assert (result.tries, result.total_tries, result.stop_reason) == ([3, 3, 3], 10, "max_tries")
    assert [refusal.text for refusal in result.steps[0].refused] == ["a", "b"]


def test_a_limit_of_one_constraint_stops_only_its_row():
    ambiguous = Constraint(Grammar('start: start start | "1"'), limits=Limits(work=200))
    with pytest.warns(UserWarning, match="Limits.work"):
        first, second = generate(endless(), ["", ""], [ambiguous, DIGITS], max_tokens=60)
    assert (first.stop_reason, second.text) == ("limit", "1" * 60)


def test_logits_may_be_wider_than_the_vocabulary():
    model = scripted("1")
    model.names.append("surplus")
    model.next_probabilities = lambda text: {"surplus": 1, END if text else "1": 1e-3}
    assert generate(model, "", None).text == "1"


def test_the_budget_shrinks_to_the_room_in_the_context():
    model = endless()
    model.context_length = 5
    assert generate(model, "", DIGITS).text == "1111"
    with pytest.raises(ChopChopError, match="no room"):
        generate(model, "", DIGITS, prefix="1111")


def test_a_type_is_a_constraint_and_gives_a_value():
    @dataclass
    class Pet:
        kind: Literal["cat", "dog"]

    assert generate(scripted(*'{"kind":"dog"}', others="cat"), "", Pet).value == Pet("dog")


def test_a_remote_model_runs_its_own_loop():
    class Remote:
        def write(self, request, row, emit, deadline):
            emit(Step(row, 0, -1, "1"))
            if row:
                raise KeyboardInterrupt
            return Generation(text=request.prefix + "1", stop_reason="end")

    results = generate(Remote(), [""] * 3, DIGITS, prefix="0")
    assert [(r.text, r.finished) for r in results] == [("01", True), ("01", False), ("0", False)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_new_tokens": 3}, "Did you mean max_tokens"),
        ({"max_tokens": -1}, "max_tokens must be a whole number"),
        ({"max_tokens": 2.5}, "max_tokens must be a whole number"),
        ({"temperature": float("nan")}, "temperature must be"),
        ({"top_p": 1.5}, "top_p must be from 0 to 1"),
        ({"repetition_penalty": 0}, "above 0"),
        ({"strategy": "beams"}, '"mask", "smc" or "beam"'),
        ({"strategy": "smc", "temperature": 0}, "temperature above 0"),
        ({"think_tokens": 5}, "needs a mark"),
        ({"prefix": "\ud800"}, "not valid Unicode"),
        ({"prompt": 3}, "prompt must be"),
        ({"prompt": [{"role": "user"}]}, "prompt must be"),
        ({"prompt": ["a", "b"], "seed": [1]}, "seed has 1 values for 2 prompts"),
        ({"constraint": DIGITS.grammar}, r"Constraint\(grammar\)"),
        ({"constraint": "[0-9]+"}, "from_regex"),
        ({"template_options": "low"}, "template_options must be a dict"),
        ({"template_options": {"messages": []}}, "cannot set messages"),
        ({"template_options": {"a": 1}}, "needs a model that has a chat template"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"tokenizer": object()}, "tokenizer= goes only with"),
    ],
)
def test_a_mistake_in_the_call_is_named(options, message):
    with pytest.raises(ChopChopError, match=message):
        generate(uniform(), **{"prompt": ""} | options)


def test_what_is_not_a_model_is_named():
    with pytest.raises(ChopChopError, match="name, path or URL"):
        load_model(None)


def test_importing_does_not_import_torch():
    code = "import sys, chopchop, chopchop.decoding; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
