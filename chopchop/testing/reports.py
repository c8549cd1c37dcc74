"""What an audit returns, and how that prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from chopchop.testing.branches import RuleBranch

FaultKind = Literal["accepted but wrong", "right but refused", "dead end", "broken law of waiting"]
AuditEnd = Literal["samples", "time_limit", "interrupted"]

_BRANCHES_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Fault:
    """A text on which the constraint is wrong, and what is wrong with it."""

    kind: FaultKind
    text: str
    detail: str

    def __str__(self) -> str:
        return "\n    ".join([repr(self.text), *self.detail.splitlines()])


@dataclass(frozen=True, slots=True)
class Audit:
    """What `audit` found and what it tried. It prints as a report, and is true if it is `ok`."""

    faults: tuple[Fault, ...]
    """Up to three shrunk examples of each kind, and then every further dead end."""
    counts: Mapping[FaultKind, int]
    """How many of the texts showed each kind of fault."""
    texts: int
    accepted: int
    right: int
    """How many of the texts the oracle holds to be right."""
    prefixes: int
    skipped: int
    """Texts on which the constraint reached one of its `Limits`."""
    branches: int
    """How many cases and refusals the rules and pruners have."""
    unreached: tuple[RuleBranch, ...]
    """Those that no text reached."""
    without_source: tuple[str, ...]
    """The functions whose branches are unknown, because Python has no source for them."""
    stop_reason: AuditEnd
    wrong_examples: tuple[str, ...] = ()
    """A line for each example that the oracle and the constraint both refuse, with the reason."""

    @property
    def ok(self) -> bool:
        """Whether no fault was found. An audit that was interrupted or judged nothing is not ok."""
        return not self.faults and self.texts > 0 and self.stop_reason != "interrupted"

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(self._lines())

    __repr__ = __str__

    def _lines(self) -> Iterator[str]:
        yield (
            f"{'Faults' if self.faults else 'No fault'} in {self.texts} texts and {self.prefixes} "
            f"prefixes. The constraint accepts {self.accepted} of the texts, and the oracle "
            f"{self.right}."
        )
        if self.stop_reason == "time_limit":
            yield "The audit stopped at its time limit."
        if self.stop_reason == "interrupted":
            yield "The audit was interrupted."
        if self.skipped:
            yield f"{self.skipped} more reached a limit, and were skipped."
        yield from self.wrong_examples
        for kind, count in self.counts.items():
            yield f"\n{kind} ({count} found):"
            yield from (f"  {fault}" for fault in self.faults if fault.kind == kind)
        if self.unreached:
            yield f"\nnever reached ({len(self.unreached)} of {self.branches} cases and refusals):"
            yield from (f"  {branch}" for branch in self.unreached[:_BRANCHES_SHOWN])
            if (more := len(self.unreached) - _BRANCHES_SHOWN) > 0:
                yield f"  and {more} more, which `.unreached` and --json list"
        elif self.branches:
            yield f"\nEvery case and refusal was reached ({self.branches} in all)."
        if self.without_source:
            names = ", ".join(self.without_source)
            yield f"\nThe cases of these functions are unknown, for lack of their source: {names}"
