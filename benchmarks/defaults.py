"""How often the code of each decoding setting passes its tests. This chooses the defaults.

    CHOPCHOP_DATA=... python -m benchmarks.defaults RECORDS.jsonl

The tasks are MBPP's, without the 72 of the paper. Records are appended, so a run can be resumed.
"""

import argparse
import json
import os
import random
import sys
from pathlib import Path
from typing import Any

from chopchop import generate, load_model
from chopchop.experiments.execution import Runner
from chopchop.experiments.multipl_e import Problem, read_problems
from chopchop.experiments.tsc import Tsc
from chopchop.pruners.typescript import well_typed

VERSION = 1
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
INVALID_TESTS = {405, 563, 580, 612, 725, 791}
ROWS_AT_ONCE = 72

BASE: dict[str, Any] = {
    "constraint": well_typed(),
    "temperature": 0.0,
    "budget": True,
    "max_backtracks": 16,
    "heal": True,
    "min_mass": 0.0,
    "strategy": "mask",
}
SETTINGS: dict[str, dict[str, Any]] = {
    "no constraint": {"constraint": None},
    "masking alone": {"budget": False, "max_backtracks": 0, "heal": False},
    "with the budget": {"heal": False},
    "with the budget and healing (base)": {},
    "base, `forward_calls=False`": {"constraint": well_typed(forward_calls=False)},
    "base, `min_mass=0.1`": {"min_mass": 0.1},
    "base, `min_mass=0.5`": {"min_mass": 0.5},
    "base, `temperature=0.5`": {"temperature": 0.5},
    "base, `temperature=1`": {"temperature": 1.0},
    'base, `temperature=0.5`, `strategy="smc"`': {"temperature": 0.5, "strategy": "smc"},
}


def tuning_tasks(data: Path, count: int) -> list[Problem]:
    def number(name: str) -> int:
        return int(name.split("_")[1])

    paper = data / "paper/experiments/typescript/benchmarks/mbpp_benchmarks"
    kept_out = INVALID_TESTS | {number(folder.name) for folder in paper.glob("mbpp_*")}
    if kept_out == INVALID_TESTS:
        sys.exit(f"the paper's tasks, which must be left out, are not in {paper}")
    problems = read_problems(data / "typescript_tasks/mbpp.jsonl")
    problems = [problem for problem in problems if number(problem.id) not in kept_out]
    random.Random(0).shuffle(problems)
    return problems[:count]


def measure(model: Any, rows: list[tuple[Problem, str]], tsc: Tsc) -> list[dict[str, Any]]:
    """A task's settings share a seed and a batch, so they share the work until they part."""
    results = generate(
        model,
        [f"{task.request}\nAnswer with the TypeScript function alone." for task, _ in rows],
        prefix=[task.signature + " {\n" for task, _ in rows],
        seed=[int(task.id.split("_")[1]) for task, _ in rows],
        fence="typescript",
        max_tokens=128,
        particles=4,
        batch_size=len(rows),
        **{key: [SETTINGS[name].get(key, BASE[key]) for _, name in rows] for key in BASE},
    )
    if any(result.stop_reason == "interrupted" for result in results):
        sys.exit(130)
    runner, records = Runner(tsc), []
    verdicts: dict[tuple[str, str], tuple[bool, bool]] = {}
    for (task, name), result in zip(rows, results, strict=True):
        if (key := (task.id, result.text)) not in verdicts:
            compiles = not tsc.errors(result.text)
            verdicts[key] = compiles, compiles and runner.run(result.text, task.tests).passed
        compiles, passes = (result.finished and verdict for verdict in verdicts[key])
        records.append(
            {
                "version": VERSION,
                "task": task.id,
                "setting": name,
                "text": result.text,
                "finished": result.finished,
                "forced": result.stop_reason == "budget",
                "compiles": compiles,
                "passes": passes,
                "backtracks": result.backtracks,
            }
        )
    return records


def table(records: list[dict[str, Any]]) -> str:
    lines = [
        "| setting | runs | finished | forced endings | compile | pass the tests | backtracks |",
        "| --- | ---: | ---: | ---: | ---: | ---: | ---: |",
    ]
    for name in SETTINGS:
        own = [record for record in records if record["setting"] == name]
        columns = ("finished", "forced", "compiles", "passes", "backtracks")
        sums = " | ".join(str(sum(record[column] for record in own)) for column in columns)
        lines.append(f"| {name} | {len(own)} | {sums} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--tasks", type=int, default=40)
    parser.add_argument("--no-smc", action="store_true", help="leave out the dearest setting")
    arguments = parser.parse_args()
    if not (data := os.environ.get("CHOPCHOP_DATA")):
        sys.exit("set CHOPCHOP_DATA to the folder of data sets (see docs/development.md)")
    path = arguments.records
    records = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    if any(record.get("version") != VERSION for record in records):
        sys.exit(f"{path} does not hold records of version {VERSION}")
    measured = {(record["task"], record["setting"]) for record in records}
    rows = [
        (task, name)
        for task in tuning_tasks(Path(data), arguments.tasks)
        for name, setting in SETTINGS.items()
        if (task.id, name) not in measured and not (arguments.no_smc and "strategy" in setting)
    ]
    if rows:
        model = load_model(MODEL)
        with Tsc() as tsc:
            for start in range(0, len(rows), ROWS_AT_ONCE):
                print(f"{len(rows) - start} runs to go", file=sys.stderr)
                fresh = measure(model, rows[start : start + ROWS_AT_ONCE], tsc)
                with path.open("a") as file:
                    file.writelines(json.dumps(record) + "\n" for record in fresh)
                records += fresh
    print(table(records))


if __name__ == "__main__":
    main()
