"""Schemas and GBNF grammars from files, with the file, line and column of a mistake."""

from os import PathLike
from pathlib import Path

from chopchop.constraint.constraint import Constraint
from chopchop.errors import GrammarError
from chopchop.files import read_text
from chopchop.formats.gbnf import from_gbnf
from chopchop.formats.json_schema.constraint import JsonConstraint, from_json_schema
from chopchop.formats.json_schema.notation import read_json, read_yaml
from chopchop.limits import Limits


def open_schema(
    path: str | PathLike[str],
    *,
    ordered: bool = True,
    limits: Limits = Limits(),
) -> JsonConstraint:
    """The JSON Schema in a file of JSON or of YAML."""
    text, suffix = read_text(path), Path(path).suffix.lower()
    is_json = suffix == ".json" or (suffix not in (".yaml", ".yml") and text.lstrip()[:1] == "{")
    try:
        if not text.strip():
            raise GrammarError("the file is empty")
        schema = read_json(text) if is_json else read_yaml(text)
        if not isinstance(schema, dict | bool):
            raise GrammarError(f"a schema is an object or a boolean, not {schema!r:.60}")
        return from_json_schema(schema, ordered=ordered, limits=limits)
    except GrammarError as error:
        raise type(error)(f"{path}: {error}") from None


def open_gbnf(path: str | PathLike[str], *, limits: Limits = Limits()) -> Constraint:
    """The GBNF grammar in a file."""
    text = read_text(path)
    try:
        return from_gbnf(text, limits=limits)
    except GrammarError as error:
        raise GrammarError(f"{path}: {error}") from None
