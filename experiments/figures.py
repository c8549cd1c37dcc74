"""The figures of a set of runs, drawn with matplotlib."""

from collections import Counter
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chopchop.experiments.records import Record
from chopchop.experiments.report import (
    ModeComparison,
    comparisons,
    grouped,
    is_semantic,
    kind,
    ordered,
)
from chopchop.experiments.statistics import paired_difference, share

_BUCKET = 5
_BUCKETS = 12


def figures(records: Sequence[Record]) -> dict[str, Figure]:
    """Each figure that these runs have data for, by name."""
    records = ordered(records)
    semantic = [record for record in records if is_semantic(record) and record.tries]
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        drawn = {"figure6": _tries(semantic)} if semantic else {}
        if compared := [each for each in comparisons(records) if each.from_unconstrained]:
            drawn["gains"] = _gains(compared)
        return drawn | {"success": _success(records)}


def tries_histogram(records: Sequence[Record]) -> list[int]:
    """How many tokens took 1 to 5 tries, 6 to 10, and so on. The last bucket is open."""
    buckets: Counter[int] = Counter()
    for record in records:
        for tries, tokens in record.tries.items():
            buckets[min(max(tries - 1, 0) // _BUCKET, _BUCKETS)] += tokens
    return [buckets[index] for index in range(_BUCKETS + 1)]


def _tries(records: Sequence[Record]) -> Figure:
    panels = grouped(records, kind)
    figure, axes = _panels(len(panels), "Figure 6: tries per generated token")
    labels = [f"{_BUCKET * index + 1}–{_BUCKET * (index + 1)}" for index in range(_BUCKETS)]
    labels.append(f"{_BUCKET * _BUCKETS + 1}+")
    for panel, (name, runs) in zip(axes, panels.items(), strict=True):
        series = grouped(runs, lambda run: f"{run.key.model}, {run.key.protocol}, {run.key.mode}")
        for index, (label, part) in enumerate(series.items()):
            places, width = _places(len(labels), index, len(series))
            panel.bar(places, tries_histogram(part), width, label=label)
        panel.set(title=name, xlabel="tries", ylabel="tokens", yscale="log")
        panel.set_xticks(range(len(labels)), labels)
        panel.yaxis.set_major_formatter("{x:,.0f}")
        panel.yaxis.set_minor_formatter("")
        panel.set_ylim(bottom=0.7)
        panel.legend(fontsize=8)
    return figure


def _success(records: Sequence[Record]) -> Figure:
    panels = grouped(records, lambda record: record.key.benchmark)
    modes = list(grouped(records, lambda record: record.key.mode))
    figure, axes = _panels(len(panels), "Success, with 95% intervals")
    for panel, (name, runs) in zip(axes, panels.items(), strict=True):
        groups = grouped(runs, lambda r: f"{r.key.model.rpartition('/')[2]}\n{r.key.protocol}")
        for index, mode in enumerate(modes):
            places, width = _places(len(groups), index, len(modes))
            label = mode
            for place, group in zip(places, groups.values(), strict=True):
                if outcomes := [run.success for run in group if run.key.mode == mode]:
                    value, low, high = (100 * part for part in share(outcomes))
                    error = [[max(value - low, 0)], [max(high - value, 0)]]
                    panel.bar(place, value, width, yerr=error, color=f"C{index}", label=label)
                    label = ""
        panel.set(title=name, ylabel="success, %", xlim=(-0.5, len(groups) - 0.5), ylim=(0, 102))
        panel.set_xticks(range(len(groups)), list(groups), fontsize=7)
        panel.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _gains(compared: Sequence[ModeComparison]) -> Figure:
    figure = Figure(figsize=(10, 1.2 + 0.27 * len(compared)), layout="constrained")
    figure.suptitle("Right answers and time, against unconstrained decoding. Grey: no constraint")
    gain, cost = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    labels, protocols = [], {each.labels[1] for each in compared}
    for place, ((benchmark, protocol, model, mode), runs, by_task, _) in enumerate(compared):
        value, low, high = (100 * part for part in paired_difference(by_task))
        color = "gray" if runs[0].config["constraint"] == "none" else "C0"
        gain.plot([low, high], [place, place], color=color)
        gain.plot(value, place, "o", color=color)
        cost.barh(place, sum(run.seconds for run in runs) / len(runs), 0.5, color=color)
        setting = f"{benchmark}, {protocol}" if len(protocols) > 1 else benchmark
        labels.append(f"{setting}, {model.rpartition('/')[2]}: {mode}")
    gain.axvline(0, color="gray", linewidth=0.8)
    gain.set_yticks(range(len(labels)), labels)
    gain.set(xlabel="gain in percentage points, with paired 95% intervals")
    gain.set_ylim(len(labels) - 0.5, -0.5)
    cost.set(xlabel="seconds for a run")
    return figure


def _panels(count: int, title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 0.4 + 2.6 * count), layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(count, 1, index + 1) for index in range(count)]


def _places(groups: int, index: int, bars: int) -> tuple[list[float], float]:
    """Where the bar of one series stands in each group, and its width."""
    width = 0.8 / bars
    return [group - 0.4 + width * (index + 0.5) for group in range(groups)], width
