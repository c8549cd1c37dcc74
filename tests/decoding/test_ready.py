"""A model that babbles, under `well_typed()`: every run ends, and `tsc` agrees."""

import random

import pytest

from chopchop import Limits, generate
from chopchop.experiments.tsc import Tsc
from chopchop.pruners.typescript import well_typed
from tests.decoding.toys import END, ToyModel

WORDS = ["let ", "if (", "while (", "return ", "n", "text", ".length", " + ", "();", ") {", "\n"]
TOKENS = [*WORDS, *(chr(code) for code in range(32, 127) if chr(code) != "n")]


def babble(text):
    chance = random.Random(text)
    return {token: chance.random() ** 4 * (10 if token in WORDS else 1) for token in [END, *TOKENS]}


@pytest.mark.parametrize("strategy", ["mask", "smc"])
def test_every_run_under_well_typed_compiles(node, strategy):
    budgets = [6, 10, 16, 24]
    results = generate(
        ToyModel(TOKENS, babble),
        [""] * len(budgets),
        well_typed(forward_calls=False, limits=Limits(witness_steps=500)),
        prefix="function f(n: number, text: string): number {\n",
        max_tokens=budgets,
        strategy=strategy,
        particles=2,
        seed=0,
    )
    assert any(result.forced_tokens for result in results)
    with Tsc() as tsc:
        for result, budget in zip(results, budgets, strict=True):
            assert result.finished and len(result.tokens) <= budget
            assert not tsc.errors(result.text), result.text
