"""Find the subcommand, run it, and turn what goes wrong into a message and an exit code."""

import argparse
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points, version

from chopchop.cli.choice import add_recipe_arguments
from chopchop.cli.user_code import fault_in_user_code
from chopchop.errors import ChopChopError

MISTAKE, INTERRUPTED, BROKEN_PIPE = 2, 130, 141

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_GROUP = "chopchop.commands"
_BUILT_IN = (
    ("generate", "chopchop.cli.generate:register"),
    ("serve", "chopchop.cli.serve:register"),
    ("check", "chopchop.cli.check:register_check"),
    ("explain", "chopchop.cli.check:register_explain"),
    ("audit", "chopchop.cli.audit:register"),
    ("show", "chopchop.cli.show:register"),
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings(), _rare_collections():
            warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
            args = _parse(words)
            code: int = args.run(args)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except Exception as error:
        message = _message(error)
        if message is None or os.environ.get("CHOPCHOP_TRACEBACK"):
            raise
        complain(message)
        return MISTAKE


@contextmanager
def _rare_collections() -> Iterator[None]:
    """At Python's own rate, the collector spends an eighth of a sweep walking the caches."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _message(error: Exception) -> str | None:
    """What to tell the user, or None for a bug of ours, which keeps its traceback."""
    if isinstance(error, ChopChopError):
        return str(error)
    return fault_in_user_code(error) or (str(error) if isinstance(error, OSError) else None)


def complain(message: str) -> None:
    print(f"chopchop: {message}", file=sys.stderr)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="chopchop",
        description="Make a language model write only programs with a property that you program.",
        epilog="Exit codes: 0 accepted or finished, 1 refused or unfinished, 2 a mistake.",
    )
    parser.add_argument("--version", action="version", version=version("chopchop-decoding"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    points = {name: EntryPoint(name, target, _GROUP) for name, target in _BUILT_IN}
    points |= {p.name: p for p in entry_points(group=_GROUP) if p.name not in points}
    name = words[0] if words else ""
    # One command imports nothing of the others.
    for point in [points[name]] if name in points else points.values():
        try:
            point.load()(commands)
        except ImportError as error:
            if point.name == name:
                raise ChopChopError(f"the command {name} cannot be loaded: {error}") from error
            commands.add_parser(point.name, help=f"cannot be loaded: {error}".replace("%", "%%"))
    command = commands.choices.get(name)
    if command is None or command.get_default("words") is None:
        return parser.parse_args(words or ["--help"])
    add_recipe_arguments(command, words[1:])
    # argparse's intermixed parsing loses the meaning of "--".
    split = words.index("--") if "--" in words else len(words)
    args = command.parse_intermixed_args(words[1:split])
    args.words = [*args.words, *words[split + 1 :]]
    return args
