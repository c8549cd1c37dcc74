"""One request from start to result: the prompt, the thought, then a strategy."""

import secrets
from dataclasses import replace
from functools import partial
from typing import Any

from chopchop.decoding.fallback import FallbackWatch
from chopchop.decoding.holes import Hole
from chopchop.decoding.meter import RowMeter
from chopchop.decoding.model import LanguageModel
from chopchop.decoding.prompts import RowPrompt
from chopchop.decoding.request import Request
from chopchop.decoding.results import Backtrack, Generation, Listener, StopReason
from chopchop.decoding.strategies.beam import BeamSearch
from chopchop.decoding.strategies.rules import TokenRules
from chopchop.decoding.strategies.smc import Swarm
from chopchop.decoding.strategies.spellings import Spellings
from chopchop.decoding.strategies.walk import BacktrackingWalk, Steps
from chopchop.decoding.thinking import Thinker, thought_closing
from chopchop.decoding.verdicts import giving_up
from chopchop.errors import BudgetError, ChopChopError


class LocalRow:
    """One request to a local model. `steps` runs it, and `result` says what there is so far.

    Making a row raises for all that is wrong with its request, before the model runs.
    """

    def __init__(
        self,
        index: int,
        request: Request,
        model: LanguageModel,
        spellings: Spellings,
        emit: Listener,
        deadline: float | None,
    ) -> None:
        self.index = index
        if request.strategy == "beam":
            request = replace(request, temperature=0)
        self._spellings = spellings
        self._emit = emit
        self._seed = secrets.randbits(32) if request.seed is None else int(request.seed)
        prompt, opening = RowPrompt(model, request), request.fence_opening + request.prefix
        self._encode = partial(prompt.continuation, "")
        self._knows_holes = (around := prompt.around_hole(request)) is not None
        if around is None:
            tokens = prompt.before_answer(opening)
        else:
            tokens, ends = around
            self._spellings = Spellings(model.vocabulary.with_end_tokens(ends))
        if not tokens:
            raise ChopChopError("the prompt is empty, so the model has nothing to go on from")
        read = _read_with_thought(request, prompt) if request.think_tokens else len(tokens)
        self.meter = RowMeter(_inside_context(request, read, model.context_length), deadline)
        self._thinker: Thinker | None = None
        if request.think_tokens:
            self._thinker = Thinker(model.vocabulary, prompt, self.meter, index, emit)
        self._search: Swarm | BeamSearch | None = None
        try:
            with self.meter.running():
                self._begin(tokens, is_opened=bool(opening or request.think_tokens or around))
        except BudgetError as error:
            if error.needed > request.max_tokens:
                raise BudgetError(error.needed, request.max_tokens) from None
            raise ChopChopError(
                f"the prompt has {read:,} tokens, and the model reads {model.context_length:,} at "
                f"most: there is no room for an answer, which needs {error.needed:,}"
            ) from None

    def _begin(self, prompt: list[int], *, is_opened: bool) -> None:
        self._begin_again = partial(self._begin, prompt, is_opened=is_opened)
        request = self.meter.request
        hole = Hole(request) if request.suffix and not self._knows_holes else None
        with self.meter.checking():
            self._rules = TokenRules(request, self._spellings, prompt, hole, is_opened=is_opened)
        self._walk = BacktrackingWalk(
            self._rules, self.meter, self.index, self._seed, self._emit, self._encode
        )

    def steps(self) -> Steps:
        if self._thinker is not None:
            yield from self._thinker.steps(self._seed)
            self._begin(self._thinker.prompt_after(), is_opened=True)
        steps, watch = self._strategy(), FallbackWatch(self.meter)
        asked = next(steps, None)
        while True:
            if (stricter := watch.stricter(self._walk.here)) and self._restart_under(stricter):
                asked = next(steps := self._strategy(), None)
            if asked is None:
                return
            logits = yield asked
            try:
                asked = steps.send(logits)
            except StopIteration:
                asked = None

    def _restart_under(self, constraint: Any) -> bool:
        """False if that constraint refuses the prefix, or has no ending within the budget."""
        request = self.meter.request
        self.meter.request = replace(request, constraint=constraint)
        try:
            self._begin_again()
        except ChopChopError:
            self.meter.request = request
            return False
        self.meter.backtracks += 1
        self._emit(Backtrack(self.index, 0, self._walk.here.whole_text(), "dead_end"))
        return True

    def _strategy(self) -> Steps:
        if self.meter.request.strategy == "smc":
            self._search = Swarm(self._walk, self._rules, self.meter, self.index, self._seed)
        elif self.meter.request.strategy == "beam":
            self._search = BeamSearch(self._walk, self._rules, self.meter, self.index)
        yield from (self._search or self._walk).steps()

    def result(self, stopped: StopReason | None, error: str | None = None) -> Generation:
        """What there is, once `steps` has returned or was `stopped`."""
        here, meter, search = self._walk.here, self.meter, self._search
        objection = self._walk.objection
        if stopped and search is not None and here is self._rules.start and objection is None:
            here = search.leader
            here = here.parent if here.is_end and here.parent else here
        steps = here.steps()
        if here.is_end:
            stopped = "budget" if any(step.forced for step in steps) else "end"
        assert stopped is not None
        if stopped != "error":
            error = None if objection is None else giving_up(objection)
        return Generation(
            text=self._rules.whole_text(here),
            middle=here.whole_text().removeprefix(meter.request.prefix),
            stop_reason=stopped,
            value=self._walk.value if here.is_end else None,
            error=error,
            objection=objection,
            thought="" if self._thinker is None else self._thinker.text,
            steps=tuple(step for step in steps if not step.is_end),
            ending=here.step if here.is_end else None,
            backtracks=meter.backtracks,
            total_tries=meter.tries,
            total_check_seconds=meter.check_seconds,
            seconds=meter.seconds,
            forward_passes=meter.forward_passes,
            seed=self._seed if self.meter.request.temperature else self.meter.request.seed,
            particles=search.finished_texts() if isinstance(search, Swarm) else (),
            candidates=search.candidates() if isinstance(search, BeamSearch) else (),
        )


def _read_with_thought(request: Request, prompt: RowPrompt) -> int:
    """The most tokens that the model reads before its answer, beside those of the thought."""
    closing = f"\n{thought_closing(request, prompt)}"
    opening = request.fence_opening + request.prefix
    # A token that holds both the thought's end and the mark is cut, and may become two.
    return len(prompt.before_thought()) + len(prompt.continuation(closing, opening)) + 1


def _inside_context(request: Request, prompt_length: int, context_length: int | None) -> Request:
    """The request, with a budget no larger than the room that the model has left."""
    if context_length is None:
        return request
    room = context_length - prompt_length - request.think_tokens
    if room <= 0:
        thought = f", think_tokens is {request.think_tokens:,}" if request.think_tokens else ""
        raise ChopChopError(
            f"the prompt has {prompt_length:,} tokens{thought}, and the model reads "
            f"{context_length:,} at most: there is no room for an answer"
        )
    return replace(request, max_tokens=min(request.max_tokens, room))
