"""Pydantic's adapter for a type, after a few standard types are put in a form that it takes:

- `typing.TypedDict`, which it refuses before Python 3.12;
- `Collection[T]` and `Iterable[T]`, which become lists;
- a string in `Annotated`, which becomes a description;
- members of an `Enum` or a `Literal` that differ from their JSON, such as tuples.

A Pydantic model brings its own core schema, so nothing inside one is changed.
"""

from __future__ import annotations

import dataclasses
import inspect
import json
import sys
import types
import typing
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from functools import partial
from typing import Annotated, Any, Literal, NotRequired, Required, get_args, get_origin

import typing_extensions
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PydanticUndefinedAnnotation,
    PydanticUserError,
    TypeAdapter,
)
from pydantic.fields import FieldInfo
from pydantic_core import PydanticSerializationError, SchemaError, to_jsonable_python

from chopchop.errors import ChopChopError

_LISTS = (abc.Collection, abc.Iterable)
_UNPACKS = (typing.Unpack, typing_extensions.Unpack)


def adapter_for(hint: Any, name: str) -> TypeAdapter[Any]:
    """`name` is what to call the type in an error."""
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(_Rewriter().rewritten(hint))
        adapter.rebuild()  # It raises if a name in an annotation is not defined.
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        cause = error.message.strip().splitlines()[0].partition(". Set `arbitrary_types")[0]
        raise ChopChopError(f"Pydantic cannot validate {name}: {cause}") from None
    except (SchemaError, TypeError, NameError, RecursionError) as error:
        raise ChopChopError(f"Pydantic cannot validate {name}: {error}") from None
    return adapter


def parameter_fields(function: Callable[..., Any]) -> dict[str, Any]:
    """The named parameters, as the fields of a `TypedDict`. `*args` takes nothing.

    Nor does `**kwargs`, unless its names are given with `Unpack`.
    """
    hints = _hints(function if _has_fields(function) else _annotated_part(function))
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        hint, default = hints.get(name, Any), parameter.default
        if parameter.kind is parameter.VAR_KEYWORD and get_origin(hint) in _UNPACKS:
            fields |= _fields(get_args(hint)[0])
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        hint = hint.type if isinstance(hint, dataclasses.InitVar) else hint
        if isinstance(default, FieldInfo):
            hint = Annotated[hint, default]
        elif default is not parameter.empty:  # Python fills this default in, so it is only shown.
            with suppress(PydanticSerializationError, ValueError):
                shown = {"default": to_jsonable_python(default, inf_nan_mode="null")}
                hint = Annotated[hint, Field(json_schema_extra=shown)]
        fields[name] = Required[hint] if _is_required(default) else NotRequired[hint]
    return fields


def _is_required(default: Any) -> bool:
    return (
        default.is_required()
        if isinstance(default, FieldInfo)
        else default is inspect.Parameter.empty
    )


def _annotated_part(function: Any) -> Any:
    return function.__init__ if isinstance(function, type) else function  # type: ignore[misc]


class _Rewriter:
    """Rewrites one type. A class with something to rewrite inside gets a `TypedDict` twin."""

    def __init__(self) -> None:
        self._twins: dict[Any, Any] = {}

    def rewritten(self, hint: Any) -> Any:
        if not _needs_rewriting(hint):
            return hint
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if origin is Annotated:
            words = " ".join(note for note in arguments[1:] if isinstance(note, str))
            notes = (*[Field(description=words)] * bool(words), *arguments[1:])
            return Annotated[self.rewritten(arguments[0]), *notes]
        if members := _unusual_members(hint):
            by_json = {_canonical(to_jsonable_python(member)): member for member in members}
            return Annotated[hint, BeforeValidator(lambda v: by_json.get(_canonical(v), v))]
        if isinstance(hint, typing.NewType):
            return self.rewritten(hint.__supertype__)
        arguments = tuple(map(self.rewritten, arguments))
        if _has_fields(origin):
            twin = self._twin(origin)[arguments] if arguments else self._twin(origin)
            if typing_extensions.is_typeddict(origin):
                return twin
            return Annotated[twin, AfterValidator(partial(_constructed, origin))]
        generic: Any = (
            list if origin in _LISTS else typing.Union if origin is types.UnionType else origin
        )
        return generic[arguments[0] if len(arguments) == 1 else arguments] if arguments else generic

    def _twin(self, cls: Any) -> Any:
        if cls in self._twins:
            return self._twins[cls]
        bases: list[Any] = [typing_extensions.TypedDict]
        if parameters := getattr(cls, "__parameters__", ()):
            bases.append(typing.Generic[parameters])  # type: ignore[index]
        # The fields are set last, since they may refer to the class itself.
        twin: Any = self._twins.setdefault(cls, types.new_class(cls.__name__, tuple(bases)))
        if not (cls.__doc__ or "").startswith(f"{cls.__name__}("):  # Python wrote that one.
            twin.__doc__ = cls.__doc__
        if hasattr(cls, "__pydantic_config__"):
            twin.__pydantic_config__ = cls.__pydantic_config__
        twin.__annotations__ = {name: self.rewritten(hint) for name, hint in _fields(cls).items()}
        return twin


def _needs_rewriting(hint: Any) -> bool:
    todo, classes = [hint], set()
    while todo:
        origin, arguments = get_origin(hint := todo.pop()) or hint, get_args(hint)
        if any(base.__module__ == "pydantic.v1.main" for base in getattr(origin, "__mro__", ())):
            raise TypeError(f"{origin.__name__} is a model of Pydantic 1. Use pydantic.BaseModel")
        if origin is Annotated and any(isinstance(note, str) for note in arguments[1:]):
            return True
        too_old = sys.version_info < (3, 12) and typing.is_typeddict(origin)
        if too_old or any(origin is each for each in _LISTS) or _unusual_members(hint):
            return True
        todo += arguments[:1] if origin is Annotated else () if origin is Literal else arguments
        if isinstance(hint, typing.NewType):
            todo.append(hint.__supertype__)
        if _has_fields(origin) and origin not in classes:
            classes.add(origin)
            todo += _hints(origin).values()
    return False


def _has_fields(hint: Any) -> bool:
    """Whether it is a dataclass, a `NamedTuple` or a `TypedDict` that is not Pydantic's own."""
    if not isinstance(hint, type) or hasattr(hint, "__pydantic_validator__"):
        return False
    is_row = issubclass(hint, tuple) and hasattr(hint, "_fields")
    return is_row or dataclasses.is_dataclass(hint) or typing_extensions.is_typeddict(hint)


def _hints(owner: Any) -> dict[str, Any]:
    own_name = {owner.__name__: owner} if isinstance(owner, type) else None
    return typing.get_type_hints(owner, localns=own_name, include_extras=True)


def _fields(cls: Any) -> dict[str, Any]:
    if not typing_extensions.is_typeddict(cls):
        fields = parameter_fields(cls)  # Keyword-only fields go back to where they are declared.
        return {name: fields[name] for name in _hints(cls) if name in fields} | fields
    # With postponed annotations, `__required_keys__` does not see the marks on the fields.
    fields = {}
    for name, hint in _hints(cls).items():
        bare = get_args(hint)[0] if get_origin(hint) is Annotated else hint
        marked = get_origin(bare) in (Required, NotRequired)
        required = name in cls.__required_keys__
        fields[name] = hint if marked else Required[hint] if required else NotRequired[hint]
    return fields


def _constructed(cls: type, fields: dict[str, Any]) -> Any:
    return cls(**fields)


def _unusual_members(hint: Any) -> list[Any]:
    """All members of an `Enum` or a `Literal`, if some are not plain values of JSON."""
    members = values = list(get_args(hint)) if get_origin(hint) is Literal else []
    if isinstance(hint, type) and issubclass(hint, Enum):
        members, values = list(hint), [member.value for member in hint]
    plain = all(value is None or isinstance(value, str | int | float) for value in values)
    return [] if plain else members


def _canonical(data: Any) -> str:
    return json.dumps(data, sort_keys=True, default=repr)
