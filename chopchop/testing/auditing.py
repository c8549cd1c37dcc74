"""`audit`: hold a constraint to an oracle on random texts, and report small examples of faults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Literal

from chopchop import ChopChopError, Constraint, LimitError, Vocabulary
from chopchop.testing.sampling import Sampler, Walker, pieces
from chopchop.testing.shrinking import shrunk
from chopchop.testing.waiting import broken_law

Kind = Literal["accepted but wrong", "right but refused", "dead end", "broken law of waiting"]

_SHOWN = 3
_TRIALS = 300
_SEARCHES = 40
"""Trials for a dead end, each of which may be a search for a witness that runs to its limit."""


@dataclass(frozen=True, slots=True)
class Fault:
    kind: Kind
    text: str
    detail: str

    def __str__(self) -> str:
        return "\n    ".join([repr(self.text), *self.detail.splitlines()])


@dataclass(frozen=True, slots=True)
class Audit:
    faults: tuple[Fault, ...]
    """Up to three shrunk examples of each kind."""
    counts: Mapping[Kind, int]
    """How many of the texts showed each kind of fault."""
    texts: int
    accepted: int
    right: int
    """How many of the texts the oracle holds to be right."""
    prefixes: int
    skipped: int
    """Texts on which the constraint reached one of its `Limits`."""

    @property
    def ok(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [
            f"{'No fault' if self.ok else 'Faults'} in {self.texts} texts and {self.prefixes} "
            f"prefixes. The constraint accepts {self.accepted} of the texts, and the oracle "
            f"{self.right}."
        ]
        if self.skipped:
            lines.append(f"{self.skipped} more reached a limit, and were skipped.")
        for kind, count in self.counts.items():
            lines.append(f"\n{kind} ({count} found):")
            lines += [f"  {fault}" for fault in self.faults if fault.kind == kind]
        return "\n".join(lines)

    __repr__ = __str__


def audit(
    constraint: Constraint,
    oracle: Callable[[str], bool],
    *,
    samples: int = 200,
    size: int = 30,
    seed: int = 0,
    examples: Iterable[str] = (),
    dead_ends: bool = True,
    on_progress: Callable[[int], None] = lambda done: None,
) -> Audit:
    """Compare `constraint` with `oracle`, which says whether a text of the grammar is right.

    Each of the `samples` is a random derivation, a random walk through the masks with its witness,
    and two small changes to texts that are right. `examples` are judged and changed too.
    """
    if not isinstance(constraint, Constraint):
        raise ChopChopError(f"an audit needs a Constraint, not a {type(constraint).__name__}")
    if not callable(oracle):
        raise ChopChopError(f"an oracle is a function from text to bool, not {oracle!r}")
    for name, number in (("samples", samples), ("size", size)):
        if not isinstance(number, int) or number < 1:
            raise ChopChopError(f"{name} must be a positive integer, not {number!r}")
    if isinstance(examples, str):
        raise ChopChopError("examples is a collection of texts, not one string")
    examples = list(examples)
    auditor, random = _Auditor(constraint, oracle), Random(seed)
    words = [word for text in examples for word in pieces(text) if word.isalnum()]
    walker = Walker(constraint, auditor.sampler, words)
    for text in examples:
        auditor.judge(text)
    for sample in range(samples):
        auditor.judge(auditor.sampler.text(random, size))
        with auditor.skipping_limits():
            auditor.finish(walker.prefix(random, size), dead_ends)
        for known in (auditor.right, examples or auditor.right):
            with auditor.skipping_limits():
                if known:
                    auditor.judge(auditor.sampler.changed(random.choice(known), known, random))
        on_progress(sample + 1)
    return auditor.report()


class _Auditor:
    def __init__(self, constraint: Constraint, oracle: Callable[[str], bool]) -> None:
        self._constraint, self._oracle = constraint, oracle
        self._is_right = cache(self._ask)
        self._bytes = Vocabulary([bytes([byte]) for byte in range(256)], [])
        self.sampler = Sampler(constraint.grammar)
        self.right: list[str] = []
        self._seen: set[str] = set()
        self._prefixes: set[str] = set()
        self._tally: Counter[str] = Counter()
        self._checks: dict[Kind, Callable[[str], str | None]] = {
            "accepted but wrong": self._wrongly_accepted,
            "right but refused": self._wrongly_refused,
            "dead end": self._dead_end,
            "broken law of waiting": lambda text: broken_law(constraint, text),
        }
        self._found: dict[Kind, list[str]] = {kind: [] for kind in self._checks}

    @contextmanager
    def skipping_limits(self) -> Iterator[None]:
        try:
            yield
        except LimitError:
            # A constraint that mostly fails like this has not been audited.
            self._tally["skipped"] += 1
            if self._tally["skipped"] > 2 + self._tally["texts"] // 4:
                raise

    def judge(self, text: str | None) -> None:
        if text is None or text in self._seen:
            return
        self._seen.add(text)
        with self.skipping_limits(), _noting(text):
            for kind, check in self._checks.items():
                if kind != "dead end" and check(text):
                    self._found[kind].append(text)
            self._tally.update(texts=1, accepted=self._constraint.accepts(text))
            self.right += [text] if self._is_right(text) else []

    def finish(self, prefix: str | None, dead_ends: bool) -> None:
        if prefix is None or prefix in self._prefixes:
            return
        self._prefixes.add(prefix)
        with _noting(prefix):
            witness = self._constraint.complete(prefix)
        if witness is None and dead_ends:
            self._found["dead end"].append(prefix)
        self.judge(witness)

    def report(self) -> Audit:
        faults = [
            Fault(kind, text, self._checks[kind](text) or "")
            for kind, texts in self._found.items()
            for text in dict.fromkeys(
                self._shrunk(kind, t) for t in sorted(texts, key=len)[:_SHOWN]
            )
        ]
        counts = {kind: len(texts) for kind, texts in self._found.items() if texts}
        tally = self._tally
        numbers = (tally["texts"], tally["accepted"], len(self.right), len(self._prefixes))
        return Audit(tuple(faults), counts, *numbers, tally["skipped"])

    def _shrunk(self, kind: Kind, text: str) -> str:
        def surely(test: Callable[[str], object]) -> Callable[[str], bool]:
            def holds(candidate: str) -> bool:
                try:
                    return bool(test(candidate))
                except LimitError:
                    return False

            return holds

        plausible: Callable[[str], bool]
        if kind == "dead end":
            plausible, trials = self._constraint.realizable, _SEARCHES
        else:
            plausible, trials = self.sampler.syntax.accepts, _TRIALS
        return shrunk(text, surely(plausible), surely(self._checks[kind]), trials)

    def _ask(self, text: str) -> bool:
        verdict = self._oracle(text)
        if verdict not in (True, False):
            raise ChopChopError(f"the oracle returned {verdict!r} for {text!r}, not True or False")
        return bool(verdict)

    def _wrongly_accepted(self, text: str) -> str | None:
        wrong = self._constraint.accepts(text) and not self._is_right(text)
        return "the constraint accepts it, and the oracle does not" if wrong else None

    def _wrongly_refused(self, text: str) -> str | None:
        if not self._is_right(text):
            return None
        if not self._constraint.accepts(text):
            return str(self._constraint.explain(text))
        matcher = self._constraint.matcher(self._bytes)
        for byte in text.encode():
            if not matcher.allows(byte):
                return f"it is accepted, but its prefix {matcher.text + bytes([byte])!r} is refused"
            matcher.advance(byte)
        return None

    def _dead_end(self, prefix: str) -> str | None:
        dead = self._constraint.realizable(prefix) and self._constraint.complete(prefix) is None
        return "it is realizable, and no witness was found" if dead else None


@contextmanager
def _noting(text: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"while auditing the text {text!r}")
        raise
