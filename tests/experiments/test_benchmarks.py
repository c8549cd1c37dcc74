"""The built-in benchmarks: their tasks, their judges, and the shipped configs."""

import json
from contextlib import closing

import pytest

from chopchop.errors import ChopChopError
from chopchop.experiments.artifact import recorded_runs
from chopchop.experiments.config import read_config
from chopchop.experiments.equivalence import Refactoring
from chopchop.experiments.multipl_e import read_problems
from chopchop.experiments.plan import plan
from chopchop.experiments.replay import code_of, follow, replay
from chopchop.experiments.typescript import TypeScript

SOLUTIONS = {
    "clamp": "Math.min(high, Math.max(low, x))",
    "is_leap_year": "year % 400 === 0 || (year % 4 === 0 && year % 100 !== 0)",
    "ticket_price": "age < 12 ? 5 : age >= 65 ? 7 : 10",
    "seconds_since_midnight": "(hours * 60 + minutes) * 60 + seconds",
    "count_halvings": "n % 2 ? 0 : 1 + count_halvings(n / 2)",
    "pages_needed": "Math.ceil(items / perPage)",
    "count_above": "readings.filter((r) => r > limit).length",
    "running_balance": "payments.map((_, i) => payments.slice(0, i + 1).reduce((a, b) => a + b))",
    "initials": "name.split(' ').map((word) => word[0].toUpperCase()).join('')",
    "file_extension": "file.includes('.') ? file.slice(file.lastIndexOf('.') + 1) : ''",
}
PUBLISHED = {
    "name": "Own_1_twice",
    "language": "ts",
    # Some of MultiPL-E's files leave the later lines of a comment bare.
    "prompt": "//Double n.\nfunction of one number\n// >>> twice(1)\nfunction twice(n: number) {\n",
    "doctests": "transform",
    "tests": "test();",
    "stop_tokens": ["\nfunction "],
}


@pytest.fixture(scope="module")
def typescript(node):
    with closing(TypeScript()) as benchmark:
        yield benchmark


def test_each_shipped_typescript_task_can_be_solved(typescript):
    tasks = list(typescript.tasks("ours"))
    assert [task.id for task in tasks] == list(SOLUTIONS)
    for task in tasks:
        verdict = typescript.judge(task, f"{task.prefix} return {SOLUTIONS[task.id]}; }}", "ours")
        assert verdict == {"success": True, "passes": True}


def test_the_protocol_chooses_the_compilers_flags(typescript):
    task = next(typescript.tasks("ours"))
    lax = task.prefix + " if (x > 0) { return x; } }"
    failed = {"passes": False, "tests": "ERR_ASSERTION"}
    assert typescript.judge(task, lax, "paper") == {"success": True, **failed}
    assert typescript.judge(task, lax, "ours") == {"success": False, "tsc": "TS2366", **failed}


def test_each_shipped_equivalence_task_tells_a_copy_from_a_change():
    benchmark = Refactoring()
    tasks = list(benchmark.tasks("ours"))
    assert len(tasks) == 10
    for task in tasks:
        reference = task.data["reference"]
        assert benchmark.constraint(task).accepts(reference)
        texts = (f"({reference})", f"let it = {reference} in it", f"1 + {reference}")
        verdicts = [benchmark.judge(task, text, "ours") for text in texts]
        found = [(verdict["success"], verdict["copy"]) for verdict in verdicts]
        assert found == [(True, True), (True, False), (False, False)]


def test_our_judge_agrees_with_the_papers_verdicts_on_compiling(data, typescript):
    runs = [run for run in recorded_runs(data / "paper") if run.key.benchmark == "typescript"]
    runs = [r for r in runs if r.finished and r.key.mode == "grammar" and "Llama" in r.key.model]
    task, sample = next(typescript.tasks("paper")), runs[::15]
    assert {run.success for run in sample} == {True, False}
    for run in sample:
        assert typescript.check(task, code_of(run.text), "paper") == run.success, run.text


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("paper", 3 * 3 * 5 * (10 + 10 + 72)),
        ("smollm2-paper", 3 * 5 * (10 + 10 + 72)),
        ("smollm2", 2 * (50 + 50 + 159) + 4 * 72),
    ],
)
def test_the_shipped_configs_cover_their_tasks(data, name, count):
    assert sum(len(batch.runs) for batch in plan(read_config(name))) == count


def test_the_smoke_run_needs_no_outside_data(monkeypatch):
    monkeypatch.delenv("CHOPCHOP_DATA", raising=False)
    assert sum(len(batch.runs) for batch in plan(read_config("smoke"))) == 4 * 20


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("text", [json.dumps(PUBLISHED) + "\n", json.dumps([PUBLISHED], indent=2)])
def test_multipl_e_is_read_as_published(tmp_path, text, encoding):
    (tmp_path / "tasks").write_text(text, encoding, newline="\r\n")
    [problem] = read_problems(tmp_path / "tasks")
    assert problem.id == "Own_1_twice"
    assert problem.request == "Double n.\nfunction of one number\n>>> twice(1)"
    assert problem.signature == "function twice(n: number)"


@pytest.mark.large
def test_multipl_e_is_read_from_parquet(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.Table.from_pylist([PUBLISHED]), tmp_path / "test.parquet")
    [problem] = read_problems(tmp_path / "test.parquet")
    assert (problem.id, problem.tests) == ("Own_1_twice", "test();")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (PUBLISHED, "line 2: an earlier task is also named"),
        (PUBLISHED | {"name": "b", "language": "py"}, "language is 'py'"),
        (PUBLISHED | {"name": "b", "tests": None}, "line 2: the task has no text under `tests`"),
        (PUBLISHED | {"name": "b", "prompt": "def f():"}, "no line of the prompt starts"),
        (7, "a task must be an object"),
    ],
)
def test_a_wrong_task_is_named(tmp_path, row, message):
    (tmp_path / "tasks").write_text(f"{json.dumps(PUBLISHED)}\n{json.dumps(row)}")
    with pytest.raises(ChopChopError, match=message):
        read_problems(tmp_path / "tasks")


def test_replay_stops_at_the_first_refused_token(tokenizer):
    benchmark = Refactoring()
    slope = benchmark.constraint(next(t for t in benchmark.tasks("ours") if t.id == "slope"))
    assert follow(slope, tokenizer, code_of(" ```\n(y2 - y1) / (x2 - x1)\n```"), True).to_the_end
    assert follow(slope, tokenizer, "(y2 - y1) /", False).to_the_end
    assert not follow(slope, tokenizer, "(y2 - y1) /", True).to_the_end
    assert follow(slope, tokenizer, "( ; y2 - y1)", True)[:2] == (False, 2)


def test_replay_reports_both_kinds_of_task(data, tokenizer):
    table = replay(data / "paper", tokenizer, sample=3)
    assert [row[:2] for row in table.rows] == [["equivalence", "3"], ["typescript", "3"]]
    assert all(int(row[2]) > 0 for row in table.rows)
    assert "hardware differs" in table.caption


def test_a_repair_task_shows_the_broken_program_and_keeps_its_tasks_tests(tmp_path):
    first = next(TypeScript().tasks("ours"))
    rows = [{"task": name, "code": "let a: number = '';"} for name in (first.id, "other", first.id)]
    (file := tmp_path / "repair.jsonl").write_text("\n".join(map(json.dumps, rows)))
    tasks = list(TypeScript(repairs=file).tasks("ours"))
    assert [task.id for task in tasks] == [f"{first.id}#1", f"{first.id}#2"]
    assert tasks[0].prompt.startswith(first.prompt) and rows[0]["code"] in tasks[0].prompt
    assert (tasks[0].prefix, tasks[0].data) == (first.prefix, first.data)


def test_a_candidate_looks_right_by_the_prompts_examples_and_not_by_the_tests(tmp_path, typescript):
    prompt = "// Pairs.\n// >>> f(1)\n// [1, 1]\nfunction f(n: number): number[] {\n"
    row = {"id": "f", "prompt": prompt, "tests": "throw new Error();"}
    (path := tmp_path / "tasks.jsonl").write_text(json.dumps(row))
    with closing(TypeScript(path, prefer_examples=True)) as benchmark:
        (task,) = benchmark.tasks("ours")
        right, wrong = (f"{task.prefix} return {value}; }}" for value in ("[n, n]", "[n]"))
        assert benchmark.looks_right(task, right, "ours")
        assert not benchmark.looks_right(task, wrong, "ours")
    assert typescript.looks_right(task, wrong, "ours")
