"""Which constraint a command line asks for: by name, from a Python file, or by a format's flag."""

import argparse
import inspect
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from chopchop import ChopChopError, Constraint, Grammar
from chopchop.cli.inputs import typed_text
from chopchop.cli.user_code import is_object_name, load_object
from chopchop.constraint.recipe import Option, Recipe

_FORMATS = ("schema", "regex", "gbnf", "grammar")


@dataclass(frozen=True, slots=True)
class ChosenConstraint:
    """The constraint that a command line names, and how a model is asked for its texts."""

    constraint: Constraint
    operands: list[str]
    """The positional arguments after the constraint."""
    prompt: Callable[[str], str] = str
    fence: str | None = None
    for_file: Callable[[str], Constraint] | None = None
    """The constraint of one among several files, where a text's place changes what it may say."""
    prefers_beams: bool = False


def add_constraint_arguments(parser: argparse.ArgumentParser, *, operands: str) -> None:
    """Add the positional arguments, the flags of the formats, and `--quiet`."""
    parser.allow_abbrev = False
    parser.usage = f"%(prog)s CONSTRAINT [options] [{operands}]"
    parser.add_argument("words", nargs="*", default=[], help=argparse.SUPPRESS)
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    group = parser.add_argument_group(
        "the constraint",
        f"CONSTRAINT is a name ({', '.join(Recipe.names())}), or FILE.py:NAME, or one of the "
        "first four flags here. With a name, --help lists that constraint's own flags too.",
    )
    formats = group.add_mutually_exclusive_group()
    formats.add_argument(
        "--schema", metavar="FILE", help="a JSON Schema in JSON or YAML, or FILE#/pointer"
    )
    formats.add_argument(
        "--regex", type=typed_text, metavar="PATTERN", help="a regular expression, as in Python"
    )
    formats.add_argument("--gbnf", metavar="FILE", help="a grammar in llama.cpp's GBNF")
    formats.add_argument("--grammar", metavar="FILE", help="a grammar in Lark")
    group.add_argument(
        "--any-order", action="store_true", help="with --schema: take properties in any order"
    )
    group.add_argument("--start", metavar="RULE", help="with --grammar: the start rule")
    group.add_argument("--lexer", choices=("dynamic", "basic"), help="with --grammar: Lark's lexer")


def add_recipe_arguments(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    """Add the flags of the recipe that `words` name. Only then can they be parsed."""
    if any(word.partition("=")[0] in (f"--{name}" for name in _FORMATS) for word in words):
        return
    installed = Recipe.names()
    is_own = bool(words) and is_object_name(words[0])
    name = words[0] if is_own else next((word for word in words if word in installed), None)
    if name is None or not isinstance(recipe := _look_up(name), Recipe):
        return
    group = parser.add_argument_group(name, recipe.summary.replace("%(", "%%("))
    for option in recipe.options:
        about = option.help.replace("%", "%%") + (" (required)" if option.required else "")
        try:
            group.add_argument(_flag(option), dest=_dest(option), help=about, **_parsing(option))
        except argparse.ArgumentError:
            raise ChopChopError(f"{name} has a flag {_flag(option)}, as the command has") from None


def _flag(option: Option) -> str:
    return "--" + option.name.replace("_", "-")


def _dest(option: Option) -> str:
    return f"recipe.{option.name}"


def _parsing(option: Option) -> dict[str, Any]:
    match option.kind:
        case "switch":
            return {"action": "store_const", "const": True}
        case "integer":
            return {"type": int, "metavar": "N"}
        case "words":
            return {"action": "append", "metavar": "A,B,..."}
        case "json":
            return {"metavar": "FILE"}
    return {"metavar": option.kind.upper().replace(" OR ", "|")}


def choose(args: argparse.Namespace, *, ordered: bool = True) -> ChosenConstraint:
    """Build the constraint that the parsed arguments ask for.

    Without `ordered`, a schema or a type takes its properties in any order.
    """
    for flag, needed in (("any_order", "schema"), ("start", "grammar"), ("lexer", "grammar")):
        if getattr(args, flag) and getattr(args, needed) is None:
            raise ChopChopError(f"--{flag.replace('_', '-')} goes only with --{needed}")
    if any(getattr(args, name) is not None for name in _FORMATS):
        return _from_format(args, ordered)
    if not args.words:
        raise ChopChopError(f"name a constraint. {_ways()}")
    name, *operands = args.words
    if isinstance(value := _look_up(name), Recipe):
        return _from_recipe(name, value, args, operands)
    return ChosenConstraint(_as_constraint(name, value, ordered), operands)


def _ways() -> str:
    flags = ", ".join(f"--{name}" for name in _FORMATS)
    return f"Give one of {', '.join(Recipe.names())}, or FILE.py:NAME, or one of {flags}."


def _look_up(name: str) -> Any:
    if is_object_name(name):
        return load_object(name)
    if name not in Recipe.names():
        raise ChopChopError(f'no constraint is named "{name:.80}". {_ways()}')
    return Recipe.named(name)


def _as_constraint(name: str, value: Any, ordered: bool) -> Constraint:
    """A constraint, a grammar, a type, or a function of no arguments that returns one of those."""
    if inspect.isfunction(value) or isinstance(value, partial):
        try:
            inspect.signature(value).bind()
        except TypeError:
            raise ChopChopError(
                f"{name} takes arguments. Name a Constraint, such as Constraint(grammar, pruner)."
            ) from None
        value = value()
    if isinstance(value, Constraint):
        return value
    if isinstance(value, Grammar):
        return Constraint(value)
    if isinstance(value, type):
        from chopchop.formats.types.constraint import constraint_for

        return constraint_for(value, ordered=ordered)
    raise ChopChopError(f"{name} is not a Constraint, but of type {type(value).__name__}")


def _from_format(args: argparse.Namespace, ordered: bool) -> ChosenConstraint:
    from chopchop.formats.files import open_gbnf, open_schema

    if args.schema is not None:
        constraint = open_schema(args.schema, ordered=ordered and not args.any_order)
        return ChosenConstraint(constraint, args.words, fence="json")
    if args.regex is not None:
        return ChosenConstraint(Constraint.from_regex(args.regex), args.words)
    if args.gbnf is not None:
        return ChosenConstraint(open_gbnf(args.gbnf), args.words)
    grammar = Grammar.open(args.grammar, start=args.start or "start", lexer=args.lexer or "dynamic")
    return ChosenConstraint(Constraint(grammar), args.words)


def _from_recipe(
    name: str, recipe: Recipe, args: argparse.Namespace, operands: list[str]
) -> ChosenConstraint:
    arguments, sources, unplaced = {}, [], []
    for option in recipe.options:
        given = getattr(args, _dest(option), None)
        if given is not None:
            arguments[option.name] = _value(option, given)
            if option.kind == "file or text" and arguments[option.name] is given:
                sources.append(f"{_flag(option)} read as text, since no file has that name")
            elif option.kind in ("file", "file or text", "json"):
                sources.append(f"{_flag(option)} {given}")
        elif option.is_destination and (destination := _destination(args, operands)):
            arguments[option.name] = str(Path(destination).absolute())
        elif option.required:
            raise ChopChopError(f"{name} needs {_flag(option)}: {option.help}")
        elif option.is_destination:
            unplaced.append(option.name)
    try:
        constraint = recipe.build(**arguments)
    except ChopChopError as error:
        if not sources:
            raise
        raise ChopChopError(f"{error}\n(with {'; '.join(sources)})") from error

    def for_file(path: str) -> Constraint:
        if not Path(path).is_file():
            return constraint
        return recipe.build(**arguments, **dict.fromkeys(unplaced, str(Path(path).absolute())))

    prompt = partial(recipe.prompt, **arguments)
    return ChosenConstraint(
        constraint,
        operands,
        prompt,
        recipe.fence,
        for_file if unplaced else None,
        recipe.prefers_beams,
    )


def _destination(args: argparse.Namespace, operands: list[str]) -> str | None:
    """The file that `generate --fill` completes, or the only one that `check` is given."""
    if hasattr(args, "fill"):
        return args.fill.rsplit(":", 2)[0] if args.fill else None
    return operands[0] if len(operands) == 1 and Path(operands[0]).is_file() else None


def _value(option: Option, given: Any) -> object:
    match option.kind:
        case "words":
            return [word.strip() for each in given for word in each.split(",") if word.strip()]
        case "json":
            try:
                return json.loads(option.read(Path(given)))
            except (ValueError, RecursionError) as error:
                raise ChopChopError(f"{given} is not JSON: {error}") from error
        case "file":
            return option.read(Path(given))
        case "file or text" if os.path.exists(given):
            return option.read(Path(given))
    return given
