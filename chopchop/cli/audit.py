"""`chopchop audit`: hold a constraint to an oracle on random texts."""

import argparse
import json
from dataclasses import asdict

from chopchop import ChopChopError, Constraint
from chopchop.cli.choice import add_constraint_arguments, choose
from chopchop.cli.inputs import read_input
from chopchop.cli.progress import progress_bar
from chopchop.cli.user_code import load_object


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    about = "look for texts on which a constraint is wrong. Each FILE is an example to start from"
    parser = commands.add_parser("audit", help=about, description=about)
    add_constraint_arguments(parser, operands="FILE ...")
    add = parser.add_argument
    add("--oracle", metavar="FILE.py:NAME", help="a function from text to bool (required)")
    add("--samples", type=int, default=200, metavar="N", help="rounds of random texts (200)")
    add("--size", type=int, default=30, metavar="N", help="the most steps in a random text (30)")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same texts (0)")
    add("--time-limit", type=float, metavar="SECONDS", help="stop then, and report what was found")
    add("--allow-dead-ends", action="store_true", help="do not count a dead end as a fault")
    add("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from chopchop.testing import audit

    if args.oracle is None:
        raise ChopChopError("an audit needs --oracle FILE.py:NAME, a function from text to bool")
    choice, oracle = choose(args), load_object(args.oracle)
    examples = [_example(read_input(path), choice.constraint) for path in choice.operands]
    with progress_bar("auditing", "rounds", total=args.samples, quiet=args.quiet) as bar:

        def show_progress(done: int) -> None:
            bar.update(done - bar.n)

        report = audit(
            choice.constraint,
            oracle,
            samples=args.samples,
            size=args.size,
            seed=args.seed,
            examples=examples,
            dead_ends=not args.allow_dead_ends,
            time_limit=args.time_limit,
            on_progress=show_progress,
        )
    print(json.dumps({"version": 1, "ok": report.ok, **asdict(report)}) if args.json else report)
    if report.stop_reason == "interrupted":
        raise KeyboardInterrupt
    return 0 if report.ok else 1


def _example(text: str, constraint: Constraint) -> str:
    """Without the line break that an editor adds, unless the grammar needs it."""
    syntax, bare = Constraint(constraint.grammar, limits=constraint.limits), text.removesuffix("\n")
    return text if not syntax.accepts(bare) and syntax.accepts(text) else bare
