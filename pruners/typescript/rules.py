"""Pruners and folds that refuse by raising `IllTyped`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from chopchop import Space, fold, pruner, refuse

Tree = Any
"""A finished tree of the grammar, or in a pruner an opaque child."""
Pruned = Any
"""A space. A grammar's constructors are made at run time, so no type checker knows them."""

P = ParamSpec("P")
T = TypeVar("T")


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
