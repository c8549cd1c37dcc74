"""The values of folds on finished trees, computed once and without a deep stack."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from chopchop.errors import PrunerError
from chopchop.space.demands import unhashable
from chopchop.space.narrowings import Narrowing

_STACK_DEPTH: Final = 24
"""Folds that may be nested on Python's stack. Each takes several frames, and Python has 1,000."""
_DEPTH_BEYOND_TREES: Final = 100_000
"""How much deeper than any tree a fold may recurse before it is taken never to end."""
_MISSING: Final = object()

_Key = tuple[Any, ...]
"""A function, a tree, the other arguments, and their types."""


class _TooDeep(BaseException):
    """Unwinds nested folds. It is no `Exception`, so that a fold's own handlers let it pass."""

    def __init__(self, key: _Key, arguments: tuple[Any, ...]) -> None:
        self.calls = [(key, arguments)]
        """Those that were unwound, the deepest first."""


class Memo:
    """Remembers the result of each call of a pure function on a tree.

    A call that would nest too deeply unwinds the stack to the outermost one. That one makes the
    unwound calls again, the deepest first, so no tree can overflow Python's stack.
    """

    def __init__(self, lock: Any) -> None:
        self._lock = lock
        self._values: dict[_Key, Any] = {}
        self._depth = 0
        self.meter: Callable[..., Any] | None = None
        """If it is set, a fold is run as `meter(function, tree, *arguments)`."""

    @property
    def size(self) -> int:
        return len(self._values)

    def value(self, body: Callable[..., Any], tree: Any, arguments: tuple[Any, ...]) -> Any:
        """The value of `body(tree, *arguments)`."""
        key = (body, tree, *arguments, *[type(argument) for argument in arguments])
        try:
            value = self._values.get(key, _MISSING)
        except TypeError:
            raise unhashable("fold", Narrowing(body.__name__, body), arguments) from None
        if value is not _MISSING:
            return value
        with self._lock:
            depth = self._depth
            if depth >= _STACK_DEPTH:
                raise _TooDeep(key, arguments)
            try:
                self._depth = depth + 1
                value = self._values[key] = self._run(body, tree, arguments)
            except _TooDeep as deeper:
                deeper.calls.append((key, arguments))
                if depth:
                    raise
                self._compute_deepest_first(dict(reversed(deeper.calls)), tree.serial)
                value = self._values[key]
            finally:
                self._depth = depth
            return value

    def _run(self, body: Callable[..., Any], tree: Any, arguments: tuple[Any, ...]) -> Any:
        if self.meter is None:
            return body(tree, *arguments)
        return self.meter(body, tree, *arguments)

    def _compute_deepest_first(self, pending: dict[_Key, tuple[Any, ...]], nodes: int) -> None:
        """`nodes` is at least the number of nodes in the outermost tree."""
        while pending:
            key, arguments = next(reversed(pending.items()))
            try:
                self._values[key] = self._run(key[0], key[1], arguments)
                del pending[key]
            except _TooDeep as deeper:
                for key, arguments in deeper.calls[::-1]:
                    nodes = max(nodes, key[1].serial)
                    if key in pending or len(pending) > nodes + _DEPTH_BEYOND_TREES:
                        raise PrunerError(
                            f"fold `{key[0].__name__}`, on {type(key[1]).__name__}, calls itself "
                            "without end."
                        ) from None
                    pending[key] = arguments
