"""The replies to a request that offers tools."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.judges import Objection, first_objection
from chopchop.constraint.parts import ReplyConstraint
from chopchop.constraint.sections import Section
from chopchop.decoding.model import LanguageModel, TemplatedModel
from chopchop.decoding.running_batch import public_members
from chopchop.decoding.templates import render_chat
from chopchop.errors import ChopChopError
from chopchop.formats.avoiding import ending_in, free_text
from chopchop.formats.tools.definitions import defined, definition
from chopchop.formats.tools.replies import tool_instructions
from chopchop.integrations.thoughts import with_markup
from chopchop.limits import Limits
from chopchop.serving.call_formats import CallFormat
from chopchop.serving.call_sections import CallSections, NotSeparable

_ONE_CALL = CallFormat('{"name": "', ('", "arguments":',), "}", None)
_ARRAY = CallFormat('[{"name": "', _ONE_CALL.middles, "}]", '}, {"name": "')
"""For a model with no format of its own: the two forms that `tool_call` takes."""
_BLANKS = " \t\r\n"


class ToolUser:
    """A model, with its own format of calls if it has one."""

    def __init__(self, model: LanguageModel, form: CallFormat | None) -> None:
        self.model, self.form = model, form

    def can_show(self, definitions: Sequence[Any]) -> bool:
        """A template may fail on a schema that it did not expect."""
        if isinstance(self.model, TemplatedModel) and self.model.template is not None:
            with suppress(ChopChopError):
                chat = [{"role": "user", "content": "Hello."}]
                return bool(render_chat(self.model.template, chat, {"tools": definitions}))
        return False

    @cached_property
    def writing_tags(self) -> LanguageModel:
        """The model, with the special tokens of its calls as markup that a constraint spells."""
        model = self.model
        if not (self.form and (tags := self.form.special_tokens)):
            return model
        vocabulary = with_markup(model.vocabulary, tags)

        def encode_rendered(text: str, opening: str) -> list[int]:
            assert isinstance(model, TemplatedModel)
            if not any(tag in opening for tag in tags.values()):
                return model.encode_rendered(text, opening)
            return model.encode_rendered(text, "") + (vocabulary.spell(opening.encode()) or [])

        changed = {"vocabulary": vocabulary, "encode_rendered": encode_rendered}
        members = SimpleNamespace(**public_members(model) | changed, predictor=model.predictor)
        return cast(LanguageModel, members)


class ToolReplies:
    """The constraint on such a reply, and the way from its text to content and calls.

    With `is_optional` a reply may call no tool. It is then a text of `content`, or else free.
    """

    def __init__(
        self,
        user: ToolUser,
        offered: Sequence[Any],
        content: Constraint | None,
        *,
        several: bool,
        is_optional: bool,
    ) -> None:
        tools = defined(offered, Limits())
        definitions = [{"type": "function", "function": definition(t)} for t in tools.values()]
        self._sections, self._content = CallSections(tools, several=several), content
        form, openings = user.form, []
        if form and (not form.shows_tools or user.can_show(definitions)):
            with suppress(NotSeparable):
                openings = [self._sections.opening(form)]
        if form and openings:
            self.model, self._marks = user.writing_tags, [form.tag or _start_of(form.opening)]
            self.template_options = {"tools": definitions} if form.shows_tools else {}
            told = None if form.shows_tools else f"You have these tools:\n{json.dumps(definitions)}"
            self._follows_prose = bool(form.tag) and content is None
        else:
            forms = [_ONE_CALL, _ARRAY] if several else [_ONE_CALL]
            openings = [self._sections.opening(each, _with_any_blanks) for each in forms]
            self.model, self._marks = user.model, [each.opening[0] for each in forms]
            self.template_options, self._follows_prose = {}, False
            told = tool_instructions(tools, several=several, or_text=is_optional)
        first = Section.matching(r"[ \n]{0,2}", *openings)
        if self._follows_prose and is_optional:
            first = Section(free_text(ending_in(self._marks[0])), following=openings)
        self._calls = ReplyConstraint(first, told)
        self.constraint = self._or_content(first, told) if is_optional else self._calls

    def content(self, text: str) -> str:
        """The start of an unfinished text that is sure to be content."""
        if not self._follows_prose:
            start = text.lstrip(_BLANKS)
            may_be_call = any(start[: len(mark)] == mark[: len(start)] for mark in self._marks)
            return "" if may_be_call else text
        tag = self._marks[0]
        if tag not in text:
            text += next(tag[n:] for n in reversed(range(len(tag))) if text.endswith(tag[:n]))
        return text.partition(tag)[0].rstrip(_BLANKS)

    def read(self, text: str) -> tuple[str, list[tuple[str, str]]]:
        """The content of a finished text, and the name and the arguments of each call."""
        if not self._calls.accepts(text):
            return text, []
        return self.content(text), self._sections.calls(text, self._calls.spans(text))

    def _or_content(self, calls: Section, told: str | None) -> ReplyConstraint:
        if (content := self._content) is None:
            marks = "|".join(map(re.escape, self._marks))
            trigger = f".*{marks}" if self._follows_prose else rf"[{_BLANKS}]*(?:{marks})"
            other = Section(free_text(trigger), may_end=True)
        elif isinstance(content, ReplyConstraint):
            other = content.first
        else:
            other = Section(content.without_judges(), may_end=True)
        if content is not None and content.instructions:
            told = f"{told or ''}\n\nIf you call no tool: {content.instructions}".lstrip()
        either = ReplyConstraint(Section.matching("", calls, other), told).without_judges()
        return either.checked_by(self._judge_content) if content and content.judges else either

    def _judge_content(self, text: str) -> bool | Objection:
        assert self._content is not None
        if self._calls.accepts(text):
            return True
        objection = first_objection(self._content.judges, text.encode())
        return True if objection is None else objection


def _start_of(opening: str) -> str:
    """A reply that starts as JSON is taken for a call, however it goes on."""
    return opening[0] if opening[0] in "{[" else opening


def _with_any_blanks(mark: str) -> str:
    """A pattern for a piece of JSON, with any white space around its punctuation."""
    blanks = f"[{_BLANKS}]{{0,16}}"
    pieces = re.findall(r'"\w*"|\S', mark)
    return blanks.join(map(re.escape, pieces))
