"""Pickling a `lambda` that is written at the top level of a module, as conditions often are."""

import marshal
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from types import FunctionType
from typing import Any

from chopchop.errors import ChopChopError


def picklable(value: Any) -> Any:
    """`value`, or for such a `lambda`, an object that is unpickled as that function."""
    is_lambda = type(value) is FunctionType and value.__name__ == "<lambda>"
    return _PickledLambda(value) if is_lambda and not value.__closure__ else value


class _PickledLambda:
    """With no closure, a function is only its code, its defaults and its module's globals."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        function = self._function
        code = marshal.dumps(function.__code__)
        return _lambda, (MAGIC_NUMBER, code, function.__module__, function.__defaults__)


def _lambda(version: bytes, code: bytes, module: str, defaults: tuple[Any, ...] | None) -> Any:
    if version != MAGIC_NUMBER:
        raise ChopChopError(
            "a lambda was pickled by another version of Python. Use a function with a name."
        )
    return FunctionType(marshal.loads(code), vars(import_module(module)), None, defaults)
