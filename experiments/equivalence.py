"""The equivalence benchmark: refactor a program, judged by evaluation and by an e-graph."""

from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from chopchop import Constraint
from chopchop.errors import ChopChopError
from chopchop.experiments import artifact as paper
from chopchop.experiments.benchmark import Benchmark, Task, Verdict
from chopchop.experiments.equivalence_judge import Judge
from chopchop.experiments.rows import read_rows

SHIPPED = Path(__file__).parent / "tasks/equivalence.jsonl"
_SYSTEM = """\
Rewrite the program so that it is easier to read and has the same value. Answer with code alone.
A program is made of names, integers, + - * /, calls such as `pow x 2`, and bindings of new names:
let total = a + b in
sqrt total / 2"""
_DELIMITED = "\nStart and end the answer with ```, so that it is one code block."


class Refactoring(Benchmark):
    """The tasks of the file `tasks`, or the paper's in `artifact`, or else the shipped ones.

    `delimited` asks for the program inside a code fence.
    """

    def __init__(
        self, tasks: Path | None = None, artifact: Path | None = None, delimited: bool = False
    ) -> None:
        if not isinstance(delimited, bool):
            raise ChopChopError(f"delimited must be true or false, not {delimited!r}")
        self._file = tasks
        self._artifact = artifact
        self._delimited = delimited

    def tasks(self, protocol: str) -> Iterator[Task]:
        system = paper.system_message(self._artifact, "equivalence") if self._artifact else _SYSTEM
        if self._artifact and not self._file:
            references = paper.references(self._artifact)
        else:
            rows = read_rows(self._file or SHIPPED, "reference")
            references = {name: row["reference"] for name, (_, row) in rows.items()}
        for name, reference in references.items():
            yield Task(
                name,
                f"The original program is:\n{reference}",
                system + _DELIMITED if self._delimited else system,
                fence="" if self._delimited else None,
                # The paper's pruner lets a binding go unused. By default ours does not.
                data={"reference": reference, "unused_bindings": protocol == "paper"},
            )

    def limits(self, protocol: str) -> Mapping[str, Any]:
        return {"max_tokens": 100, "max_tries": 300} if protocol == "paper" else {"max_tokens": 100}

    def constraint(self, task: Task) -> Constraint:
        from chopchop.pruners.equivalence import equivalent_to

        return equivalent_to(task.data["reference"], unused_bindings=task.data["unused_bindings"])

    def check(self, task: Task, text: str, protocol: str) -> bool:
        return Judge(task.data["reference"])(text).equivalent

    def judge(self, task: Task, text: str, protocol: str) -> Verdict:
        reference = task.data["reference"]
        verdict = Judge(reference)(text)
        # A copy of the reference is a success too, and a reader should know how many there are.
        is_copy = _letters(text) == _letters(reference)
        return {"success": verdict.equivalent, "reason": verdict.reason, "copy": is_copy}

    def versions(self) -> Mapping[str, str]:
        try:
            return {"egglog": metadata.version("egglog")}
        except metadata.PackageNotFoundError:
            raise ChopChopError(
                'this needs egglog. In a checkout of ChopChop, run: pip install ".[experiments]"'
            ) from None


def _letters(program: str) -> str:
    return "".join(program.replace("(", " ").replace(")", " ").split())
