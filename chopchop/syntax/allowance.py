"""The bound on how far a grammar may grow while it is loaded."""

from chopchop.limits import Limits

_PER_CHARACTER = 5
"""Symbols that each character of the source pays for, so that mere length is never refused."""


class Allowance:
    """Counts down from `Limits.grammar_size`. Whoever writes a grammar out pays before doing so."""

    def __init__(self, limits: Limits, source_length: int) -> None:
        self.limits = limits
        self.left = limits.grammar_size + _PER_CHARACTER * source_length

    def spend(self, symbols: int, on: str) -> None:
        self.left -= symbols
        if self.left < 0:
            raise self.limits.exceeded("grammar_size", f"symbols added in writing out {on}")
