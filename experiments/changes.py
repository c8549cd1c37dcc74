"""Whether a recorded run still means what the config says, and if not, what has changed."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.experiments.plan import Run
from chopchop.experiments.records import Key, Record
from chopchop.files import read_text

_VERSION = 1
"""Of the file `RECORDS.imports`."""


class Changes:
    """Compares the records of a file with the runs that are planned.

    A record may lack `imports`, the digests of the modules that its plug-ins import. It is then
    held to those modules as a sweep first found them, which `RECORDS.imports` remembers.
    """

    def __init__(self, path: Path, records: Iterable[Record], runs: Mapping[Key, Run]) -> None:
        self._runs = runs
        self._first_found: dict[str, Any] = {}
        lacking = {
            _plug_ins_of(record): imports
            for record in records
            if "imports" not in record.config
            and record.key in runs
            and (imports := runs[record.key].config["imports"])
        }
        if lacking:
            self._first_found = _remember(Path(f"{path}.imports"), lacking)

    def of(self, record: Record) -> str | None:
        """The first difference, in words, or None if there is none or the run is not planned."""
        if record.key not in self._runs:
            return None
        recorded, planned = dict(record.config), self._runs[record.key].config
        recorded.setdefault("imports", self._first_found.get(_plug_ins_of(record), {}))
        return None if recorded == planned else _difference(recorded, planned)


def _plug_ins_of(record: Record) -> str:
    """Runs with the same benchmark, model and mode have the same plug-ins."""
    return json.dumps([record.key.benchmark, record.key.model, record.key.mode])


def _remember(path: Path, found: dict[str, Any]) -> dict[str, Any]:
    """What the file holds, after adding the entries of `found` that it lacked."""
    stored: dict[str, Any] = {}
    if path.exists():
        try:
            content = json.loads(read_text(path))
            stored = dict(content["imports"])
            if content["version"] != _VERSION:
                raise ValueError(f"its version is {content['version']!r}, and we read {_VERSION}")
        except (ValueError, TypeError, KeyError) as error:
            raise ChopChopError(f"cannot read {path}: {error}. Delete it to go on.") from None
    if found.keys() - stored.keys():
        stored = found | stored
        try:
            path.write_text(json.dumps({"version": _VERSION, "imports": stored}), "utf-8")
        except OSError as error:
            raise ChopChopError(f"cannot write {path}: {error.strerror}") from error
    return stored


def _difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    name = next(name for name in {**old, **new} if old.get(name, ...) != new.get(name, ...))
    before, now = old.get(name, "not set"), new.get(name, "not set")
    if name == "task":
        return "the task was edited"
    if name.endswith(".py"):
        what = "added" if name not in old else "edited" if name in new else "removed"
        return f"{name} was {what}"
    if isinstance(before, Mapping) and isinstance(now, Mapping):
        return _difference(before, now)
    return f"{name} was {before} and is {now}"
