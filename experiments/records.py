"""The records of a sweep: one line of JSON for each run, appended as it finishes."""

import dataclasses
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import GenericAlias
from typing import Any, BinaryIO, NamedTuple, Self

from chopchop.errors import ChopChopError
from chopchop.files import decode, plain_lines, read_bytes

VERSION = 1
_START = '{"version":'


class Key(NamedTuple):
    """What tells one run from every other."""

    benchmark: str
    protocol: str
    model: str
    mode: str
    temperature: float
    seed: int
    task: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One run. docs/experiments.md describes the fields."""

    key: Key
    config: Mapping[str, Any]
    success: bool = False
    passes: bool | None = None
    finished: bool = False
    stop_reason: str = "error"
    error: str | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)
    text: str = ""
    tokens: int = 0
    total_tries: int = 0
    tries: Mapping[int, int] = field(default_factory=dict)
    forced_tokens: int = 0
    backtracks: int = 0
    attempts: int = 1
    check_seconds: float = 0.0
    seconds: float = 0.0
    forward_passes: int | None = None
    revision: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)

    def line(self) -> bytes:
        fields = {f.name: getattr(self, f.name) for f in dataclasses.fields(self)}
        if self.forward_passes is None:  # An older record has none, and stays as it was written.
            del fields["forward_passes"]
        row = {"version": VERSION} | fields.pop("key")._asdict() | fields
        return json.dumps(row, separators=(",", ":")).encode() + b"\n"


def read_records(*paths: Path) -> list[Record]:
    """The records of all the files. A last line that was cut short is left out."""
    records: dict[Key, Record] = {}
    for path in paths:
        # A file system may fill with zeros what it had not yet written.
        lines = plain_lines(decode(read_bytes(path).rstrip(b"\0"), str(path))).split("\n")
        if _is_torn(lines[-1]):
            lines.pop()
        for number, line in enumerate(lines, 1):
            if line.strip():
                record = _record(line, f"{path}, line {number}")
                if records.setdefault(record.key, record) != record:
                    raise ChopChopError(
                        f"{path}, line {number}: this run already has another record "
                        f"({', '.join(map(str, record.key))}). Keep one of the two."
                    )
    return list(records.values())


def _is_torn(line: str) -> bool:
    if not _START.startswith(line[: len(_START)]):
        return False
    try:
        json.loads(line)
    except json.JSONDecodeError:
        return True
    return False


def _record(line: str, where: str) -> Record:
    try:
        row = json.loads(line)
        if (version := row.pop("version")) != VERSION:
            raise ChopChopError(f"{where}: a record of version {version!r}; we read {VERSION}")
        _check_types(row)
        key = Key(*(row.pop(name) for name in Key._fields))
        tries = {int(count): int(tokens) for count, tokens in row.pop("tries").items()}
        return Record(key=key, tries=tries, **row)
    except KeyError as error:
        raise ChopChopError(f"{where}: this is no record of a sweep: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise ChopChopError(f"{where}: this is no record of a sweep: {error}") from None


def _check_types(row: Mapping[str, Any]) -> None:
    """An edited file must not turn `"false"` into a success."""
    for name, kind in (Key.__annotations__ | Record.__annotations__).items():
        if name == "key" or name not in row:
            continue
        if kind is float:
            fits = type(row[name]) in (int, float) and math.isfinite(row[name])
        else:
            fits = isinstance(row[name], dict if isinstance(kind, GenericAlias) else kind)
        if not fits:
            raise ValueError(f"`{name}` cannot be {row[name]!r:.40}")
    if not all(isinstance(row["config"][name], str) for name in ("kind", "constraint")):
        raise ValueError("its `config` names no kind and constraint")


class RecordFile:
    """A file of records that one sweep at a time may add to. Use it in a `with`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = self._open()
        try:
            self.records = {record.key: record for record in read_records(path)}
            if read_bytes(path) != _lines(self.records.values()):
                self._rewrite()
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, record: Record) -> None:
        """Puts the record on the disk, unless its run already has one."""
        if record.key not in self.records:
            _write(self._file, record.line())
            self.records[record.key] = record

    def set_aside(self, chosen: Callable[[Record], bool]) -> None:
        """Moves records to `NAME.replaced`, so that their runs are made again."""
        if leaving := list(filter(chosen, self.records.values())):
            with open(f"{self.path}.replaced", "ab") as file:
                _write(file, _lines(leaving))
            for record in leaving:
                del self.records[record.key]
            self._rewrite()

    def _rewrite(self) -> None:
        draft = Path(f"{self.path}.draft")
        with draft.open("wb") as file:
            _write(file, _lines(self.records.values()))
        self._file.close()
        draft.replace(self.path.resolve())
        self._file = self._open()

    def _open(self) -> BinaryIO:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            file = self.path.open("ab", buffering=0)
        except OSError as error:
            raise ChopChopError(f"cannot write {self.path}: {error.strerror}") from error
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.close()
                raise ChopChopError(f"another sweep is writing {self.path}") from None
        return file


def _lines(records: Iterable[Record]) -> bytes:
    return b"".join(record.line() for record in records)


def _write(file: BinaryIO, data: bytes) -> None:
    try:
        while data:
            data = data[file.write(data) :]
        file.flush()
        os.fsync(file.fileno())
    except OSError as error:
        raise ChopChopError(f"cannot write {file.name}: {error.strerror}") from error
