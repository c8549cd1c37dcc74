"""MultiPL-E's TypeScript tasks, and programs to repair, from the results of Mündler et al.

Each row of those results has a task's prompt, and a model's program with the task's tests appended.
"""

from pathlib import Path

from chopchop.experiments.rows import numbered_rows
from chopchop.experiments.sources.data_set import Converted, DataSet, Rows
from chopchop.experiments.tsc import Tsc

_START_OF_TESTS = "declare var require: any;"
_SETS = ("humaneval", "mbpp")
_RESULTS = "experiments/main/results_paper/{}_google_gemma-2-2b-it_s=0_t=1_synth_nc.jsonl"
_REPAIRS = "experiments/main/repair_datasets/{}_repair_dataset.jsonl"


def _program_and_tests(text: str) -> tuple[str, str]:
    start = text.rindex(_START_OF_TESTS)
    return text[:start].rstrip() + "\n", text[start:]


def _tasks(path: Path) -> Rows:
    """In the order of the number in each name, such as `mbpp_3_is_not_prime`."""
    tasks = [
        {
            "id": row["instance_id"],
            "prompt": row["prompt"],
            "tests": _program_and_tests(row["compilable"])[1],
        }
        for _, row in numbered_rows(path)
    ]
    return sorted(tasks, key=lambda task: int(task["id"].split("_")[1]))


def _repairs(*paths: Path) -> Rows:
    """Leaves out repeated programs, and those that compile with our options of the compiler."""
    programs = dict.fromkeys(
        (row["instance_id"], _program_and_tests(row["compilable"])[0])
        for path in paths
        for _, row in numbered_rows(path)
    )
    with Tsc() as compiler:
        return [{"task": task, "code": code} for task, code in programs if compiler.errors(code)]


TYPESCRIPT = DataSet(
    "https://github.com/eth-sri/type-constrained-code-generation.git",
    "0cba132d35d9277d0538292d1bdbabb88a5a447a",
    {
        **{f"{name}.jsonl": Converted(_tasks, [_RESULTS.format(name)]) for name in _SETS},
        "repair.jsonl": Converted(_repairs, [_REPAIRS.format(name) for name in _SETS]),
    },
)
