"""`Vocabulary`: the bytes of each token of a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from operator import index
from typing import Any
from weakref import WeakKeyDictionary

from chopchop.errors import ChopChopError
from chopchop.tokens.trie import Trie

_OF_TOKENIZER: WeakKeyDictionary[Any, tuple[Any, Vocabulary]] = WeakKeyDictionary()
"""Each entry goes with its tokenizer. It cannot live on the tokenizer, which users pickle."""


class Index:
    """What is cached about a vocabulary is filed under this object, and goes when it goes."""

    def __init__(self, tokens: Sequence[bytes | None]) -> None:
        self._tokens = tokens

    @cached_property
    def trie(self) -> Trie:
        return Trie(self._tokens)


class Vocabulary:
    """`tokens[i]` is the bytes of id `i`, or `None` for a token that is never text.

    `drops_first_space` says that decoding drops one space at the start, as SentencePiece does.
    """

    def __init__(
        self,
        tokens: Sequence[bytes | None],
        end_tokens: Iterable[int],
        drops_first_space: bool = False,
    ) -> None:
        if wrong := [t for t in tokens if t is not None and not isinstance(t, bytes)]:
            raise ChopChopError(f"a token is bytes or None, not {wrong[0]!r}")
        self.end_tokens = _ids(end_tokens)
        padded = [*tokens, *[None] * (max(self.end_tokens, default=0) + 1 - len(tokens))]
        for token in self.end_tokens:
            padded[token] = None
        self.tokens: tuple[bytes | None, ...] = tuple(data or None for data in padded)
        self.drops_first_space = drops_first_space
        self._index = Index(self.tokens)

    @classmethod
    def of(cls, tokenizer: Any) -> Vocabulary:
        """The vocabulary of a tokenizer, read once for as long as the tokenizer stays the same."""
        if isinstance(tokenizer, Vocabulary):
            return tokenizer
        from chopchop.tokens.tokenizers import read_tokenizer

        added = getattr(tokenizer, "added_tokens_decoder", ())
        version = (
            len(added) if isinstance(added, dict) else 0,
            getattr(tokenizer, "eos_token_id", None),
        )
        with suppress(TypeError, KeyError):
            if (known := _OF_TOKENIZER[tokenizer])[0] == version:
                return known[1]
        vocabulary = read_tokenizer(tokenizer)
        with suppress(TypeError):
            _OF_TOKENIZER[tokenizer] = (version, vocabulary)
        return vocabulary

    def with_end_tokens(self, end_tokens: Iterable[int]) -> Vocabulary:
        """The same vocabulary, with more tokens that end a text."""
        ends = self.end_tokens | _ids(end_tokens)
        if any(token >= len(self) or self.tokens[token] for token in ends):
            return Vocabulary(self.tokens, ends, self.drops_first_space)
        vocabulary = copy(self)
        vocabulary.end_tokens = ends
        return vocabulary

    def _text(self, tokens: Iterable[int]) -> bytes:
        return b"".join(self.tokens[token] or b"" for token in tokens)

    def spell(self, data: bytes) -> list[int] | None:
        """The fewest tokens with these bytes, or `None` if the vocabulary cannot spell them."""
        return self._index.trie.spell(data)

    def __len__(self) -> int:
        return len(self.tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} tokens>"


def _ids(tokens: Iterable[int] | int) -> frozenset[int]:
    ids = frozenset(map(index, tokens if isinstance(tokens, Iterable) else [tokens]))
    if min(ids, default=0) < 0:
        raise ChopChopError(f"an end token cannot be negative: {min(ids)}")
    return ids
