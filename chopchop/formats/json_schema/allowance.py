"""The bounds on the work that reading a schema, and one question about it, may take."""

from chopchop.limits import Limits
from chopchop.syntax.allowance import Allowance

_USUAL_SIZE = 10_000
"""A schema of more characters than this is allowed more steps, in proportion."""
_FOR_A_CHARACTER = 3


class StepAllowance:
    """Counts steps inside the outermost `with`, and raises past `Limits.automaton_states`.

    Whether a schema has a value is as hard as satisfiability, so a short one can take for ever. A
    step is about the work of applying one keyword to one alternative.
    """

    def __init__(self, limits: Limits, schema_size: int) -> None:
        self._limits = limits
        self._whole = limits.automaton_states * max(schema_size, _USUAL_SIZE) // _USUAL_SIZE
        self._left, self._depth = self._whole, 0

    def __enter__(self) -> None:
        if not self._depth:
            self._left = self._whole
        self._depth += 1

    def __exit__(self, *error: object) -> None:
        self._depth -= 1

    def grant(self, steps: int) -> None:
        """Allows more, for work that grows with the document and not with the schema."""
        self._left += steps

    def spend(self, steps: int) -> None:
        self._left -= steps if self._depth else 0
        if self._depth and self._left < 0:
            what = "steps in looking for a value that the schema admits"
            raise self._limits.exceeded("automaton_states", what)


class ClassAllowance:
    """Counts the work of writing out the character classes in the patterns of one schema or type.

    Five characters such as `\\p{L}` stand for some 700 ranges. They count in `Limits.grammar_size`.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._allowance = Allowance(limits, 0)
        self._met: set[str] = set()

    def admit(self, pattern: str) -> None:
        """A pattern pays for some classes by its length, so that mere size is never refused."""
        self._allowance.left += _FOR_A_CHARACTER * len(pattern)

    def spend(self, source: str, *, each_time: int, at_first: int) -> None:
        symbols = each_time + at_first * (source not in self._met)
        self._met.add(source)
        self._allowance.spend(symbols, "the Unicode classes of patterns")
