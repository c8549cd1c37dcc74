"""Models that run on transformers and torch."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils.hub import cached_file

from chopchop.decoding.backends import int8
from chopchop.decoding.backends.packed_weights import pack_weights
from chopchop.decoding.backends.predictors import BatchedPredictor, Network, PlainPredictor
from chopchop.decoding.backends.prefix_trees import TreePredictor, adopt_tree_attention
from chopchop.decoding.messages import Message, Prompt
from chopchop.decoding.model import Predictor
from chopchop.decoding.request import without_template
from chopchop.decoding.templates import Template, render_chat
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
        self._network = Network(network)
        self._predictor: Callable[[Network], Predictor] | None = None

    @property
    def template(self) -> Template | None:
        return None if self.tokenizer.chat_template is None else self._render

    def _render(self, messages: list[Message], **variables: Any) -> str:
        return str(self.tokenizer.apply_chat_template(messages, tokenize=False, **variables))

    def encode(self, prompt: Prompt, opening: str) -> list[int]:
        if isinstance(prompt, str):
            return list(self.tokenizer.encode(prompt + opening))
        if self.template is None:
            return self.encode(without_template(prompt, opening), opening)
        return self.encode_rendered(render_chat(self.template, prompt).before_answer, opening)

    def encode_rendered(self, text: str, opening: str) -> list[int]:
        return list(self.tokenizer.encode(text + opening, add_special_tokens=False))

    def tune_for_batches(self) -> None:
        """For an owner that only ever generates: the network may not be trained or saved after."""
        if not isinstance(self.predictor(), PlainPredictor):
            pack_weights(self._network)

    def predictor(self) -> Predictor:
        if self.network.training:
            self.network.eval()  # Dropout would make a seed mean nothing.
        if self._predictor is None:
            self._predictor = BatchedPredictor if self._network.can_batch() else PlainPredictor
        return self._predictor(self._network)

    def share_prefixes(self) -> None:
        """For the network's owner, since it changes which attention the network calls."""
        if adopt_tree_attention(self._network):
            self._predictor = TreePredictor

    def quantize(self) -> None:
        """For the network's owner too. A predictor is chosen first, while logits are exact."""
        self.predictor()
        int8.quantize(self.network)
        try:
            self.predictor()([[3, 4]])
        except (AttributeError, RuntimeError, TypeError) as error:
            name = type(self.network).__name__
            raise ChopChopError(f'a {name} cannot run with dtype="int8": {error}') from error


def load(name: str, *, device: Any = None, dtype: Any = None, **options: Any) -> TransformersModel:
    """Load a model by its name on the hub, or from a folder."""
    if name.startswith((".", "/", "~")) and not Path(name := os.path.expanduser(name)).is_dir():
        raise ChopChopError(f"cannot load a model from {name}: there is no such folder")
    device = _device(device)
    is_ours_to_choose = dtype is None and device.type == "cpu"
    if is_int8 := dtype in ("int8", torch.int8):
        int8.require_int8(device)
        dtype = torch.float32
    elif dtype is None:
        dtype = torch.float32 if is_ours_to_choose and not _has_fast_bfloat16() else "auto"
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
    # In float16 a CPU takes three times as long over a prompt as in float32.
    if is_ours_to_choose and network.dtype == torch.float16 and not _is_quantized(network):
        network.float()
    model = TransformersModel(network, tokenizer, _revision(name, where))
    model.share_prefixes()
    if is_int8:
        model.quantize()
    return model


_HUB_OPTIONS = frozenset(
    {"cache_dir", "local_files_only", "revision", "subfolder", "token", "trust_remote_code"}
)


def _has_fast_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated. An older torch cannot tell."""
    return hasattr(torch.cpu, "get_capabilities") and bool(
        torch.cpu.get_capabilities().get("avx512_bf16")
    )


def _is_quantized(network: Any) -> bool:
    return getattr(network.config, "quantization_config", None) is not None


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
