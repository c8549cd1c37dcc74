"""One forward pass for many sequences: their new tokens lie end to end, with no padding.

Each sequence has a key-value buffer of its own, so rows join, leave and back up without touching
the others. A position is always computed by a kernel of one shape: a prompt in aligned blocks, and
what follows one token at a time. So its rounding does not depend on who else is in the batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from chopchop.decoding.model import Logits

ATTENTION = "chopchop_packed"
BLOCK = 16
HEADROOM = 128


@dataclass(slots=True, eq=False)
class _Track:
    """A sequence in the cache, and what the coming pass has to compute of it."""

    tokens: NDArray[np.int64]
    prompt_length: int
    start: int
    """The first position that is not cached."""
    layers: dict[int, Tensor] = field(default_factory=dict)
    """Keys and values by layer, shaped (2, 1, heads, capacity, width)."""
    donor: "_Track | None" = None
    """A track earlier in the same pass, from which to copy the positions before `start`."""

    def shared_with(self, tokens: NDArray[np.int64]) -> int:
        length = min(len(tokens), len(self.tokens))
        different = np.flatnonzero(self.tokens[:length] != tokens[:length])
        return int(different[0]) if len(different) else length

    def store(self, layer: int, fresh: Tensor) -> Tensor:
        """Write the new keys and values of a layer, and return its buffer."""
        end = len(self.tokens)
        buffer = self.layers.get(layer)
        if buffer is None or buffer.shape[3] < end:
            known = buffer if self.donor is None else self.donor.layers[layer]
            buffer = fresh.new_empty((*fresh.shape[:3], end + HEADROOM, fresh.shape[4]))
            if known is not None:
                buffer[..., : self.start, :] = known[..., : self.start, :]
            self.layers[layer] = buffer
        buffer.narrow(3, self.start, end - self.start).copy_(fresh)
        return buffer


class PackedPredictor:
    """A predictor for networks whose attention goes through transformers' attention interface."""

    def __init__(self, network: Any, lock: Any) -> None:
        AttentionInterface.register(ATTENTION, _attend)
        self._network = network
        self._lock = lock
        self._tracks: dict[bytes, _Track] = {}

    def __call__(self, sequences: Sequence[Sequence[int]]) -> Logits:
        return self.start(sequences)()

    @torch.inference_mode()
    def start(self, sequences: Sequence[Sequence[int]]) -> Callable[[], Logits]:
        """This only queues the kernels of a GPU. Reading the logits waits for them."""
        arrays = [np.asarray(sequence, dtype=np.int64) for sequence in sequences]
        tracks = self._plan({array.tobytes(): array for array in arrays})
        self._tracks = {}  # If the pass fails, the buffers are half written.
        logits = self._forward(list(tracks.values()))
        self._tracks = tracks
        for track in tracks.values():
            track.donor = None
        rows = {key: row for row, key in enumerate(tracks)}
        order = [rows[array.tobytes()] for array in arrays]
        return lambda: logits.cpu().numpy()[order]

    def _plan(self, wanted: dict[bytes, NDArray[np.int64]]) -> dict[bytes, _Track]:
        """Give each sequence the buffer of the cached one that it shares most with, or a copy."""
        planned: dict[bytes, _Track] = {}
        taken: set[_Track] = set()
        for key, tokens in wanted.items():
            old = self._tracks.get(tokens[:-1].tobytes())
            if old is not None and old not in taken:
                taken.add(old)
                planned[key] = _Track(tokens, old.prompt_length, len(tokens) - 1, old.layers)
        for key, tokens in wanted.items():
            if key not in planned:
                planned[key] = self._branch(tokens, list(planned.values()), taken)
        return planned

    def _branch(
        self, tokens: NDArray[np.int64], planned: list[_Track], taken: set[_Track]
    ) -> _Track:
        best, source = _Track(tokens, len(tokens), 0), None
        cached = list(self._tracks.values())
        for other in cached + planned:
            shared = min(other.shared_with(tokens), len(tokens) - 1)
            if shared == len(tokens) - 1 >= other.prompt_length:
                option = _Track(tokens, other.prompt_length, shared)
            else:
                blocks = min(shared, other.prompt_length) // BLOCK
                option = _Track(tokens, len(tokens), blocks * BLOCK)
            if option.start > best.start:
                best, source = option, other
        if source is None:
            return best
        if source not in cached:
            best.donor = source
        elif source in taken:
            best.layers = {layer: buffer.clone() for layer, buffer in source.layers.items()}
        else:
            taken.add(source)
            best.layers = source.layers
        return best

    def _forward(self, tracks: list[_Track]) -> Tensor:
        def tensor(values: NDArray[np.int64]) -> Tensor:
            return torch.from_numpy(values).to(self._network.device)

        fresh = [track.tokens[track.start :] for track in tracks]
        positions = [np.arange(track.start, len(track.tokens)) for track in tracks]
        last = np.cumsum([len(tokens) for tokens in fresh]) - 1
        config = self._network.config
        with self._lock:  # The network may be the user's: leave its attention as it was.
            original, config._attn_implementation = config._attn_implementation, ATTENTION
            try:
                output = self._network(
                    input_ids=tensor(np.concatenate(fresh))[None],
                    position_ids=tensor(np.concatenate(positions))[None],
                    logits_to_keep=torch.from_numpy(last),  # An index on the CPU fits any device.
                    use_cache=False,
                    tracks=tracks,
                )
            finally:
                config._attn_implementation = original
        logits: Tensor = output.logits[0].float()
        return logits


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tracks: list[_Track],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """Causal attention of each track's new tokens, within that track."""
    if options.get("softcap") is not None or options.get("s_aux") is not None:
        raise NotImplementedError("capped scores and attention sinks")
    if sliding_window is None and _has_window(module.config, module.layer_idx):
        raise NotImplementedError("a window that only the mask knows of")
    heads, groups = key.shape[1], query.shape[1] // key.shape[1]
    # The heads that share keys become extra queries, so the cache is never repeated in memory.
    queries = torch.unflatten(query, 1, (heads, groups)).transpose(2, 3).flatten(2, 3)
    fresh = torch.stack((key, value))
    outputs, offset = [], 0
    for track in tracks:
        start, length = track.start, len(track.tokens)
        buffer = track.store(module.layer_idx, fresh.narrow(3, offset, length - start))
        while start < length:
            end = min(start + BLOCK, length)
            first = 0 if sliding_window is None else max(0, start + 1 - sliding_window)
            keys, values = buffer.narrow(3, first, end - first).unbind()
            mask = None
            if end - start > 1:
                mask = _visible(first, start, end, sliding_window or end, query.device)
                mask = mask.repeat_interleave(groups, dim=0)
            block = queries.narrow(2, offset * groups, (end - start) * groups)
            outputs.append(scaled_dot_product_attention(block, keys, values, mask, scale=scaling))
            offset, start = offset + end - start, end
    output = torch.unflatten(torch.cat(outputs, dim=2), 2, (-1, groups))
    return output.transpose(1, 2).flatten(2, 3).contiguous(), None


def _visible(first: int, start: int, end: int, window: int, device: torch.device) -> Tensor:
    """Which of the positions from `first` each of those from `start` may look at."""
    seen = torch.arange(first, end, device=device)
    ages = seen[start - first :, None] - seen
    return (ages >= 0) & (ages < window)


def _has_window(config: Any, layer: int) -> bool:
    settings = vars(config)
    if kinds := settings.get("layer_types"):
        return bool(kinds[layer] != "full_attention")
    return bool(settings.get("sliding_window") or settings.get("attention_chunk_size"))
