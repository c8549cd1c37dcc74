"""Chats in OpenAI's form, and the plainer forms that a local model's template may need."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from chopchop.errors import ChopChopError

Message = Mapping[str, Any]
Prompt = str | Sequence[Message]

_BODIES = ("content", "tool_calls", "function_call", "refusal")
_ROLES = {"developer": "system", "function": "tool"}


def is_chat(prompt: object) -> bool:
    return isinstance(prompt, list | tuple) and len(prompt) > 0 and all(map(_is_message, prompt))


def _is_message(message: object) -> bool:
    message = as_mapping(message)
    return (
        isinstance(message, Mapping)
        and isinstance(message.get("role"), str)
        and any(body in message for body in _BODIES)
    )


def as_mapping(message: Any) -> Any:
    """OpenAI's client returns messages as Pydantic objects, which users append to their chat."""
    return message.model_dump(exclude_none=True) if hasattr(message, "model_dump") else message


def with_instructions(messages: Sequence[Message], text: str) -> list[Message]:
    """Adds `text` to the user's last message, since that is the one role every template takes."""
    chat = list(messages)
    last = max((i for i, message in enumerate(chat) if message["role"] == "user"), default=None)
    if last is None:
        return [*chat, {"role": "user", "content": text}]
    content = chat[last].get("content")
    if isinstance(content, list | tuple):
        chat[last] = {**chat[last], "content": [*content, {"type": "text", "text": text}]}
    else:
        chat[last] = {**chat[last], "content": _paragraphs(_text(content), text)}
    return chat


def simpler_forms(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """The chat as templates expect it, and then in forms that ask less and less of a template.

    In every form, each message's content is one string.
    """
    chat = [_normal(message) for message in messages]
    yield chat
    if any("tool_calls" in message for message in chat):
        yield [_with_arguments_as_json(message) for message in chat]
    chat = [_without_tools(message) for message in chat]
    yield _merged(chat)
    yield _merged([m if m["role"] == "assistant" else {**m, "role": "user"} for m in chat])


def as_text(messages: Sequence[Message]) -> str:
    """A chat for a model that has no chat template."""
    return "\n\n".join(_without_tools(_normal(message))["content"] for message in messages)


def _normal(message: Message) -> Message:
    normal = {key: value for key, value in message.items() if value is not None}
    normal["role"] = _ROLES.get(message["role"], message["role"])
    normal["content"] = _text(message.get("content") or message.get("refusal"))
    if "audio" in normal:
        raise ChopChopError("a message holds audio, and a local model is shown only text")
    calls = normal.pop("tool_calls", [])
    if not isinstance(calls, list | tuple):
        raise ChopChopError(f"tool_calls must be a list, not {calls!r:.80}")
    if "function_call" in normal:
        calls = [*calls, normal.pop("function_call")]
    return normal | ({"tool_calls": [_normal_call(call) for call in calls]} if calls else {})


def _text(content: Any) -> str:
    if isinstance(content, list | tuple):
        return "\n".join(map(_text_of_part, content))
    if isinstance(content, Mapping) and "type" in content and content["type"] in content:
        return _text_of_part(content)
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, Mapping | int | float):  # A tool's result, as the tool returned it.
        return _json(content)
    raise ChopChopError(f"a message's content is a string or a list of parts, not {content!r:.80}")


def _text_of_part(part: Any) -> str:
    if isinstance(part, str):
        return part
    kind = part.get("type") if isinstance(part, Mapping) else None
    if kind is None:
        raise ChopChopError(f'a part of a message needs a "type", as in "text": {part!r:.80}')
    if kind not in ("text", "input_text", "output_text", "refusal"):
        raise ChopChopError(
            f"a message has a part of type {kind!r:.40}, and a local model is shown only text"
        )
    field = "refusal" if kind == "refusal" else "text"
    if not isinstance(text := part.get(field), str):
        raise ChopChopError(f'a part of type "{kind}" needs a string in "{field}": {part!r:.80}')
    return text


def _normal_call(call: Any) -> Message:
    """OpenAI sends a call's arguments as JSON in a string, and most templates expect an object."""
    call = as_mapping(call)
    function = call.get("function", call) if isinstance(call, Mapping) else None
    if not (isinstance(function, Mapping) and isinstance(function.get("name"), str)):
        raise ChopChopError(f"a tool call needs the name of its function: {call!r:.80}")
    name, arguments = function["name"], function.get("arguments") or {}
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError) as error:
            raise ChopChopError(
                f"the arguments of the call to {name} are not JSON: {error}"
            ) from None
    known = {"id": call["id"]} if "id" in call else {}
    return {**known, "type": "function", "function": {"name": name, "arguments": arguments}}


def _with_arguments_as_json(message: Message) -> Message:
    calls = [
        {
            **call,
            "function": {**call["function"], "arguments": _json(call["function"]["arguments"])},
        }
        for call in message.get("tool_calls", ())
    ]
    return {**message, "tool_calls": calls} if calls else message


def _without_tools(message: Message) -> Message:
    """A call becomes the assistant's JSON, and its result a message of the user's."""
    if message["role"] == "tool":
        source = f"the tool {message['name']}" if "name" in message else "the tool"
        return {"role": "user", "content": f"The result of {source}:\n{message['content']}"}
    calls = [_json(call["function"]) for call in message.get("tool_calls", ())]
    return {"role": message["role"], "content": _paragraphs(message["content"], *calls)}


def _merged(messages: Sequence[Message]) -> list[Message]:
    """Some templates demand that the roles alternate."""
    chat: list[Message] = []
    for message in messages:
        if chat and chat[-1]["role"] == message["role"]:
            chat[-1] = {**message, "content": _paragraphs(chat[-1]["content"], message["content"])}
        else:
            chat.append(message)
    return chat


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
