"""Reads and checks the config file of a sweep."""

import dataclasses
import difflib
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chopchop.decoding.request import Request
from chopchop.errors import ChopChopError
from chopchop.files import read_text

VERSION = 1
SHIPPED = Path(__file__).parent / "configs"
CONSTRAINTS = ("none", "grammar", "semantic")

_AXES = ("modes", "temperatures", "seeds")
_KEYS = ("version", "protocol", "models", *_AXES, "batch_size", "benchmarks", "custom_modes")
_SET_BY_THE_SWEEP = {*"prompt constraint system prefix suffix fence temperature seed".split()}
_OPTIONS = [f.name for f in dataclasses.fields(Request) if f.name not in _SET_BY_THE_SWEEP]


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    load: str | None = None
    """`file.py:function` that returns the model, where `load_model` cannot."""
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Mode:
    """A constraint and a strategy."""

    name: str
    constraint: str
    """One of `CONSTRAINTS`, or `file.py:function` from a task to its constraint."""
    retry: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Suite:
    """One benchmark of the config, and the axes along which it is swept."""

    name: str
    kind: str
    arguments: Mapping[str, Any]
    modes: tuple[Mode, ...]
    temperatures: tuple[float, ...]
    seeds: tuple[int, ...]
    options: Mapping[str, Any]
    first: int | None


@dataclass(frozen=True, slots=True)
class Config:
    folder: Path
    protocol: str
    models: tuple[Model, ...]
    suites: tuple[Suite, ...]
    batch_size: int


BUILT_IN_MODES = (
    Mode("unconstrained", "none"),
    Mode("grammar", "grammar"),
    Mode("semantic", "semantic"),
    Mode("retry", "none", retry=True),
)
_BEAMS = {"strategy": "beam", "beams": 4, "length_penalty": 1.0}
SEARCH_MODES = (
    Mode("beam", "semantic", retry=True, options=_BEAMS),
    Mode("beam-filtered", "none", retry=True, options=_BEAMS),
)
"""These run only where `modes` names them, and a custom mode may take one's name."""


def read_config(name: str | Path) -> Config:
    """The config in a file, or the shipped one of that name."""
    path = Path(name)
    if not path.is_file():
        shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.toml"))}
        if str(name) not in shipped:
            raise ChopChopError(f"{name} is no file, and no shipped config ({', '.join(shipped)})")
        path = shipped[str(name)]
    text = read_text(path)
    try:
        return _config(tomllib.loads(text), path.resolve().parent)
    except (tomllib.TOMLDecodeError, ChopChopError) as error:
        raise ChopChopError(f"{name}: {error}") from None


def _config(table: dict[str, Any], folder: Path) -> Config:
    if (version := table.get("version", VERSION)) != VERSION:
        raise ChopChopError(f"this is a config of version {version!r}, and we read {VERSION}")
    _known(table, _KEYS, "key")
    protocol = table.get("protocol", "ours")
    _known([protocol], ("ours", "paper"), "protocol")
    models = tuple(map(_model, _list(table.get("models"), "models", (str, dict))))
    _list([model.name for model in models], "models", (str,))
    modes = {mode.name: mode for mode in BUILT_IN_MODES}
    axes = {"modes": list(modes), "temperatures": [0.5], "seeds": [0]}
    for name, entry in _tables(table, "custom_modes").items():
        if name in modes:
            raise ChopChopError(f"custom_modes.{name}: a built-in mode has that name")
        modes[name] = _mode(name, dict(entry))
    axes |= {"modes": list(modes)} | {key: table[key] for key in _AXES if key in table}
    modes = {mode.name: mode for mode in SEARCH_MODES} | modes
    benchmarks = _tables(table, "benchmarks")
    if not benchmarks:
        raise ChopChopError("there is no benchmark. Add a table such as [benchmarks.typescript].")
    suites = tuple(_suite(name, axes | entry, modes) for name, entry in benchmarks.items())
    return Config(folder, protocol, models, suites, _count(table, "batch_size") or 16)


def _model(entry: str | dict[str, Any]) -> Model:
    options = {"name": entry} if isinstance(entry, str) else dict(entry)
    name, load = options.pop("name", None), options.pop("load", None)
    if not isinstance(name, str) or not isinstance(load, str | None):
        raise ChopChopError(f"a model needs a `name`, and `name` and `load` are strings: {entry}")
    return Model(name, load, options)


def _mode(name: str, entry: dict[str, Any]) -> Mode:
    try:
        _known(entry, ("constraint", "retry", *_OPTIONS), "key")
        constraint, retry = entry.pop("constraint", "semantic"), entry.pop("retry", False)
        if not isinstance(constraint, str) or not (constraint in CONSTRAINTS or ":" in constraint):
            raise ChopChopError(
                f"constraint must be {', '.join(CONSTRAINTS)} or file.py:function, "
                f"not {constraint!r}"
            )
        if not isinstance(retry, bool):
            raise ChopChopError(f"retry must be true or false, not {retry!r}")
        # TOML has no null, so `false` lifts a limit.
        lifted = {f.name for f in dataclasses.fields(Request) if str(f.type).endswith("| None")}
        options: dict[str, Any] = {
            key: None if value is False and key in lifted else value for key, value in entry.items()
        }
        Request(prompt="", fence=True, **options)
    except ChopChopError as error:
        raise ChopChopError(f"custom_modes.{name}: {error}") from None
    return Mode(name, constraint, retry, options)


def _suite(name: str, entry: dict[str, Any], modes: Mapping[str, Mode]) -> Suite:
    kind = entry.get("kind", name)
    if not isinstance(kind, str):
        raise ChopChopError(f"benchmarks.{name}: kind must be a string, not {kind!r}")
    names = _list(entry["modes"], "modes", (str,))
    _known(names, modes, "mode")
    temperatures = _list(entry["temperatures"], "temperatures", (int, float))
    for temperature in temperatures:
        Request(prompt="", temperature=temperature)
    max_tokens = _count(entry, "max_tokens")
    ours = {"kind", "first", "max_tokens", *_AXES}
    return Suite(
        name,
        kind,
        arguments={key: value for key, value in entry.items() if key not in ours},
        modes=tuple(modes[name] for name in names),
        temperatures=tuple(map(float, temperatures)),
        seeds=tuple(_list(entry["seeds"], "seeds", (int,))),
        options={"max_tokens": max_tokens} if max_tokens else {},
        first=_count(entry, "first"),
    )


def _known(names: Collection[Any], known: Collection[str], what: str) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            close = difflib.get_close_matches(str(name), known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known)}."
            raise ChopChopError(f"{name!r} is no {what}. {hint}")


def _list(value: Any, key: str, types: tuple[type, ...]) -> list[Any]:
    """A list with no repeats. One value stands for a list of one."""
    values = value if isinstance(value, list) else [value]
    if not values or any(type(item) not in types for item in values):
        what = "names" if str in types else "numbers" if float in types else "whole numbers"
        found = "and is missing" if value is None else f"not {value!r}"
        raise ChopChopError(f"{key} must be a list of {what}, {found}")
    for index, item in enumerate(values):
        if item in values[:index]:
            raise ChopChopError(f"{key} lists {item!r} twice")
    return values


def _tables(table: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    tables = table.get(key, {})
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise ChopChopError(f"{key} must be tables, each headed [{key}.NAME]")
    return tables


def _count(table: Mapping[str, Any], key: str) -> int | None:
    value = table.get(key)
    if value is not None and (type(value) is not int or value < 1):
        raise ChopChopError(f"{key} must be a whole number, 1 or more, not {value!r}")
    return value
