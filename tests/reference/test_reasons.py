import re
from random import Random

import pytest

from benchmarks.kit import quill_program
from chopchop.rules import Refused
from examples.quill import grammar, program, quill

START = "record Box { n: Int } choice C { A } fun f(b: Box): Int = 1; fun g(b: Box): "


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("Int = f(1", "expected a value of type Box, not Int"),  # Not that of `f(1).field`.
        ("Int = match 1", "expected a value of type choice(), not Int"),  # Not that of `1 < 2`.
        ("Int = match 1 < 2", "expected a value of type choice(), not Bool"),
        ("Int = 1 + true", "expected a value of type Int, not Bool"),  # Not that of a name `true1`.
        ("Int = if 1 + true", "expected a value of type Int, not Bool"),
        ("Int = if cost + 1 then", "cost is not declared"),
        ("Int = f(b,", "too many"),
        ("Int = f()", "a value is missing"),
    ],
)
def test_the_reason_is_that_of_the_way_that_the_text_took(rest, reason):
    assert quill.explain(START + rest).reason == reason


def test_the_reason_for_one_wrong_operand_is_the_one_that_the_checker_raises():
    random, refused = Random(0), 0
    while refused < 15:
        text = quill_program(random)
        operand = random.choice([*re.finditer(r"\b\d+\b|(?<=\()[a-z]+(?=\)[^:]{4})", text)])
        wrong = random.choice(["true", "(1 < 2)", "zed", "zed(1)", "7"])
        if text[operand.end() :].startswith(") =>"):
            continue
        text = text[: operand.start()] + wrong + text[operand.end() :]
        try:
            program(grammar.parse(text))
        except Refused as refusal:
            refused += 1
            assert quill.explain(text).reason == str(refusal), text
