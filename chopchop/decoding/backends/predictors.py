"""Forward passes of a transformers model that reuse its keys and values between calls."""

import copy
import inspect
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import Cache, DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from chopchop.decoding.model import Logits, shared_length

Tokens = tuple[int, ...]

PASS_IN_TOKENS = 32
"""About what a forward pass costs before its first token, in tokens. Work that saves less than
this does not get a pass of its own."""

_PASS_IN_PADDING = 4096
"""Cached positions of padding that cost about as much as a forward pass of their own."""

_SPARE_POSITIONS = 32

_LONG_ROPE_LOCK = threading.Lock()
"""A LongRoPE model keeps the frequencies of the current pass in the model itself."""


class Network:
    """How to call a model. The names of its arguments differ between models and versions."""

    def __init__(self, module: Any) -> None:
        self.module = module
        inner = module.get_base_model() if hasattr(module, "get_base_model") else module  # PEFT
        self._parameters = set(inspect.signature(inner.forward).parameters)
        self.short_length = _short_length(module.config.get_text_config())
        """With LongRoPE, the longest sequence that is read with the short frequencies."""
        self._cache_name = ""

    def forward(self, tokens: Any, cache: Any, **optional: Any) -> tuple[Logits, Cache | None]:
        """The logits after each row of `tokens`, and the cache that holds those tokens too."""
        device = self.module.device
        inputs = {name: torch.as_tensor(value, device=device) for name, value in optional.items()}
        arguments = {
            name: value
            for name, value in {**inputs, "logits_to_keep": 1}.items()
            if name in self._parameters
        }
        if cache is not None:
            arguments[self._cache_name] = cache
        with _LONG_ROPE_LOCK if self.short_length else nullcontext():
            ids = torch.as_tensor(tokens, device=device)
            output = self.module(input_ids=ids, use_cache=True, **arguments)
        logits = output.logits[:, -1].float().cpu().numpy().copy()
        for name, value in output.items():
            if isinstance(value, Cache):
                self._cache_name = name
                return logits, value
        return logits, None

    @torch.inference_mode()
    def can_batch(self) -> bool:
        """Whether the model's whole state is keys and values, and padding changes no logit."""
        if self.short_length or getattr(
            self.module.config.get_text_config(), "attention_chunk_size", 0
        ):
            return False
        [alone], cache = self.forward([[3, 4, 5, 6]], None)
        if not _holds_only_attention(cache):
            return False
        try:
            predict = BatchedPredictor(self)
            predict([[1, 2, 7, 8, 9, 7], [3, 4]])
            [batched] = predict([[3, 4, 5, 6]])
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return False
        return self.agree(batched, alone)

    def agree(self, found: Logits, wanted: Logits) -> bool:
        """Whether two rows of logits differ by no more than the model's rounding explains."""
        tolerance = 1e-3 if self.module.dtype == torch.float32 else 0.1
        return bool(np.std(found - wanted) <= tolerance * np.std(wanted))


def _holds_only_attention(cache: Any) -> bool:
    kinds = (DynamicLayer, DynamicSlidingWindowLayer)
    return type(cache) is DynamicCache and all(type(layer) in kinds for layer in cache.layers)


def _short_length(config: Any) -> int | None:
    rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
    for settings in (rope, *rope.values()):  # They may be given for each kind of layer.
        if isinstance(settings, Mapping) and "long_factor" in settings:
            name = "original_max_position_embeddings"
            return int(settings.get(name) or getattr(config, name, config.max_position_embeddings))
    return None


@dataclass(frozen=True, slots=True)
class _Cached:
    """A sequence whose keys and values are in row `index` of `cache`, before column `end`."""

    tokens: Tokens
    cache: Any
    index: int
    end: int


class _Computation(NamedTuple):
    """A sequence to compute, of which `source` already holds the first `known` tokens."""

    tokens: Tokens
    source: _Cached | None
    known: int

    @property
    def missing(self) -> int:
        return len(self.tokens) - self.known


class BatchedPredictor:
    """Computes many sequences in one forward pass, and only the tokens that are new.

    The rows of a pass are padded on the left, as in transformers' own `generate`, so that they all
    end in the last column. Each feeds the same number of tokens: a row with fewer new ones feeds
    some known ones again.

        cache      input
        . . a b  | c d      `d` is new
        e f g h  | i j      `i j` are new

    While the same rows only grow, the cache grows with them. When rows join, leave or back up, a
    new cache is filled from the old sequences with which they share the longest starts.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._cached: dict[Tokens, _Cached] = {}
        self._kept: dict[Tokens, _Cached] = {}

    def cached_length(self, sequence: Sequence[int]) -> int:
        return _job(tuple(sequence), self._cached).known

    @torch.inference_mode()
    def keep(self, sequences: Sequence[Sequence[int]]) -> None:
        """These sequences miss the next call, and stay cached."""
        known = self._cached
        self._kept = {t: _alone(known[t]) for t in map(tuple, sequences) if t in known}

    @torch.inference_mode()
    def __call__(self, sequences: Sequence[Sequence[int]]) -> Logits:
        wanted = [tuple(sequence) for sequence in sequences]
        kept, self._kept = self._kept, {}
        # If a pass fails, its cache is half written, and none must be kept.
        cached, self._cached = self._cached | kept, {}
        logits: dict[Tokens, Logits] = {}
        while waiting := [tokens for tokens in dict.fromkeys(wanted) if tokens not in logits]:
            for jobs in _passes(_without_followers([_job(tokens, cached) for tokens in waiting])):
                for row, scores in self._run(jobs):
                    cached[row.tokens], logits[row.tokens] = row, scores
        self._cached = kept | {tokens: cached[tokens] for tokens in logits}
        return np.stack([logits[tokens] for tokens in wanted])

    def _run(self, jobs: list[_Computation]) -> Iterator[tuple[_Cached, Logits]]:
        fed = max(job.missing for job in jobs)
        jobs = sorted(jobs, key=lambda job: job.source.index if job.source else -1)
        cache = _grown_cache(jobs, fed) or _filled_cache(jobs, fed)
        width = cache.get_seq_length() + fed
        padding = np.array([[width - len(job.tokens)] for job in jobs])
        positions = np.arange(width) - padding
        logits, cache = self._network.forward(
            [(0,) * (fed - len(job.tokens)) + job.tokens[-fed:] for job in jobs],
            cache,
            attention_mask=(positions >= 0).astype(np.int64),
            position_ids=positions[:, -fed:].clip(0),
        )
        for index, job in enumerate(jobs):
            yield _Cached(job.tokens, cache, index, width), logits[index]


def _alone(row: _Cached) -> _Cached:
    """The row in a cache of its own, so that it does not hold the memory of its old neighbours."""
    if len(row.cache.layers[0].keys) == 1:
        return row
    cache = _filled_cache([_Computation(row.tokens, row, len(row.tokens))], 0)
    return _Cached(row.tokens, cache, 0, len(row.tokens))


def _job(tokens: Tokens, cached: Mapping[Tokens, _Cached]) -> _Computation:
    """The last token is always computed, since its logits are not kept."""
    if (parent := cached.get(tokens[:-1])) is not None:
        return _Computation(tokens, parent, len(tokens) - 1)
    jobs = (
        _Computation(tokens, row, shared_length(row.tokens, tokens[:-1])) for row in cached.values()
    )
    return max((_Computation(tokens, None, 0), *jobs), key=lambda job: job.known)


def _without_followers(jobs: list[_Computation]) -> list[_Computation]:
    """Of the sequences that share a long start, one goes first, and the others then copy it."""
    leaders: list[_Computation] = []
    starts: dict[Tokens, list[_Computation]] = {}
    for job in jobs:
        starts.setdefault(job.tokens[: job.known + 1], []).append(job)
    for first, *others in starts.values():
        saved = sum(shared_length(first.tokens, job.tokens) - job.known for job in others)
        leaders += [first] if saved > PASS_IN_TOKENS else [first, *others]
    return leaders


def _passes(jobs: list[_Computation]) -> list[list[_Computation]]:
    """Groups the jobs, so that a new row's prompt does not make the others feed as many tokens."""
    groups: list[list[_Computation]] = []
    for count in sorted({job.missing for job in jobs}, reverse=True):
        alike = [job for job in jobs if job.missing == count]
        if groups and (groups[-1][0].missing - count) * len(alike) <= PASS_IN_TOKENS:
            groups[-1] += alike
        else:
            groups.append(alike)
    return [part for group in groups for part in _by_length(group)]


def _by_length(jobs: list[_Computation]) -> list[list[_Computation]]:
    """Parts the jobs, so that one long text does not pad many short ones to its length."""
    jobs = sorted(jobs, key=lambda job: -len(job.tokens))
    for index, job in enumerate(jobs):
        if (len(jobs[0].tokens) - len(job.tokens)) * (len(jobs) - index) > _PASS_IN_PADDING:
            return [jobs[:index], *_by_length(jobs[index:])]
    return [jobs]


def _grown_cache(jobs: list[_Computation], fed: int) -> Any:
    """The cache of an earlier pass, if the jobs are just its rows, each `fed` tokens longer."""
    if (first := jobs[0].source) is None or len(first.cache.layers[0].keys) != len(jobs):
        return None
    for index, (tokens, source, known) in enumerate(jobs):
        if source is None or source.cache is not first.cache or source.index != index:
            return None
        if not known == len(source.tokens) == len(tokens) - fed:
            return None
        if source.end != source.cache.get_seq_length():
            return None
    return first.cache


class _RoomyLayer(DynamicLayer):  # type: ignore[no-untyped-call, unused-ignore]
    """Keeps room after its keys and values, where the base class copies them all at each token."""

    _buffers: tuple[torch.Tensor, ...] = ()

    def update(self, key_states: Any, value_states: Any, *args: Any, **kwargs: Any) -> Any:
        if not (start := self.get_seq_length()):
            return super().update(key_states, value_states, *args, **kwargs)
        end = start + key_states.shape[2]
        if not self._buffers or end > self._buffers[0].shape[2]:
            room = (0, 0, 0, end - start + _SPARE_POSITIONS)
            old: tuple[Any, ...] = self.keys, self.values
            self._buffers = tuple(torch.nn.functional.pad(states, room) for states in old)
        for buffer, new in zip(self._buffers, (key_states, value_states), strict=True):
            buffer[:, :, start:end] = new
        self.keys, self.values = (buffer[:, :, :end] for buffer in self._buffers)
        return self.keys, self.values


def _filled_cache(jobs: list[_Computation], fed: int) -> Any:
    """A cache with all but the last `fed` tokens of each job.

    Without a configuration it keeps every position, also in layers with a sliding window, which
    could otherwise not back up. Their masks still apply the window.
    """
    cache = DynamicCache()
    cache.layer_class_to_replicate = _RoomyLayer
    kept = [
        (index, source, len(tokens) - fed)
        for index, (tokens, source, _) in enumerate(jobs)
        if source is not None and len(tokens) > fed
    ]
    width = max((count for _, _, count in kept), default=0)

    def filled(layer: int, part: str) -> torch.Tensor:
        like = getattr(kept[0][1].cache.layers[layer], part)
        states: torch.Tensor = like.new_zeros(len(jobs), like.shape[1], width, like.shape[3])
        for index, source, count in kept:
            start = source.end - len(source.tokens)
            old = getattr(source.cache.layers[layer], part)
            states[index, :, -count:] = old[source.index, :, start : start + count]
        return states

    for layer in range(len(kept[0][1].cache.layers) if kept else 0):
        cache.update(filled(layer, "keys"), filled(layer, "values"), layer)
    return cache


class PlainPredictor:
    """One pass for each sequence, with the model's own cache. Fits any architecture.

    Recurrent layers cannot go back, so a sequence that backs up is computed again. So is one that
    grows past LongRoPE's short length, where the frequencies of all its positions change.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._caches: dict[Tokens, Cache] = {}
        self._kept: dict[Tokens, Cache] = {}

    def keep(self, sequences: Sequence[Sequence[int]]) -> None:
        """These sequences miss the next call, and stay cached."""
        self._kept = {t: self._caches[t] for t in map(tuple, sequences) if t in self._caches}

    @torch.inference_mode()
    def __call__(self, sequences: Sequence[Sequence[int]]) -> Logits:
        kept, self._kept = self._kept, {}
        old, self._caches = self._caches, dict(kept)
        starts = {tokens: self._start(tokens, old) for tokens in map(tuple, sequences)}
        heirs, logits = Counter([*starts.values(), *kept]), {}
        for tokens, start in starts.items():
            heirs[start] -= 1
            cache = copy.deepcopy(old.get(start)) if heirs[start] else old.get(start)
            rest = tokens[len(start) :]
            # Not every recurrent layer can take several tokens on top of a cache.
            at_once = cache is None or _holds_only_attention(cache)
            for piece in [rest] if at_once else zip(rest):
                [logits[tokens]], cache = self._network.forward([piece], cache)
            if cache is not None:
                self._caches[tokens] = cache
        return np.stack([logits[tuple(sequence)] for sequence in sequences])

    def _start(self, tokens: Tokens, cached: Mapping[Tokens, Cache]) -> Tokens:
        """The longest cached sequence that `tokens` can go on from."""
        starts = (old for old in cached if len(old) < len(tokens) and tokens[: len(old)] == old)
        start = max(starts, key=len, default=())
        return () if len(start) <= (self._network.short_length or 0) < len(tokens) else start
