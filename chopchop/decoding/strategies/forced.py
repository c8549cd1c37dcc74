"""Tokens for text about which the model has no choice, so that they need no forward pass each."""

from collections.abc import Callable

from chopchop.tokens.trie import ROOT
from chopchop.tokens.vocabulary import Vocabulary


def forced_tokens(
    text: bytes, vocabulary: Vocabulary, encode: Callable[[str], list[int]]
) -> list[int]:
    """The start of a forced text, as the model's own tokenizer would spell it.

    Of the forced text `The total is `, this gives `The`, ` total` and ` is`. The last space is left
    to the model, whose next token may be ` high` and so reach past the forced text.
    """
    if len(text) < 2 or len(vocabulary.spell(text) or ()) == 1:
        return []
    start = text[: _last_sure_boundary(text, vocabulary)]
    tokens = encode(start.decode(errors="ignore")) if start else []
    is_right = all(t < len(vocabulary) for t in tokens) and vocabulary.text(tokens) == start
    return tokens if is_right else vocabulary.spell(start) or []


def _last_sure_boundary(text: bytes, vocabulary: Vocabulary) -> int:
    """The last offset that no token can straddle, however the text is cut and however it goes on.

    Every run would pass through that point, so to jump there takes no text from the model.
    """
    trie, boundary, reach = vocabulary.index.trie, 0, 0
    for start in range(len(text)):
        if reach <= start:
            boundary = start
        node = ROOT
        for end in range(start + 1, len(text) + 1):
            if (node := trie.child(node, text[end - 1])) < 0:
                break
            if trie.token[node] >= 0:
                reach = max(reach, end)
        if node >= 0 and trie.children(node):
            return boundary
    return len(text)
