import pickle
import subprocess
import sys

from chopchop import Constraint, predicate
from examples import exact_folds, interval_folds


@predicate("INT")
def short(number):
    return len(number.text) == 1


def is_round(number):
    return number.text.endswith("0")


LISTS = exact_folds.hundred.grammar
CASES = [
    (exact_folds.hundred, "[60, 40]", "[60, 39]"),
    (exact_folds.odd, "1 + 2", "1 + 3"),
    (interval_folds.distribution, "[0.5, 0.5]", "[0.5]"),
    (Constraint(LISTS, exact_folds.total.where(lambda total: total < 9)), "[4, 4]", "[4, 5]"),
    (Constraint(LISTS, short), "[4]", "[44]"),
    (Constraint(LISTS, predicate("INT")(is_round)), "[40]", "[44]"),
    (Constraint(LISTS, predicate("INT")(lambda number: number.text != "7")), "[4]", "[7]"),
]
WORKER = """import pickle, sys
for constraint, right, wrong in pickle.load(sys.stdin.buffer):
    print(constraint.accepts(right), constraint.accepts(wrong))"""


def test_folds_and_predicates_work_in_another_process():
    worker = subprocess.run(
        [sys.executable, "-c", WORKER],
        input=pickle.dumps(CASES),
        stdout=subprocess.PIPE,
        check=True,
    )
    assert worker.stdout.decode().splitlines() == ["True False"] * len(CASES)
