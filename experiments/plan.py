"""From a config to its runs, in batches that are the same every time."""

import dataclasses
import hashlib
import importlib
import inspect
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from chopchop.cli.user_code import load_object
from chopchop.errors import ChopChopError
from chopchop.experiments.benchmark import Benchmark, Task
from chopchop.experiments.config import Config, Mode, Model, Suite
from chopchop.experiments.equivalence import Refactoring
from chopchop.experiments.imports import LocalModules
from chopchop.experiments.python import Python
from chopchop.experiments.records import Key
from chopchop.experiments.spider import Spider
from chopchop.experiments.typescript import TypeScript
from chopchop.files import read_text

_KINDS = (
    ("typescript", TypeScript),
    ("equivalence", Refactoring),
    ("spider", Spider),
    ("python", Python),
)
_PAPER_OPTIONS = (
    ("repetition_penalty", 1.2),
    ("mask_after", None),
    ("budget", False),
    ("max_backtracks", 0),
    ("min_mass", 0.0),
    ("heal", False),
    ("max_ignored", None),
    ("max_blank", None),
)
# `generate` works on `batch_size` runs at once, and starts another as each one ends. Only the last
# runs of a batch leave the model partly idle, so a batch is this many times `batch_size`.
_RUNS_PER_PLACE = 10


@dataclass(frozen=True, slots=True)
class Run:
    key: Key
    task: Task
    mode: Mode
    config: Mapping[str, Any]
    """All that decides the outcome, beyond the key and the installed code, as JSON values."""

    def seed(self, attempt: int) -> int:
        """The same in every mode, so that two modes part only where one refuses a token."""
        return int(_digest([self.key.seed, self.key.temperature, self.key.task, attempt])[:8], 16)


@dataclass(frozen=True, slots=True)
class RunBatch:
    """Runs of one model and benchmark, which share their forward passes.

    The modes of a task are side by side, so what they write alike is computed once.
    """

    model: Model
    suite: Suite
    runs: tuple[Run, ...]


def plan(config: Config) -> list[RunBatch]:
    """Every run, one model after another."""
    imports = {reference: _imports(reference, config.folder) for reference in _plug_ins(config)}
    benchmarks = []
    for suite in config.suites:
        with closing(open_benchmark(suite, config.folder)) as benchmark:
            tasks = _tasks(suite, benchmark, config.protocol)
            benchmarks.append((suite, tasks, benchmark.limits(config.protocol)))
    batches = []
    for model in config.models:
        for suite, tasks, limits in benchmarks:
            by_mode = [_runs(config, model, suite, m, tasks, limits, imports) for m in suite.modes]
            runs = tuple(chain.from_iterable(zip(*by_mode, strict=True)))
            size = config.batch_size * _RUNS_PER_PLACE * len(suite.modes)
            parts = (runs[start : start + size] for start in range(0, len(runs), size))
            batches += [RunBatch(model, suite, part) for part in parts]
    return batches


def _plug_ins(config: Config) -> list[str]:
    """Every `file.py:name` and `package.module:name` that the sweep uses."""
    named = [suite.kind for suite in config.suites]
    named += [mode.constraint for suite in config.suites for mode in suite.modes]
    named += [model.load or "" for model in config.models]
    return [reference for reference in dict.fromkeys(named) if ":" in reference]


def _imports(reference: str, folder: Path) -> dict[str, str]:
    """Loads a plug-in as it is on the disk, and gives the digests of the files that it imports."""
    importlib.invalidate_caches()
    LocalModules(reference, folder).unload_if_edited()
    load_reference(reference, folder)
    modules = LocalModules(reference, folder)  # Loading may have added to `sys.path`.
    modules.note_loaded()
    return modules.digests()


def note_loaded_modules(config: Config) -> None:
    """Lets a later sweep in this process tell if a module that a function imported was edited."""
    for reference in _plug_ins(config):
        LocalModules(reference, config.folder).note_loaded()


def _merged(digests: list[Mapping[str, str]]) -> dict[str, str]:
    """Plug-ins in different folders may each import a file of the same name."""
    names = sorted({name for each in digests for name in each})
    return {
        name: "+".join(sorted({each[name] for each in digests if name in each})) for name in names
    }


def _runs(
    config: Config,
    model: Model,
    suite: Suite,
    mode: Mode,
    tasks: list[Task],
    limits: Mapping[str, Any],
    imports: Mapping[str, Mapping[str, str]],
) -> Iterator[Run]:
    options = dict(_PAPER_OPTIONS if config.protocol == "paper" else ())
    references = (suite.kind, mode.constraint, model.load or "")
    shared = {
        "kind": suite.kind,
        # Whether the judge may run on this machine has no bearing on what a run means.
        "arguments": {
            name: value
            for name, value in suite.arguments.items()
            if name != "allow_network" or suite.kind not in ("typescript", "python")
        },
        "constraint": mode.constraint,
        "retry": mode.retry,
        "options": {**options, **limits, **suite.options, **mode.options},
        "model": {**model.options, **({"load": model.load} if model.load else {})},
        "code": {
            name: _digest(read_text(config.folder / name))
            for reference in references
            if (name := reference.rpartition(":")[0]).endswith(".py")
        },
        "imports": _merged([imports.get(reference, {}) for reference in references]),
    }
    shared = json.loads(json.dumps(shared, default=str))
    for task in tasks:
        settings = shared | {"task": _digest(dataclasses.asdict(task))}
        for temperature in suite.temperatures:
            for seed in suite.seeds:
                labels = suite.name, config.protocol, model.name, mode.name
                yield Run(Key(*labels, temperature, seed, task.id), task, mode, settings)


def _tasks(suite: Suite, benchmark: Benchmark, protocol: str) -> list[Task]:
    tasks: dict[str, Task] = {}
    for task in benchmark.tasks(protocol):
        if not isinstance(task, Task) or not isinstance(task.id, str):
            raise ChopChopError(f"{suite.kind} must give Tasks with string ids, not {task!r:.80}")
        if task.id in tasks:
            raise ChopChopError(f"benchmarks.{suite.name} has two tasks named {task.id!r}")
        try:
            json.dumps(dict(task.data))
        except (TypeError, ValueError) as error:
            raise ChopChopError(f"the data of task {task.id!r} is not JSON: {error}") from None
        tasks[task.id] = task
    if not tasks:
        raise ChopChopError(f"benchmarks.{suite.name} has no tasks")
    return list(tasks.values())[: suite.first]


def open_benchmark(suite: Suite, folder: Path) -> Benchmark:
    kind = load_reference(suite.kind, folder) if ":" in suite.kind else dict(_KINDS).get(suite.kind)
    if kind is None:
        raise ChopChopError(
            f"benchmarks.{suite.name}: kind must be {', '.join(dict(_KINDS))} or "
            f"file.py:Class, not {suite.kind!r}"
        )
    if not (inspect.isclass(kind) and issubclass(kind, Benchmark)):
        raise ChopChopError(f"{suite.kind} must be a subclass of chopchop.experiments.Benchmark")
    if missing := sorted(kind.__abstractmethods__):
        raise ChopChopError(f"{suite.kind} must define {', '.join(missing)}")
    signature = inspect.signature(kind)
    try:
        signature.bind(**suite.arguments)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "nothing"
        raise ChopChopError(f"benchmarks.{suite.name}: {error}. It takes {takes}.") from None
    arguments = dict(suite.arguments)
    for name, parameter in signature.parameters.items():
        if name in arguments and re.search(r"\bPath\b", str(parameter.annotation)):
            arguments[name] = _path(arguments[name], folder, f"benchmarks.{suite.name}.{name}")
    return kind(**arguments)


def load_reference(reference: str, folder: Path) -> Any:
    """The object `file.py:name`, found from the config's folder, or `package.module:name`."""
    is_file = reference.rpartition(":")[0].endswith(".py")
    return load_object(str(folder / reference) if is_file else reference)


def _path(value: Any, folder: Path, where: str) -> Path:
    if not isinstance(value, str):
        raise ChopChopError(f"{where} must be a path, not {value!r}")
    for name in re.findall(r"\$\{?(\w+)", value):
        if not os.environ.get(name):
            raise ChopChopError(f"{where} is {value}, and the variable {name} is not set")
    expanded = Path(os.path.expandvars(value)).expanduser()
    # A variable is set in the user's shell, so a relative path in it starts from there.
    return expanded.resolve() if value.startswith("$") else folder / expanded


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
