"""Fetches the files of a data set from a git repository, and writes them as JSON Lines."""

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.experiments.artifact import check_out

Rows = list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Converted:
    """How one of our files is made. `rows` is called with the path of each of the `sources`."""

    rows: Callable[..., Rows]
    sources: Sequence[str]


@dataclass(frozen=True, slots=True)
class DataSet:
    """A repository at a pinned commit, and the files that we make of it, by their names."""

    url: str
    commit: str
    files: Mapping[str, Converted]

    def fetch(self, folder: Path) -> None:
        """Writes those of the files that `folder` lacks. Each is either whole or absent."""
        missing = {name: how for name, how in self.files.items() if not (folder / name).exists()}
        if not missing:
            return
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                sources = [source for how in missing.values() for source in how.sources]
                check_out(self.url, self.commit, clone := Path(scratch, "clone"), *sources)
                for name, how in missing.items():
                    lines = "".join(json.dumps(row) + "\n" for row in self._rows(how, clone))
                    Path(scratch, name).write_text(lines, encoding="utf-8")
                    Path(scratch, name).rename(folder / name)
        except OSError as error:
            raise ChopChopError(f"cannot write {folder}: {error.strerror}") from error

    def _rows(self, how: Converted, clone: Path) -> Rows:
        try:
            return how.rows(*[clone / source for source in how.sources])
        except (LookupError, TypeError, ValueError, EOFError, OSError) as error:
            raise ChopChopError(
                f"{how.sources[0]} at commit {self.commit} is not in the form that it was "
                f"published in: {type(error).__name__}: {error}"
            ) from error
