"""One request from start to result: the prompt, the thought, then a strategy."""

import secrets
from contextlib import suppress
from dataclasses import replace

from chopchop.decoding.meter import Meter
from chopchop.decoding.model import LanguageModel
from chopchop.decoding.request import Request
from chopchop.decoding.results import Generation, Listener, StopReason
from chopchop.decoding.strategies.rules import Rules
from chopchop.decoding.strategies.smc import Swarm
from chopchop.decoding.strategies.spellings import Spellings
from chopchop.decoding.strategies.walk import Steps, Walk
from chopchop.decoding.thinking import Thinker
from chopchop.errors import ChopChopError, LimitError


class Row:
    """Making a row raises for all that is wrong with its request, before the model runs."""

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
        self._spellings = spellings
        self._emit = emit
        self._seed = secrets.randbits(32) if request.seed is None else int(request.seed)
        prompt = request.messages if request.chat else request.prompt
        opening = request.fence_opening + request.prefix
        tokens = model.encode(prompt, opening)
        if not tokens:
            raise ChopChopError("the prompt is empty, so the model has nothing to go on from")
        self.meter = Meter(_inside_context(request, len(tokens), model.context_length), deadline)
        self._thinker: Thinker | None = None
        if request.think_tokens:
            self._thinker = Thinker(model, model.encode(prompt, ""), self.meter, index, emit)
        self._swarm: Swarm | None = None
        self._is_writing = False
        with self.meter.running():
            self._begin(tokens, is_opened=bool(opening or request.think_tokens))

    def _begin(self, prompt: list[int], *, is_opened: bool) -> None:
        with self.meter.checking():
            self._rules = Rules(self.meter.request, self._spellings, prompt, is_opened=is_opened)
        self._walk = Walk(self._rules, self.meter, self.index, self._seed, self._emit)

    def steps(self) -> Steps:
        if self._thinker is not None:
            yield from self._thinker.steps(self._seed)
            self._begin(self._thinker.prompt_after(), is_opened=True)
        self._is_writing = True
        if self.meter.request.strategy == "smc":
            self._swarm = Swarm(self._walk, self._rules, self.meter, self.index, self._seed)
            yield from self._swarm.steps()
        else:
            yield from self._walk.steps()

    def prepare_masks(self) -> None:
        """A limit is left for the step that needs the mask, which then stops the row."""
        positions = [self._walk.here] if self._swarm is None else self._swarm.unfinished()
        with suppress(LimitError), self.meter.checking():
            for position in positions if self._is_writing else ():
                self._rules.mask(position)

    def result(self, stopped: StopReason | None) -> Generation:
        """What there is, once `steps` has returned or was `stopped`."""
        here, meter, swarm = self._walk.here, self.meter, self._swarm
        if stopped and swarm is not None and here is self._rules.start:
            here = (
                swarm.leader.parent if swarm.leader.is_end and swarm.leader.parent else swarm.leader
            )
        steps = here.steps()
        if here.is_end:
            stopped = "budget" if any(step.forced for step in steps) else "end"
        assert stopped is not None
        return Generation(
            text=here.whole_text(),
            stop_reason=stopped,
            value=self._walk.value if here.is_end else None,
            thought="" if self._thinker is None else self._thinker.text,
            steps=tuple(step for step in steps if not step.is_end),
            ending=here.step if here.is_end else None,
            backtracks=meter.backtracks,
            total_tries=meter.tries,
            total_check_seconds=meter.check_seconds,
            seconds=meter.seconds,
            seed=self._seed,
            particles=() if swarm is None else swarm.finished_texts(),
        )


def _inside_context(request: Request, prompt_length: int, context_length: int | None) -> Request:
    """The request, with a budget no larger than the room that the model has left."""
    if context_length is None:
        return request
    # Closing a thought takes a line break and the mark, at most a token for each byte.
    closing = len((request.think_until or "").encode()) + 2 if request.think_tokens else 0
    room = context_length - prompt_length - request.think_tokens - closing
    if room <= 0:
        thought = f", think_tokens is {request.think_tokens:,}" if request.think_tokens else ""
        raise ChopChopError(
            f"the prompt has {prompt_length:,} tokens{thought}, and the model reads "
            f"{context_length:,} at most: there is no room for an answer"
        )
    return replace(request, max_tokens=min(request.max_tokens, room))
