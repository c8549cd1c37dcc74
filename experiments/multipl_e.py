"""Reads MultiPL-E's TypeScript tasks, in the forms in which they are published."""

import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from chopchop.errors import ChopChopError
from chopchop.experiments.rows import read_rows

_SIGNATURE = re.compile(r"^function\s+[\w$]+\s*[(<]", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Problem:
    """A comment and a signature to continue, and the tests to append."""

    id: str
    prompt: str
    tests: str

    @property
    def request(self) -> str:
        """The comment above the signature, as plain text."""
        lines = self.prompt[: self._signature_start].splitlines()
        return "\n".join(line.removeprefix("//").strip() for line in lines).strip()

    @property
    def signature(self) -> str:
        """`function f(n: number): number`, without the brace."""
        return self.prompt[self._signature_start :].rstrip().removesuffix("{").rstrip()

    @property
    def _signature_start(self) -> int:
        return [found.start() for found in _SIGNATURE.finditer(self.prompt)][-1]


def read_problems(path: str | PathLike[str]) -> list[Problem]:
    """The tasks of a JSON Lines file, a JSON array, or a Parquet file of the data set."""
    problems = []
    for name, (where, row) in read_rows(Path(path), "prompt", "tests").items():
        if row.get("language", "ts") != "ts":
            raise ChopChopError(f"{where}: the task's language is {row['language']!r}, not 'ts'")
        if not _SIGNATURE.search(row["prompt"]):
            raise ChopChopError(f"{where}: no line of the prompt starts a `function`")
        problems.append(Problem(name, row["prompt"], row["tests"]))
    return problems
