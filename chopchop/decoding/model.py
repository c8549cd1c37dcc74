"""What `generate` needs from a model, and how a name or a path becomes one."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from chopchop.decoding.messages import Prompt
from chopchop.decoding.request import Request
from chopchop.decoding.results import Generation, Listener
from chopchop.decoding.templates import Template
from chopchop.errors import ChopChopError
from chopchop.tokens.vocabulary import Vocabulary

Logits = NDArray[np.floating[Any]]
Predictor = Callable[[Sequence[Sequence[int]]], Logits]
"""From whole sequences of tokens to one row of next-token logits for each."""


@runtime_checkable
class LanguageModel(Protocol):
    """A model whose logits can be read."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def context_length(self) -> int | None: ...

    def encode(self, prompt: Prompt, opening: str) -> list[int]:
        """The tokens of a raw text or a chat, and then of `opening`, which starts the answer."""

    def predictor(self) -> Predictor:
        """A function for one call of `generate`. Any key-value cache lives and dies with it."""


@runtime_checkable
class TemplatedModel(LanguageModel, Protocol):
    """A model that lends its chat template, so that `generate` can find where a thought goes."""

    @property
    def template(self) -> Template | None: ...

    def encode_rendered(self, text: str, opening: str) -> list[int]:
        """The tokens of what the template wrote, and then of `opening`, with none added."""


@runtime_checkable
class RemoteModel(Protocol):
    """A model that shows no logits, and so runs a loop of its own."""

    def write(
        self, request: Request, row: int, emit: Listener, deadline: float | None
    ) -> Generation:
        """Answer one request, by `deadline` on the clock of `time.monotonic`."""


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of the longest common prefix."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def load_model(name_or_path: str | os.PathLike[str], **options: Any) -> LanguageModel | RemoteModel:
    """Load a Hugging Face model by name or folder, a GGUF file, or the endpoint at a URL.

    For transformers, `options` are `device`, `dtype`, and those of `from_pretrained`.
    """
    if not isinstance(name_or_path, str | os.PathLike) or not os.fspath(name_or_path):
        raise ChopChopError(f"expected a model's name, path or URL, not {name_or_path!r:.80}")
    name = os.fspath(name_or_path)
    if name.lower().startswith(("http://", "https://")):
        backend = _backend("hosted.model", extra="hosted")
    elif name.lower().endswith(".gguf"):
        backend = _backend("backends.llama_cpp", extra="llama-cpp")
    else:
        backend = _backend("backends.hugging_face", extra="transformers")
    model: LanguageModel | RemoteModel = backend.load(name, **options)
    return model


def as_model(model: Any, tokenizer: Any = None) -> LanguageModel | RemoteModel:
    """Whatever `generate` takes for a model, as one of the two protocols."""
    if isinstance(model, tuple) and len(model) == 2 and tokenizer is None:
        model, tokenizer = model
    if hasattr(model, "config") and hasattr(model, "forward"):
        if tokenizer is None:
            raise ChopChopError("a transformers model needs its tokenizer: pass tokenizer=")
        backend = _backend("backends.hugging_face", extra="transformers")
        return cast(LanguageModel, backend.TransformersModel(model, tokenizer))
    if tokenizer is not None:
        raise ChopChopError("tokenizer= goes only with a transformers model that you loaded")
    if hasattr(model, "detokenize") and hasattr(model, "n_vocab"):
        return cast(
            LanguageModel, _backend("backends.llama_cpp", extra="llama-cpp").LlamaModel(model)
        )
    return model if isinstance(model, LanguageModel | RemoteModel) else load_model(model)


def _backend(module: str, *, extra: str) -> ModuleType:
    try:
        return import_module(f"chopchop.decoding.{module}")
    except ModuleNotFoundError as error:
        raise ChopChopError(
            f"this model needs the package {error.name}. "
            f'In a checkout of ChopChop, run: pip install ".[{extra}]"'
        ) from error
