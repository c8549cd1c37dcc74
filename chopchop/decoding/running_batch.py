"""A batch that calls of `generate` join and leave, so that they share the model's passes."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from types import SimpleNamespace
from typing import Any, Protocol, cast, runtime_checkable

from chopchop.decoding.model import LanguageModel, Logits, Predictor, shared_length

Sequences = Sequence[Sequence[int]]

_LEAST_WAIT, _MOST_WAIT = 0.005, 0.1
"""A pass waits for a member as long as the last pass took, but within these seconds."""
_PIECE = 256
"""A long prompt is read this many tokens a pass, so that the other members go on writing."""


class Cancelled(KeyboardInterrupt):
    """Ends a call of `generate` in the way that Ctrl-C does."""


@runtime_checkable
class CachingPredictor(Protocol):
    """A predictor that can hold on to the keys and values of a sequence that misses a pass."""

    def keep(self, sequences: Sequences) -> None:
        """Keep what is cached for these sequences through the next call."""


@runtime_checkable
class PiecewisePredictor(Protocol):
    """A predictor that reads a prompt about as fast in several calls as in one."""

    def cached_length(self, sequence: Sequence[int]) -> int:
        """How many of the first tokens need not be computed again."""


@dataclass(eq=False)
class _BatchMember:
    """One call of `generate`. It is either waiting for `answer`, or working on its constraint."""

    cancelled: threading.Event
    asked: Sequences = ()
    answer: Future[Logits] | None = None
    cached: Sequences = ()
    """What the predictor last read for it."""
    answered_at: float = -inf
    is_slow: bool = False
    """Whether it took too long over its last token to be waited for."""


class RunningBatch:
    """Answers the calls of many threads in shared forward passes, on a thread of its own.

        batch = RunningBatch(model)
        with batch.joined(threading.Event()) as predict:  # Each thread does this.
            generate(with_predictor(model, predict), prompt, constraint)

    A member that is late misses a pass and keeps its cache, so the others do not wait for it.
    """

    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._predict: Predictor | None = None
        self._members: list[_BatchMember] = []
        self._changed = threading.Condition()
        self._wait = _LEAST_WAIT
        self._is_running = False
        # Always the same thread, since torch starts a team of threads for each one that calls it.
        self._runner = ThreadPoolExecutor(1, "chopchop-model")

    @contextmanager
    def joined(self, cancelled: threading.Event) -> Iterator[Predictor]:
        """A predictor for one thread. Once `cancelled` is set, it raises `Cancelled`."""
        member = _BatchMember(cancelled)
        with self._changed:
            self._members.append(member)
        try:
            yield lambda sequences: self._ask(member, sequences).result()
        finally:
            with self._changed:
                self._members.remove(member)
                self._changed.notify()

    def close(self) -> None:
        """Frees the cache and the thread, once the last member has left."""
        self._predict = None
        self._runner.shutdown(wait=False)

    def _ask(self, member: _BatchMember, sequences: Sequences) -> Future[Logits]:
        with self._changed:
            if not self._is_running:
                self._runner.submit(self._run)
                self._is_running = True
            member.is_slow = bool(member.cached) and self._time_left(member) < 0
            member.asked, member.answer = sequences, Future()
            self._changed.notify()
            return member.answer

    def _time_left(self, member: _BatchMember) -> float:
        return member.answered_at + self._wait - time.monotonic()

    def _run(self) -> None:
        while ready := self._gather():
            start, wanted = time.monotonic(), []
            for member in ready:
                if member.cancelled.is_set():
                    self._answered(member).set_exception(Cancelled())
                else:
                    wanted.append(member)
            if wanted:
                self._pass(wanted)
            self._wait = min(max(time.monotonic() - start, _LEAST_WAIT), _MOST_WAIT)

    def _gather(self) -> list[_BatchMember]:
        """The members that wait for logits, once no other is expected soon."""
        with self._changed:
            while True:
                expected = [m for m in self._members if m.answer is None and not m.is_slow]
                if (left := max(map(self._time_left, expected), default=0)) <= 0:
                    break
                self._changed.wait(left)
            ready = [member for member in self._members if member.answer is not None]
            self._is_running = bool(ready)
            return ready

    def _pass(self, members: list[_BatchMember]) -> None:
        """If the pass fails, its members are run in two halves, to find those that cause it."""
        try:
            parts = [self._part_of(member) for member in members]
            logits = self._predict_for(members, [sequence for part in parts for sequence in part])
        except BaseException as error:  # Whatever it is, a member is waiting to hear of it.
            if len(members) == 1:
                return self._answered(members[0]).set_exception(error)
        else:
            for member, part in zip(members, parts, strict=True):
                member.cached, own, logits = part, logits[: len(part)], logits[len(part) :]
                if part is member.asked:
                    self._answered(member).set_result(own)
            return None
        self._pass(members[: len(members) // 2])
        return self._pass(members[len(members) // 2 :])

    def _predictor(self) -> Any:
        self._predict = self._predict or self._model.predictor()
        return self._predict

    def _predict_for(self, members: list[_BatchMember], sequences: Sequences) -> Logits:
        if isinstance(predict := self._predictor(), CachingPredictor):
            absent = [member for member in list(self._members) if member not in members]
            predict.keep([sequence for member in absent for sequence in member.cached])
        return cast(Predictor, predict)(sequences)

    def _part_of(self, member: _BatchMember) -> Sequences:
        """What the member asked for, or the next piece of a long prompt."""
        predict, first = self._predictor(), member.asked[0]
        if len(member.cached) > 1 or not isinstance(predict, PiecewisePredictor):
            return member.asked
        known = shared_length(first, member.cached[0]) if member.cached else 0
        if len(first) > known + _PIECE:
            known = max(known, predict.cached_length(first))
        return [first[: known + _PIECE]] if len(first) > known + _PIECE else member.asked

    def _answered(self, member: _BatchMember) -> Future[Logits]:
        with self._changed:
            answer, member.answer, member.answered_at = member.answer, None, time.monotonic()
        assert answer is not None
        return answer


def public_members(model: LanguageModel) -> dict[str, Any]:
    """What `generate` may use of a model, beside its predictor."""
    names = ("vocabulary", "context_length", "encode", "template", "encode_rendered")
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


def with_predictor(model: LanguageModel, predict: Predictor) -> LanguageModel:
    """The same model, with its logits taken from `predict`."""
    return cast(LanguageModel, SimpleNamespace(**public_members(model), predictor=lambda: predict))
