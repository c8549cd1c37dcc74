"""Immutable records that are hashed once, because a pruner's arguments are hashed at every call."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Record = TypeVar("Record")


@dataclass_transform(frozen_default=True)
def value(cls: type[Record]) -> type[Record]:
    """A frozen dataclass that remembers its hash."""
    record: Any = dataclass(frozen=True)(cls)
    contents = attrgetter(*[field.name for field in fields(record)])

    def remembered(self: Any) -> Any:
        if self._hash is None:
            self.__dict__["_hash"] = hash(contents(self))
        return self._hash

    record._hash, record.__hash__ = None, remembered
    return cls
