"""Which pruner took the time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import thread_time
from typing import Any, NamedTuple

from chopchop import ChopChopError, Constraint
from chopchop.engine.cursor import Cursor
from chopchop.space.demands import Call
from chopchop.syntax.positions import encoded

_SHOWN = 12
"""The costs that get a line of their own."""


class Cost(NamedTuple):
    """What one pruner or fold took."""

    name: str
    """`pruner typed`, or `fold type_of`."""
    seconds: float
    """CPU time in its body, without the deferred pruners and the folds that it called."""
    runs: int
    arguments: int
    """The different arguments that a pruner was called with. Few share work well."""


@dataclass(frozen=True, slots=True)
class Profile:
    """Where the time of reading some texts went. It prints as a table."""

    costs: tuple[Cost, ...]
    """The dearest first."""
    seconds: float
    """All the CPU time, with the lexer's and the parser's."""
    bytes_read: int

    def __str__(self) -> str:
        rest = self.seconds - sum(cost.seconds for cost in self.costs)
        rows, others = list(self.costs[:_SHOWN]), self.costs[_SHOWN:]
        if others:
            _, times, runs, arguments = zip(*others, strict=True)
            rows.append(Cost(f"{len(others)} more", sum(times), sum(runs), sum(arguments)))
        rows.append(Cost("lexing and parsing", rest, 0, 0))
        width = max(len(row.name) for row in rows)
        lines = [f"{'':{width}}  {'ms':>9}  {'share':>5}  {'runs':>8}  {'arguments':>9}"]
        for name, seconds, count, different in rows:
            share = seconds / self.seconds if self.seconds else 0
            counts = f"{count or '':>8}  {different or '':>9}"
            lines.append(f"{name:{width}}  {seconds * 1e3:9.1f}  {share:5.0%}  {counts}".rstrip())
        return "\n".join([*lines, f"{self.bytes_read:,} bytes in {self.seconds * 1e3:,.1f} ms"])

    __repr__ = __str__


def profile(constraint: Constraint, texts: str | Iterable[str]) -> Profile:
    """Read each text a byte at a time, as far as it is realizable, starting with empty caches."""
    if not isinstance(constraint, Constraint):
        raise ChopChopError(f"a profile is of a Constraint, not a {type(constraint).__name__}")
    engine = constraint.caches.new_engine(hinting=False)
    engine.store.measure_with(meter := _Stopwatch())
    start, count = thread_time(), 0
    for text in [texts] if isinstance(texts, str | bytes) else texts:
        cursor = Cursor.start(engine)
        for byte in encoded(text, constraint.limits):
            cursor = cursor and cursor.read(bytes([byte]))
            count += cursor is not None
        _ = cursor and cursor.is_complete
    seconds = thread_time() - start
    calls = (demand for demand in engine.store.demands.by_serial if type(demand) is Call)
    arguments = Counter(f"pruner {call.narrowing.name}" for call in calls)
    costs = [Cost(name, meter.seconds[name], n, arguments[name]) for name, n in meter.runs.items()]
    return Profile(tuple(sorted(costs, key=lambda cost: -cost.seconds)), seconds, count)


class _Stopwatch:
    """Runs a user's code for a store, and times each function without those that it calls."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.runs: Counter[str] = Counter()
        self._inner = [0.0]

    def __call__(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        self.runs[name] += 1
        self._inner.append(0.0)
        start = thread_time()
        try:
            return function(*arguments)
        finally:
            spent = thread_time() - start
            self.seconds[name] += spent - self._inner.pop()
            self._inner[-1] += spent
