"""Python's types as JSON Schemas, each with the way back from JSON to an instance."""

from __future__ import annotations

import dataclasses
import datetime as dt
import inspect
import json
import typing
from collections import abc
from collections.abc import Callable
from decimal import Decimal
from enum import Enum
from functools import cache
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin
from uuid import UUID

from chopchop.errors import ChopChopError

CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"
_SEQUENCES = (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
_SETS = (set, frozenset, abc.Set, abc.MutableSet)
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)


class Codec(NamedTuple):
    schema: dict[str, Any]
    read: Callable[[Any], Any]
    """From what `json.loads` returns. It raises `ValueError` if a validator objects."""


def _scalar(hint: Any) -> Codec | None:
    def string(read: Callable[[Any], Any], **keywords: str) -> Codec:
        return Codec({"type": "string", **keywords}, read)

    codecs = (
        (Any, Codec({}, lambda data: data)),
        (object, Codec({}, lambda data: data)),
        (None, Codec({"type": "null"}, lambda _: None)),
        (NoneType, Codec({"type": "null"}, lambda _: None)),
        (bool, Codec({"type": "boolean"}, bool)),
        (int, Codec({"type": "integer"}, int)),
        (float, Codec({"type": "number"}, float)),
        (Decimal, Codec({"type": "number"}, lambda data: Decimal(str(data)))),
        (str, string(str)),
        (bytes, string(str.encode)),
        (UUID, string(UUID, format="uuid")),
        (dt.date, string(dt.date.fromisoformat, format="date")),
        (dt.time, string(dt.time.fromisoformat, pattern=f"^{CLOCK}$")),
        (dt.datetime, string(lambda s: dt.datetime.fromisoformat(s.upper()), format="date-time")),
    )
    if isinstance(hint, type) and issubclass(hint, PurePath):
        return string(hint)
    return next((codec for known, codec in codecs if hint is known), None)


def _is_pydantic(hint: Any) -> bool:
    return isinstance(hint, type) and hasattr(hint, "__pydantic_validator__")


class Types:
    """The types of one schema. Classes go into `$defs`, so that they can refer to each other."""

    def __init__(self) -> None:
        self._definitions: dict[str, Any] = {}
        self._classes: dict[Any, Codec] = {}
        self._embedded = 0

    def document(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def codec(self, hint: Any) -> Codec:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if scalar := _scalar(hint):
            return scalar
        if hasattr(hint, "__supertype__"):
            return self.codec(hint.__supertype__)
        if origin in (typing.Required, typing.NotRequired, typing.Final):
            return self.codec(arguments[0])
        if origin is Annotated and all(isinstance(note, str) for note in arguments[1:]):
            schema, read = self.codec(arguments[0])
            return Codec({**schema, "description": " ".join(arguments[1:])}, read)
        if origin is Literal or (isinstance(hint, type) and issubclass(hint, Enum)):
            return _choice(arguments or list(hint))
        if origin in (typing.Union, UnionType):
            return self._union([self.codec(option) for option in arguments])
        if origin is tuple and hint not in (tuple, typing.Tuple) and ... not in arguments:  # noqa: UP006
            return self._tuple([self.codec(argument) for argument in arguments])
        if origin is tuple or origin in _SEQUENCES or origin in _SETS:
            schema, read = self.codec(arguments[0] if arguments else Any)
            build = origin if origin in (tuple, frozenset) else set if origin in _SETS else list
            unique = {"uniqueItems": True} if origin in _SETS else {}
            return Codec(
                {"type": "array", "items": schema, **unique}, lambda d: build(map(read, d))
            )
        if origin in _MAPPINGS:
            return self._mapping(*arguments or (str, Any))
        has_fields = dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__")
        if (
            isinstance(hint, type)
            and (has_fields or hasattr(hint, "_fields"))
            and not _is_pydantic(hint)
        ):
            return self._class(hint)
        return self._pydantic(hint)

    def fields(self, hints: dict[str, Any], required: abc.Container[str]) -> Codec:
        """An object with these properties and no others, read into a dictionary."""
        codecs = {name: self.codec(hint) for name, hint in hints.items()}
        schema = {
            "type": "object",
            "properties": {name: codec.schema for name, codec in codecs.items()},
            "required": [name for name in hints if name in required],
            "additionalProperties": False,
        }
        return Codec(schema, lambda data: {k: codecs[k].read(value) for k, value in data.items()})

    def _class(self, cls: Any) -> Codec:
        if cls not in self._classes:
            name = f"{cls.__name__}{len(self._classes) + 1}"
            self._classes[cls] = Codec({"$ref": f"#/$defs/{name}"}, lambda d: cls(**fields.read(d)))
            fields = self.fields(*_fields_of(cls))
            self._definitions[name] = fields.schema
        return self._classes[cls]

    def _union(self, options: list[Codec]) -> Codec:
        @cache
        def validator(index: int) -> Any:
            from jsonschema import Draft202012Validator as Validator

            schema = self.document(options[index].schema)
            return Validator(schema, format_checker=Validator.FORMAT_CHECKER)

        def read(data: Any) -> Any:
            refusal = ValueError("the value is of none of the types of the union")
            fitting = [option for i, option in enumerate(options) if validator(i).is_valid(data)]
            if type(data) is int:  # 1 stays an integer in `float | int`.
                fitting.sort(key=lambda option: option.read is float)
            for option in fitting or options:
                try:
                    return option.read(data)
                except (ValueError, TypeError, KeyError, AttributeError) as error:
                    refusal = error if isinstance(error, ValueError) else refusal
            raise refusal

        return Codec({"anyOf": [option.schema for option in options]}, read)

    def _tuple(self, parts: list[Codec]) -> Codec:
        schema = {"type": "array", "minItems": len(parts), "maxItems": len(parts)}
        return Codec(
            {**schema, "prefixItems": [part.schema for part in parts]} if parts else schema,
            lambda data: tuple(part.read(item) for part, item in zip(parts, data, strict=True)),
        )

    def _mapping(self, key: Any, value: Any) -> Codec:
        keys, values = self.codec(key), self.codec(value)
        names = {"pattern": r"^(0|-?[1-9]\d*)$"} if key is int else keys.schema
        return Codec(
            {"type": "object", "propertyNames": names, "additionalProperties": values.schema},
            lambda data: {keys.read(name): values.read(item) for name, item in data.items()},
        )

    def _pydantic(self, hint: Any) -> Codec:
        try:
            from chopchop.formats.pydantic_schemas import adapted
        except ImportError:
            raise ChopChopError(
                f"{hint!r} has no JSON Schema. For more types, install the extra `pydantic`"
            ) from None
        schema, validate = adapted(hint)
        if "$defs" in schema:
            self._embedded += 1
            schema = {"$id": f"urn:type:{self._embedded}", **schema}
        return Codec(schema, lambda data: validate(json.dumps(data)))


def hints_of(owner: Any, names: dict[str, Any] | None = None) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, localns=names, include_extras=True)
    except (NameError, TypeError) as error:
        raise ChopChopError(f"the annotations of {owner!r} cannot be read: {error}") from None


def _fields_of(cls: Any) -> tuple[dict[str, Any], abc.Container[str]]:
    hints = hints_of(cls, {cls.__name__: cls})
    if hasattr(cls, "__required_keys__"):
        # With postponed annotations, `__required_keys__` does not see these two marks.
        marked = {name: get_origin(hint) for name, hint in hints.items()}
        required = {name for name in hints if marked[name] is typing.Required}
        return hints, {
            n for n in cls.__required_keys__ | required if marked[n] is not typing.NotRequired
        }
    if not dataclasses.is_dataclass(cls):
        names = cls._fields
        return {name: hints.get(name, Any) for name in names}, {*names} - {*cls._field_defaults}
    parameters = inspect.signature(typing.cast(type, cls)).parameters
    types = {name: hints.get(name, Any) for name in parameters}
    types |= {name: hint.type for name, hint in types.items() if type(hint) is dataclasses.InitVar}
    return types, {name for name, given in parameters.items() if given.default is given.empty}


def _choice(members: abc.Sequence[Any]) -> Codec:
    values = [member.value if isinstance(member, Enum) else member for member in members]

    def read(data: Any) -> Any:
        spelled = json.loads(json.dumps(values))
        for member, value in zip(members, spelled, strict=True):
            if value == data and isinstance(value, bool) == isinstance(data, bool):
                return member
        raise ValueError(f"{data!r} is none of {values}")

    return Codec({"enum": values}, read)
