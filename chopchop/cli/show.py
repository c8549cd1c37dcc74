"""`chopchop show`: draw the space of a prefix, or profile the reading of it."""

import argparse

from chopchop import ChopChopError
from chopchop.cli.choice import add_constraint_arguments, choose
from chopchop.cli.inputs import read_input


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    about = "draw the space of a prefix, with what was pruned in grey"
    parser = commands.add_parser("show", help=about, description=about)
    add_constraint_arguments(parser, operands="PREFIX")
    add = parser.add_argument
    add("--file", help="read the prefix from this file, or from standard input for -")
    add("-o", "--output", metavar="FILE", help="a .svg or .dot file. Without it, DOT is printed")
    add("--svg", action="store_true", help="print SVG, not DOT")
    add("--max-nodes", type=int, default=80, metavar="N", help="leave the rest closed (80)")
    add("--profile", action="store_true", help="say which pruner takes the time, and draw nothing")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from chopchop.seeing import picture, profile

    choice = choose(args)
    if len(choice.operands) + (args.file is not None) > 1:
        raise ChopChopError("give one prefix, in quotes, or --file")
    if args.profile and (args.output or args.svg):
        raise ChopChopError("--profile prints a table, so it takes neither --output nor --svg")
    prefix = "".join(choice.operands)
    if args.file is not None:
        prefix = read_input(args.file).removesuffix("\n")
    if args.profile:
        print(profile(choice.constraint, prefix))
    else:
        drawn = picture(choice.constraint, prefix, max_nodes=args.max_nodes)
        if args.output:
            drawn.save(args.output)
        else:
            print(drawn.svg() if args.svg else drawn.dot(), end="")
    return 0 if choice.constraint.realizable(prefix) else 1
