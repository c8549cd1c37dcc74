"""What a sweep needs to know about a kind of task. Users subclass `Benchmark`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from chopchop.errors import ChopChopError

if TYPE_CHECKING:
    from chopchop import Constraint

Verdict = bool | Mapping[str, bool | str]


@dataclass(frozen=True, slots=True)
class Task:
    """One request to a model. Records hold its `id` and a digest of the rest."""

    id: str
    prompt: str
    system: str | None = None
    prefix: str = ""
    """How the constrained text starts."""
    fence: str | None = None
    """The language of the Markdown fence around the text, `""` for a bare one."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """JSON values for the constraint and the judge."""


class Benchmark(ABC):
    """Tasks, their constraint and their judge. The config's keys are the arguments of `__init__`.

    An argument annotated `Path` is found from the config's folder, with `$VARIABLES` replaced.
    `protocol` is "paper" or "ours"; most benchmarks ignore it.
    """

    judges_unfinished = False
    """Whether a run that did not finish is judged too, and not failed outright."""

    @abstractmethod
    def tasks(self, protocol: str) -> Iterable[Task]:
        """The same tasks, in the same order, on every call."""

    @abstractmethod
    def constraint(self, task: Task) -> Constraint:
        """The semantic constraint. Its grammar alone is the constraint of the grammar mode."""

    @abstractmethod
    def judge(self, task: Task, text: str, protocol: str) -> Verdict:
        """Whether the text is a success, decided without the constraint.

        A mapping has "success", and may have "passes" (the task's own tests, reported as pass@1)
        and notes to record.
        """

    def check(self, task: Task, text: str, protocol: str) -> bool:
        """Whether the retry mode may stop. It must not look at the task's tests."""
        return self.constraint(task).accepts(text)

    def looks_right(self, task: Task, text: str, protocol: str) -> bool:
        """Whether to take this candidate of a beam search before others that pass `check` too.

        It may run the text, for example on what the prompt shows, but not on the task's tests.
        """
        return True

    def limits(self, protocol: str) -> Mapping[str, Any]:
        """Options of `generate` that suit these tasks, such as `max_tokens`."""
        return {}

    def versions(self) -> Mapping[str, str]:
        """The versions of the judge's tools, for the records."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Ends what the judge started."""


def require_switches(**switches: object) -> None:
    """Refuses a key of the config that is neither `true` nor `false`, such as the string "no"."""
    for name, value in switches.items():
        if not isinstance(value, bool):
            raise ChopChopError(f"{name} must be true or false, not {value!r}")
