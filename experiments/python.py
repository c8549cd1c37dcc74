"""Python functions, judged by the compiler, by mypy and by their tests."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from chopchop import ChopChopError, Constraint, Objection
from chopchop.experiments.benchmark import Benchmark, Task, Verdict, require_switches
from chopchop.experiments.execution import Execution, run_limited
from chopchop.experiments.offline import PYTHON_PROBE, offline_command
from chopchop.experiments.prompt_examples import examples_in
from chopchop.experiments.rows import read_rows

SHIPPED = Path(__file__).parent / "tasks/python.jsonl"
_SYSTEM = (
    "You are a Python programmer. Answer with the whole code in one python block, without "
    "examples, tests or explanations."
)
_IMPORT = re.compile(r"^(?:import|from) +(\w+)", re.MULTILINE)
# mypy's complaints about programs that use only what exists, and that contradict no annotation.
_MATTERS_OF_STYLE = "assignment var-annotated return no-redef has-type union-attr misc".split()


class PythonRunner:
    """Runs each program in a process of its own, with limits and no network.

    On a machine that cannot keep it from the network, making a runner is an error unless
    `allow_network` is true.
    """

    def __init__(
        self, *, seconds: int = 5, megabytes: int = 1024, allow_network: bool = False
    ) -> None:
        python = [sys.executable, "-I", "-B"]
        offline = offline_command(python, PYTHON_PROBE)
        if offline is None and not allow_network:
            raise ChopChopError(
                "the tests would run generated code with access to the network, which this "
                "machine has no way to bar. Accept that with `allow_network = true` in the "
                "benchmark's table of the config."
            )
        self._command = [*(offline or python), str(Path(__file__).with_name("python_child.py"))]
        self._limits = seconds, megabytes

    def run(self, code: str, tests: str) -> Execution:
        """Runs the program and then its tests, which raise if it is wrong."""
        return run_limited(self._command, {"code": code, "tests": tests}, *self._limits)


class Python(Benchmark):
    """`tasks` has rows as HumanEval's. Without it, the shipped tasks are used.

    `allow_network` lets the tests run where generated code cannot be kept from the network. With
    `prefer_examples`, a search's candidate that gets the prompt's examples right is taken first.
    """

    def __init__(
        self, tasks: Path | None = None, allow_network: bool = False, prefer_examples: bool = False
    ) -> None:
        require_switches(allow_network=allow_network, prefer_examples=prefer_examples)
        self._file, self._allow_network = tasks or SHIPPED, allow_network
        self._prefer_examples = prefer_examples
        # The modes of a task often write the same program, and mypy is slow to start.
        self._objection = lru_cache(1024)(self._first_objection)

    def tasks(self, protocol: str) -> Iterator[Task]:
        for name, row in self._rows.items():
            request = f"Complete this code.\n\n```python\n{row['prompt'].strip()}\n```"
            yield Task(name, request, _SYSTEM, row["prompt"], "python", {"tests": _tests(row)})

    @cached_property
    def _rows(self) -> dict[str, dict[str, Any]]:
        rows = read_rows(self._file, "prompt", "entry_point", "tests")
        kept = {name: row for name, (_, row) in rows.items() if not self._is_outdated(row)}
        if len(kept) < len(rows):
            warnings.warn(
                f"{self._file}: {len(rows) - len(kept)} of {len(rows)} tasks are left out, since "
                "their own solutions fail with the libraries that are installed",
                stacklevel=2,
            )
        return kept

    def _is_outdated(self, row: dict[str, Any]) -> bool:
        uses_library = not sys.stdlib_module_names.issuperset(_IMPORT.findall(row["prompt"]))
        if not (uses_library and isinstance(row.get("solution"), str)):
            return False
        return not self._runner.run(row["prompt"] + row["solution"], _tests(row)).passed

    def limits(self, protocol: str) -> Mapping[str, Any]:
        return {"max_tokens": 400}

    def constraint(self, task: Task) -> Constraint:
        return self._valid_program

    def check(self, task: Task, text: str, protocol: str) -> bool:
        return self._objection(text) is None

    def looks_right(self, task: Task, text: str, protocol: str) -> bool:
        examples = examples_in(task.prefix) if self._prefer_examples else []
        checks = "".join(f"assert ({call}\n) == ({value}\n)\n" for call, value in examples)
        return not checks or self._runner.run(text, checks).passed

    def judge(self, task: Task, text: str, protocol: str) -> Verdict:
        objection, outcome = self._objection(text), self._runner.run(text, task.data["tests"])
        verdict: dict[str, bool | str] = {"success": objection is None, "passes": outcome.passed}
        if objection is not None:
            verdict["note"] = objection.reason
        if not outcome.passed:
            verdict["tests"] = outcome.error or outcome.status
        return verdict

    def versions(self) -> Mapping[str, str]:
        # If these cannot run, say so before anything is generated.
        _ = self._runner, [judge("") for judge in self._judges]
        return {"mypy": version("mypy")}

    def _first_objection(self, text: str) -> Objection | None:
        answers = (judge(text) for judge in self._judges)
        try:
            return next((answer for answer in answers if isinstance(answer, Objection)), None)
        except ChopChopError as error:  # mypy crashes on a program that is nested very deeply.
            return Objection(str(error))

    @cached_property
    def _judges(self) -> list[Callable[[str], bool | Objection]]:
        from chopchop.pruners.python.judges import Mypy, compiles

        lenient = [f"--disable-error-code={code}" for code in _MATTERS_OF_STYLE]
        return [compiles, Mypy(flags=["--check-untyped-defs", *lenient])]

    @cached_property
    def _valid_program(self) -> Constraint:
        from chopchop.pruners.python import valid_program

        return valid_program()

    @cached_property
    def _runner(self) -> PythonRunner:
        return PythonRunner(allow_network=self._allow_network)


def _tests(row: Mapping[str, Any]) -> str:
    argument = "" if row["entry_point"] == "none" else row["entry_point"]
    return f"{row['tests']}\ncheck({argument})\n"
