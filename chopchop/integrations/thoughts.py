"""Lets a model think before its constrained text, on a server that takes the thought off."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from chopchop.constraint.constraint import Constraint
from chopchop.decoding.templates import open_thought_closing
from chopchop.formats.prose import after_thought
from chopchop.tokens.vocabulary import Vocabulary


class ThoughtTags:
    """Finds from the end of a prompt whether a thought is open, may be opened, or is over."""

    def __init__(self, tokenizer: Any, vocabulary: Vocabulary) -> None:
        self._tokenizer, self._vocabulary = tokenizer, vocabulary
        self._after_thought = lru_cache(32)(after_thought)
        self._spelling = lru_cache(8)(self._vocabulary_for)

    def allowed(self, answer: Constraint, last_tokens: list[int]) -> tuple[Constraint, Vocabulary]:
        """The constraint on all that the model writes, and a vocabulary that has its tags."""
        prompt = self._tokenizer.decode(last_tokens)
        due = open_thought_closing(prompt).strip()
        closing = due or "</think>"
        opening = closing.replace("/", "")
        vocabulary = self._spelling((closing,) if due else (opening, closing))
        if vocabulary is None or prompt.rstrip().endswith(closing):
            return answer, self._vocabulary
        # All that follows the closing tag reaches the client, so not even a line break is added.
        thinking = self._after_thought(answer, opening, closing, opened=bool(due), line_breaks=0)
        return thinking, vocabulary

    def _vocabulary_for(self, tags: tuple[str, ...]) -> Vocabulary | None:
        """A server knows a tag by its one token. If that is special, it is made markup here."""
        spelled = {tag: self._tokenizer.encode(tag, add_special_tokens=False) for tag in tags}
        if any(len(tokens) != 1 for tokens in spelled.values()):
            return None
        return with_markup(self._vocabulary, {tokens[0]: tag for tag, tokens in spelled.items()})


def with_markup(vocabulary: Vocabulary, tags: Mapping[int, str]) -> Vocabulary:
    """The vocabulary in which these tokens spell these tags, and are written only as tags."""
    if tags.keys() <= vocabulary.markup:
        return vocabulary
    tokens = [tags[t].encode() if t in tags else data for t, data in enumerate(vocabulary.tokens)]
    markup = {*vocabulary.markup, *tags}
    return Vocabulary(tokens, vocabulary.end_tokens, vocabulary.drops_first_space, markup)
