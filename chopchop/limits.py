"""Every bound on the work that a constraint may do, by name."""

from dataclasses import dataclass, fields
from math import ceil

from chopchop.errors import ChopChopError, LimitError

_NO_BOUND = 2**50


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """Bounds on a constraint's work. Input past one raises a `LimitError` that names it."""

    text_bytes: int = 16_000_000
    """The length of a text, and of one argument of a pruner."""
    grammar_size: int = 100_000
    """Symbols that a grammar gains when its counts, options and templates are written out, and
    that a schema or a type gains from the Unicode classes in its patterns."""
    nesting: int = 25_000
    """Rules that are open inside one another. The elements of a list do not count."""
    demands: int = 10_000
    """Different demands at one position of the text."""
    parses: int = 10_000
    """Finished trees kept at one position, because a pruner waits for them with `done`."""
    work: int = 30_000
    """Steps of the parser at one position of the text, beyond closing each open rule."""
    automaton_states: int = 200_000
    """The work of one search in automata: for a text of a terminal or a narrowed leaf, for a value
    that a schema admits, or along one text under a regex. A set of states counts for each."""
    fold_cases: int = 5_000_000
    """Combinations of children's values in the tables of a fold with a finite domain."""
    witness_steps: int = 20_000
    """Steps without progress, after which the search for a witness gives up."""
    cache_entries: int = 300_000
    """Size of a constraint's caches at which new texts start with empty ones."""
    egraph_nodes: int = 20_000
    """Nodes at which an e-graph stops growing."""
    egraph_rounds: int = 30
    """Rounds of rewriting after which an e-graph stops growing."""
    egraph_seconds: float = 3.0
    """Time after which an e-graph stops growing."""
    sqlite_seconds: float = 1.0
    """CPU time in which SQLite reads a schema or prepares a query, for each 10,000 characters."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float) or not value > 0:
                raise ChopChopError(f"Limits.{field.name} must be a positive number, not {value!r}")
            if field.type is int:
                object.__setattr__(self, field.name, ceil(min(value, _NO_BOUND)))

    def exceeded(self, name: str, what: str) -> LimitError:
        """The error for passing the bound `name`, which counts `what`."""
        return LimitError(f"more than {getattr(self, name):,} {what}. Raise Limits.{name}.")
