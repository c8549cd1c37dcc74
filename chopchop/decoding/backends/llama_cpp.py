"""GGUF models, run by llama.cpp."""

import ctypes
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from chopchop import ChopChopError, Vocabulary
from chopchop.decoding.model import Logits, Predictor
from chopchop.decoding.request import Prompt, without_template

# Llama's own default of 512 is too short, and a model's full length can take many gigabytes.
_CONTEXT = 4096
_HEAD_START = 0.001
"""Seconds for a thread to get into llama.cpp, before a mask keeps Python's lock from it."""
_TEMPLATE = "tokenizer.chat_template"


def load(path: str, **options: Any) -> "LlamaModel":
    """`options` are those of `llama_cpp.Llama`, such as `n_ctx` and `n_gpu_layers`."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise ChopChopError(f"cannot load {path}: there is no such file")
    if not _is_readable(file):
        raise ChopChopError(f"cannot load {path}: it is cut short, or no GGUF that llama.cpp knows")
    try:
        llama = llama_cpp.Llama(str(file), **{"n_ctx": _CONTEXT, "verbose": False, **options})
    except ValueError as error:
        raise ChopChopError(
            f"llama.cpp cannot load {path} ({error}). With verbose=True it says why."
        ) from error
    return LlamaModel(llama)


def _is_readable(file: Path) -> bool:
    """Asked first, because a `Llama` that fails to load prints a traceback when it is collected."""
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)  # As `verbose=False` does.
    parameters = llama_cpp.llama_model_default_params()
    parameters.vocab_only = True
    model = llama_cpp.llama_model_load_from_file(bytes(file), parameters)
    if model is not None:
        llama_cpp.llama_model_free(model)
    return model is not None


class LlamaModel:
    """A `llama_cpp.Llama` as a language model for `generate`."""

    def __init__(self, llama: Any) -> None:
        self.llama = llama
        self.vocabulary = Vocabulary.of(llama)
        self.context_length: int = llama.n_ctx()
        self._lock = threading.Lock()  # All predictors take turns in the one context.

    def encode(self, prompt: Prompt, opening: str) -> list[int]:
        if not isinstance(prompt, str) and _TEMPLATE not in self.llama.metadata:
            prompt = without_template(prompt, opening)
        text = prompt if isinstance(prompt, str) else self._render(prompt)
        start = self._text_of(self.llama.token_bos())
        add_start = isinstance(prompt, str) and not (start and text.startswith(start))
        tokens: list[int] = self.llama.tokenize((text + opening).encode(), add_start, True)
        if self._has_special_tokens(opening):
            tokens = self.llama.tokenize(text.encode(), add_start, True)
            tokens += self.vocabulary.spell(opening.encode()) or []
        return tokens or [max(self.llama.token_bos(), 0)]

    def _has_special_tokens(self, text: str) -> bool:
        tokens = self.llama.tokenize(text.encode(), False, True)
        return any(self.vocabulary.tokens[token] is None for token in tokens)

    def _text_of(self, token: int) -> str:
        vocab = llama_cpp.llama_model_get_vocab(self.llama.model)
        return "" if token < 0 else str(llama_cpp.llama_vocab_get_text(vocab, token).decode())

    def _render(self, messages: Any) -> str:
        start, end = self._text_of(self.llama.token_bos()), self._text_of(self.llama.token_eos())
        template = self.llama.metadata[_TEMPLATE]
        try:
            return str(Jinja2ChatFormatter(template, end, start)(messages=messages).prompt)
        except (TemplateError, ValueError) as error:
            raise ChopChopError(f"the model's chat template refuses this chat: {error}") from error

    def predictor(self) -> Predictor:
        return _Predictor(_Rows(self.llama), self._lock)


@dataclass(frozen=True, slots=True)
class _Predictor:
    rows: "_Rows"
    lock: Any

    def __call__(self, sequences: Sequence[Sequence[int]]) -> Logits:
        with self.lock:
            return self.rows.logits(sequences)

    def start(self, sequences: Sequence[Sequence[int]]) -> Callable[[], Logits]:
        """llama.cpp lets go of Python's lock while it works, so a thread runs it beside us."""
        pool = ThreadPoolExecutor(1)
        future = pool.submit(self, sequences)
        pool.shutdown(wait=False)
        wait([future], _HEAD_START)
        return future.result


@dataclass(frozen=True, slots=True, eq=False)
class _Snapshot:
    """A copy of the key-value cache, which holds `tokens`."""

    tokens: tuple[int, ...]
    state: "ctypes.Array[ctypes.c_uint8]"


class _Rows:
    """A context holds one sequence, so the rows of a batch swap their caches in and out."""

    def __init__(self, llama: Any) -> None:
        self._llama = llama
        self._snapshots: list[_Snapshot] = []

    def logits(self, sequences: Sequence[Sequence[int]]) -> Logits:
        rows = [tuple(sequence) for sequence in sequences]
        logits, snapshots = {}, []
        for row in dict.fromkeys(rows):
            self._restore_nearest(row)
            logits[row] = self._evaluate(row)
            if len(rows) > 1:
                snapshots.append(self._snapshot(row))
        self._snapshots = snapshots
        return np.stack([logits[row] for row in rows])

    def _cached(self, row: Sequence[int]) -> int:
        return _shared(self._llama.input_ids[: self._llama.n_tokens].tolist(), row)

    def _restore_nearest(self, row: Sequence[int]) -> None:
        llama = self._llama
        best = max(self._snapshots, key=lambda saved: _shared(saved.tokens, row), default=None)
        if best is None or _shared(best.tokens, row) <= self._cached(row):
            return
        llama.n_tokens = 0
        if llama_cpp.llama_state_seq_set_data(llama.ctx, best.state, len(best.state), 0):
            llama.input_ids[: len(best.tokens)] = best.tokens
            llama.n_tokens = len(best.tokens)

    def _snapshot(self, row: tuple[int, ...]) -> _Snapshot:
        context = self._llama.ctx
        state = (ctypes.c_uint8 * llama_cpp.llama_state_seq_get_size(context, 0))()
        llama_cpp.llama_state_seq_get_data(context, state, len(state), 0)
        return _Snapshot(row, state)

    def _evaluate(self, row: Sequence[int]) -> Logits:
        llama = self._llama
        if len(row) > llama.n_ctx():
            raise ChopChopError(
                f"{len(row)} tokens do not fit the context of {llama.n_ctx()}. Raise n_ctx."
            )
        kept = min(self._cached(row), len(row) - 1)
        memory = llama_cpp.llama_get_memory(llama.ctx)
        if not llama_cpp.llama_memory_seq_rm(memory, 0, kept, -1):
            kept = 0  # Recurrent layers cannot go back.
        llama.n_tokens = kept
        llama.eval(row[kept:])
        logits = llama_cpp.llama_get_logits_ith(llama.ctx, -1)
        return np.ctypeslib.as_array(logits, shape=(llama.n_vocab(),)).copy()


def _shared(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of the longest common prefix."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
