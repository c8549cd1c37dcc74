"""A chat through a model's template, up to the point where the answer or the thought begins.

Templates differ in what they can show and in how they mark a thought, and do not declare either.
So we ask: we render a chat that holds marker words, and look where the markers come out.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from chopchop.decoding.messages import Message, simpler_forms
from chopchop.errors import ChopChopError

Template = Callable[..., str]
"""Renders messages. Its keywords, such as `add_generation_prompt`, are the template's variables."""

_ANSWER, _THOUGHT, _SHOWN = "ChopChopAnswer", "ChopChopThought", "ChopChopShown{}x"
_THOUGHT_FIELDS = ("reasoning_content", "reasoning", "thinking")
_OPEN_THOUGHT = re.compile(r"<((?:\w+[:|])?(?:think|thinking|thought|reasoning))>(\n?)\s*\Z")


class ChatPrompt(NamedTuple):
    """The text that a model reads. With Qwen3.5 and the user's message `Hi`:

    `before_answer`  is `…Hi<|im_end|>⏎<|im_start|>assistant⏎<think>⏎⏎</think>⏎⏎`,
    `before_thought` is `…Hi<|im_end|>⏎<|im_start|>assistant⏎<think>⏎`, and
    `after_thought`  is `⏎</think>⏎⏎`. It is empty if the template has no place for a thought.
    """

    before_answer: str
    before_thought: str
    after_thought: str


def render_chat(
    template: Template,
    messages: Sequence[Message],
    options: Mapping[str, Any] | None = None,
    *,
    thinks: bool = False,
) -> ChatPrompt:
    """`thinks` says whether the model will be given tokens for a thought."""
    variables = {"enable_thinking": thinks, **(options or {})}

    def render(chat: Sequence[Message], is_open: bool = True) -> str:
        try:
            return template(list(chat), **{**variables, "add_generation_prompt": is_open})
        except Exception as error:  # A template is a program, and may fail in any way.
            raise ChopChopError(f"the model's chat template refuses this chat: {error}") from error

    chat = _richest_form(render, messages)
    prompt = render(chat)

    def after_prompt(**fields: str) -> str:
        """What the template writes between the prompt and the content of a finished answer."""
        try:
            whole = render([*chat, {"role": "assistant", "content": _ANSWER, **fields}], False)
        except ChopChopError:
            return ""
        head, found, _ = whole.rpartition(_ANSWER)
        return head[len(prompt) :] if found and head.startswith(prompt) else ""

    opening, has_thought, closing = after_prompt(
        **dict.fromkeys(_THOUGHT_FIELDS, _THOUGHT)
    ).partition(_THOUGHT)
    if not (has_thought and closing.strip()):
        opening = closing = ""
    closing = closing or open_thought_closing(prompt)
    if closing and not opening.strip():
        return ChatPrompt(prompt + closing, prompt, closing)
    # A header, such as that of gpt-oss's final channel, is ours to write. A blank is the model's.
    header = after_prompt()
    before_answer = prompt + header if header.strip() else prompt
    if closing:
        return ChatPrompt(before_answer, prompt + opening, closing)
    return ChatPrompt(before_answer, prompt, "")


def open_thought_closing(prompt: str) -> str:
    """What closes a tag such as `<think>` with which the prompt ends, or nothing."""
    tag = _OPEN_THOUGHT.search(prompt)
    return f"{tag[2]}</{tag[1]}>{tag[2] * 2}" if tag else ""


def missing_before_answer(template: Template) -> tuple[str, str]:
    """For a prompt that others render: how it ends, and what it then lacks before an answer."""

    def unaltered(messages: list[Message], add_generation_prompt: bool, **_: Any) -> str:
        return template(messages, add_generation_prompt=add_generation_prompt)

    chat: list[Message] = [{"role": "user", "content": _SHOWN}]
    whole, prompt = render_chat(unaltered, chat).before_answer, unaltered(chat, True)
    return prompt.rpartition(_SHOWN)[2], whole.removeprefix(prompt)


def _richest_form(
    render: Callable[[Sequence[Message]], str], messages: Sequence[Message]
) -> list[Message]:
    """The first form of the chat that the template takes without dropping any part of it."""
    taken: list[Message] | None = None
    refusals = []
    for chat in simpler_forms(messages):
        marked, markers = _marked(chat)
        try:
            text = render(marked)
        except ChopChopError as refusal:
            refusals.append(refusal)
            continue
        if all(marker in text for marker in markers):
            return chat
        taken = chat  # Some templates are meant to show only a part, such as the last turn.
    if taken is None:
        raise refusals[0]
    return taken


def _marked(chat: Sequence[Message]) -> tuple[list[Message], list[str]]:
    """The chat with a marker in each text and each tool call, and those markers."""
    markers: list[str] = []

    def mark(text: str) -> str:
        markers.append(_SHOWN.format(len(markers)))
        return text + markers[-1]

    marked: list[Message] = []
    for message in chat:
        copy = {**message, "content": message["content"] and mark(message["content"])}
        if "tool_calls" in message:
            copy["tool_calls"] = [
                {**call, "function": {**call["function"], "name": mark(call["function"]["name"])}}
                for call in message["tool_calls"]
            ]
        marked.append(copy)
    return marked, markers
