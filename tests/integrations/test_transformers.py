"""The processor inside the real `model.generate`, on tiny random models. `re` is the oracle."""

import copy
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import tokenizers
import torch
import transformers
from scipy.stats import chisquare

from chopchop import ChopChopError, Constraint, Matcher
from chopchop.errors import BudgetError
from chopchop.formats import in_prose, tagged
from chopchop.integrations.transformers import ConstraintProcessor
from tests.integrations.installs import ODD_SUM, breaks_after_x, odd_sums, small_tokenizer

END, OTHER_END, PAD = 0, 1, 2


def small_model(seed):
    torch.manual_seed(seed)
    config = transformers.LlamaConfig(
        vocab_size=300,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.5,
        bos_token_id=END,
        eos_token_id=END,
        pad_token_id=PAD,
    )
    return transformers.LlamaForCausalLM(config).eval()


@pytest.fixture(scope="module")
def words():
    return small_tokenizer(["12", "1+", "Ġ+Ġ", "yes"])


@pytest.fixture(scope="module")
def odds():
    return odd_sums()


@pytest.fixture(scope="module")
def run(words):
    """The logits are wider than the vocabulary."""
    model = small_model(0)

    def run(processor, prompts, **options):
        torch.manual_seed(0)
        inputs = words(prompts, return_tensors="pt", padding=True)
        options = {"max_new_tokens": 12, **options}
        output = model.generate(**inputs, logits_processor=[processor], **options)
        rows = output[:, inputs.input_ids.shape[1] :]
        assert rows.max() < len(words)
        return words.batch_decode(rows, skip_special_tokens=True)

    return run


def assert_all_match(pattern, texts):
    assert texts and [text for text in texts if not re.fullmatch(pattern, text)] == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_sample": True, "num_return_sequences": 6, "top_k": 3},
        {"do_sample": True, "pad_token_id": END, "num_return_sequences": 4},
        {"num_beams": 4, "num_return_sequences": 4},
        {"num_beams": 3, "do_sample": True, "num_return_sequences": 2},
        {"no_repeat_ngram_size": 1, "min_new_tokens": 12},
    ],
    ids=str,
)
def test_every_row_of_a_left_padded_batch_is_accepted(run, words, odds, options):
    texts = run(ConstraintProcessor(odds, words, 10), ["a", "a longer prompt", "1+"], **options)
    assert_all_match(ODD_SUM, texts)


def test_the_budget_may_equal_max_new_tokens(run, words, odds):
    processor = ConstraintProcessor(odds, words, 4)
    texts = run(processor, ["a"], do_sample=True, num_return_sequences=30, max_new_tokens=4)
    assert_all_match(ODD_SUM, texts)
    assert len(set(texts)) > 10


def test_more_beams_than_texts_end_cleanly(run, words):
    processor = ConstraintProcessor(Constraint.from_regex("no"), words)
    assert run(processor, ["a"], num_beams=4, num_return_sequences=3)[0] == "no"


@pytest.mark.parametrize(
    "options",
    [{"num_return_sequences": 3, "do_sample": True}, {"num_return_sequences": 3, "num_beams": 3}],
)
def test_each_prompt_has_its_own_constraint(run, words, odds, options):
    processor = ConstraintProcessor([odds, Constraint.from_regex("[a-c]{3}é")], words, 10)
    texts = run(processor, ["same", "same"], **options)
    assert_all_match(ODD_SUM, texts[:3])
    assert_all_match("[a-c]{3}é", texts[3:])


@pytest.mark.parametrize("helper", ["assistant", "lookup"])
def test_assisted_decoding_writes_what_plain_decoding_does(run, words, helper):
    constraint = Constraint.from_regex(r"([0-9][a-f]\+){6}")
    options = {
        "assistant": {"assistant_model": small_model(1)},
        "lookup": {"prompt_lookup_num_tokens": 3},
    }[helper]
    prompt = ["0a+1b+2c+3d+4e+5f+6+7+8+9+x"]
    plain = run(ConstraintProcessor(constraint, words), prompt, max_new_tokens=20)
    assert constraint.accepts(plain[0])
    assert (
        run(ConstraintProcessor(constraint, words), prompt, max_new_tokens=20, **options) == plain
    )


def test_an_assistant_with_other_ids_does_not_make_the_model_lose_its_place(words):
    processor = ConstraintProcessor(Constraint.from_regex("xy"), words)
    processor(torch.tensor([words.encode("a")]), torch.zeros(1, 300))
    processor(torch.tensor([[9, 9, 9]]), torch.zeros(1, 280))
    scores = processor(torch.tensor([words.encode("ax")]), torch.zeros(1, 300))
    assert scores[0].isfinite().nonzero().tolist() == [words.encode("y")]


def test_sampling_with_an_assistant_is_accepted(run, words, odds):
    processor = ConstraintProcessor(odds, words, 10)
    options = {"assistant_model": small_model(1), "do_sample": True}
    assert_all_match(ODD_SUM, [run(processor, [prompt], **options)[0] for prompt in "abcd"])


def test_every_end_token_is_allowed_exactly_when_the_text_is_complete(words, odds):
    processor = ConstraintProcessor(odds, words, end_tokens=[END, OTHER_END])
    for text, may_end in [("", False), ("2", False), ("21", True), ("21+", False)]:
        scores = processor(torch.tensor([words.encode("a" + text)]), torch.zeros(1, 300))
        assert scores[0, :3].isfinite().tolist() == [may_end, may_end, False]


def test_one_processor_serves_many_calls(run, words):
    constraint = Constraint.from_regex("[0-9][a-f][0-9]")
    shared = ConstraintProcessor(constraint, words, 10)
    [answer] = run(shared, ["a"])
    for prompts in [
        ["a"],
        [f"a{answer}<end>"],
        ["a"],
        [f"a{answer}<end> and then"],
        ["b"],
        ["b:"],
        ["b", "a batch"],
        ["cc", "another"],
        ["a" + answer[0]],
        ["a" + answer],
    ]:
        assert run(shared, prompts) == run(ConstraintProcessor(constraint, words, 10), prompts)


def test_calls_from_threads_that_take_turns_keep_their_own_texts(words):
    model, turn = small_model(0), threading.Barrier(2, timeout=60)
    processor = ConstraintProcessor(Constraint.from_regex("1[a-f]{3}"), words)

    def in_turn(ids, scores):
        turn.wait()
        return scores

    def answer(prompt):
        inputs = words([prompt], return_tensors="pt")
        output = model.generate(**inputs, logits_processor=[processor, in_turn], max_new_tokens=9)
        return words.decode(output[0, len(prompt) :], skip_special_tokens=True)

    with ThreadPoolExecutor(2) as pool:  # The second prompt looks like a step of the first.
        assert_all_match("1[a-f]{3}", list(pool.map(answer, ["a", "a1"])))
    assert not processor._calls


def allowed_after(processor, words, text):
    scores = processor(torch.tensor([words.encode(text)]), torch.zeros(1, 300))
    return words.decode(scores[0].isfinite().nonzero()[:, 0])


def test_a_loop_of_ones_own_may_interleave_texts(words):
    processor = copy.deepcopy(ConstraintProcessor(Constraint.from_regex("xyz"), words))
    texts = ["a", "bb", "ax", "bbx", "bbxy", "axy", "a, again"]
    assert [allowed_after(processor, words, text) for text in texts] == list("xxyyzzx")


@pytest.mark.parametrize("texts", [["a", "a!"], ["a", "axy"], ["ax", "a", "ax"]])
def test_a_loop_of_ones_own_never_starts_over_in_silence(words, texts):
    processor = ConstraintProcessor(Constraint.from_regex("xyz"), words)
    for text in texts[:-1]:
        allowed_after(processor, words, text)
    with pytest.raises(ChopChopError, match="reset"):
        allowed_after(processor, words, texts[-1])
    processor.reset()
    assert allowed_after(processor, words, texts[-1]) == "x"


def test_the_end_tokens_of_the_running_model_are_found(words):
    processor = ConstraintProcessor(Constraint.from_regex("x"), words)
    output = small_model(0).generate(
        torch.tensor([[9]]),
        logits_processor=[processor],
        eos_token_id=[END, OTHER_END],
        sequence_bias=[[[OTHER_END], 99.0]],
        max_new_tokens=5,
    )
    assert output[0, 1:].tolist() == [*words.encode("x"), OTHER_END]


def test_the_end_tokens_beside_the_tokenizer_are_found(words, tmp_path):
    words.save_pretrained(tmp_path)
    transformers.GenerationConfig(eos_token_id=[END, OTHER_END]).save_pretrained(tmp_path)
    saved = transformers.AutoTokenizer.from_pretrained(tmp_path)
    processor = ConstraintProcessor(Constraint.from_regex(""), saved)
    assert allowed_after(processor, words, "a") == "<end><other>"


def unknown(ids, scores):
    """With a processor after it, ours cannot know which tokens matter, and so applies a mask."""
    return scores


@pytest.mark.parametrize("options", [{}, {"num_beams": 3, "num_return_sequences": 3}], ids=str)
def test_picking_gives_what_a_mask_does(words, odds, options, monkeypatch):
    model, processor = small_model(0), ConstraintProcessor(odds, words)
    options = {"inputs": torch.tensor([[9]]), "max_new_tokens": 6, **options}
    expected = model.generate(logits_processor=[processor, unknown], **options)
    monkeypatch.delattr(Matcher, "mask")
    assert model.generate(logits_processor=[processor], **options).equal(expected)


@pytest.mark.parametrize(
    "options", [{"top_k": 0}, {"top_k": 4, "top_p": 0.8}, {"min_p": 0.3}], ids=str
)
def test_a_picked_sample_has_the_distribution_of_transformers_own(words, options):
    model, processor = small_model(0), ConstraintProcessor(Constraint.from_regex("[a-h]"), words)
    options = {"logits_processor": [processor], "do_sample": True, "temperature": 2.5, **options}
    options |= {"inputs": torch.tensor([[9]]), "max_new_tokens": 1}
    [[scores]] = model.generate(**options, output_scores=True, return_dict_in_generate=True).scores
    chances = {t: p for t, p in enumerate(scores.double().softmax(0).tolist()) if p}
    counts = Counter(model.generate(**options, num_return_sequences=400)[:, 1].tolist())
    assert len(chances) > 1 and counts.keys() <= chances.keys()
    assert (
        chisquare([counts[t] for t in chances], [400 * p for p in chances.values()]).pvalue > 0.01
    )


@pytest.mark.parametrize("later", [[], [unknown]])
@pytest.mark.parametrize("max_tokens", [None, 40])
def test_runs_of_white_space_are_capped(words, odds, later, max_tokens):
    processor = ConstraintProcessor(odds, words, max_tokens, max_blank=5)
    output = small_model(0).generate(
        torch.tensor([[9]]),
        logits_processor=[processor, *later],
        sequence_bias=[[words.encode(" "), 99.0], [words.encode("1"), 50.0], [[OTHER_END], 70.0]],
        eos_token_id=OTHER_END,
        max_new_tokens=40,
    )
    assert words.decode(output[0, 1:], skip_special_tokens=True) == "     1     "


def test_a_draft_model_may_have_another_tokenizer(run, words, odds):
    draft, other = small_model(1), small_tokenizer()
    draft.resize_token_embeddings(len(other))
    options = {"assistant_model": draft, "tokenizer": words, "assistant_tokenizer": other}
    processor = ConstraintProcessor(odds, words, 6)
    assert run(processor, ["1+2+3"], **options) == run(processor, ["1+2+3"])


def test_a_prefix_is_the_start_of_the_text(run, words, odds):
    [text] = run(ConstraintProcessor(odds, words, 6, prefix="1+2"), ["Sum: 1+2"])
    assert text[0].isdigit() and re.fullmatch(ODD_SUM, "1+2" + text)


def test_a_pipeline_takes_it(words, odds):
    pipeline = transformers.pipeline("text-generation", model=small_model(0), tokenizer=words)
    outputs = pipeline(
        ["a", "bb", "ccc"],
        batch_size=2,
        logits_processor=[ConstraintProcessor(odds, words, 8)],
        max_new_tokens=8,
        return_full_text=False,
    )
    assert_all_match(ODD_SUM, [output[0]["generated_text"] for output in outputs])


def test_a_first_space_counts_in_a_pipeline_and_not_where_decode_drops_it():
    pieces = {"<end>": 0, "▁": 1, "a": 2, "▁a": 3}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(pieces, [("▁", "a")]))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.decoder = tokenizers.decoders.Metaspace()
    spaced = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>")
    model, processor = small_model(0), ConstraintProcessor(Constraint.from_regex("a"), spaced)
    options = {"logits_processor": [processor], "sequence_bias": [[[3], 99.0]], "max_new_tokens": 3}
    assert model.generate(torch.tensor([[3]]), **options).tolist() == [[3, 3, END]]
    pipeline = transformers.pipeline("text-generation", model=model, tokenizer=spaced)
    assert pipeline("a", return_full_text=False, **options) == [{"generated_text": "a"}]


def test_mistakes_are_errors_that_say_what_is_wrong(run, words, odds):
    with pytest.raises(ChopChopError, match="2 constraints do not fit a batch of 3"):
        run(ConstraintProcessor([odds, odds], words), ["a", "b", "c"])
    with pytest.raises(ChopChopError, match="must be a Constraint"):
        ConstraintProcessor("[0-9]+", words)
    with pytest.raises(BudgetError):
        ConstraintProcessor(Constraint.from_regex("x{9}"), words, 3)
    with pytest.raises(ZeroDivisionError):
        run(ConstraintProcessor(breaks_after_x(), words), ["a"])


def test_a_dead_end_is_an_error_and_not_a_finished_row(words):
    # This model has no logit for the only token that could come.
    processor = ConstraintProcessor(Constraint.from_regex("z"), words)
    with pytest.raises(ChopChopError, match="dead end"):
        processor(torch.tensor([[5]]), torch.zeros(1, 20))


def test_no_row_ends_in_a_text_that_the_judge_refuses(run, words):
    checked = Constraint.from_regex("[0-9]{1,3}").checked_by(lambda text: int(text) % 3 == 0)
    processor = ConstraintProcessor(checked, words, max_tokens=2)
    texts = run(processor, ["a"], do_sample=True, num_return_sequences=8, max_new_tokens=2)
    assert all(int(text) % 3 == 0 for text in texts)


def test_a_prompt_that_ends_in_an_open_thought_is_an_error(run, words):
    processor = ConstraintProcessor(Constraint.from_regex("yes"), words)
    with pytest.raises(ChopChopError, match="Add </think> to the prompt"):
        run(processor, ["a", "a<think>\n"])
    assert run(processor, ["a<think>\n</think>\n"]) == ["yes"]
    closing = ConstraintProcessor(Constraint.from_regex("[0-9]</think>"), words)
    assert_all_match("[0-9]</think>", run(closing, ["a<think>\n"]))


def test_a_reply_in_parts_is_finished_in_time(run, words, odds):
    reply = in_prose(tagged(odds, "(", ")"), at_least=1)
    processor = ConstraintProcessor(reply, words, max_tokens=11)
    texts = run(processor, ["a", "b"], do_sample=True, num_return_sequences=2)
    assert_all_match(rf"[^(]*(\({ODD_SUM}\)[^(]*)+", texts)
