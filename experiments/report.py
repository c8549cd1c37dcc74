"""The tables of a set of runs, the paper's or ours."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import TypeVar

from chopchop.experiments.records import Record
from chopchop.experiments.statistics import Estimate, paired_difference, share
from chopchop.experiments.tables import Table

_K = TypeVar("_K", bound=Hashable)
_CELL = ("benchmark", "protocol", "model", "mode")
_BASELINE = "unconstrained"
_MODE_ORDER = (_BASELINE, "grammar", "semantic", "retry")


def tables(records: Sequence[Record]) -> list[Table]:
    """Every table that these runs have a row for."""
    records = ordered(records)
    makers = (_totals, _table1, _table2, outcomes, _paired, _provenance)
    return [table for make in makers if (table := make(records)).rows]


def ordered(records: Sequence[Record]) -> list[Record]:
    """In an order that does not depend on which run finished first."""

    def place(record: Record) -> tuple[object, ...]:
        key = record.key
        mode = _MODE_ORDER.index(key.mode) if key.mode in _MODE_ORDER else len(_MODE_ORDER)
        return key.benchmark, key.protocol != "paper", bool(record.versions), key.model, mode, key

    return sorted(records, key=place)


def grouped(records: Iterable[Record], by: Callable[[Record], _K]) -> dict[_K, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[by(record)].append(record)
    return dict(groups)


def cells(records: Iterable[Record]) -> dict[tuple[str, str, str, str], list[Record]]:
    """The runs of each benchmark, protocol, model and mode."""
    return grouped(records, lambda record: record.key[:4])


def is_semantic(record: Record) -> bool:
    return record.config["constraint"] not in ("none", "grammar")


def kind(record: Record) -> str:
    """The name of a built-in kind of task, or else of the benchmark."""
    name = record.config["kind"]
    return record.key.benchmark if ":" in name else str(name)


def _totals(records: Sequence[Record]) -> Table:
    modes = list(grouped(records, lambda record: record.key.mode))
    rows = []
    for labels, runs in grouped(records, lambda record: record.key[:3]).items():
        by_mode = grouped(runs, lambda record: record.key.mode)
        rows.append([*labels, *(_successes(by_mode.get(mode, [])) for mode in modes)])
    caption = "Table 1, totals: successes over all temperatures and seeds."
    return Table("table1-totals", caption, [*_CELL[:3], *modes], rows, 3)


def _table1(records: Sequence[Record]) -> Table:
    temperatures = sorted({record.key.temperature for record in records})
    rows = [
        [*labels, *map(_successes, _by_temperature(runs, temperatures)), _successes(runs)]
        for labels, runs in cells(records).items()
    ]
    columns = [*_CELL, *(f"{temperature:g}" for temperature in temperatures), "total"]
    return Table("table1", "Table 1: successes at each temperature.", columns, rows, 4)


def _table2(records: Sequence[Record]) -> Table:
    semantic = list(filter(is_semantic, records))
    temperatures = sorted({record.key.temperature for record in semantic})
    rows = []
    # Times from the paper's machine are never added to times from another.
    sources = grouped(semantic, lambda r: (kind(r), r.key.protocol, r.key.mode, bool(r.versions)))
    for (name, protocol, mode, is_ours), runs in sources.items():
        models = grouped(runs, lambda record: record.key.model)
        if len(models) > 1:
            models["all" if is_ours else "all (recorded)"] = runs
        for model, part in models.items():
            times = map(_check_time, [*_by_temperature(part, temperatures), part])
            unfinished = f"{sum(not run.finished for run in part)} of {len(part)}"
            rows.append([name, protocol, model, mode, *times, unfinished])
    caption = (
        "Table 2: milliseconds of checking per generated token, at each temperature. "
        "Recorded runs were timed on the hardware of the paper."
    )
    columns = ["tasks", *_CELL[1:], *(f"{t:g}" for t in temperatures), "overall", "unfinished"]
    return Table("table2", caption, columns, rows, 4)


def outcomes(records: Sequence[Record]) -> Table:
    rows = []
    for labels, runs in cells(ordered(records)).items():
        tested = any(run.passes is not None for run in runs)
        tokens = sum(run.tokens for run in runs)
        rows.append(
            [
                *labels,
                str(len(runs)),
                *_percent(share([run.success for run in runs])),
                *(_percent(share([bool(run.passes) for run in runs])) if tested else ("", "")),
                str(sum(not run.finished for run in runs)),
                str(sum(run.stop_reason == "budget" for run in runs)),
                str(sum(run.error is not None for run in runs)),
                f"{sum(run.total_tries for run in runs) / tokens:.2f}" if tokens else "",
                _check_time(runs) if runs[0].config["constraint"] != "none" else "",
            ]
        )
    columns = [*_CELL, "runs", "success %", "95%", "pass@1 %", "95%", "unfinished", "forced"]
    columns += ["errors", "tries/token", "check ms/token"]
    caption = "Outcomes, with Wilson intervals. Forced: the budget, not the model, ended the text."
    return Table("outcomes", caption, columns, rows, 4)


def _paired(records: Sequence[Record]) -> Table:
    groups = cells(records)
    rows = []
    for labels, runs in groups.items():
        baseline = {run.key[4:]: run for run in groups.get((*labels[:3], _BASELINE), [])}
        shared = [run for run in runs if run.key[4:] in baseline]
        if labels[3] == _BASELINE or not shared:
            continue
        tasks = grouped(shared, lambda record: record.key.task).values()
        row = [*labels, str(len(tasks))]
        for measure in ("success", "passes"):
            if all(getattr(run, measure) is None for run in shared):
                row += ["", "", ""]
                continue
            differences = [
                fmean(
                    bool(getattr(run, measure)) - bool(getattr(baseline[run.key[4:]], measure))
                    for run in repeats
                )
                for repeats in tasks
            ]
            won, lost = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
            row += [*_percent(paired_difference(differences), "+"), f"{won} won, {lost} lost"]
        rows.append(row)
    columns = [*_CELL, "tasks", "success", "95%", "by task", "pass@1", "95%", "by task"]
    caption = "Difference from unconstrained on the same tasks and seeds, in percentage points."
    return Table("paired", caption, columns, rows, 4)


def _provenance(records: Sequence[Record]) -> Table:
    rows = []
    for labels, runs in cells(record for record in records if record.versions).items():
        sources = grouped(runs, lambda run: (run.revision or "", run.versions.get("commit", "")))
        for (revision, commit), part in sources.items():
            rows.append([*labels, revision[:10], commit, str(len(part))])
    caption = "The revision of the model and the commit of ChopChop that made the runs."
    return Table("provenance", caption, [*_CELL, "revision", "commit", "runs"], rows, 6)


def _by_temperature(runs: Sequence[Record], temperatures: Sequence[float]) -> list[list[Record]]:
    return [[run for run in runs if run.key.temperature == each] for each in temperatures]


def _successes(runs: Sequence[Record]) -> str:
    return f"{sum(run.success for run in runs)} of {len(runs)}" if runs else ""


def _check_time(runs: Sequence[Record]) -> str:
    tokens = sum(run.tokens for run in runs)
    return milliseconds(sum(run.check_seconds for run in runs) / tokens) if tokens else ""


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.{0 if seconds >= 0.01 else 2}f}"


def _percent(estimate: Estimate, sign: str = "") -> tuple[str, str]:
    value, low, high = (f"{100 * part:{sign}.1f}" for part in estimate)
    return value, f"[{low}, {high}]"
