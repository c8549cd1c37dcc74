"""One row's prompt as tokens, for any local model."""

from chopchop.decoding.messages import Prompt, simpler_forms
from chopchop.decoding.model import LanguageModel, TemplatedModel
from chopchop.decoding.request import Request
from chopchop.decoding.templates import ChatPrompt, render_chat
from chopchop.errors import ChopChopError

_HOLE_MARKS = (
    ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"),  # Qwen Coder and CodeGemma.
    ("<fim_prefix>", "<fim_suffix>", "<fim_middle>"),  # StarCoder.
    ("<\uff5cfim▁begin\uff5c>", "<\uff5cfim▁hole\uff5c>", "<\uff5cfim▁end\uff5c>"),  # DeepSeek.
)
"""The tokens that come before the prefix, the suffix and the middle, in that order."""
_MIDDLE_ENDS = ("<|endoftext|>", "<|fim_pad|>", "<|file_sep|>", "<|file_separator|>", "<file_sep>")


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

    def around_hole(self, request: Request) -> tuple[list[int], set[int]] | None:
        """A prompt in the model's fill-in-the-middle tokens, and the tokens that end a middle.

        That form is one file. It has no place for a chat's turns, a fence or a thought.
        """
        is_chat = self._rendered is not None and (request.prompt or request.system)
        is_plain = isinstance(request.prompt, str) and not (is_chat or request.system)
        if not (request.suffix and is_plain) or request.fence_opening or request.think_tokens:
            return None
        for marks in _HOLE_MARKS:
            if len(ids := self._marks(marks)) == len(marks):
                texts = (f"{request.prompt}{request.prefix}", request.suffix, "")
                tokens = self._model.encode("", "")
                for mark, text in zip(marks, texts, strict=True):
                    tokens = tokens + self.continuation(mark, text)
                return tokens, ids | self._marks(_MIDDLE_ENDS)
        return None

    def _marks(self, names: tuple[str, ...]) -> set[int]:
        """The ids of those names that are one token each."""
        texts = self._model.vocabulary.tokens
        return {
            tokens[0]
            for name in names
            if len(tokens := self.continuation(name)) == 1
            and tokens[0] < len(texts)
            and texts[tokens[0]] in (None, name.encode())
        }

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
