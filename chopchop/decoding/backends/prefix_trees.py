"""Forward passes in which sequences that start alike share the keys and values of that start.

Four beams differ in their last few tokens. In a padded batch each holds a copy of the prompt's keys
and values, which is made again whenever the beams change places, and read for every token. Here the
sequences are paths in a tree, each token has one slot, and a mask shows a token its own path:

    slot     0 1 2 3 4 5
    token    a b c d e f      `a b c e` has the slots 0 1 2 4, and `a b d f` has 0 1 3 5

The new tokens of all trees go through the model as one row, with no padding. Only attention takes
the trees one at a time, which suits a CPU. A GPU would be left waiting, and uses the padded batch.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.cache_utils import DynamicLayer
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from chopchop.decoding.backends.predictors import Network, Tokens
from chopchop.decoding.model import Logits, shared_length

Slots = NDArray[np.int64]

_ATTENTION = "chopchop_sdpa"
_LONGEST_BRANCH = 16
"""A sequence with more new tokens than this gets a tree of its own, with a copy of its start."""
_MOST_FOREIGN_SLOTS = 192
"""A token pays for the slots off its path too. A tree with more of them is pruned and parted."""
_SPARE_SLOTS = 128
_TOKENS_IN_A_PASS = 512


class _TokenTree:
    """Keys and values by slot. The first slots may be copies of the slots `copied` of `origin`."""

    def __init__(self, origin: _TokenTree | None, copied: Slots) -> None:
        self.size = len(copied)
        self._origin, self._copied = origin, torch.from_numpy(copied)
        self._layers: list[torch.Tensor] = []
        """Each has the keys and then the values, by head and slot."""

    def new_slots(self, count: int) -> Slots:
        self.size += count
        return np.arange(self.size - count, self.size)

    def write(self, layer: int, first: int, states: torch.Tensor) -> torch.Tensor:
        """Fills slots from `first` on, and gives all the slots up to the last of these.

        A copy is made only now, since its origin may be computed earlier in the same pass.
        """
        if layer == len(self._layers):
            origin = self._origin._layers[layer] if self._origin else states
            self._layers.append(self._with_room(origin.index_select(2, self._copied)))
        end = first + states.shape[2]
        if end > self._layers[layer].shape[2]:
            self._layers[layer] = self._with_room(self._layers[layer][:, :, :first])
        self._layers[layer][:, :, first:end] = states
        return self._layers[layer][:, :, :end]

    def leave_origin(self) -> None:
        """Copies what is still to be copied, so that the origin's memory can be freed."""
        for states in self._origin._layers[len(self._layers) :] if self._origin else ():
            self._layers.append(self._with_room(states.index_select(2, self._copied)))
        self._origin = None

    def _with_room(self, states: torch.Tensor) -> torch.Tensor:
        parts, heads, count, width = states.shape
        roomy = states.new_empty(parts, heads, self.size + _SPARE_SLOTS, width)
        roomy[:, :, :count] = states
        return roomy


@dataclass(frozen=True, slots=True)
class _TreePath:
    """A sequence, with the slot of each of its tokens."""

    tokens: Tokens
    tree: _TokenTree
    slots: Slots


_NewToken = tuple[_TreePath, int]
"""A path, and the position in it of a token to compute."""


class TreePredictor:
    """Computes many sequences in one forward pass, and each start that they share only once."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._cached: dict[Tokens, _TreePath] = {}
        self._kept: dict[Tokens, _TreePath] = {}

    def cached_length(self, sequence: Sequence[int]) -> int:
        return _nearest(tuple(sequence), self._cached)[1]

    def keep(self, sequences: Sequence[Sequence[int]]) -> None:
        """These sequences miss the next call, and stay cached."""
        self._kept = {t: self._cached[t] for t in map(tuple, sequences) if t in self._cached}

    @torch.inference_mode()
    def __call__(self, sequences: Sequence[Sequence[int]]) -> Logits:
        wanted = [tuple(sequence) for sequence in sequences]
        kept, self._kept = self._kept, {}
        # If a pass fails, its trees are half written, and none must be kept.
        cached, self._cached = self._cached | kept, {}
        work: dict[_TokenTree, list[_NewToken]] = {}
        for tokens in dict.fromkeys(wanted):
            path, known = _grown(tokens, *_nearest(tokens, cached))
            cached[tokens] = path
            work.setdefault(path.tree, []).extend((path, at) for at in range(known, len(tokens)))
        new, logits = [token for tokens in work.values() for token in tokens], {}
        for start in range(0, len(new), _TOKENS_IN_A_PASS):
            logits.update(self._run(new[start : start + _TOKENS_IN_A_PASS]))
        for tree in work:
            tree.leave_origin()
        self._cached = {path.tokens: path for path in _pruned([cached[t] for t in kept | logits])}
        return np.stack([logits[tokens] for tokens in wanted])

    def _run(self, new: list[_NewToken]) -> dict[Tokens, Logits]:
        """The logits after each of these tokens that ends its sequence."""
        ends = [index for index, (path, at) in enumerate(new) if at == len(path.tokens) - 1]
        output = self._network.module(
            input_ids=torch.tensor([[path.tokens[at] for path, at in new]]),
            position_ids=torch.tensor([[at for _, at in new]]),
            attention_mask=torch.ones(1, 1, 1, 1, dtype=torch.bool),  # So that none is made.
            logits_to_keep=torch.tensor(ends or [0]),
            use_cache=False,
            tree_pass=_TreePass(new),
        )
        rows = output.logits[0].float().numpy()
        return {new[index][0].tokens: row for index, row in zip(ends, rows, strict=False)}


def _nearest(tokens: Tokens, cached: dict[Tokens, _TreePath]) -> tuple[_TreePath | None, int]:
    """The path that holds the most of the first tokens, and their number.

    The last token is always computed, since its logits are not kept.
    """
    start = tokens[:-1]
    if (parent := cached.get(start)) is not None:
        return parent, len(start)
    shared = ((path, shared_length(path.tokens, start)) for path in cached.values())
    return max(((None, 0), *shared), key=lambda pair: pair[1])


def _grown(tokens: Tokens, source: _TreePath | None, known: int) -> tuple[_TreePath, int]:
    """A path for `tokens`, whose slots from `known` on are still to be filled."""
    if source is None:
        tree = _TokenTree(None, slots := np.arange(0))
    elif len(tokens) - known > _LONGEST_BRANCH:
        tree, slots = _TokenTree(source.tree, source.slots[:known]), np.arange(known)
    else:
        tree, slots = source.tree, source.slots[:known]
    return _TreePath(tokens, tree, np.append(slots, tree.new_slots(len(tokens) - known))), known


def _pruned(paths: list[_TreePath]) -> Iterator[_TreePath]:
    """The same sequences, with those of overgrown trees moved to new ones."""
    by_tree: dict[_TokenTree, list[_TreePath]] = {}
    for path in paths:
        by_tree.setdefault(path.tree, []).append(path)
    for old, members in by_tree.items():
        members.sort(key=lambda path: len(path.tokens))
        if old.size - len(members[0].tokens) <= _MOST_FOREIGN_SLOTS:
            yield from members
            continue
        while members:
            used, together, apart = members[0].slots, [], []
            for path in members:
                joined = np.union1d(used, path.slots)
                if len(joined) - len(members[0].tokens) <= _MOST_FOREIGN_SLOTS // 2:
                    used = joined
                    together.append(path)
                else:
                    apart.append(path)
            tree, members = _TokenTree(old, used), apart
            tree.leave_origin()
            yield from (_TreePath(p.tokens, tree, np.searchsorted(used, p.slots)) for p in together)


class _TreePass:
    """The attention of one forward pass. A tree's new tokens are adjacent, as are their slots."""

    def __init__(self, new: list[_NewToken]) -> None:
        self._layer = 0
        self._trees: list[tuple[_TokenTree, torch.Tensor]] = []
        for tree, group in groupby(new, key=lambda token: token[0].tree):
            paths = [path.slots[: at + 1] for path, at in group]
            mask = np.full((len(paths), paths[-1][-1] + 1), -np.inf, dtype=np.float32)
            for row, slots in zip(mask, paths, strict=True):
                row[slots] = 0
            self._trees.append((tree, torch.from_numpy(mask)))
        self._counts = [len(mask) for _, mask in self._trees]

    def attend(self, query: Any, key: Any, value: Any, scale: float | None) -> torch.Tensor:
        """The next layer's output, by token and head. The inputs are by head and token."""
        if self._layer == 0:
            sharing = query.shape[1] // key.shape[1]
            self._trees = [(t, mask.to(query.dtype).repeat(sharing, 1)) for t, mask in self._trees]
        states: Any = torch.cat([key, value])
        counts, outputs = self._counts, []
        parts = zip(self._trees, query.split(counts, 2), states.split(counts, 2), strict=True)
        for (tree, mask), asking, new in parts:
            held = tree.write(self._layer, mask.shape[1] - new.shape[2], new)
            # The heads that share keys ask as one, so that those keys are read once.
            merged = asking.reshape(1, key.shape[1], -1, asking.shape[3])
            output = torch.nn.functional.scaled_dot_product_attention(
                merged, held[:1], held[1:], mask, scale=scale
            )
            outputs.append(output.reshape(asking.shape))
        self._layer += 1
        return torch.cat(outputs, 2).transpose(1, 2).contiguous()


def _attention(
    module: Any, query: Any, key: Any, value: Any, *args: Any, tree_pass: Any = None, **options: Any
) -> Any:
    """Outside a `TreePredictor`, this is transformers' own attention."""
    if tree_pass is None:
        return sdpa_attention_forward(module, query, key, value, *args, **options)
    return tree_pass.attend(query, key, value, options.get("scaling")), None


@torch.inference_mode()
def adopt_tree_attention(network: Network) -> bool:
    """Gives the model the attention that `TreePredictor` needs, if that leaves its logits alone."""
    module = network.module
    is_open = module.config._attn_implementation == "sdpa" and module.is_backend_compatible()
    if module.device.type != "cpu" or not is_open or not network.can_batch():
        return False
    [alone], cache = network.forward([[3, 4, 5, 6]], None)
    if cache is None or any(type(layer) is not DynamicLayer for layer in cache.layers):
        return False  # A sliding window lives in the model's own mask.
    AttentionInterface.register(_ATTENTION, _attention)
    AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
    module.set_attn_implementation(_ATTENTION)
    try:
        predict = TreePredictor(network)
        predict([[1, 2, 7, 8, 9, 7], [3, 4], [3, 9]])
        if network.agree(predict([[3, 9, 8], [3, 4, 5, 6]])[1], alone):
            return True
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        pass
    module.set_attn_implementation("sdpa")
    return False
