"""Generated programs against their tests, in the limited child process."""

import socket
import sys
from contextlib import closing

import pytest

from chopchop import ChopChopError
from chopchop.experiments import offline
from chopchop.experiments.execution import Execution, Runner, node_version
from chopchop.experiments.tsc import Tsc
from chopchop.experiments.typescript import TypeScript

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
        ("console.log('noise'); return [n + 1];", Execution("passed")),
        ("const wrong: string = 2; return [wrong];", Execution("passed")),
        ("return [n];", Execution("failed", "ERR_ASSERTION")),
        ("return f(n);", Execution("failed", "RangeError")),
        ("process.exit(0);", Execution("failed")),
        ("require('fs');", Execution("failed", "MODULE_NOT_ALLOWED")),
        ("while (true) {}", Execution("time")),
        ("const a = []; for (;;) a.push(new Array(1e6).fill(1));", Execution("memory")),
    ],
)
def test_each_end_of_a_program_is_told_apart(runner, body, expected):
    assert runner.run(f"function f(n: number) {{ {body} }}", TESTS) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory outside the heap")
def test_memory_outside_the_heap_is_limited(runner):
    assert runner.run("const big = new Uint8Array(1e9);", "") == Execution("memory")


def test_the_child_has_no_permissions_and_none_of_our_environment(runner, monkeypatch):
    monkeypatch.setenv("PRIVATE", "yes")
    tests = """const assert = require("assert");
    for (const scope of ["fs.read", "fs.write", "child"]) assert(!process.permission.has(scope));
    assert(!process.env.PRIVATE);"""
    assert runner.run("", tests).passed


def test_the_program_may_use_the_names_of_the_tests(runner):
    assert runner.run("const assert = 2; let test; const f = () => [assert]; // end", TESTS).passed


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def reaches(runner, listener):
    """Whether a program that goes round the missing `require` connects to the listener."""
    code = f"""const net = process.getBuiltinModule("net");
    net.connect({listener.getsockname()[1]}, "127.0.0.1").on("error", () => {{}});
    process._tickCallback();"""
    assert runner.run(code, "").passed
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def test_generated_code_has_no_network(runner, listener):
    assert not reaches(runner, listener)


def test_where_the_network_cannot_be_barred_the_user_must_say_so(node, listener, monkeypatch):
    if int(node_version()[1:].partition(".")[0]) >= 25:
        pytest.skip("this Node bars the network by itself")
    # One wrapper that is missing, and one that runs but bars nothing.
    monkeypatch.setattr(offline, "_wrappers", lambda: [["no-such-program"], []])
    with closing(TypeScript()) as benchmark, pytest.raises(ChopChopError, match="allow_network"):
        benchmark.versions()
    with closing(TypeScript(allow_network=True)) as benchmark:
        assert reaches(benchmark._runner, listener)
