"""`chopchop experiments`. Nothing heavy is imported until a subcommand runs."""

from __future__ import annotations

import argparse
import importlib.util
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from chopchop.errors import ChopChopError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from chopchop.experiments.tables import Table


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "reproduce the paper's tables, or make them for your own model and constraint"
    parser = commands.add_parser("experiments", help=summary, description=summary)
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary)

    run = action("run", "run a sweep, or go on with one")
    run.set_defaults(run=_run)
    run.add_argument("config", help="a TOML file, or a shipped config such as smoke")
    run.add_argument("--records", type=Path, metavar="FILE", help="default: ./CONFIG.jsonl")
    run.add_argument("--benchmarks", nargs="+", default=[], metavar="NAME", help="only these")
    run.add_argument("--modes", nargs="+", default=[], metavar="NAME", help="only these")
    run.add_argument(
        "--rerun",
        choices=("changed", "failed", "all"),
        help="move these records to FILE.replaced, and make their runs again",
    )
    run.add_argument("--minutes", type=_positive, help="stop at the first record after this time")
    run.add_argument("--ray", metavar="ADDRESS", help="a Ray cluster's address, or local")
    run.add_argument("--workers", type=_count, help="with --ray; default: one for each GPU or node")

    report = action("report", "make tables and figures from the paper's runs and from yours")
    report.set_defaults(run=_report)
    report.add_argument("--artifact", type=Path, metavar="DIR", help="the paper's repository")
    report.add_argument(
        "--records", type=Path, nargs="+", action="extend", default=[], metavar="FILE"
    )

    report.add_argument(
        "--rename", type=_pair, action="append", default=[], metavar="MODEL=NAME", help="repeatable"
    )
    report.add_argument(
        "--columns",
        type=_pair,
        action="append",
        default=[],
        metavar="TABLE=A,B",
        help="show only these columns of a table; repeatable",
    )
    report.add_argument("--only", nargs="+", metavar="NAME", help="only these tables and figures")

    replay = action("replay", "time our constraints on the paper's recorded semantic outputs")
    replay.set_defaults(run=_replay)
    replay.add_argument("--artifact", type=Path, metavar="DIR", required=True)
    replay.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    replay.add_argument("--sample", type=_count, metavar="N", help="only N outputs of each kind")

    for each in (report, replay):
        each.add_argument("--out", type=Path, metavar="DIR", help="write Markdown, CSV and LaTeX")
        each.add_argument("--page", type=Path, metavar="FILE", help="refresh a Markdown page")

    fetch = action("fetch", "get the paper's repository, or a public data set, at a pinned commit")
    fetch.set_defaults(run=_fetch)
    fetch.add_argument("folder", type=Path)
    data_sets = ("paper", "spider", "typescript", "python-humaneval", "python-libraries")
    fetch.add_argument("--data", choices=data_sets, default="paper")
    fetch.add_argument("--url", default=argparse.SUPPRESS, help="a mirror")
    fetch.add_argument("--commit", default=argparse.SUPPRESS)


def _run(args: argparse.Namespace) -> int:
    _require("experiments", "scipy")
    if args.ray:
        _require("ray", "ray")
    elif args.workers:
        raise ChopChopError("--workers goes with --ray")
    from chopchop.experiments.config import read_config
    from chopchop.experiments.report import outcomes
    from chopchop.experiments.sweep import sweep

    path = args.records or Path(f"{Path(args.config).stem}.jsonl")
    records, left = sweep(
        read_config(args.config),
        path,
        benchmarks=args.benchmarks,
        modes=args.modes,
        rerun=args.rerun,
        seconds=args.minutes and 60 * args.minutes,
        ray=args.ray,
        workers=args.workers,
    )
    print(outcomes(records).plain())
    print(f"{len(records)} runs are recorded in {path}.")
    if left:
        print(f"{left} are left. Run the command again, without --rerun, to go on.")
    if errors := [record for record in records if record.error]:
        print(f"{len(errors)} ended in an error; --rerun failed makes them again. The first:")
        print(f"  {errors[0].key.task}, {errors[0].key.mode}: {errors[0].error}")
    return 1 if left or errors else 0


def _report(args: argparse.Namespace) -> int:
    if not args.artifact and not args.records:
        raise ChopChopError(
            "give --artifact DIR, --records FILE, or both. "
            "`chopchop experiments fetch DIR` clones the paper's artifact."
        )
    _require("experiments", "scipy", "matplotlib")
    from chopchop.experiments.artifact import recorded_runs
    from chopchop.experiments.figures import figures
    from chopchop.experiments.records import read_records
    from chopchop.experiments.report import renamed, tables

    records = (recorded_runs(args.artifact) if args.artifact else []) + read_records(*args.records)
    if not records:
        raise ChopChopError(f"{args.records[0]} holds no records yet")
    records = renamed(records, dict(args.rename))
    made = {table.name: table for table in tables(records)}
    for name, columns in args.columns:
        if name not in made:
            raise ChopChopError(f"there is no table {name!r}. There are: {', '.join(made)}")
        made[name] = made[name].with_columns([column.strip() for column in columns.split(",")])
    drawn = figures(records) if args.out or args.page or args.only else {}
    for name in args.only or ():
        if name not in (known := [*made, *drawn]):
            raise ChopChopError(
                f"there is no table or figure {name!r}. There are: {', '.join(known)}"
            )
    wanted = args.only or [*made, *drawn]
    chosen = [table for name, table in made.items() if name in wanted]
    _publish(args, chosen, {name: figure for name, figure in drawn.items() if name in wanted})
    return 0


def _replay(args: argparse.Namespace) -> int:
    _require("experiments", "scipy", "transformers")
    from chopchop.experiments.replay import load_tokenizer, replay

    _publish(args, [replay(args.artifact, load_tokenizer(args.tokenizer), args.sample)], {})
    return 0


def _fetch(args: argparse.Namespace) -> int:
    from chopchop.experiments import artifact
    from chopchop.experiments.sources import python, spider, typescript

    origin = {name: vars(args)[name] for name in ("url", "commit") if name in args}
    if args.data == "paper":
        artifact.fetch(args.folder, **origin)
        print(f"The paper's artifact is in {args.folder}.")
        return 0
    data_set = {
        "spider": spider.SPIDER,
        "typescript": typescript.TYPESCRIPT,
        "python-humaneval": python.HUMANEVAL,
        "python-libraries": python.LIBRARIES,
    }[args.data]
    replace(data_set, **origin).fetch(args.folder)
    print(f"{args.folder} has {', '.join(data_set.files)}.")
    return 0


def _publish(
    args: argparse.Namespace, tables: Sequence[Table], figures: Mapping[str, Figure]
) -> None:
    from chopchop.experiments.publish import update_page, write_folder

    if args.out:
        write_folder(args.out, tables, figures)
    if args.page:
        update_page(args.page, tables, figures)
    print("\n".join(table.plain() for table in tables))
    for place in filter(None, (args.out, args.page)):
        print(f"Written to {place}.")


def _require(extra: str, *packages: str) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise ChopChopError(
                f"this needs the package {package}. "
                f'In a checkout of ChopChop, run: pip install ".[{extra}]"'
            )


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number above 0, not {text!r}")


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name.strip() or not value.strip():
        raise argparse.ArgumentTypeError(f"needs a text on each side of =, not {text!r}")
    return name.strip(), value.strip()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more, not {text!r}")
    return int(text)
