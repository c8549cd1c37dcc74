"""The constraint that a server's client asks for, by name and with JSON arguments."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.recipe import Option, Recipe
from chopchop.errors import ChopChopError
from chopchop.formats.prose import fenced, in_prose

NAME, ARGUMENTS, FENCED = "chopchop", "chopchop_arguments", "chopchop_fenced"


def requested_constraint(fields: Mapping[str, Any] | None) -> Constraint | None:
    """The constraint that these fields of a request name, if they name one."""
    fields = fields or {}
    name, arguments = fields.get(NAME), fields.get(ARGUMENTS, "{}")
    if name is None and ARGUMENTS not in fields and FENCED not in fields:
        return None
    if not isinstance(name, str):
        raise ChopChopError(f'"{NAME}" must be the name of a constraint')
    if not isinstance(language := fields.get(FENCED) or False, str | int):
        raise ChopChopError(f'"{FENCED}" must be true, or the name of a language')
    try:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return _build(name, text, language if isinstance(language, str) else bool(language))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ChopChopError(f'"{ARGUMENTS}" is not JSON: {error}') from error


# Requests that ask alike share a constraint, and so its warm caches.
@lru_cache(maxsize=32)
def _build(name: str, arguments: str, language: str | bool) -> Constraint:
    constraint = (recipe := recipe_named(name)).from_json(json.loads(arguments))
    return in_blocks(constraint, recipe, language) if language else constraint


def in_blocks(constraint: Constraint, recipe: Recipe, language: str | bool) -> Constraint:
    """Prose with blocks of a language: by default the recipe's, and if it has none, any."""
    if not isinstance(language, str):
        language = recipe.fence or ("json" if constraint.is_json else "")
    return in_prose(fenced(constraint, language) if language else fenced(constraint))


def recipe_named(name: str, others: Iterable[str] = ()) -> Recipe:
    """A format or an installed recipe. An error lists `others` among the names that are known."""
    formats = _formats()
    if name not in (names := {*formats, *Recipe.names()}):
        known = ", ".join(sorted({*names, *others}))
        raise ChopChopError(f'no constraint is named "{name:.80}". Known: {known}.')
    return formats.get(name) or Recipe.named(name)


def _formats() -> dict[str, Recipe]:
    """Lark is not among them, because its `%import` reads files."""
    return {
        "json_schema": Recipe(
            "JSON that a schema admits",
            lambda schema, ordered=True: Constraint.from_json_schema(schema, ordered=ordered),
            options=(
                Option("schema", "a JSON Schema", kind="json", required=True, served=True),
                Option("ordered", "keep the declared order of properties", kind="switch"),
            ),
        ),
        "regex": Recipe(
            "text that matches a regular expression",
            lambda pattern: Constraint.from_regex(pattern),
            options=(Option("pattern", "a regular expression", required=True, served=True),),
        ),
        "gbnf": Recipe(
            "text that a GBNF grammar derives",
            lambda grammar: Constraint.from_gbnf(grammar),
            options=(Option("grammar", "the text of a GBNF grammar", required=True, served=True),),
        ),
    }
