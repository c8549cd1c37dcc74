"""Models that run on transformers and torch."""

import copy
import os
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoTokenizer, Cache
from transformers.utils.hub import cached_file

from chopchop.decoding.backends.bfloat16 import has_fast_bfloat16, speed_up
from chopchop.decoding.backends.packed import PackedPredictor
from chopchop.decoding.model import Logits, Predictor
from chopchop.decoding.request import Prompt, without_template
from chopchop.errors import ChopChopError
from chopchop.tokens.vocabulary import Vocabulary


class TransformersModel:
    """A causal language model of transformers, with its tokenizer."""

    def __init__(self, network: Any, tokenizer: Any, revision: str | None = None) -> None:
        if network.config.is_encoder_decoder or network.get_output_embeddings() is None:
            raise ChopChopError(
                f"a {type(network).__name__} is not a causal language model. "
                "Load one with AutoModelForCausalLM."
            )
        self.network = network
        self.tokenizer = tokenizer
        self.revision = revision
        """The commit of the model's repository, if it came from the hub."""
        ends = getattr(getattr(network, "generation_config", None), "eos_token_id", None)
        self.vocabulary = Vocabulary.of(tokenizer).with_end_tokens(
            [ends] if isinstance(ends, int) else ends or []
        )
        config = network.config.get_text_config()
        self.context_length: int | None = getattr(config, "max_position_embeddings", None)
        self._lock = vars(network).setdefault("_chopchop_lock", _Lock())
        self._packs: bool | None = None

    def encode(self, prompt: Prompt, opening: str) -> list[int]:
        tokenizer = self.tokenizer
        if isinstance(prompt, str):
            tokens = tokenizer.encode(prompt + opening)
        elif tokenizer.chat_template is None:
            tokens = tokenizer.encode(without_template(prompt, opening) + opening)
        else:
            try:
                text = tokenizer.apply_chat_template(
                    [dict(m) for m in prompt], tokenize=False, add_generation_prompt=True
                )
            except TemplateError as error:
                raise ChopChopError(f"the model's chat template refuses this: {error}") from error
            tokens = tokenizer.encode(text + opening, add_special_tokens=False)
        return list(tokens)

    def predictor(self) -> Predictor:
        if self.network.training:
            self.network.eval()  # Dropout would make a seed mean nothing.
        if self._packs is None:
            self._packs = self._can_pack()
        if self._packs:
            return PackedPredictor(self.network, self._lock)
        return PlainPredictor(self.network, self._lock)

    def _can_pack(self) -> bool:
        """Whether tokens reach each other only through an attention that we can stand in for."""
        config = self.network.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or ())
        if not getattr(self.network, "_supports_attention_backend", False):
            return False
        if not kinds <= {"full_attention", "sliding_attention"}:
            return False
        # Any other path between tokens shows as a neighbour's effect, or a history that is lost.
        try:
            predict = PackedPredictor(self.network, self._lock)
            predict([[1, 2], [3, 4, 5]])
            packed = predict([[1, 2, 6], [3, 4, 5, 7]])[1]
        except (AttributeError, NotImplementedError, RuntimeError, TypeError, ValueError):
            return False
        plain = PlainPredictor(self.network, self._lock)([[3, 4, 5, 7]])[0]
        tolerance = 1e-3 if self.network.dtype == torch.float32 else 0.1
        return bool(np.linalg.norm(packed - plain) <= tolerance * np.linalg.norm(plain))


class _Lock:
    """A lock that can sit on a network: a copy of the network gets a new one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lock, ()


class PlainPredictor:
    """One pass for each sequence, with the network's own cache. Fits any architecture.

    Recurrent layers cannot go back, so a sequence that backs up is computed again.
    """

    def __init__(self, network: Any, lock: Any) -> None:
        self._network = network
        self._lock = lock
        self._caches: dict[tuple[int, ...], dict[str, Cache]] = {}

    @torch.inference_mode()
    def __call__(self, sequences: Sequence[Sequence[int]]) -> Logits:
        wanted = dict.fromkeys(map(tuple, sequences))
        heirs = Counter(tokens[:-1] for tokens in wanted)
        old, self._caches, logits = self._caches, {}, {}
        for tokens in wanted:
            cache = old.get(tokens[:-1], {})
            heirs[tokens[:-1]] -= 1
            if heirs[tokens[:-1]]:
                cache = copy.deepcopy(cache)
            fresh = torch.tensor([tokens[-1:] if cache else tokens], device=self._network.device)
            with self._lock:
                output = self._network(input_ids=fresh, use_cache=True, **cache)
            # The cache's name differs between architectures and versions.
            self._caches[tokens] = {k: v for k, v in output.items() if isinstance(v, Cache)}
            logits[tokens] = output.logits[0, -1].float().cpu().numpy().copy()
        return np.stack([logits[tuple(sequence)] for sequence in sequences])


def load(name: str, *, device: Any = None, dtype: Any = None, **options: Any) -> TransformersModel:
    """Load a model by its name on the hub, or from a folder."""
    if name.startswith((".", "/", "~")) and not Path(name := os.path.expanduser(name)).is_dir():
        raise ChopChopError(f"cannot load a model from {name}: there is no such folder")
    device = _device(device)
    if dtype is None:
        dtype = "auto" if device.type != "cpu" or has_fast_bfloat16() else torch.float32
    elif dtype != "auto" and not isinstance(getattr(torch, str(dtype), dtype), torch.dtype):
        raise ChopChopError(f'dtype must be one such as "float32" or "bfloat16", not {dtype!r}')
    where = {k: v for k, v in options.items() if k in _HUB_OPTIONS}
    try:
        network: Any = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)
        tokenizer = AutoTokenizer.from_pretrained(name, **where)
    except (OSError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ChopChopError(f"cannot load the model {name}: {cause}") from error
    if "device_map" not in options:
        network.to(device)
    if network.device.type == "cpu" and network.dtype == torch.bfloat16:
        speed_up(network)
    return TransformersModel(network, tokenizer, _revision(name, where))


_HUB_OPTIONS = frozenset(
    {"cache_dir", "local_files_only", "revision", "subfolder", "token", "trust_remote_code"}
)


def _device(name: Any) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise ChopChopError(f"cannot use the device {name!r}: {cause}") from error


def _revision(name: str, where: dict[str, Any]) -> str | None:
    """The hub's cache keeps each commit's files in a folder of that name."""
    found = {k: v for k, v in where.items() if k != "trust_remote_code"}
    with suppress(OSError, ValueError):
        path = cached_file(name, "config.json", **{**found, "local_files_only": True})
        parts = Path(path or "").parts
        return parts[parts.index("snapshots") + 1]
    return None
