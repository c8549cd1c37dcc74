from itertools import islice
from pathlib import Path
from random import Random
from textwrap import dedent

import numpy as np
import pytest

from benchmarks import quill_pruners
from benchmarks.quill import is_dead_end, lines, long_program, mutants
from chopchop import Vocabulary
from chopchop.testing import audit
from examples import fern, lambda_calculus, quill_checker
from examples.lambda_calculus import grammar, program, well_typed
from examples.quill import quill
from tests.rules import fern_oracle
from tests.rules.lambda_oracle import is_well_typed

WORDS = "1 true x y f fun -> ( ) let = in if then else [ ] , { } # add less cons head tail empty"


def test_quill_judges_mutants_as_its_plain_checker_does_and_has_no_dead_end():
    verdicts = set()
    for text in islice(mutants(Random(1)), 40):
        verdicts.add(verdict := quill_checker.is_well_typed(text))
        assert quill.accepts(text) == quill_pruners.quill.accepts(text) == verdict, text
        assert not is_dead_end(quill, text), text
    assert verdicts == {True, False}


def test_quill_refuses_what_no_later_field_could_mend():
    start = "record Box { size: Int } fun f(b: Box): Box = "
    assert quill.realizable(start + "b") and not quill.realizable(start + "1")


def test_a_name_of_the_wrong_type_is_refused_with_both_types():
    reason = quill.explain("fun f(on: Bool): Int = 1 + on").reason
    assert reason == "expected a value of type Int, and on has the type Bool"


def test_quill_with_more_names_than_a_scope_lists_outright():
    text = long_program(20) + "\nfun last(): Int = "
    assert quill_checker.is_well_typed(quill.complete(text + "c"))


def test_the_examples_are_short():
    assert lines("quill.py") <= 1.3 * lines("quill_checker.py")
    assert len(Path(lambda_calculus.__file__).read_text().splitlines()) <= 120


@pytest.mark.parametrize(
    ("text", "its_type"),
    [
        (lambda_calculus.__doc__.split("\n\n")[1], "Int"),
        ("let id = fun x -> x in {a = (id 1), b = (id true)}", "{a: Int, b: Bool}"),
        ("let x = fun r -> #x r in [(x {x = 1}), (x {y = [], x = 2})]", "List(Int)"),
        ("[{a = 1, b = []}, {b = [true], a = 2}]", "List({a: Int, b: List(Bool)})"),
        ("fun id -> {a = (id 1), b = (id true)}", None),
        ("fun x -> (x x)", None),
        ("fun r -> [r, #a r]", None),
        ("fun y -> let x = y in [(x 1), (x true)]", None),
        ("[{a = 1}, {a = 1, b = 2}]", None),
        ("{a = 1, a = 1}", None),
    ],
)
def test_the_lambda_calculus_infers_types(text, its_type):
    assert well_typed.accepts(text) == is_well_typed(text) == (its_type is not None)
    assert its_type is None or repr(program(grammar.parse(text))) == its_type


def walk(random, steps):
    """Random allowed words, with no budget to keep the walk out of dead ends."""
    words = [f"{word} ".encode() for word in WORDS.split()]
    matcher = well_typed.matcher(Vocabulary([*words, None], [len(words)]))
    for _ in range(steps):
        if not (allowed := np.flatnonzero(matcher.mask()[:-1]).tolist()):
            break
        matcher.advance(random.choice(allowed))
    return matcher.text.decode()


def test_random_walks_of_the_lambda_calculus_finish_and_pass_another_checker():
    random = Random(0)
    for _ in range(25):
        text = well_typed.complete(prefix := walk(random, 30))
        assert text is not None, prefix
        assert is_well_typed(text), text
        pieces = text.split()
        pieces[random.randrange(len(pieces))] = random.choice(["1", "true", "x", "y", "[]", "{}"])
        assert well_typed.accepts(mutant := " ".join(pieces)) == is_well_typed(mutant), mutant


def test_fern_agrees_with_a_checker_of_two_passes_and_has_no_dead_end():
    example = dedent(fern.__doc__.split("\n\n")[1]) + "\n"
    assert fern.fern.accepts(example)
    report = audit(fern.fern, fern_oracle.is_well_typed, samples=1, examples=[example])
    assert report.ok and report.accepted < report.texts, report


def test_fern_ends_by_defining_what_was_called():
    ending = fern.fern.complete(start := "def f() -> bool:\n return later(1, (true, 2))\n")
    assert "def later(" in ending.removeprefix(start) and fern_oracle.is_well_typed(ending)
    assert not fern.fern.realizable(start + "def later(n: b")
