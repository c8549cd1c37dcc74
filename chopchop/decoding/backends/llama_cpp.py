"""GGUF models, run by llama.cpp."""

import ctypes
import json
import logging
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NoReturn

import llama_cpp
import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment

from chopchop.decoding.messages import Message, Prompt
from chopchop.decoding.model import Logits, Predictor, shared_length
from chopchop.decoding.request import without_template
from chopchop.decoding.templates import Template, render_chat
from chopchop.errors import ChopChopError
from chopchop.tokens.vocabulary import Vocabulary

# Llama's own default of 512 is too short, and a model's full length can take many gigabytes.
_CONTEXT = 4096
_TEMPLATE = "tokenizer.chat_template"
_TRAINING_TAG = re.compile(r"(?<={%)(-?\s*)(end)?generation(?=\s*-?%})")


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

    @property
    def template(self) -> Template | None:
        return self._render if _TEMPLATE in self.llama.metadata else None

    def encode(self, prompt: Prompt, opening: str) -> list[int]:
        if isinstance(prompt, str):
            start = self._text_of(self.llama.token_bos())
            return self._tokenize(prompt, opening, not (start and prompt.startswith(start)))
        if self.template is None:
            return self.encode(without_template(prompt, opening), opening)
        return self.encode_rendered(render_chat(self.template, prompt).before_answer, opening)

    def encode_rendered(self, text: str, opening: str) -> list[int]:
        return self._tokenize(text, opening, add_start=False)

    def _tokenize(self, text: str, opening: str, add_start: bool) -> list[int]:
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

    def _render(self, messages: list[Message], **variables: Any) -> str:
        start, end = self._text_of(self.llama.token_bos()), self._text_of(self.llama.token_eos())
        usual = {"bos_token": start, "eos_token": end, "tools": None, "documents": None}
        template = _compiled(self.llama.metadata[_TEMPLATE])
        return str(template.render({**usual, **variables, "messages": messages}))

    def predictor(self) -> Predictor:
        return _SwappedRows(self.llama, self._lock)


@lru_cache(maxsize=8)
def _compiled(template: str) -> Any:
    """In transformers' dialect of Jinja. llama-cpp-python's formatter passes no variables on."""

    def refuse(message: str) -> NoReturn:
        raise ValueError(message)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    environment.globals.update(raise_exception=refuse, strftime_now=time.strftime)
    # A `generation` block only marks text for training, so any plain block can stand in for it.
    return environment.from_string(_TRAINING_TAG.sub(r"\1\2with", template))


@dataclass(frozen=True, slots=True, eq=False)
class _Snapshot:
    """A copy of the key-value cache, which holds `tokens`."""

    tokens: tuple[int, ...]
    state: "ctypes.Array[ctypes.c_uint8]"


class _SwappedRows:
    """A context holds one sequence, so the rows of a batch swap their caches in and out."""

    def __init__(self, llama: Any, lock: threading.Lock) -> None:
        self._llama, self._lock = llama, lock
        self._snapshots: list[_Snapshot] = []
        self._kept: set[tuple[int, ...]] = set()

    def cached_length(self, sequence: Sequence[int]) -> int:
        saved = [shared_length(each.tokens, sequence) for each in self._snapshots]
        return max([self._cached(sequence), *saved])

    def keep(self, sequences: Sequence[Sequence[int]]) -> None:
        """These sequences miss the next call, and stay cached."""
        self._kept = set(map(tuple, sequences))

    def __call__(self, sequences: Sequence[Sequence[int]]) -> Logits:
        rows, logits = [tuple(sequence) for sequence in sequences], {}
        with self._lock:
            snapshots = self._kept_snapshots()
            for row in dict.fromkeys(rows):
                self._restore_nearest(row)
                logits[row] = self._evaluate(row)
                if len(rows) > 1:
                    snapshots.append(self._snapshot(row))
        self._snapshots = snapshots
        return np.stack([logits[row] for row in rows])

    def _kept_snapshots(self) -> list[_Snapshot]:
        """A row that ran alone has no snapshot yet, and is still in the context."""
        kept, self._kept = self._kept, set()
        snapshots = [saved for saved in self._snapshots if saved.tokens in kept]
        current = tuple(self._llama.input_ids[: self._llama.n_tokens].tolist())
        if current in kept and all(saved.tokens != current for saved in snapshots):
            snapshots.append(self._snapshot(current))
        return snapshots

    def _cached(self, row: Sequence[int]) -> int:
        return shared_length(self._llama.input_ids[: self._llama.n_tokens].tolist(), row)

    def _restore_nearest(self, row: Sequence[int]) -> None:
        llama = self._llama
        best = max(
            self._snapshots, key=lambda saved: shared_length(saved.tokens, row), default=None
        )
        if best is None or shared_length(best.tokens, row) <= self._cached(row):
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
