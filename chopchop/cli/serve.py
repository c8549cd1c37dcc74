"""`chopchop serve`: a local model behind OpenAI's API."""

import argparse
import logging
import os
import shlex
import signal
from dataclasses import fields, replace
from functools import partial
from typing import Any, NoReturn

from chopchop import ChopChopError, Constraint, Recipe
from chopchop.cli.choice import _look_up, add_constraint_arguments, add_recipe_arguments, choose
from chopchop.cli.generate import _assignments, add_model_arguments
from chopchop.cli.program import complain
from chopchop.serving.limits import ServerLimits


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    about = "offer a local model, with constraints, to clients of OpenAI's API"
    parser = commands.add_parser("serve", help=about, description=f"{about}.", allow_abbrev=False)
    add_model_arguments(parser, "a name, folder or GGUF file")
    add = parser.add_argument_group("the server").add_argument
    add("--name", help="what clients call the model (default: as given to --model)")
    add("--host", default="127.0.0.1", help="any but a loopback address needs an API key")
    add("--port", type=int, default=8000, help="0 is any free port (default: 8000)")
    add("--api-key", metavar="KEY", help="what clients must send (default: $CHOPCHOP_API_KEY)")
    add(
        "--constraint",
        action="append",
        default=[],
        metavar="NAME=WORDS",
        help="a constraint that requests may choose, in the words of `chopchop generate`, "
        "such as 'shop=sql --database shop.db'",
    )
    add = parser.add_argument_group("limits").add_argument
    for each in fields(ServerLimits):
        meaning = f"{each.metadata['meaning']} (default: {each.default:,})"
        kind: Any = each.type
        flag = f"--{each.name.replace('_', '-')}"
        add(flag, type=kind, default=each.default, metavar="N", help=meaning)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    try:
        from chopchop.serving.server import Server
    except ModuleNotFoundError as error:
        raise ChopChopError(
            f"the server needs the package {error.name}. "
            'In a checkout of ChopChop, run: pip install ".[serve]"'
        ) from error
    options = {} if args.device is None else {"device": args.device}
    key = os.environ.get("CHOPCHOP_API_KEY") or None if args.api_key is None else args.api_key
    server = Server(
        args.model,
        name=args.name,
        model_options=options | _assignments("--model-option", args.model_option),
        host=args.host,
        port=args.port,
        api_key=key,
        constraints=_offers(args.constraint),
        limits=ServerLimits(**{f.name: getattr(args, f.name) for f in fields(ServerLimits)}),
    )
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("uvicorn.access").setLevel(logging.INFO)
    with server:
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            complain(f"serving {server.name} at {server.url}")
            server.wait()
        except KeyboardInterrupt:
            return 0
        finally:
            signal.signal(signal.SIGTERM, earlier)
    return 1


def _offers(assignments: list[str]) -> dict[str, Any]:
    offers = {}
    for assignment in assignments:
        name, equals, words = assignment.partition("=")
        if not (equals and name.replace("-", "_").isidentifier()) or name in offers:
            raise ChopChopError(
                "--constraint takes a new NAME=WORDS, such as 'shop=sql --database shop.db'"
            )
        offers[name] = partial(offered, words)
        try:
            offered(words)  # A mistake is reported before the model takes its time to load.
        except (ChopChopError, ValueError) as error:
            raise ChopChopError(f"--constraint {name}: {error}") from error
    return offers


class _WordsParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ChopChopError(message)


def offered(line: str) -> Recipe:
    """The recipe that these words fix. A request may still set the options that they leave out."""
    parser, words = _WordsParser(add_help=False), shlex.split(line)
    add_constraint_arguments(parser, operands="")
    add_recipe_arguments(parser, words)
    args = parser.parse_intermixed_args(words)
    choice = choose(args)
    if choice.operands:
        raise ChopChopError(f"unexpected word {choice.operands[0]!r}")
    if not isinstance(choice.prompt, partial):
        return Recipe(line, lambda: choice.constraint)
    recipe, fixed = _look_up(args.words[0]), choice.prompt.keywords
    assert isinstance(recipe, Recipe)

    def build(**arguments: object) -> Constraint:
        return recipe.build(**fixed, **arguments) if arguments else choice.constraint

    left = tuple(option for option in recipe.options if option.name not in fixed)
    return replace(recipe, build=build, prompt=choice.prompt, options=left)
