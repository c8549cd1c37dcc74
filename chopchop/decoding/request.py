"""One row's prompt, constraint and options, checked before any work is done."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

from chopchop.constraint.constraint import Constraint
from chopchop.decoding.fences import FENCE
from chopchop.decoding.messages import (
    Message,
    Prompt,
    as_mapping,
    as_text,
    is_chat,
    with_instructions,
)
from chopchop.decoding.strategies.caps import MAX_BLANK, MAX_IGNORED
from chopchop.errors import ChopChopError

_SET_BY_GENERATE = frozenset(
    {"messages", "add_generation_prompt", "continue_final_message", "tokenize"}
)
_BEFORE_SUFFIX = "Your answer has to lead up to this text, which is already written:"
_SHOWN_SUFFIX = 2000
"""The characters of a suffix that a chat shows, so that a long one cannot fill the context."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """The options of `generate`, with their defaults. docs/generating.md describes each."""

    prompt: Prompt
    constraint: Constraint | None = None

    system: str | None = None
    chat: bool = True
    instruct: bool = True
    template_options: Mapping[str, Any] | None = None
    prefix: str = ""
    suffix: str = ""
    fence: str | bool | None = None
    heal: bool = True
    think_tokens: int = 0
    think_until: str | None = None

    temperature: float = 0.5
    """This is for a call that asks for sampling. `generate` makes any other greedy."""
    seed: int | None = None
    top_k: int | None = None
    top_p: float | None = None
    repetition_penalty: float = 1.0
    strategy: Literal["mask", "smc", "beam"] = "mask"
    particles: int = 8
    beams: int = 4
    length_penalty: float = 0.0
    mask_after: int | None = 8
    measure_mass: bool = False

    max_tokens: int = 512
    budget: bool = True
    max_backtracks: int = 16
    min_mass: float = 0.0
    max_ignored: int | None = MAX_IGNORED
    max_blank: int | None = MAX_BLANK
    max_tries: int | None = None
    row_time_limit: float | None = None

    def __post_init__(self) -> None:
        self._check_texts()
        self._check_numbers()
        self._check_template_options()
        for name in ("chat", "instruct", "heal", "measure_mass", "budget"):
            require(name, value := getattr(self, name), isinstance(value, bool), "True or False")
        is_strategy = self.strategy in ("mask", "smc", "beam")
        require("strategy", self.strategy, is_strategy, '"mask", "smc" or "beam"')
        for name, idle in (("top_k", (None, 0)), ("top_p", (None, 1)), ("min_mass", (0,))):
            if self.strategy == "beam" and getattr(self, name) not in idle:
                raise ChopChopError(f'strategy="beam" does not sample, so it takes no {name}')
        if self.strategy == "smc" and self.temperature == 0:
            raise ChopChopError('strategy="smc" samples, so it needs a temperature above 0')
        if not self.chat and (self.system is not None or not isinstance(self.prompt, str)):
            raise ChopChopError("chat=False takes a prompt of plain text, and no system message")
        if self.think_until is not None and not self.think_tokens:
            raise ChopChopError("think_until needs think_tokens, the budget of the thought")

    def _check_texts(self) -> None:
        is_prompt = isinstance(self.prompt, str) or is_chat(self.prompt)
        require("prompt", self.prompt, is_prompt, 'a string, or a list of {"role", "content"}')
        for name in ("prefix", "suffix"):
            require(name, value := getattr(self, name), isinstance(value, str), "a string")
        for name in ("system", "think_until"):
            require(name, value := getattr(self, name), isinstance(value, str | None), "a string")
        is_fence = isinstance(self.fence, bool | None) or (
            isinstance(self.fence, str) and not {"`", "\n"} & set(self.fence)
        )
        require("fence", self.fence, is_fence, 'True, or the name of a language, such as "sql"')
        for name in ("prompt", "prefix", "suffix", "system"):
            try:
                str(getattr(self, name)).encode()
            except UnicodeEncodeError as error:
                raise ChopChopError(f"{name} is not valid Unicode: {error}") from None

    def _check_template_options(self) -> None:
        if (options := self.template_options) is None:
            return
        is_named = isinstance(options, Mapping) and all(isinstance(name, str) for name in options)
        require("template_options", options, is_named, "a dict of the chat template's variables")
        if options and not self.chat:
            raise ChopChopError("chat=False uses no chat template, so it takes no template_options")
        if ours := sorted(_SET_BY_GENERATE.intersection(options)):
            raise ChopChopError(f"template_options cannot set {ours[0]}: generate sets it")

    def _check_numbers(self) -> None:
        for name in ("max_tokens", "max_backtracks", "think_tokens"):
            require_count(name, getattr(self, name), least=0)
        require_count("particles", self.particles, least=1)
        require_count("beams", self.beams, least=1)
        require_number("length_penalty", self.length_penalty)
        for name in ("seed", "top_k", "mask_after", "max_ignored", "max_blank", "max_tries"):
            if (value := getattr(self, name)) is not None:
                require_count(name, value, least=0)
        require_number("temperature", self.temperature)
        require_number("min_mass", self.min_mass, most=1)
        require_number("repetition_penalty", self.repetition_penalty)
        require("repetition_penalty", 0, self.repetition_penalty > 0, "above 0")
        if self.top_p is not None:
            require_number("top_p", self.top_p, most=1)
        if self.row_time_limit is not None:
            require_number("row_time_limit", self.row_time_limit)

    @property
    def implies_sampling(self) -> bool:
        """Whether an option only makes sense with sampling. A greedy thought tends to loop."""
        is_chosen = any(each is not None for each in (self.seed, self.top_k, self.top_p))
        return is_chosen or self.strategy == "smc" or self.think_tokens > 0

    @property
    def truncates(self) -> bool:
        return bool(self.temperature and (self.top_k or self.top_p not in (None, 1)))

    @property
    def messages(self) -> list[Message]:
        """The prompt as a chat, with the system message and the constraint's instructions."""
        chat: list[Message] = []
        if self.system is not None:
            chat.append({"role": "system", "content": self.system})
        if isinstance(self.prompt, str):
            chat.append({"role": "user", "content": self.prompt})
        else:
            chat += map(as_mapping, self.prompt)
        instructions = getattr(self.constraint, "instructions", None) if self.instruct else None
        chat = with_instructions(chat, instructions) if instructions else chat
        if self.instruct and self.suffix.strip():
            return with_instructions(chat, f"{_BEFORE_SUFFIX}\n{self.suffix[:_SHOWN_SUFFIX]}")
        return chat

    @property
    def fence_opening(self) -> str:
        """The line that opens the Markdown fence, or nothing."""
        if isinstance(self.fence, str):
            return f"{FENCE}{self.fence}\n"
        return f"{FENCE}\n" if self.fence else ""


def without_template(messages: Sequence[Message], opening: str) -> str:
    """A chat for a model that has no chat template. A fence starts on a line of its own."""
    text = as_text(messages)
    return text + "\n" if opening.startswith(FENCE) else text


def require(name: str, value: object, holds: bool, what: str) -> None:
    if not holds:
        raise ChopChopError(f"{name} must be {what}, not {value!r:.80}")


def require_count(name: str, value: Any, *, least: int) -> None:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    require(name, value, is_whole and value >= least, f"a whole number, {least} or more")


def require_number(name: str, value: Any, *, most: float = math.inf) -> None:
    holds = isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= most
    require(name, value, holds, "a number, 0 or more" if most == math.inf else f"from 0 to {most}")
