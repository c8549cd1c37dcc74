"""`Auditor`: judges the texts that an audit tries, and keeps what they show."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from math import inf
from time import monotonic

from chopchop import ChopChopError, Constraint, LimitError, ParseError, Vocabulary
from chopchop.testing.branches import Mark
from chopchop.testing.coverage import Coverage
from chopchop.testing.holding import MissingShapes
from chopchop.testing.reports import Audit, AuditEnd, Fault, FaultKind
from chopchop.testing.sampling import TextSampler
from chopchop.testing.shrinking import shrinking
from chopchop.testing.waiting import broken_law

_SHRUNK = 3
"""The examples of each kind of fault that are shrunk."""
_TRIALS = 300
"""How often one example may be judged again while it is shrunk."""
_SEARCHES = 40
"""The same for a dead end, where each trial may be a search that runs to its limit."""
_SHARE_FOR_SHRINKING = 0.25
"""Of a time limit, once there is a fault to shrink."""


class OutOfTime(Exception):
    """The audit's time limit has passed."""


class Auditor:
    """Holds a constraint to an oracle, one text at a time. `report` is right at any moment."""

    def __init__(
        self,
        constraint: Constraint,
        oracle: Callable[[str], bool],
        time_limit: float | None,
        dead_ends: bool,
    ) -> None:
        self._constraint, self._oracle, self._minds_dead_ends = constraint, oracle, dead_ends
        self._deadline = inf if time_limit is None else monotonic() + time_limit
        self._reserve = _SHARE_FOR_SHRINKING * (time_limit or 0)
        self._is_right = cache(self._ask)
        self._bytes = Vocabulary([bytes([byte]) for byte in range(256)], [])
        self.sampler, self.coverage = TextSampler(constraint.grammar), Coverage(constraint)
        self.missing = MissingShapes(constraint)
        self.right: list[str] = []
        self.refused: list[str] = []
        self.novel: list[str] = []
        """The right texts that were the first to reach some line of the rules."""
        self.reaching: dict[Mark, list[str]] = defaultdict(list)
        """For each mark, the right texts that left it, or until there is one, a wrong text."""
        self._wrong_examples: list[str] = []
        self._seen: set[str] = set()
        self._prefixes: set[str] = set()
        self._tally: Counter[str] = Counter()
        self._checks: dict[FaultKind, Callable[[str], str | None]] = {
            "accepted but wrong": self._wrongly_accepted,
            "right but refused": self._wrongly_refused,
            "dead end": self._dead_end,
            "broken law of waiting": lambda text: broken_law(constraint, text),
        }
        self._found: dict[FaultKind, list[Fault]] = {kind: [] for kind in self._checks}

    def seconds_left(self) -> float:
        """Raises if there are none."""
        reserve = self._reserve if any(self._found.values()) else 0
        if (left := self._deadline - reserve - monotonic()) <= 0:
            raise OutOfTime
        return left

    @contextmanager
    def skipping_limits(self) -> Iterator[None]:
        self.seconds_left()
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
                if kind != "dead end" and (detail := check(text)):
                    self._found[kind].append(Fault(kind, text, detail))
            is_accepted = self._constraint.accepts(text)
            self._tally.update(texts=1, accepted=is_accepted)
            self.refused += [] if is_accepted else [text]
            self.right += [text] if self._is_right(text) else []
            self._cover(text)

    def judge_example(self, number: int, text: str) -> None:
        """An example that is wrong by mistake would leave its features untested, in silence."""
        self.judge(text)
        is_wrong = text in self.refused and not self._is_right(text)
        if is_wrong and (why := self._constraint.explain(text)):
            place = f"line {why.line}, column {why.column}"
            self._wrong_examples.append(f"Both refuse example {number}, at {place}: {why.reason}")

    def finish(self, prefix: str | None) -> None:
        """Judges the witness of a realizable prefix. If it has none, the prefix is a dead end."""
        if prefix is None or prefix in self._prefixes:
            return
        with self.skipping_limits():
            with _noting(prefix):
                witness = self._witness(prefix)
                self._prefixes.add(prefix)
                if witness is None and self._minds_dead_ends:
                    self._found["dead end"].append(Fault("dead end", prefix, self._named(prefix)))
            self.judge(witness)

    def shrink(self) -> None:
        """Replaces the shortest examples of each kind by smaller ones, step by step."""
        self._reserve = 0
        for faults in self._found.values():
            faults.sort(key=lambda fault: len(fault.text))
        for index in range(_SHRUNK):
            for faults in self._found.values():
                for smaller in self._smaller(faults[index]) if index < len(faults) else ():
                    faults[index] = smaller

    def report(self, stop_reason: AuditEnd) -> Audit:
        faults: list[Fault] = []
        for kind, found in self._found.items():
            shortest = sorted(found, key=lambda fault: len(fault.text))
            distinct: dict[object, Fault] = {}
            for fault in shortest if kind == "dead end" else shortest[:_SHRUNK]:
                # Dead ends that differ only in the amount of white space are one.
                words = (*fault.text.split(), fault.text[-1:].isspace())
                distinct.setdefault(words if kind == "dead end" else fault, fault)
            faults += distinct.values()
        unreached = [target.branch for target in self.coverage.unreached]
        return Audit(
            faults=tuple(faults),
            counts={kind: len(found) for kind, found in self._found.items() if found},
            texts=self._tally["texts"],
            accepted=self._tally["accepted"],
            right=len(self.right),
            prefixes=len(self._prefixes),
            skipped=self._tally["skipped"],
            branches=len(self.coverage.targets),
            unreached=tuple(sorted(unreached, key=lambda branch: (branch.file, branch.line))),
            without_source=tuple(dict.fromkeys(self.coverage.without_source)),
            stop_reason=stop_reason,
            wrong_examples=tuple(self._wrong_examples),
        )

    def _smaller(self, fault: Fault) -> Iterator[Fault]:
        kind, details = fault.kind, {}

        def is_plausible(text: str) -> bool:
            self.seconds_left()
            with suppress(LimitError):
                if kind == "dead end":
                    return self._constraint.realizable(text)
                return self.sampler.syntax.accepts(text)
            return False

        def is_faulty(text: str) -> bool:
            with suppress(LimitError):
                details[text] = self._checks[kind](text)
            return bool(details.get(text))

        trials = _SEARCHES if kind == "dead end" else _TRIALS
        for text in shrinking(fault.text, is_plausible, is_faulty, trials):
            yield Fault(kind, text, details[text] or "")

    def _marks(self, text: str) -> list[Mark]:
        if not self._constraint.pruners:
            return []
        try:
            tree = self._constraint.grammar.parse(text)
            if self._constraint.accepts(text):
                self.missing.cross_off(text, tree)
            return self.coverage.trace(tree)
        except (ParseError, LimitError):
            return []

    def _cover(self, text: str) -> None:
        marks, is_right = self._marks(text), self._is_right(text)
        for mark in marks:
            texts = self.reaching[mark]
            if is_right and not (texts and self._is_right(texts[0])):
                self.reaching[mark] = [text]
                self.novel += [text] * (text not in self.novel)
            elif is_right or not texts:
                texts.append(text)
        self.coverage.marks.update(marks)

    def _witness(self, prefix: str) -> str | None:
        witness: str | None = self._constraint.complete(prefix, time_limit=self.seconds_left())
        if witness is None:
            self.seconds_left()  # A search that was cut short shows no dead end.
        return witness

    def _ask(self, text: str) -> bool:
        verdict = self._oracle(text)
        if verdict not in (True, False):
            raise ChopChopError(f"the oracle returned {verdict!r} for {text!r}, not True or False")
        return bool(verdict)

    # Each check gives the detail of a fault, or `None`.

    def _wrongly_accepted(self, text: str) -> str | None:
        wrong = self._constraint.accepts(text) and not self._is_right(text)
        return "the constraint accepts it, and the oracle does not" if wrong else None

    def _wrongly_refused(self, text: str) -> str | None:
        if not self._is_right(text):
            return None
        if not self._constraint.accepts(text):
            return f"{self._constraint.explain(text)}{self._refuser(text)}"
        matcher = self._constraint.matcher(self._bytes)
        for byte in text.encode():
            if not matcher.allows(byte):
                return f"it is accepted, but its prefix {matcher.text + bytes([byte])!r} is refused"
            matcher.advance(byte)
        return None

    def _dead_end(self, prefix: str) -> str | None:
        is_dead = self._constraint.realizable(prefix) and self._witness(prefix) is None
        return self._named(prefix) if is_dead else None

    def _named(self, dead_end: str) -> str:
        """Says what becomes of the shortest ending that the grammar has."""
        detail = "it is realizable, and no witness was found"
        text = self.sampler.syntax.complete(dead_end)
        if text is None or (explanation := self._constraint.explain(text)) is None:
            return detail
        ending = text[len(dead_end) :]
        attempt = f"with the ending {ending!r}" if ending else "as it stands"
        return f"{detail}\n{attempt}: {explanation.reason}{self._refuser(text)}"

    def _refuser(self, text: str) -> str:
        if (branch := self.coverage.first_refusal(self._marks(text))) is None:
            return ""
        return f"\nrefused in {branch.function}, at {branch.place}"


@contextmanager
def _noting(text: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"while auditing the text {text!r}")
        raise
