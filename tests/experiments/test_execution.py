"""Generated programs against their tests, in the limited child process."""

import sys

import pytest

from chopchop.experiments.execution import Outcome, Runner
from chopchop.experiments.tsc import Tsc

TESTS = """declare var require: any;
const assert = require('node:assert');
function test() { assert.deepEqual(f(1), [2]); }
test();"""


@pytest.fixture(scope="module")
def runner(node):
    with Tsc() as tsc:
        yield Runner(tsc, seconds=1, megabytes=64)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("console.log('noise'); return [n + 1];", Outcome("passed")),
        ("const wrong: string = 2; return [wrong];", Outcome("passed")),
        ("return [n];", Outcome("failed", "ERR_ASSERTION")),
        ("return f(n);", Outcome("failed", "RangeError")),
        ("process.exit(0);", Outcome("failed")),
        ("require('fs');", Outcome("failed", "MODULE_NOT_ALLOWED")),
        ("while (true) {}", Outcome("time")),
        ("const a = []; for (;;) a.push(new Array(1e6).fill(1));", Outcome("memory")),
    ],
)
def test_each_end_of_a_program_is_told_apart(runner, body, expected):
    assert runner.run(f"function f(n: number) {{ {body} }}", TESTS) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory outside the heap")
def test_memory_outside_the_heap_is_limited(runner):
    assert runner.run("const big = new Uint8Array(1e9);", "") == Outcome("memory")


def test_the_child_has_no_permissions_and_none_of_our_environment(runner, monkeypatch):
    monkeypatch.setenv("PRIVATE", "yes")
    tests = """const assert = require("assert");
    for (const scope of ["fs.read", "fs.write", "child"]) assert(!process.permission.has(scope));
    assert(!process.env.PRIVATE);"""
    assert runner.run("", tests).passed


def test_the_program_may_use_the_names_of_the_tests(runner):
    assert runner.run("const assert = 2; let test; const f = () => [assert]; // end", TESTS).passed
