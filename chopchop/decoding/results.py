"""What a run returns, and the events that it sends on the way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from chopchop.constraint.judges import Objection
from chopchop.errors import ChopChopError

StopReason = Literal[
    "end",
    "budget",
    "max_tokens",
    "max_tries",
    "dead_end",
    "limit",
    "time_limit",
    "interrupted",
    "error",
]
RefusalReason = Literal["constraint", "budget", "dead_end", "ignored"]
BacktrackReason = Literal["dead_end", "budget", "low_mass", "value", "suffix"]


@dataclass(frozen=True, slots=True)
class Refusal:
    """A token that the model proposed and did not get."""

    token: int
    text: str
    why: RefusalReason


@dataclass(frozen=True, slots=True)
class Step:
    """One token was written, or the text was ended."""

    row: int
    position: int
    token: int
    text: str
    """The characters added: none for the first part of a character, and usually none for an end."""
    tries: int = 1
    refused: tuple[Refusal, ...] = ()
    forced: bool = False
    """The budget overruled a token that the constraint allowed."""
    probability: float | None = None
    """What the model gave this token, before the constraint."""
    allowed_mass: float | None = None
    """What the model gave all the tokens that the constraint allowed."""
    check_seconds: float = 0.0
    is_end: bool = False


@dataclass(frozen=True, slots=True)
class Backtrack:
    """All but the first `position` tokens were taken back. `text` is all that remains."""

    row: int
    position: int
    text: str
    reason: BacktrackReason
    objection: Objection | None = None
    """What a judge said, if the reason is `"value"`."""


@dataclass(frozen=True, slots=True)
class Thought:
    """A piece of the free text that comes before the constrained one."""

    row: int
    text: str


@dataclass(frozen=True, slots=True)
class FinishedText:
    """One of the accepted texts that a beam search has found."""

    text: str
    score: float
    """The logarithm of the model's own probability of it, divided as `length_penalty` says."""
    probability: float
    """Its share of the probability of all the texts in `Generation.candidates`."""
    value: Any = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Generation:
    """The outcome of one row. If it is `finished`, the constraint accepts `text`."""

    text: str
    """The whole text: the prefix, what the model wrote, and the suffix."""
    stop_reason: StopReason
    middle: str = ""
    """What the model wrote."""
    value: Any = None
    """What the constraint read from a finished text, such as an instance of a dataclass."""
    error: str | None = None
    """Why the text is unfinished, where `stop_reason` does not say it all, as for `"error"`."""
    objection: Objection | None = None
    """What a judge says against `text`, if that is why it is unfinished."""
    thought: str = ""
    steps: tuple[Step, ...] = field(default=(), repr=False)
    ending: Step | None = field(default=None, repr=False)
    """The step of the end token or the closing fence, which is not among `steps`."""
    backtracks: int = 0
    total_tries: int = 0
    """Every candidate that was checked, on abandoned branches and for the end too."""
    total_check_seconds: float = 0.0
    """CPU time in the constraint, on abandoned branches and for the end too."""
    seconds: float = 0.0
    """The row's own work, and its share of the forward passes."""
    forward_passes: int = 0
    """The sequences that a local model was asked to continue. Each beam counts."""
    seed: int | None = None
    """Passed as `seed`, it repeats the run. A greedy run that was given none has none."""
    particles: tuple[tuple[str, float], ...] = field(default=(), repr=False)
    """With `strategy="smc"`: the finished texts and their weights, heaviest first."""
    candidates: tuple[FinishedText, ...] = field(default=(), repr=False)
    """With `strategy="beam"`: the best finished texts, of which the first is `text`."""

    @property
    def finished(self) -> bool:
        return self.stop_reason in ("end", "budget")

    @property
    def tokens(self) -> list[int]:
        return [step.token for step in self.steps]

    @property
    def tries(self) -> list[int]:
        return [step.tries for step in self.steps]

    @property
    def check_seconds(self) -> list[float]:
        return [step.check_seconds for step in self.steps]

    @property
    def allowed_mass(self) -> list[float | None]:
        return [step.allowed_mass for step in self.steps]

    @property
    def forced_tokens(self) -> list[int]:
        """The positions in `tokens` at which the budget overruled the model."""
        return [step.position for step in self.steps if step.forced]


@dataclass(frozen=True, slots=True)
class Done:
    """The last event of a row."""

    row: int
    result: Generation


Event = Step | Backtrack | Thought | Done
Listener = Callable[[Event], None]


def describe_error(error: Exception) -> str:
    """The text of `Generation.error`."""
    return str(error) if isinstance(error, ChopChopError) else f"{type(error).__name__}: {error}"
