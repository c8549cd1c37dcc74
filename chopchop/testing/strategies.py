"""The audit's sources of texts, as Hypothesis strategies."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING

from chopchop import ChopChopError, Constraint, Grammar
from chopchop.testing.sampling import MaskWalker, TextSampler

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def grammar_texts(grammar: Grammar, *, size: int = 30) -> SearchStrategy[str]:
    """Texts of a grammar, from random derivations of up to about `size` rules."""
    sampler = TextSampler(grammar)
    return _strategy(lambda random: sampler.text(random, size))


def realizable_prefixes(constraint: Constraint, *, size: int = 30) -> SearchStrategy[str]:
    """Random walks through a constraint's masks, of up to `size` steps."""
    walker = MaskWalker(constraint, TextSampler(constraint.grammar))
    return _strategy(lambda random: walker.prefix(random, size))


def accepted_texts(constraint: Constraint, *, size: int = 30) -> SearchStrategy[str]:
    """The witnesses of `realizable_prefixes`."""
    return realizable_prefixes(constraint, size=size).map(constraint.complete).filter(_is_text)


def _strategy(draw: Callable[[Random], str | None]) -> SearchStrategy[str]:
    try:
        from hypothesis.strategies import randoms
    except ImportError:
        raise ChopChopError("the strategies need Hypothesis: install the `testing` extra") from None
    return randoms(use_true_random=False).map(draw).filter(_is_text)  # type: ignore[return-value]


def _is_text(text: str | None) -> bool:
    return text is not None
