"""The text of a schema, in JSON or in YAML, as plain data."""

import json
import re
from decimal import Decimal
from typing import Any

from chopchop.files import plain_lines
from chopchop.formats.json_schema.references import SchemaError
from chopchop.syntax.positions import Position

_ALIASED_VALUES = 200_000
"""A YAML file may stand for so many more values than it has characters."""


def plain(schema: Any) -> Any:
    """A copy that is made of what `json.loads` returns."""

    def converted(value: Any) -> Any:
        if isinstance(value, Decimal):
            return int(value) if value.is_finite() and value == int(value) else float(value)
        if hasattr(value, "items") and not isinstance(value, type):
            return dict(value)
        hint = ". For a type, use chopchop.formats.constraint_for" * isinstance(value, type)
        raise TypeError(f"{value!r:.60} has no form in JSON{hint}")

    try:
        return json.loads(json.dumps(schema, default=converted))
    except (TypeError, ValueError) as error:
        raise SchemaError(f"the schema is not JSON: {error}") from None
    except RecursionError:
        raise _too_deep() from None


def read_json(text: str | bytes) -> Any:
    """Bytes may be in UTF-8, UTF-16 or UTF-32."""
    try:
        return json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise SchemaError("the schema is empty") from None
        raise _located(error.doc, error.pos, f"this is not JSON: {error.msg}") from None
    except UnicodeDecodeError as error:
        raise _not_text(error.object, error.start) from None
    except ValueError as error:
        raise SchemaError(f"the schema cannot be read: {error}") from None
    except RecursionError:
        raise _too_deep() from None


def read_yaml(text: str | bytes) -> Any:
    """Scalars are read as YAML 1.2 and OpenAPI read them: `no` and `2024-01-01` are strings."""
    import yaml

    class Loader(yaml.SafeLoader):
        yaml_implicit_resolvers: Any = {}  # noqa: RUF012

    for tag, regex in (
        ("null", "~|null|Null|NULL|"),
        ("bool", "true|True|TRUE|false|False|FALSE"),
        ("int", "[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+"),
        ("float", r"[-+]?(?:(?:\.[0-9]+|[0-9]+\.?[0-9]*)(?:[eE][-+]?[0-9]+)?|\.inf)"),
        ("merge", "<<"),
    ):
        Loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{regex})$"), None)
    Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: _integer(node.value))
    try:
        data = yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        mark: Any = error.problem_mark or error.context_mark
        whole = mark.buffer.removesuffix("\0")
        raise _located(whole, mark.pointer, f"this is not YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        if isinstance(text, bytes):
            raise _not_text(text, error.position) from None
        raise _located(text, error.position, f"this is not YAML: {error.reason}") from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # As from `!!bool x`.
        raise SchemaError(f"the schema cannot be read: {error}") from None
    except RecursionError:
        raise _too_deep() from None
    _check_aliases(data, len(text) + _ALIASED_VALUES)
    return data


def _integer(text: str) -> int:
    return int(text, 0 if text.startswith(("0o", "0x")) else 10)


def _check_aliases(data: Any, most: int) -> None:
    """An alias is a copy, so a few lines can stand for billions of values."""
    values = [data]
    for value in values:
        if isinstance(value, dict | list | tuple):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > most:
            raise SchemaError(
                f"the aliases of this YAML stand for over {_ALIASED_VALUES:,} values, or for "
                "themselves. Use $ref for the parts that repeat"
            )


def _located(text: str, offset: int, message: str) -> SchemaError:
    offset, text = len(plain_lines(text[:offset])), plain_lines(text)
    return SchemaError(Position.within(text, offset).report(message))


def _not_text(data: bytes, offset: int) -> SchemaError:
    line = data.count(b"\n", 0, offset) + 1
    return SchemaError(f"line {line}: this is not UTF-8 text. Save the file as UTF-8")


def _too_deep() -> SchemaError:
    return SchemaError("the schema is nested more deeply than Python reads. Use $ref for its parts")
