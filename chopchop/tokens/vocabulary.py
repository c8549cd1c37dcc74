"""`Vocabulary`: the bytes of each token of a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from operator import index
from typing import Any
from weakref import WeakKeyDictionary

from chopchop.errors import ChopChopError
from chopchop.tokens.tokenizers import read_tokenizer
from chopchop.tokens.trie import Trie

_MOST_UNLISTED_IDS = 1_000_000
"""How far past the last listed token an end token may lie. Every mask has room for all ids."""

_OF_TOKENIZER: WeakKeyDictionary[Any, tuple[Any, Vocabulary]] = WeakKeyDictionary()
"""An entry goes when its tokenizer does. It cannot live on the tokenizer, which users pickle."""


class TokenIndex:
    """The trie of some tokens, which is built when it is first needed.

    Caches about the tokens are weakly keyed by this object, so they go when the vocabulary goes.
    """

    def __init__(self, tokens: Sequence[bytes | None]) -> None:
        self._tokens = tokens
        self._trie: Trie | None = None

    @property
    def trie(self) -> Trie:
        if self._trie is None:
            self._trie = Trie(self._tokens)
        return self._trie

    def __reduce__(self) -> tuple[Any, ...]:
        return TokenIndex, (self._tokens,)


class Vocabulary:
    """The tokens of a model: `tokens[i]` is the bytes of id `i`, or `None` if it is never text.

        Vocabulary([b"[", b"1", b",", b"]", b"1]"], end_tokens=[5])

    `drops_first_space` says that decoding drops one space at the start, as SentencePiece does.
    `markup` lists the ids of a chat template's tags, such as `<tool_call>`. A server may split a
    reply at one, so a matcher allows it only where the constraint spells it out.
    """

    def __init__(
        self,
        tokens: Sequence[bytes | None],
        end_tokens: Iterable[int],
        drops_first_space: bool = False,
        markup: Iterable[int] = (),
    ) -> None:
        if wrong := [t for t in tokens if t is not None and not isinstance(t, bytes)]:
            raise ChopChopError(f"a token is bytes or None, not {wrong[0]!r}")
        self.end_tokens = _ids(end_tokens)
        size = max(len(tokens), max(self.end_tokens, default=0) + 1)
        if size > len(tokens) + _MOST_UNLISTED_IDS:
            raise ChopChopError(
                f"the end token {size - 1:,} lies more than {_MOST_UNLISTED_IDS:,} ids past the "
                f"{len(tokens):,} tokens that are listed. Is it an id of another vocabulary?"
            )
        padded = [*tokens, *[None] * (size - len(tokens))]
        for token in self.end_tokens:
            padded[token] = None
        self.tokens: tuple[bytes | None, ...] = tuple(data or None for data in padded)
        self.drops_first_space = drops_first_space
        self.markup = frozenset(t for t in _ids(markup) if t < size and self.tokens[t])
        self.index = TokenIndex(self.tokens)

    @classmethod
    def of(cls, tokenizer: Any) -> Vocabulary:
        """The vocabulary of a tokenizer, read once for as long as the tokenizer stays the same."""
        if isinstance(tokenizer, Vocabulary):
            return tokenizer
        added = getattr(tokenizer, "added_tokens_decoder", ())
        version = (
            len(added) if isinstance(added, dict) else 0,
            getattr(tokenizer, "eos_token_id", None),
            getattr(tokenizer, "chat_template", None),
            getattr(tokenizer, "all_special_tokens", None),
        )
        with suppress(TypeError, KeyError):  # Not every tokenizer can be weakly referenced.
            if (known := _OF_TOKENIZER[tokenizer])[0] == version:
                return known[1]
        vocabulary = cls(*read_tokenizer(tokenizer))
        with suppress(TypeError):
            _OF_TOKENIZER[tokenizer] = (version, vocabulary)
        return vocabulary

    def with_end_tokens(self, end_tokens: Iterable[int]) -> Vocabulary:
        """The same vocabulary, with more tokens that end a text."""
        ends = self.end_tokens | _ids(end_tokens)
        if any(token >= len(self) or self.tokens[token] for token in ends):
            return Vocabulary(self.tokens, ends, self.drops_first_space, self.markup)
        vocabulary = copy(self)
        vocabulary.end_tokens = ends
        return vocabulary

    def bytes_of(self, token: int, drops_space: bool) -> bytes | None:
        """What a token adds to a text, or `None` if it is not text or not an id at all."""
        data = self.tokens[token] if 0 <= token < len(self.tokens) else None
        return data.removeprefix(b" ") if data and drops_space else data

    def text(self, tokens: Iterable[int]) -> bytes:
        """The bytes of `tokens`, one after another."""
        return b"".join([self.tokens[token] or b"" for token in tokens])

    def spell(self, data: bytes) -> list[int] | None:
        """The fewest tokens with these bytes, or `None` if the vocabulary cannot spell them."""
        return self.index.trie.spell(data)

    def __len__(self) -> int:
        return len(self.tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} tokens>"


def _ids(tokens: Iterable[int] | int) -> frozenset[int]:
    ids = frozenset(map(index, tokens if isinstance(tokens, Iterable) else [tokens]))
    if min(ids, default=0) < 0:
        raise ChopChopError(f"the id of a token cannot be negative: {min(ids)}")
    return ids
