"""Reads MultiPL-E's TypeScript tasks, in the forms in which they are published."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from chopchop.errors import ChopChopError
from chopchop.experiments.rows import numbered_rows, read_rows
from chopchop.files import plain_lines

_SIGNATURE = re.compile(r"^function\s+[\w$]+\s*[(<]", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Problem:
    """A comment and a signature to continue, and the tests to append."""

    id: str
    prompt: str
    tests: str
    remark: str = ""
    """What the request says after the comment."""

    @property
    def request(self) -> str:
        """The comment above the signature, as plain text."""
        lines = self.prompt[: self._signature_start].splitlines()
        comment = "\n".join(line.removeprefix("//").strip() for line in lines).strip()
        return comment + self.remark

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


def repair_problems(path: Path, problems: Sequence[Problem]) -> list[Problem]:
    """A problem for each row whose `task` is one of these. Its `code` does not compile."""
    by_id, counts, found = {each.id: each for each in problems}, Counter[str](), []
    for where, row in numbered_rows(path):
        if not isinstance(row, dict) or not all(
            isinstance(row.get(name), str) for name in ("task", "code")
        ):
            raise ChopChopError(f"{where}: expected an object with task and code")
        if problem := by_id.get(row["task"]):
            counts[problem.id] += 1
            remark = (
                "\n\nThis solution does not compile. Write it again without its errors.\n\n"
                f"```typescript\n{plain_lines(row['code']).strip()}\n```"
            )
            found.append(replace(problem, id=f"{problem.id}#{counts[problem.id]}", remark=remark))
    if not found:
        raise ChopChopError(f"no row of {path} names one of the tasks, such as {problems[0].id}")
    return found
