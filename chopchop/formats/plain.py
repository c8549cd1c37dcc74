"""Plain text as one leaf, for the formats that are an automaton and no more."""

from collections.abc import Callable
from typing import Any

from chopchop.automata.texts import Texts
from chopchop.constraint.constraint import Constraint
from chopchop.constraint.grammar import Grammar
from chopchop.limits import Limits
from chopchop.space.nodes import refuse
from chopchop.space.pruner import pruner

PLAIN = Grammar(r"""
    start: TEXT -> text | -> nothing
    TEXT: /[\x00-\U0010ffff]+/
""")


@pruner
def _text_in(node: Any, texts: Texts, why: str) -> Any:
    if node.children:
        return node.map(lambda leaf: leaf.within(texts, why=why))
    return node if texts.accepting else refuse(why)


class _TextIn:
    """`_text_in` with its arguments. It is pickled as the function that makes its automaton."""

    def __init__(self, make: Callable[[], Texts], why: str) -> None:
        self._make, self._texts, self._why, self.__name__ = make, make(), why, "text_in"

    def __call__(self, space: Any) -> Any:
        return _text_in(space, self._texts, self._why)

    def __reduce__(self) -> tuple[Any, ...]:
        return _TextIn, (self._make, self._why)


def text_in(make: Callable[[], Texts], why: str, limits: Limits) -> Constraint:
    """The constraint for a set of texts. All of them share a grammar, so they combine with `&`."""
    return Constraint(PLAIN, _TextIn(make, why), limits=limits)
