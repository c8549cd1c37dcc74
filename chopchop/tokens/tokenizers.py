"""The bytes of each token of a Hugging Face tokenizer, or of a llama.cpp model.

They come from the tokenizer's tables, because `decode([id])` loses the parts of a character and
SentencePiece's leading space. Tokenizers are told apart by their attributes, to spare the imports.
"""

import ctypes
import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from chopchop.errors import ChopChopError

_SPACE = "▁"
_OTHERWISE = "Use a byte-level BPE or SentencePiece tokenizer, or pass a Vocabulary."


class TokenTable(NamedTuple):
    """The arguments of a `Vocabulary`. They hold no reference to the tokenizer."""

    tokens: list[bytes | None]
    end_tokens: list[int]
    drops_first_space: bool
    markup: list[int]


def read_tokenizer(tokenizer: Any) -> TokenTable:
    """A token that was added to the tokenizer is text like any other, unless it is special."""
    if hasattr(tokenizer, "detokenize") and hasattr(tokenizer, "n_vocab"):
        return _read_llama(tokenizer)
    tokens, added = _tokens(tokenizer)
    end = getattr(tokenizer, "eos_token_id", None)
    end_tokens = [] if end is None else [end]
    for token in (*getattr(tokenizer, "all_special_ids", ()), *end_tokens):
        tokens.extend([None] * (token + 1 - len(tokens)))
        tokens[token] = None
    templates = getattr(tokenizer, "chat_template", None) or ""
    template = "\n".join(templates.values()) if isinstance(templates, dict) else templates
    markup = _markup(tokens, added, template)
    return TokenTable(tokens, end_tokens, _drops_first_space(tokenizer, tokens), markup)


def _markup(tokens: Sequence[bytes | None], added: Iterable[int], template: str) -> list[int]:
    """The added tokens that the chat template names. White space is never markup."""
    source = template.encode()
    return [t for t in added if (name := (tokens[t] or b"").strip()) and name in source]


def _tokens(tokenizer: Any) -> tuple[list[bytes | None], list[int]]:
    """The bytes of each id, and the ids that were added to the tokenizer's own."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    read: Callable[[str], bytes]
    if hasattr(backend, "get_added_tokens_decoder"):
        pieces, added = backend.get_vocab(), backend.get_added_tokens_decoder()
        read, unknown = _reader(backend), pieces.get(getattr(backend.model, "unk_token", None))
        unused = [] if unknown is None else [unknown]
    elif hasattr(tokenizer, "sp_model"):
        pieces, added = tokenizer.get_vocab(), tokenizer.added_tokens_decoder
        model, read = tokenizer.sp_model, _sentence_piece
        own = [(piece, token) for piece, token in pieces.items() if token not in added]
        unused = [token for piece, token in own if not _is_text(model, model.piece_to_id(piece))]
    elif hasattr(tokenizer, "byte_decoder"):
        pieces, added = tokenizer.get_vocab(), tokenizer.added_tokens_decoder
        read, unused = partial(_byte_level, _byte_level_alphabet()), []
    elif hasattr(getattr(tokenizer, "tokenizer", None), "instruct_tokenizer"):
        return _mistral(tokenizer.tokenizer.instruct_tokenizer.tokenizer), []
    else:
        kind = type(tokenizer).__name__
        raise ChopChopError(f"cannot read the tokens of a {kind}. {_OTHERWISE}")
    pieces |= {entry.content: token for token, entry in added.items()}
    special = [token for token, entry in added.items() if entry.special]
    return _table(pieces, read, [*unused, *special]), list(added)


def _table(
    pieces: dict[str, int], read: Callable[[str], bytes], never_text: Iterable[int]
) -> list[bytes | None]:
    never_text = list(never_text)
    tokens: list[bytes | None] = [None] * (max([*pieces.values(), *never_text], default=-1) + 1)
    for piece, token in pieces.items():
        tokens[token] = read(piece) or None
    for token in never_text:
        tokens[token] = None
    return tokens


def _is_text(model: Any, piece: int) -> bool:
    return not (model.is_control(piece) or model.is_unknown(piece) or model.is_unused(piece))


def _mistral(inner: Any) -> list[bytes | None]:
    """The tokens of mistral-common's Tekken or SentencePiece tokenizer."""
    if not hasattr(inner, "id_to_byte_piece"):
        pieces = {piece: token for token, piece in enumerate(inner.vocab())}
        return _table(pieces, _sentence_piece, [inner.unk_id])
    special = inner.num_special_tokens
    return [None] * special + [inner.id_to_byte_piece(t) for t in range(special, inner.n_words)]


def _reader(backend: Any) -> Callable[[str], bytes]:
    """What the tokenizers library's decoder does to one piece."""
    # Without a decoder, the pre-tokenizer still says how pieces are spelled.
    steps = _steps(backend.decoder or backend.pre_tokenizer)
    kinds = {step["type"] for step in steps}
    replacements = [
        (step["pattern"].get("String"), step["content"])
        if step["type"] == "Replace"
        else (step["replacement"], " ")
        for step in steps
        if step["type"] in ("Replace", "Metaspace")
    ]
    if "ByteLevel" in kinds and not replacements:
        return partial(_byte_level, _byte_level_alphabet())
    known = {"Replace", "Metaspace", "ByteFallback", "Fuse", "Strip"}
    if not kinds or not kinds <= known or any(old is None for old, _ in replacements):
        raise ChopChopError(
            f"this tokenizer's decoder ({', '.join(sorted(kinds)) or 'none'}) does not give each "
            f"token bytes of its own. {_OTHERWISE}"
        )
    return partial(_sentence_piece, replacements=replacements, fallback="ByteFallback" in kinds)


def _steps(component: Any) -> list[dict[str, Any]]:
    """The settings of a decoder or pre-tokenizer, with sequences flattened."""
    steps, pending = [], [] if component is None else [json.loads(component.__getstate__())]
    while pending:
        step = pending.pop()
        if step["type"] == "Sequence":
            pending.extend(reversed(step.get("decoders", step.get("pretokenizers"))))
        else:
            steps.append(step)
    return steps


def _byte_level_alphabet() -> list[int]:
    """The byte that each character stands for, as a table for `str.translate`.

    A visible Latin-1 character stands for itself, and the other bytes take the characters from
    U+0100 on, in order. Any other character maps to one that Latin-1 cannot encode.
    """
    visible = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    hidden = [byte for byte in range(256) if byte not in visible]
    return [byte if byte in visible else 0xFFFD for byte in range(256)] + hidden


def _byte_level(alphabet: list[int], piece: str) -> bytes:
    try:
        return piece.translate(alphabet).encode("latin-1")
    except UnicodeEncodeError:
        return piece.encode()  # The decoder leaves a piece outside the alphabet as it is.


def _sentence_piece(
    piece: str, replacements: Sequence[tuple[str, str]] = ((_SPACE, " "),), fallback: bool = True
) -> bytes:
    if fallback and len(piece) == 6 and piece.startswith("<0x") and piece.endswith(">"):
        try:
            return bytes.fromhex(piece[3:5])
        except ValueError:
            pass
    for old, new in replacements:
        piece = piece.replace(old, new)
    return piece.encode()


def _drops_first_space(tokenizer: Any, tokens: Sequence[bytes | None]) -> bool:
    """Decode one word. Several settings decide this, and they differ between backends."""
    for token, data in enumerate(tokens):
        if data and data.startswith(b" ") and data[1:].isalpha():
            return bool(tokenizer.decode([token], skip_special_tokens=True) == data[1:].decode())
    return False


def _read_llama(llama: Any) -> TokenTable:
    """Through the C interface, since `Llama.detokenize` has room for only 32 bytes a token."""
    import llama_cpp

    vocab = llama_cpp.llama_model_get_vocab(llama.model)
    is_added = llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED
    is_text = llama_cpp.LLAMA_TOKEN_ATTR_NORMAL | llama_cpp.LLAMA_TOKEN_ATTR_BYTE | is_added
    buffer = ctypes.create_string_buffer(32)

    def piece(token: int) -> bytes | None:
        nonlocal buffer
        while (size := llama_cpp.llama_token_to_piece(vocab, token, buffer, len(buffer), 0, 0)) < 0:
            buffer = ctypes.create_string_buffer(-size)
        return buffer.raw[:size] or None

    ids = range(llama.n_vocab())
    ends = {token for token in ids if llama_cpp.llama_vocab_is_eog(vocab, token)}
    kinds = [llama_cpp.llama_vocab_get_attr(vocab, token) for token in ids]
    tokens = [piece(t) if t not in ends and kinds[t] & is_text else None for t in ids]
    templates = [text for key, text in llama.metadata.items() if "chat_template" in key]
    markup = _markup(tokens, [t for t in ids if kinds[t] & is_added], "\n".join(templates))
    # Decoding drops the space that encoding adds.
    word = b"".join(tokens[token] or b"" for token in llama.tokenize(b"a", add_bos=False))
    return TokenTable(tokens, sorted(ends), word == b" a", markup)
