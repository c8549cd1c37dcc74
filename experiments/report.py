"""The tables of a set of runs, the paper's or ours."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, TypeVar

from chopchop.errors import ChopChopError
from chopchop.experiments.records import Record
from chopchop.experiments.statistics import Estimate, paired_difference, share
from chopchop.experiments.tables import Table

_K = TypeVar("_K", bound=Hashable)
_CELL = ("benchmark", "protocol", "model", "mode")
_BASELINE = "unconstrained"
_VARIANT = re.compile(r"#[0-9]+\Z")
_MODE_ORDER = (_BASELINE, "grammar", "semantic", "retry", "beam", "beam-filtered")


def tables(records: Sequence[Record]) -> list[Table]:
    """Every table that these runs have a row for."""
    records = ordered(records)
    makers = (_headline, _totals, _table1, _table2, outcomes, _paired, _provenance)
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
    places = [[(row, 3 + column) for column in range(len(modes))] for row in range(len(rows))]
    columns, groups = [*_CELL[:3], *modes], [""] * 3 + ["mode"] * len(modes)
    return Table("table1-totals", caption, columns, rows, 3, groups, _best(rows, places, max))


def _table1(records: Sequence[Record]) -> Table:
    temperatures = sorted({record.key.temperature for record in records})
    rows = [
        [*labels, *map(_successes, _by_temperature(runs, temperatures)), _successes(runs)]
        for labels, runs in cells(records).items()
    ]
    columns = [*_CELL, *(f"{temperature:g}" for temperature in temperatures), "total"]
    groups = [""] * 4 + ["temperature"] * len(temperatures) + [""]
    rivals = _indices_by(rows, lambda row: tuple(row[:3]))
    places = [
        [(row, column) for row in each] for each in rivals for column in range(4, len(columns))
    ]
    caption = "Table 1: successes at each temperature."
    return Table("table1", caption, columns, rows, 4, groups, _best(rows, places, max))


def _table2(records: Sequence[Record]) -> Table:
    semantic = list(filter(is_semantic, records))
    temperatures = sorted({record.key.temperature for record in semantic})
    rows: list[list[str]] = []
    rivals = []
    # Times from the paper's machine are never added to times from another.
    sources = grouped(semantic, lambda r: (kind(r), r.key.protocol, r.key.mode, bool(r.versions)))
    for (name, protocol, mode, is_ours), runs in sources.items():
        models = grouped(runs, lambda record: record.key.model)
        rivals.append(range(len(rows), len(rows) + len(models)))
        if len(models) > 1:
            models["all" if is_ours else "all (recorded)"] = runs
        for model, part in models.items():
            times = map(_check_time, [*_by_temperature(part, temperatures), part])
            unfinished = f"{sum(not run.finished for run in part)} of {len(part)}"
            rows.append([name, protocol, model, mode, *times, unfinished])
    caption = "Table 2: milliseconds of checking per generated token, at each temperature."
    if not all(record.versions for record in semantic):
        caption += " Recorded runs were timed on the hardware of the paper."
    columns = ["tasks", *_CELL[1:], *(f"{t:g}" for t in temperatures), "overall", "unfinished"]
    groups = [""] * 4 + ["temperature"] * len(temperatures) + ["", ""]
    timed = range(4, len(columns) - 1)
    places = [[(row, column) for row in each] for each in rivals for column in timed]
    return Table("table2", caption, columns, rows, 4, groups, _best(rows, places, min))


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
                f"{sum(map(_tries, runs)) / tokens:.2f}" if tokens else "",
                _check_time(runs) if runs[0].config["constraint"] != "none" else "",
            ]
        )
    columns = [*_CELL, "runs", "success %", "95%", "pass@1 %", "95%", "unfinished", "forced"]
    columns += ["errors", "tries/token", "check ms/token"]
    caption = "Outcomes, with Wilson intervals. Forced: the budget, not the model, ended the text."
    groups = [""] * 5 + ["success"] * 2 + ["pass@1"] * 2 + [""] * 5
    return Table("outcomes", caption, columns, rows, 4, groups)


def _tries(run: Record) -> int:
    """With no constraint nothing is checked, so a token drawn past `max_tokens` is no try."""
    if run.config["constraint"] == "none" and run.tries:
        return sum(tries * tokens for tries, tokens in run.tries.items())
    return run.total_tries


def differences(
    runs: Sequence[Record], baseline: Sequence[Record], measure: Callable[[Record], bool | None]
) -> list[float]:
    """For each task, the mean difference of those of its runs that have a partner in `baseline`.

    `a#1` and `a#2` are variants of the one task `a`.
    """
    partners = {run.key[4:]: run for run in baseline}
    shared = [run for run in runs if run.key[4:] in partners]
    return [
        fmean(bool(measure(run)) - bool(measure(partners[run.key[4:]])) for run in repeats)
        for repeats in grouped(shared, lambda run: _VARIANT.sub("", run.key.task)).values()
    ]


def _paired(records: Sequence[Record]) -> Table:
    by_cell = cells(records)
    rows = []
    for labels, runs in by_cell.items():
        baseline = by_cell.get((*labels[:3], _BASELINE), [])
        successes = differences(runs, baseline, lambda run: run.success)
        if labels[3] == _BASELINE or not successes:
            continue
        passes = differences(runs, baseline, lambda run: run.passes)
        tested = _gain(passes) if _is_tested([*runs, *baseline]) else ("", "", "")
        rows.append([*labels, str(len(successes)), *_gain(successes), *tested])
    columns = [*_CELL, "tasks", "success", "95%", "by task", "pass@1", "95%", "by task"]
    groups = [""] * 5 + ["success"] * 3 + ["pass@1"] * 3
    caption = "Difference from unconstrained on the same tasks and seeds, in percentage points."
    return Table("paired", caption, columns, rows, 4, groups)


def _gain(by_task: Sequence[float]) -> tuple[str, str, str]:
    won, lost = sum(each > 0 for each in by_task), sum(each < 0 for each in by_task)
    return *_percent(paired_difference(by_task), "+"), f"{won} won, {lost} lost"


def _is_tested(runs: Iterable[Record]) -> bool:
    return any(run.passes is not None for run in runs)


def is_right(run: Record) -> bool:
    return run.success and bool(run.passes)


class ModeComparison(NamedTuple):
    """The runs of one mode on tasks with tests, and its differences in right answers."""

    labels: tuple[str, str, str, str]
    runs: list[Record]
    from_unconstrained: list[float]
    from_filtered: list[float]
    """From the same search with no constraint, whose candidates the real checker filters."""


def comparisons(records: Sequence[Record]) -> list[ModeComparison]:
    found = []
    for same in grouped(ordered(records), lambda record: record.key[:3]).values():
        free = [run for run in same if run.key.mode == _BASELINE]
        by_cell = cells(same) if _is_tested(same) else {}
        for labels, runs in by_cell.items():
            filtered = next((r for r in by_cell.values() if _is_filtered(r[0], runs[0])), [])
            gain = differences(runs, [] if labels[3] == _BASELINE else free, is_right)
            found.append(ModeComparison(labels, runs, gain, differences(runs, filtered, is_right)))
    return found


def _is_filtered(other: Record, run: Record) -> bool:
    """Whether `other` is the search of `run`, with a filter in the place of the constraint."""
    return (
        other.config["constraint"] == "none" != run.config["constraint"]
        and bool(other.config.get("retry"))
        and other.config.get("options") == run.config.get("options")
    )


def _headline(records: Sequence[Record]) -> Table:
    rows = []
    for labels, runs, *gains in comparisons(records):
        row = [*labels, f"{sum(map(is_right, runs))} of {len(runs)}"]
        for gain in gains:
            row += _percent(paired_difference(gain), "+") if gain else ("", "")
        row.append(str(sum(run.stop_reason == "budget" for run in runs)))
        row.append(f"{fmean(run.tokens for run in runs):.0f}")
        passes = [run.forward_passes for run in runs if run.forward_passes is not None]
        row.append(f"{fmean(passes):.0f}" if len(passes) == len(runs) else "")
        row.append(f"{fmean(run.seconds for run in runs):.1f}")
        rows.append([*row, f"{fmean(run.check_seconds for run in runs):.2f}"])
    columns = [*_CELL, "right", "over unconstrained", "95%", "over filtered", "95%", "forced"]
    columns += ["tokens", "passes", "seconds", "checking"]
    groups = [""] * 5 + ["over unconstrained"] * 2 + ["over filtered"] * 2 + [""] + ["a run"] * 4
    caption = (
        "Right answers: successes that also pass the task's tests. Differences are paired, in "
        "percentage points. Filtered: the same search with no constraint, and then the real "
        "checker. Forced: runs that the budget ended. A run's mean cost is in tokens, "
        "in forward passes, in seconds, and in CPU seconds of checking."
    )
    places = [[(row, 4) for row in each] for each in _indices_by(rows, lambda row: tuple(row[:3]))]
    return Table("headline", caption, columns, rows, 4, groups, _best(rows, places, max))


def _indices_by(rows: Sequence[list[str]], by: Callable[[list[str]], object]) -> list[list[int]]:
    indices = defaultdict(list)
    for index, row in enumerate(rows):
        indices[by(row)].append(index)
    return list(indices.values())


def _best(
    rows: Sequence[Sequence[str]],
    contests: Iterable[Sequence[tuple[int, int]]],
    choose: Callable[[Iterable[float]], float],
) -> frozenset[tuple[int, int]]:
    """The cells that win each contest, as they are printed. A tie of all has no winner."""
    winners: list[tuple[int, int]] = []
    for places in contests:
        parts = {(r, c): rows[r][c].partition(" of ") for r, c in places if rows[r][c]}
        values = {place: float(a) / float(b or 1) for place, (a, _, b) in parts.items()}
        if len(set(values.values())) > 1:
            winners += [place for place in values if values[place] == choose(values.values())]
    return frozenset(winners)


def renamed(records: Sequence[Record], names: Mapping[str, str]) -> list[Record]:
    """The records, with other names for some of their models."""
    models = {record.key.model: names.get(record.key.model, record.key.model) for record in records}
    if unknown := [name for name in names if name not in models]:
        raise ChopChopError(f"no run has the model {unknown[0]!r}. They have: {', '.join(models)}")
    if shared := [name for name, count in Counter(models.values()).items() if count > 1]:
        raise ChopChopError(f"two models would have the name {shared[0]!r}")
    return [replace(each, key=each.key._replace(model=models[each.key.model])) for each in records]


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
