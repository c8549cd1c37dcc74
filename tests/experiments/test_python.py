import json
import socket
import sys

import pytest

from chopchop import ChopChopError
from chopchop.experiments import offline
from chopchop.experiments.python import SHIPPED, Python, PythonRunner


@pytest.fixture(scope="module")
def runner():
    return PythonRunner(seconds=1, megabytes=200)


def test_a_program_passes_only_if_its_tests_run_to_their_end(runner):
    assert runner.run("x = 1", "assert x == 1").passed
    assert runner.run("x = 2", "assert x == 1").error == "AssertionError"
    assert runner.run("raise SystemExit(0)", "").error == "SystemExit"


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")
def test_time_and_memory_are_limited(runner):
    assert runner.run("while True: pass", "").status == "time"
    assert runner.run("x = bytearray(400 << 20)", "").status == "memory"


def test_the_child_changes_no_file_and_has_no_network(runner, tmp_path):
    (kept := tmp_path / "kept").write_text("text")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for code in [
            f"open({str(kept)!r}, 'w')",
            f"import os; os.remove({str(kept)!r})",
            "import subprocess, sys; subprocess.run([sys.executable, '-c', ''])",
        ]:
            assert runner.run(code, "").error == "PermissionError", code
        connecting = f"import socket; socket.create_connection({listener.getsockname()})"
        assert runner.run(connecting, "").error in ("PermissionError", "OSError")
    assert kept.read_text() == "text"


def test_where_the_network_cannot_be_barred_the_user_must_say_so(monkeypatch):
    monkeypatch.setattr(offline, "_wrappers", lambda: [[]])
    with pytest.raises(ChopChopError, match="allow_network"):
        PythonRunner()
    assert PythonRunner(allow_network=True).run("", "").passed


def test_the_shipped_solutions_are_accepted_and_pass():
    benchmark, runner = Python(), PythonRunner()
    rows = map(json.loads, SHIPPED.read_text().splitlines())
    for task, row in zip(benchmark.tasks("ours"), rows, strict=True):
        text = task.prefix + row["solution"]
        assert benchmark.constraint(task).accepts(text), task.id
        assert runner.run(text, task.data["tests"]).passed, task.id


def test_the_judge_tells_an_invention_from_a_wrong_answer():
    task = next(iter((benchmark := Python()).tasks("ours")))
    invented = benchmark.judge(task, task.prefix + "    return name.initials()\n", "ours")
    assert not invented["success"] and "initials" in invented["note"]
    wrong = benchmark.judge(task, task.prefix + "    return name\n", "ours")
    assert wrong == {"success": True, "passes": False, "tests": "AssertionError"}


def test_a_task_whose_own_solution_fails_is_left_out(tmp_path):
    row = {"entry_point": "none", "tests": "def check(): assert x == 1", "solution": " 1"}
    prompts = {"old": "import no_such_library\nx =", "plain": "x ="}
    rows = [{**row, "id": name, "prompt": prompt} for name, prompt in prompts.items()]
    (path := tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.warns(UserWarning, match="1 of 2 tasks"):
        assert [task.id for task in Python(path).tasks("ours")] == ["plain"]


def test_a_candidate_looks_right_by_the_prompts_examples_and_not_by_the_tests(tmp_path):
    prompt = 'def f(n):\n    """\n    >>> f(1)  # one\n    2\n    >>> f(2)\n    """\n'
    row = {"id": "f", "prompt": prompt, "entry_point": "f", "tests": "def check(f): assert False"}
    (path := tmp_path / "tasks.jsonl").write_text(json.dumps(row))
    benchmark = Python(path, prefer_examples=True)
    (task,) = benchmark.tasks("ours")
    right, wrong = (f"{prompt}    return {value}\n" for value in ("n + 1", "n"))
    assert benchmark.looks_right(task, right, "ours")
    assert not benchmark.looks_right(task, wrong, "ours")
    assert Python(path).looks_right(task, wrong, "ours")
