"""From a config to its runs, in batches that are the same every time."""

import dataclasses
import hashlib
import inspect
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chopchop.cli.user_code import load_object
from chopchop.errors import ChopChopError
from chopchop.experiments.benchmark import Benchmark, Task
from chopchop.experiments.config import CONSTRAINTS, Config, Mode, Model, Suite
from chopchop.experiments.equivalence import Equivalence
from chopchop.experiments.records import Key
from chopchop.experiments.typescript import TypeScript
from chopchop.files import read_text

_KINDS = (("typescript", TypeScript), ("equivalence", Equivalence))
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
# A place that falls free is refilled, so the longer a batch, the less its last rows cost.
_RUNS_PER_PLACE = 10


@dataclass(frozen=True, slots=True)
class Run:
    key: Key
    task: Task
    config: Mapping[str, Any]
    """All that decides the outcome, beyond the key and the installed code, as JSON values."""

    def seed(self, attempt: int) -> int:
        """The same in every mode, so that two modes part only where one refuses a token."""
        return int(_digest([self.key.seed, self.key.temperature, self.key.task, attempt])[:8], 16)


@dataclass(frozen=True, slots=True)
class Batch:
    """Runs of one model, benchmark and mode, which share their forward passes."""

    model: Model
    suite: Suite
    mode: Mode
    runs: tuple[Run, ...]


def plan(config: Config) -> list[Batch]:
    """Every run, one model after another."""
    benchmarks = []
    for suite in config.suites:
        with closing(open_benchmark(suite, config.folder)) as benchmark:
            tasks = _tasks(suite, benchmark, config.protocol)
            benchmarks.append((suite, tasks, benchmark.limits(config.protocol)))
    size = config.batch_size * _RUNS_PER_PLACE
    batches = []
    for model in config.models:
        for suite, tasks, limits in benchmarks:
            for mode in suite.modes:
                runs = tuple(_runs(config, model, suite, mode, tasks, limits))
                parts = (runs[start : start + size] for start in range(0, len(runs), size))
                batches += [Batch(model, suite, mode, part) for part in parts]
    return batches


def _runs(
    config: Config,
    model: Model,
    suite: Suite,
    mode: Mode,
    tasks: list[Task],
    limits: Mapping[str, Any],
) -> Iterator[Run]:
    options = dict(_PAPER_OPTIONS if config.protocol == "paper" else ())
    references = (suite.kind, mode.constraint, model.load or "")
    shared = {
        "kind": suite.kind,
        "arguments": suite.arguments,
        "constraint": mode.constraint,
        "retry": mode.retry,
        "options": {**options, **limits, **suite.options, **mode.options},
        "model": {**model.options, **({"load": model.load} if model.load else {})},
        "code": {
            name: _digest(read_text(config.folder / name))
            for reference in references
            if (name := reference.rpartition(":")[0]).endswith(".py")
        },
    }
    shared = json.loads(json.dumps(shared, default=str))
    if mode.constraint not in CONSTRAINTS:
        load_reference(mode.constraint, config.folder)
    for task in tasks:
        settings = shared | {"task": _digest(dataclasses.asdict(task))}
        for temperature in suite.temperatures:
            for seed in suite.seeds:
                labels = suite.name, config.protocol, model.name, mode.name
                yield Run(Key(*labels, temperature, seed, task.id), task, settings)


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
            f"benchmarks.{suite.name}: kind must be typescript, equivalence or file.py:Class, "
            f"not {suite.kind!r}"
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
