"""One row's prompt as tokens, for any local model."""

from chopchop.decoding.messages import Prompt, simpler_forms
from chopchop.decoding.model import LanguageModel, TemplatedModel
from chopchop.decoding.request import Request
from chopchop.decoding.templates import ChatPrompt, render_chat
from chopchop.errors import ChopChopError


class RowPrompt:
    """What the model reads before its answer, or before its thought if it is given one."""

    def __init__(self, model: LanguageModel, request: Request) -> None:
        self._model = model
        self._prompt: Prompt = request.prompt
        self._rendered: ChatPrompt | None = None
        if request.chat and isinstance(model, TemplatedModel) and model.template is not None:
            thinks = request.think_tokens > 0
            self._rendered = render_chat(
                model.template, request.messages, request.template_options, thinks=thinks
            )
        elif request.template_options:
            raise ChopChopError("template_options needs a model that has a chat template")
        elif request.chat:
            self._prompt = next(simpler_forms(request.messages))

    @property
    def after_thought(self) -> str:
        """The template's own markup between a thought and the answer, if it has any."""
        return "" if self._rendered is None else self._rendered.after_thought

    def before_answer(self, opening: str) -> list[int]:
        if self._rendered is not None and isinstance(self._model, TemplatedModel):
            return self._model.encode_rendered(self._rendered.before_answer, opening)
        return self._model.encode(self._prompt, opening)

    def before_thought(self) -> list[int]:
        if self._rendered is not None and isinstance(self._model, TemplatedModel):
            return self._model.encode_rendered(self._rendered.before_thought, "")
        return self._model.encode(self._prompt, "")

    def continuation(self, markup: str, text: str = "") -> list[int]:
        """Tokens for the middle of a sequence: with no start token, and no space added.

        `markup` may spell special tokens. Both are encoded after a digit, which is then cut off.
        """
        model = self._model
        if isinstance(model, TemplatedModel):
            alone = model.encode_rendered("0", "")
            followed = model.encode_rendered("0" + markup, text)
        else:
            alone, followed = model.encode("0", ""), model.encode("0", markup + text)
        while followed[: len(alone)] != alone:
            alone = alone[:-1]
        return followed[len(alone) :]
