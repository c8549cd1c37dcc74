"""What the rules are made of: values that are cheap to hash, and the ways to refuse."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from operator import attrgetter
from typing import Any, ClassVar, Concatenate, ParamSpec, TypeVar, dataclass_transform

from chopchop import Space, fold, pruner, refuse

Tree = Any
"""A finished tree of the grammar, or in a pruner an opaque child."""
Pruned = Any
"""A space. A grammar's constructors are made at run time, so no type checker knows them."""

P = ParamSpec("P")
T = TypeVar("T")


class Value:
    """Compared by its fields, and hashed only once: pruners' arguments are hashed at each call."""

    __slots__ = ("_hash",)
    _hash: int
    _fields: ClassVar[Callable[[Any], object]]

    def __post_init__(self) -> None:
        self._hash = 0

    def __hash__(self) -> int:
        if not self._hash:
            kind = type(self)
            self._hash = hash((kind, kind._fields(self)))
        return self._hash

    def __eq__(self, other: Any) -> bool:
        kind = type(self)
        return self is other or (kind is type(other) and kind._fields(self) == kind._fields(other))


@dataclass_transform(frozen_default=True)
def value(kind: type[T]) -> type[T]:
    """Makes a subclass of `Value` a dataclass. Only mypy keeps it frozen, which costs no time."""
    made: Any = dataclass(slots=True, eq=False)(kind)
    made._fields = attrgetter(*made.__match_args__)
    return made  # type: ignore[no-any-return]


class IllTyped(Exception):
    """A rule is broken. The reason may be a function, since few reasons are ever read."""

    def __init__(self, why: str | Callable[[], str]) -> None:
        self.why = why

    def __str__(self) -> str:
        return self.why if isinstance(self.why, str) else self.why()


def rule(body: Callable[..., Space]) -> Callable[..., Any]:
    """A pruner that refuses its node where it raises `IllTyped`."""

    @wraps(body)
    def refusing(*arguments: Any) -> Space:
        try:
            return body(*arguments)
        except IllTyped as error:
            return refuse(error.why)

    return pruner(refusing)


def judgement(body: Callable[Concatenate[Tree, P], T]) -> Callable[Concatenate[Tree, P], T]:
    """A fold that may raise `IllTyped`, which is remembered like any other result."""

    @fold
    @wraps(body)
    def remembered(*arguments: Any) -> Any:
        try:
            return body(*arguments)  # type: ignore[call-arg]
        except IllTyped as error:
            return IllTyped(error.why)

    @wraps(body)
    def raising(*arguments: Any) -> Any:
        result = remembered(*arguments)
        if type(result) is IllTyped:
            raise IllTyped(result.why)
        return result

    return raising  # type: ignore[return-value]
