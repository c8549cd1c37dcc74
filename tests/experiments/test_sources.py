"""`fetch --data` turns the files of a data set's authors into tasks that the benchmarks read."""

import gzip
import json
import subprocess

import pytest

from chopchop.experiments.multipl_e import read_problems, repair_problems
from chopchop.experiments.spider import Spider

HUMANEVAL = "data/HumanEval.jsonl.gz"
TASK = {
    "task_id": "Sums/0",
    "prompt": "def twice(n):\n",
    "entry_point": "twice",
    "canonical_solution": "    return 2 * n\n",
    "test": "def check(f):\n    assert f(2) == 4\n",
}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def rows_of(path):
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.fixture
def fetch(command, tmp_path):
    """Commits some files to a repository, and fetches a data set from it into `tasks`."""

    def run(name, files):
        origin = tmp_path / "origin"
        for path, content in files.items():
            (origin / path).parent.mkdir(parents=True, exist_ok=True)
            (origin / path).write_bytes(content)
        git = ["git", "-C", origin, "-c", "user.name=t", "-c", "user.email=t@invalid"]
        for line in ("init -q", "add .", "commit -qm data --no-gpg-sign", "rev-parse HEAD"):
            commit = subprocess.check_output([*git, *line.split()], text=True).strip()
        source = ("--url", origin, "--commit", commit)
        return command("fetch", tmp_path / "tasks", "--data", name, *source)

    return run


def test_spider_gets_a_script_for_each_schema(fetch, tmp_path):
    schema = {
        "db_id": "zoo",
        "table_names_original": ["pen", "pet"],
        "column_names_original": [[-1, "*"], [0, "id"], [1, "pen id"]],
        "column_types": ["text", "number", "text"],
        "primary_keys": [1],
        "foreign_keys": [[2, 1]],
    }
    question = {"db_id": "zoo", "question": "How many?", "query": "SELECT 1", "sql": {}}
    files = {
        "evaluation_examples/examples/tables.json": lines([schema]),
        "evaluation_examples/examples/dev.json": lines([question]),
    }
    assert fetch("spider", files)[0] == 0
    (task,) = Spider(tmp_path / "tasks").tasks("ours")
    assert 'FOREIGN KEY ("pen id") REFERENCES "pen" ("id")' in task.prompt
    assert len(list((tmp_path / "tasks").iterdir())) == 2


def test_humaneval_gets_our_names_for_its_fields(fetch, tmp_path):
    assert fetch("python-humaneval", {HUMANEVAL: gzip.compress(lines(TASK))})[0] == 0
    assert rows_of(tmp_path / "tasks/humaneval.jsonl") == [
        {
            "id": "Sums/0",
            "prompt": "def twice(n):\n",
            "entry_point": "twice",
            "solution": "    return 2 * n\n",
            "tests": TASK["test"],
        }
    ]


def test_a_library_task_keeps_its_first_solution_and_a_present_file_is_kept(fetch, tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/pandas.jsonl").write_text("mine")
    packed = gzip.compress(lines({**TASK, "canonical_solution": [" first", " second"]}))
    folder = "cert/pandas-numpy-eval/data"
    files = {f"{folder}/{name}Eval.jsonl.gz": packed for name in ("Numpy", "Pandas")}
    assert fetch("python-libraries", files)[0] == 0
    assert [row["solution"] for row in rows_of(tmp_path / "tasks/numpy.jsonl")] == [" first"]
    assert (tmp_path / "tasks/pandas.jsonl").read_text() == "mine"


@pytest.mark.parametrize(
    "content", [b"not packed", gzip.compress(lines({"task_id": "a"}), mtime=0)]
)
def test_a_source_in_another_form_is_named_and_leaves_nothing(fetch, tmp_path, content):
    code, printed = fetch("python-humaneval", {HUMANEVAL: content})
    assert code == 2 and HUMANEVAL in printed
    assert list((tmp_path / "tasks").iterdir()) == []


@pytest.mark.usefixtures("node")
def test_typescript_tasks_are_in_order_and_only_broken_programs_are_to_repair(fetch, tmp_path):
    start, tests = "function f(): number {\n", "declare var require: any;\nf();"

    def row(task, body):
        return {"instance_id": task, "prompt": start, "compilable": f"{start}{body}}}\n\n{tests}"}

    files = {}
    for name in ("humaneval", "mbpp"):
        right, wrong = row(f"{name}_10_f", "return 1;"), row(f"{name}_9_f", "return '';")
        results = f"results_paper/{name}_google_gemma-2-2b-it_s=0_t=1_synth_nc.jsonl"
        repairs = f"repair_datasets/{name}_repair_dataset.jsonl"
        files[f"experiments/main/{results}"] = lines(right, wrong)
        files[f"experiments/main/{repairs}"] = lines(right, wrong, wrong)
    assert fetch("typescript", files)[0] == 0
    problems = read_problems(tmp_path / "tasks/mbpp.jsonl")
    assert [(each.id, each.tests) for each in problems] == [
        ("mbpp_9_f", tests),
        ("mbpp_10_f", tests),
    ]
    (repair,) = repair_problems(tmp_path / "tasks/repair.jsonl", problems)
    assert repair.id == "mbpp_9_f#1" and "return '';}\n```" in repair.request
