"""One conformance test over real tokenizers: the bytes of ids are what the tokenizer decodes."""

import gc
import random
import shutil
import weakref
from importlib.resources import files

import pytest
import tokenizers
import transformers

from chopchop import ChopChopError, Constraint, Vocabulary
from tests.integrations.installs import gguf

TEXTS = [
    "let x = 1;",
    "a  b   c\n\n\tif (x) { return 'it' ; } , . !",
    "naïve 你好 🦙 𒀀 \u0080 end",
    "f(" + "-" * 90 + "\n" + " " * 70 + ")",
]


def mistral_file(name):
    return str(files("mistral_common") / "data" / name)


def converted_sentencepiece(folder):
    shutil.copy(mistral_file("tokenizer.model.v1"), folder / "tokenizer.model")
    return transformers.LlamaTokenizer.from_pretrained(folder)


def llama_3(folder):
    from llama_models.llama3.tokenizer import Tokenizer
    from transformers.convert_slow_tokenizer import TikTokenConverter

    path = files("llama_models") / "llama3" / "tokenizer.model"
    original = Tokenizer(path)
    specials = list(original.special_tokens)
    backend = TikTokenConverter(str(path), original.pat_str, extra_special_tokens=specials)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend.converted(), eos_token="<|eot_id|>"
    )
    tokens = Vocabulary.of(tokenizer).tokens
    assert list(tokens[:128_000]) == original.model.decode_tokens_bytes(range(128_000))
    return tokenizer


def small_sentencepiece(folder):
    """The layout of Llama 2's and Mistral's tokenizers, with no download."""
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    pieces += ["▁", "a", "b", "x", "▁a", "▁b", "▁x", "▁▁"]
    merges = [("▁", "a"), ("▁", "b"), ("▁", "x"), ("▁", "▁")]
    vocab = {piece: token for token, piece in enumerate(pieces)}
    return transformers.LlamaTokenizer(vocab=vocab, merges=merges)


def named(name):
    return lambda folder: transformers.AutoTokenizer.from_pretrained(name)


def mistral(name):
    return lambda folder: transformers.MistralCommonBackend(mistral_file(name))


def large(load, drops_first_space, name):
    return pytest.param((load, drops_first_space), id=name, marks=pytest.mark.large)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((named("HuggingFaceTB/SmolLM2-135M-Instruct"), False), id="SmolLM2"),
        pytest.param((named("gpt2"), False), id="GPT-2"),
        pytest.param((named("EleutherAI/pythia-70m"), False), id="Pythia"),
        pytest.param((small_sentencepiece, True), id="small SentencePiece"),
        large(converted_sentencepiece, True, "Mistral's SentencePiece, converted"),
        large(mistral("tokenizer.model.v1"), True, "Mistral's SentencePiece"),
        large(mistral("tekken_240718.json"), False, "Tekken"),
        large(llama_3, False, "Llama 3"),
    ],
)
def real(request, tmp_path_factory):
    load, drops_first_space = request.param
    tokenizer = load(tmp_path_factory.mktemp("tokenizer"))
    vocabulary = Vocabulary.of(tokenizer)
    assert vocabulary.drops_first_space == drops_first_space
    return tokenizer, vocabulary


def text_of(vocabulary, ids):
    data = b"".join(vocabulary.tokens[token] for token in ids)
    return (data.removeprefix(b" ") if vocabulary.drops_first_space else data).decode()


def decoded(tokenizer, ids):
    return tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)


def whole_characters(vocabulary):
    return [
        token
        for token, data in enumerate(vocabulary.tokens)
        if data and data.decode(errors="ignore").encode() == data
    ]


def test_every_token_of_whole_characters_is_what_the_tokenizer_decodes(real):
    tokenizer, vocabulary = real
    ids = whole_characters(vocabulary)
    assert len(ids) > 0.45 * len(vocabulary)
    first = vocabulary.spell(b"x")
    random.Random(0).shuffle(ids)
    for start in range(0, len(ids), 200):
        some = first + ids[start : start + 200]
        assert text_of(vocabulary, some) == decoded(tokenizer, some)


@pytest.mark.parametrize("text", TEXTS)
def test_the_bytes_of_an_encoded_text_are_that_text(real, text):
    tokenizer, vocabulary = real
    ids = tokenizer.encode(text, add_special_tokens=False)
    assert text_of(vocabulary, ids) == decoded(tokenizer, ids) == text


def test_a_leading_space_is_kept_or_dropped_as_the_tokenizer_does(real):
    tokenizer, vocabulary = real
    ids = vocabulary.spell(b" a") + vocabulary.spell(b" b")
    matcher = Constraint.from_regex(decoded(tokenizer, ids)).matcher(tokenizer)
    for token in ids:
        matcher.advance(token)
    assert matcher.is_complete


def test_a_character_may_be_spelled_byte_by_byte(real):
    tokenizer, vocabulary = real
    ids = [vocabulary.tokens.index(bytes([byte])) for byte in "é你🦙".encode()]
    assert decoded(tokenizer, ids) == "é你🦙"


def test_special_tokens_never_pass_as_text(real):
    tokenizer, vocabulary = real
    special = {token for token, data in enumerate(vocabulary.tokens) if data is None}
    assert special >= {*tokenizer.all_special_ids, tokenizer.unk_token_id} - {None}
    assert decoded(tokenizer, sorted(special - {tokenizer.unk_token_id})) == ""
    mask = Constraint.from_regex(r"[\s\S]+").matcher(tokenizer).mask()
    assert mask.any() and not mask[sorted(special)].any()
    assert vocabulary.end_tokens == {tokenizer.eos_token_id}


def test_an_added_token_is_text_unless_it_is_special():
    tokenizer = small_sentencepiece(None)
    tokenizer.add_tokens(["\n\n", "▁▁▁▁", "<b>", "<think>"])
    tokenizer.add_tokens(["<hidden>"], special_tokens=True)
    tokenizer.chat_template = "{{ messages }}\n\n<think><hidden>"
    vocabulary, ids = Vocabulary.of(tokenizer), range(len(tokenizer) - 5, len(tokenizer))
    assert [vocabulary.tokens[t] for t in ids] == [b"\n\n", b"    ", b"<b>", b"<think>", None]
    assert vocabulary.markup == {tokenizer.convert_tokens_to_ids("<think>")}


def test_sentencepieces_own_backend_is_read(tmp_path):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["let a be the sum of b and c", "the sum is a"] * 9),
        model_prefix=tmp_path / "tiny",
        vocab_size=280,
        hard_vocab_limit=False,
        byte_fallback=True,
        minloglevel=2,
    )
    tokenizer = transformers.SentencePieceBackend(vocab_file=str(tmp_path / "tiny.model"))
    vocabulary = Vocabulary.of(tokenizer)
    assert list(vocabulary.tokens[:4]) == [None, None, None, b"\0"]
    assert text_of(vocabulary, tokenizer.sp_model.encode("the sum é")) == "the sum é"


def test_the_vocabulary_lets_its_tokenizer_go():
    tokenizer = small_sentencepiece(None)
    vocabulary, alive = Vocabulary.of(tokenizer), weakref.ref(tokenizer)
    del tokenizer
    gc.collect()
    assert alive() is None and len(vocabulary) == 267


def test_what_has_no_bytes_for_its_tokens_is_refused_by_name():
    wordpiece = tokenizers.Tokenizer(tokenizers.models.WordPiece({"a": 0, "##b": 1}))
    wordpiece.decoder = tokenizers.decoders.WordPiece()
    with pytest.raises(ChopChopError, match="WordPiece"):
        Vocabulary.of(wordpiece)
    with pytest.raises(ChopChopError, match="of a str"):
        Vocabulary.of("gpt2")


@pytest.mark.large
def test_a_gguf_file_has_the_tokens_of_its_source(tokenizer):
    from llama_cpp import Llama

    vocabulary = Vocabulary.of(Llama(gguf(), vocab_only=True, verbose=False))
    assert list(vocabulary.tokens) == list(Vocabulary.of(tokenizer).tokens)
    assert max(len(data or b"") for data in vocabulary.tokens) > 32
    assert vocabulary.end_tokens > {tokenizer.eos_token_id}
    assert not vocabulary.drops_first_space
