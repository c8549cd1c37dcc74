"""Schemas and GBNF grammars from files, with the file, line and column of a mistake."""

from os import PathLike, fspath
from os.path import exists
from pathlib import Path

from chopchop.constraint.constraint import Constraint
from chopchop.errors import GrammarError
from chopchop.files import read_bytes, read_text
from chopchop.formats.gbnf import from_gbnf
from chopchop.formats.json_schema.constraint import JsonConstraint, from_json_schema
from chopchop.formats.json_schema.notation import read_json, read_yaml
from chopchop.limits import Limits

_BLANKS = b" \t\r\n\x00\xef\xbb\xbf\xfe\xff"
"""The bytes of white space and of byte order marks, in UTF-8 and UTF-16."""


def open_schema(
    path: str | PathLike[str],
    *,
    ordered: bool = True,
    limits: Limits = Limits(),
) -> JsonConstraint:
    """The JSON Schema in a file of JSON or of YAML.

    `openapi.yaml#/components/schemas/Pet` names one schema in a file.
    """
    file, fragment = fspath(path), ""
    if "#" in file and not exists(file):
        file, _, fragment = file.rpartition("#")
    data, suffix = read_bytes(file), Path(file).suffix.lower()
    start = data.lstrip(_BLANKS)[:1]
    is_json = suffix == ".json" or (suffix not in (".yaml", ".yml") and start == b"{")
    try:
        if not start:
            raise GrammarError("the file is empty")
        document = read_json(data) if is_json else read_yaml(data)
        if not isinstance(document, dict | list | bool):
            raise GrammarError(f"a schema is an object or a boolean, not {document!r:.60}")
        return from_json_schema(document, ordered=ordered, limits=limits, fragment=fragment)
    except GrammarError as error:
        raise type(error)(f"{file}: {error}") from None


def open_gbnf(path: str | PathLike[str], *, limits: Limits = Limits()) -> Constraint:
    """The GBNF grammar in a file."""
    text = read_text(path)
    try:
        return from_gbnf(text, limits=limits)
    except GrammarError as error:
        raise GrammarError(f"{path}: {error}") from None
