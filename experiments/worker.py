"""Makes and judges the runs of a batch, and keeps the model loaded for the next one."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from chopchop import Constraint
from chopchop.decoding.generation import generate
from chopchop.decoding.model import as_model, load_model
from chopchop.decoding.request import Request
from chopchop.decoding.results import Done, Event, Generation
from chopchop.errors import ChopChopError
from chopchop.experiments.benchmark import Benchmark, Task
from chopchop.experiments.config import Config, Model
from chopchop.experiments.plan import Run, RunBatch, load_reference, open_benchmark
from chopchop.experiments.records import Record
from chopchop.experiments.versions import installed_versions

_ONE_FENCE = re.compile(r"\s*```([^`]*)```\s*")
# What fails one run and not the sweep. Code that a judge runs may well call `sys.exit`.
_FAILURES = (Exception, SystemExit)


class Worker:
    """Holds one model at a time, and each benchmark that it has met."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._benchmarks: dict[str, Benchmark] = {}
        self._loaded: tuple[Model, Any] | None = None
        self._versions = installed_versions()

    def close(self) -> None:
        for benchmark in self._benchmarks.values():
            benchmark.close()

    def run(self, batch: RunBatch, emit: Callable[[Record], None]) -> None:
        """Gives `emit` one record for each run, as soon as it has finished or failed."""
        name = batch.suite.name
        if name not in self._benchmarks:
            self._benchmarks[name] = open_benchmark(batch.suite, self._config.folder)
        benchmark = self._benchmarks[name]
        versions = {**self._versions, **benchmark.versions()}
        model = self._model(batch.model)
        revision = getattr(model, "revision", None)

        def stamp(record: Record) -> None:
            emit(dataclasses.replace(record, revision=revision, versions=versions))

        _BatchJob(self._config, batch, benchmark, model, stamp).run()

    def _model(self, model: Model) -> Any:
        if self._loaded is None or self._loaded[0] != model:
            self._loaded = None  # Two models may not fit at once.
            if model.load:
                loaded = as_model(load_reference(model.load, self._config.folder)(**model.options))
            else:
                loaded = load_model(model.name, **model.options)
                if hasattr(loaded, "tune_for_batches"):
                    loaded.tune_for_batches()
            self._loaded = model, loaded
        return self._loaded[1]


@dataclass(slots=True)
class _OpenRun:
    """A run in progress. Only the retry mode makes more than one attempt."""

    run: Run
    constraint: Constraint | None = None
    attempts: list[Generation] = field(default_factory=list)
    recorded: bool = False

    @property
    def tokens_left(self) -> int:
        budget: int = self.run.config["options"].get("max_tokens", Request(prompt="").max_tokens)
        # An end counts too, so that even a model which writes nothing runs out.
        return budget - sum(len(attempt.steps) + 1 for attempt in self.attempts)


class _BatchJob:
    """One batch, from its constraints to its records."""

    def __init__(
        self,
        config: Config,
        batch: RunBatch,
        benchmark: Benchmark,
        model: Any,
        emit: Callable[[Record], None],
    ) -> None:
        self._config = config
        self._benchmark = benchmark
        self._model = model
        self._emit = emit
        self._rows = [_OpenRun(run) for run in batch.runs]
        self._emitting = False

    def run(self) -> None:
        constraints: dict[tuple[str, str], Constraint | None] = {}
        syntax: dict[object, Constraint] = {}
        for row in self._rows:
            try:
                if (key := (row.run.task.id, row.run.mode.constraint)) not in constraints:
                    constraints[key] = self._constraint(row.run, syntax)
                row.constraint = constraints[key]
            except _FAILURES as error:
                self._record(row, error=_describe(error))
        while rows := [row for row in self._rows if not row.recorded]:
            groups = [rows]
            while groups:
                groups += self._attempt(groups.pop())

    def _constraint(self, run: Run, syntax: dict[object, Constraint]) -> Constraint | None:
        match run.mode.constraint:
            case "none":
                return None
            case "semantic" | "grammar":
                constraint = self._benchmark.constraint(run.task)
            case reference:
                constraint = load_reference(reference, self._config.folder)(run.task)
        if not isinstance(constraint, Constraint):
            raise ChopChopError(f"a task's constraint must be a Constraint, not {constraint!r:.80}")
        if run.mode.constraint != "grammar":
            return constraint
        if constraint.grammar not in syntax:
            syntax[constraint.grammar] = Constraint(constraint.grammar, limits=constraint.limits)
        return syntax[constraint.grammar]

    def _attempt(self, rows: list[_OpenRun]) -> list[list[_OpenRun]]:
        """Generates once for each row. After an error, returns the open rows in two halves."""
        waiting = dict(enumerate(rows))

        def on_event(event: Event) -> None:
            if isinstance(event, Done) and event.result.stop_reason != "interrupted":
                self._finish(rows[event.row], event.result)
                del waiting[event.row]

        try:
            self._generate(rows, on_event)
        except _FAILURES as error:
            if self._emitting:
                raise
            left = list(waiting.values())
            if len(rows) > 1:
                return [half for half in (left[len(left) // 2 :], left[: len(left) // 2]) if half]
            for row in left:
                self._record(row, error=_describe(error))
            return []
        if waiting:
            raise KeyboardInterrupt  # `generate` turns Ctrl-C into an early return.
        return []

    def _generate(self, rows: Sequence[_OpenRun], on_event: Callable[[Event], None]) -> None:
        tasks = [row.run.task for row in rows]
        chosen = [row.run.config["options"] for row in rows]
        usual = Request(prompt="", instruct=False)  # A task's prompt is the same in every mode.
        options: dict[str, Any] = {
            name: [each.get(name, getattr(usual, name)) for each in chosen]
            for name in {"instruct"}.union(*chosen)
        } | {
            "system": [task.system for task in tasks],
            "prefix": [task.prefix for task in tasks],
            "fence": [None if self._writes_own_fence(r.run) else r.run.task.fence for r in rows],
            "temperature": [row.run.key.temperature for row in rows],
            "seed": [row.run.seed(len(row.attempts)) for row in rows],
            "max_tokens": [row.tokens_left for row in rows],
        }
        generate(
            self._model,
            [task.prompt for task in tasks],
            [row.constraint for row in rows],
            batch_size=self._config.batch_size,
            on_event=on_event,
            **options,
        )

    def _writes_own_fence(self, run: Run) -> bool:
        """In the paper, only a constraint or a prefix makes a reply start with its fence."""
        is_free = run.mode.constraint == "none" and not run.task.prefix
        return self._config.protocol == "paper" and is_free and run.task.fence is not None

    def _finish(self, row: _OpenRun, generation: Generation) -> None:
        row.attempts.append(generation)
        if generation.stop_reason == "error":
            self._record(row, error=generation.error or "the generation failed")
            return
        try:
            row.attempts[-1] = self._preferred(row.run, generation)
            if self._tries_again(row):
                return
            fields = self._judge(row)
        except _FAILURES as error:
            fields = {"error": _describe(error)}
        self._record(row, **fields)

    def _preferred(self, run: Run, generation: Generation) -> Generation:
        """A beam search would only repeat itself, so `retry` chooses among its candidates."""
        benchmark, protocol, passing = self._benchmark, self._config.protocol, []
        for candidate in generation.candidates if run.mode.retry else ():
            code = self._code(run, other := replace(generation, text=candidate.text))
            if code is not None and benchmark.check(run.task, code, protocol):
                if benchmark.looks_right(run.task, code, protocol):
                    return other
                passing.append(other)
        return passing[0] if passing else generation

    def _tries_again(self, row: _OpenRun) -> bool:
        mode = row.run.mode
        samples = row.run.key.temperature > 0 and mode.options.get("strategy") != "beam"
        if not mode.retry or row.tokens_left <= 0 or not samples:
            return False
        task, latest = row.run.task, row.attempts[-1]
        text = self._code(row.run, latest) if latest.finished else None
        return text is None or not self._benchmark.check(task, text, self._config.protocol)

    def _judge(self, row: _OpenRun) -> dict[str, Any]:
        task, answer = row.run.task, _answer(row.attempts)
        text = self._code(row.run, answer)
        if text is None or not (answer.finished or self._benchmark.judges_unfinished):
            return {}
        verdict = self._benchmark.judge(task, text, self._config.protocol)
        notes = dict(verdict) if isinstance(verdict, Mapping) else {"success": verdict}
        success, passes = notes.pop("success", None), notes.pop("passes", None)
        if success not in (True, False) or passes not in (True, False, None):
            raise ChopChopError(
                f'a judge must return a bool, or a mapping with "success", not {verdict!r:.80}'
            )
        return {
            "success": bool(success),
            "passes": None if passes is None else bool(passes),
            "notes": {str(name): _plain(note) for name, note in notes.items()},
        }

    def _code(self, run: Run, generation: Generation) -> str | None:
        if not self._writes_own_fence(run):
            return generation.text
        found = _ONE_FENCE.fullmatch(generation.text)
        return found[1].removeprefix(run.task.fence or "") if found else None

    def _record(self, row: _OpenRun, **fields: Any) -> None:
        if row.attempts:
            fields |= _measures(row.attempts, row.run.task)
            if row.constraint is None:  # Nothing was checked, so what was not written was no try.
                fields["total_tries"] = sum(tries * n for tries, n in fields["tries"].items())
        # An error of `emit` is not the task's, and ends the sweep.
        self._emitting = True
        self._emit(Record(key=row.run.key, config=row.run.config, **fields))
        self._emitting = False
        row.recorded = True


def _answer(attempts: Sequence[Generation]) -> Generation:
    """The last attempt that finished, or else the last."""
    return next((attempt for attempt in reversed(attempts) if attempt.finished), attempts[-1])


def _measures(attempts: Sequence[Generation], task: Task) -> dict[str, Any]:
    answer = _answer(attempts)
    # As in the paper, an end is a token.
    steps = [step for attempt in attempts for step in (*attempt.steps, attempt.ending) if step]
    return {
        "finished": answer.finished,
        "stop_reason": answer.stop_reason,
        # The prefix is part of the task, which may not be ours to publish.
        "text": answer.text.removeprefix(task.prefix),
        "tokens": len(steps),
        "total_tries": sum(attempt.total_tries for attempt in attempts),
        "tries": dict(sorted(Counter(step.tries for step in steps).items())),
        "forced_tokens": len(answer.forced_tokens),
        "backtracks": sum(attempt.backtracks for attempt in attempts),
        "attempts": len(attempts),
        "forward_passes": sum(attempt.forward_passes for attempt in attempts),
        "check_seconds": round(sum(attempt.total_check_seconds for attempt in attempts), 6),
        "seconds": round(sum(attempt.seconds for attempt in attempts), 3),
    }


def _plain(note: object) -> object:
    return note if isinstance(note, bool | int | str | None) else str(note)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
