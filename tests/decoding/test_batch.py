"""One failed row never loses the others."""

import pytest

from chopchop import Constraint, generate
from chopchop.decoding import Done, Step
from chopchop.errors import BudgetError
from tests.decoding.toys import END, ToyModel
from tests.integrations.installs import breaks_after_x

DIGITS = Constraint.from_regex("[0-9]{2,}")


class Fragile(ToyModel):
    """Fails on a text that has a `!`, has no finite logit after a `?`, and reads 12 tokens."""

    context_length = 12

    def __init__(self):
        super().__init__(list("1xyz!?"), self.weights)

    def weights(self, text):
        if "!1" in text:
            raise MemoryError("out of memory")
        return {} if "?" in text else {"1": 0.1, "x": 0.01, "y": 0.01, END: len(text) // 2}


class Unreadable(Constraint):
    def read_value(self, text):
        raise KeyError("no such value")


IMAGE = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "cat.png"}}]}]
FAILURES = {
    "ZeroDivisionError": {"constraint": breaks_after_x(), "budget": False},
    "KeyError: 'no such value'": {"constraint": Unreadable(DIGITS.grammar)},
    "MemoryError: out of memory": {"constraint": None, "prefix": "!"},
    "not finite": {"constraint": None, "prefix": "?"},
    "no room for an answer": {"prefix": "1" * 12},
    "no room for an answer, which needs 20": {"constraint": Constraint.from_regex("1{20}")},
    "no accepted text starts": {"prefix": "x"},
    "'image_url'": {"prompt": IMAGE},
}


@pytest.mark.parametrize("message", FAILURES)
def test_a_row_that_fails_does_so_alone(message):
    good = {"prompt": "", "constraint": DIGITS, "prefix": "", "budget": True}
    rows, events = [good, good | FAILURES[message], good, good], []
    columns = {name: [row[name] for row in rows] for name in good}
    results = generate(Fragile(), **columns, temperature=0, batch_size=3, on_event=events.append)
    assert {event.row: event.result for event in events if isinstance(event, Done)} == dict(
        enumerate(results)
    )
    failed = results.pop(1)
    assert (failed.stop_reason, failed.finished) == ("error", False) and message in failed.error
    assert [(result.text, result.error) for result in results] == [("11", None)] * 3


def test_the_error_is_raised_if_every_row_fails():
    for samples in (None, 2):
        with pytest.raises(MemoryError):
            generate(Fragile(), "", prefix="!", temperature=0, samples=samples)


def test_a_budget_that_is_too_small_is_a_mistake_in_the_call():
    with pytest.raises(BudgetError):
        generate(Fragile(), ["", ""], DIGITS, max_tokens=[5, 1])


@pytest.mark.parametrize("kind", [Step, Done])
def test_an_error_of_the_listener_ends_the_call(kind):
    def listen(event):
        if isinstance(event, kind) and event.row == 0:
            raise OSError("the disk is full")

    with pytest.raises(OSError, match="disk is full"):
        generate(Fragile(), ["", ""], DIGITS, temperature=0, on_event=listen)


def test_rows_with_one_prompt_start_together():
    """The second pair waits for two free places, although the first row leaves one at once."""
    events, lengths = [], [2, 6, 6, 6, 3, 3]
    constraints = [Constraint.from_regex(f"[1x]{{{length}}}") for length in lengths]
    generate(Fragile(), list("xxyyzz"), constraints, batch_size=4, seed=0, on_event=events.append)
    steps = [event.row for event in events if isinstance(event, Step)]
    assert [row for row in steps if row >= 4][:4] == [4, 5, 4, 5]
