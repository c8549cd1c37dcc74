"""The audit, on each constraint that ships with ChopChop."""

import sqlite3
from contextlib import closing

from chopchop import Limits
from chopchop.experiments.equivalence_judge import Judge
from chopchop.experiments.tsc import Tsc
from chopchop.pruners.equivalence import equivalent_to
from chopchop.pruners.sql import valid_query
from chopchop.pruners.typescript import well_typed
from chopchop.testing import audit

SAMPLES = 10


def assert_sound(report):
    """For a constraint that waits and covers part of a language: it may refuse, or get stuck."""
    assert set(report.counts) <= {"right but refused", "dead end"}, report
    assert report.accepted > max(SAMPLES, 0.9 * report.right), report


def test_typescript(node):
    examples = [
        "function f(n: number): string { let s = 'a'; if (n > 1) { s += n; } return s; }",
        "const xs: number[] = [1, 2]; let t = 0; for (const x of xs) { t += x * xs.length; }",
    ]
    with Tsc() as tsc:
        typed = well_typed(limits=Limits(witness_steps=1500))  # A dead end costs all of them.
        report = audit(typed, lambda text: not tsc.errors(text), samples=SAMPLES, examples=examples)
    assert_sound(report)


def test_equivalence():
    reference = "(a + b) * c - d / 2"
    judge = Judge(reference)
    constraint = equivalent_to(reference, unused_bindings=True)
    examples = [reference, "let s = b + a in c * s - d / 2"]
    report = audit(
        constraint, lambda text: judge(text).equivalent, samples=SAMPLES, examples=examples
    )
    assert report.ok and report.accepted > SAMPLES, report


def test_sql():
    schema = "CREATE TABLE users (id, name, age); CREATE TABLE orders (id, user_id, total);"
    examples = [
        "SELECT name, count(*) FROM users JOIN orders ON users.id = user_id GROUP BY name",
        "SELECT u.age FROM users AS u WHERE id IN (SELECT user_id FROM orders) ORDER BY 1 LIMIT 3",
    ]
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(schema)

        def prepares(query):
            try:
                database.execute(f"EXPLAIN {query}")
            except sqlite3.Error:
                return False
            return True

        report = audit(
            valid_query(schema), prepares, samples=SAMPLES, examples=examples, dead_ends=False
        )
    assert_sound(report)
