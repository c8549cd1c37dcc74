"""Judges of a whole program: CPython's compiler, and mypy."""

from __future__ import annotations

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

from chopchop import ChopChopError, Objection

from .environment import interpreter_of


def _offset(text: str, line: int | None, column: int | None) -> int | None:
    """Lines count from 1, and columns from 0."""
    if not line or line < 1:
        return None
    return sum(len(each) + 1 for each in text.split("\n")[: line - 1]) + max(column or 0, 0)


def compiles(text: str) -> bool | Objection:
    """Whether CPython's `compile` accepts the text. Nothing is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<program>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return Objection(error.msg, _offset(text, error.lineno, (error.offset or 1) - 1))
    except (ValueError, RecursionError, MemoryError) as error:
        return Objection(str(error) or "the program is nested too deeply")
    return True


class Mypy:
    """A judge for `checked_by`: mypy must report no error in the program.

        valid_program().checked_by(Mypy(flags=["--strict"]))

    `environment` and `source` mean what they mean for `valid_program`. No configuration file is
    read, so no plugin runs. A run may take `seconds`.
    """

    def __init__(
        self,
        *,
        environment: str | os.PathLike[str] | None = None,
        source: str | os.PathLike[str] | None = None,
        flags: Iterable[str] = ("--check-untyped-defs",),
        seconds: float = 300,
    ) -> None:
        if importlib.util.find_spec("mypy") is None:
            raise ChopChopError("this judge needs mypy: pip install 'chopchop-decoding[mypy]'")
        if isinstance(flags, str):
            raise ChopChopError(f"flags must be a list of strings, such as [{flags!r}]")
        self._interpreter = sys.executable if environment is None else interpreter_of(environment)
        self._source = "" if source is None else str(source_folder(source))
        self._flags, self._seconds = tuple(flags), seconds
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_folder": None}

    def __call__(self, text: str) -> bool | Objection:
        # The folder keeps mypy's cache, so that only the first program waits for its libraries.
        self._folder = folder = self._folder or tempfile.TemporaryDirectory(prefix="chopchop-mypy-")
        with tempfile.TemporaryDirectory(dir=folder.name) as place:
            (Path(place) / "__main__.py").write_bytes(text.encode())
            ended = self._run(place, Path(folder.name) / "cache")
        reports = [json.loads(line) for line in ended.stdout.splitlines() if line.startswith("{")]
        errors = [each for each in reports if each["severity"] == "error"]
        for error in errors:
            if error["file"] == "__main__.py":
                reason = f"mypy: {error['message']} [{error['code']}]"
                return Objection(reason, _offset(text, error["line"], error["column"]))
        if ended.returncode:
            output = (ended.stderr or ended.stdout).strip()
            raise ChopChopError(f"mypy could not check the program: {output[-500:]}")
        return True

    def _run(self, place: str, cache: Path) -> subprocess.CompletedProcess[str]:
        command = [
            *(sys.executable, "-m", "mypy", "--config-file=", "--output=json"),
            *("--follow-imports=silent", "--disable-error-code=import-untyped"),
            *(f"--cache-dir={cache}", f"--python-executable={self._interpreter}", *self._flags),
        ]
        try:
            return subprocess.run(
                [*command, "__main__.py"],
                cwd=place,
                env={**os.environ, "MYPYPATH": self._source, "PYTHONUTF8": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                timeout=self._seconds,
            )
        except subprocess.TimeoutExpired:
            raise ChopChopError(
                f"mypy took more than {self._seconds} seconds. Raise its judge's `seconds`."
            ) from None


def source_folder(source: str | os.PathLike[str]) -> Path:
    """The folder from which the user's modules are imported. A package stands for its parent."""
    if not isinstance(source, str | os.PathLike):
        raise ChopChopError(f"source must be the path of a folder, not {source!r}")
    if not (folder := Path(source).expanduser().resolve()).is_dir():
        raise ChopChopError(f"source: {folder} is not a folder")
    while (folder / "__init__.py").is_file() and folder != folder.parent:
        folder = folder.parent
    return folder
