"""Against the real llama-cpp-python, on SmolLM2-135M."""

import gc
import re

import pytest

from chopchop import Constraint, Vocabulary
from tests.integrations.installs import ODD_SUM, breaks_after_x, gguf, odd_sums

pytestmark = pytest.mark.large

CHAT = [{"role": "user", "content": "Write a sum of even numbers."}]


@pytest.fixture(scope="module")
def llama():
    from llama_cpp import Llama

    return Llama(gguf(), verbose=False, seed=0, n_threads_batch=1)


@pytest.fixture
def constrained(llama):
    from chopchop.integrations.llama_cpp import ConstrainedLlama

    return lambda *arguments, **options: ConstrainedLlama(llama, *arguments, **options)


def test_completions_chats_and_streams_are_accepted_call_after_call(constrained):
    odds = constrained(odd_sums(), 8)
    texts = [odds("2 + 4 +", max_tokens=9, seed=seed)["choices"][0]["text"] for seed in range(3)]
    texts.append(odds.create_chat_completion(CHAT)["choices"][0]["message"]["content"])
    stream = odds.create_completion("2 + 4 +", max_tokens=9, stream=True)
    texts.append("".join(chunk["choices"][0]["text"] for chunk in stream))
    assert [text for text in texts if not re.fullmatch(ODD_SUM, text)] == []


def test_logit_bias_drops_a_plain_processor_and_not_ours(llama, constrained):
    calls = []
    [two] = llama.tokenize(b"2", add_bos=False)
    options = {"logit_bias": {two: 100.0}, "max_tokens": 5, "temperature": 0}
    llama("a", logits_processor=[lambda ids, scores: calls.append(1) or scores], **options)
    assert calls == []
    view = constrained(Constraint.from_regex("[0-9]{3}x"))
    assert view("a", **options)["choices"][0]["text"] == "222x"


def test_runs_of_white_space_are_capped(llama, constrained):
    [space] = llama.tokenize(b" ", add_bos=False)
    options = {"logit_bias": {space: 100.0}, "max_tokens": 6}
    for settings in ({"temperature": 0}, {}, {"repeat_penalty": 1.1}):
        text = constrained(odd_sums(), max_blank=3)("a", **options, **settings)["choices"][0][
            "text"
        ]
        assert re.match(" {3}[0-9]", text)


def test_a_thought_that_the_template_leaves_open_is_closed(llama, constrained, monkeypatch):
    template = "{{ messages[0].content }}<|im_end|><think>"
    monkeypatch.setitem(llama.metadata, "tokenizer.chat_template", template)
    for prompt, lead in [("Hi<|im_end|><think>", "</think>"), ("Hi", "")]:
        assert constrained(Constraint.from_regex("7"))(prompt)["choices"][0]["text"] == "7"
        read = llama.detokenize(llama.input_ids[: llama.n_tokens].tolist(), special=True)
        assert read.decode() == f"{prompt}{lead}7"


def test_a_seed_repeats_a_sample(constrained):
    digits = constrained(Constraint.from_regex("[0-9]{4}"))
    texts = [digits("a", seed=seed)["choices"][0]["text"] for seed in (1, 2, 1)]
    assert texts[0] == texts[2] != texts[1]


def test_an_error_in_a_pruner_reaches_the_caller(constrained):
    with pytest.raises(ZeroDivisionError):
        constrained(breaks_after_x()).create_chat_completion(CHAT)


def test_a_token_of_over_32_bytes_arrives_whole(llama, constrained):
    tokens = Vocabulary.of(llama).tokens
    longest = max(range(len(tokens)), key=lambda token: len(tokens[token] or b""))
    text = tokens[longest].decode()
    assert llama.detokenize([longest]) != tokens[longest]
    completion = constrained(Constraint.from_regex(re.escape(text)), 1)("a")
    assert completion["choices"][0]["text"] == text


def test_the_model_outlives_a_view_of_it(llama, constrained):
    before = llama("Once upon a", max_tokens=3, temperature=0)["choices"]
    constrained(odd_sums(), 3)("1 +")
    gc.collect()
    assert llama("Once upon a", max_tokens=3, temperature=0)["choices"] == before


def test_drafts_do_not_confuse_the_matcher():
    from llama_cpp import Llama
    from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

    from chopchop.integrations.llama_cpp import ConstrainedLlama

    drafts = LlamaPromptLookupDecoding(num_pred_tokens=3)
    llama = Llama(gguf(), verbose=False, draft_model=drafts, logits_all=True, n_ctx=128)
    pattern = r"( [0-9] \+){4} 7"
    view = ConstrainedLlama(llama, Constraint.from_regex(pattern))
    assert re.fullmatch(pattern, view("1 + 22 + 1 + 22 +", max_tokens=30)["choices"][0]["text"])
