"""Real weights and a real tokenizer."""

import pytest
import torch
import transformers

from chopchop import ChopChopError, Constraint, Grammar, generate, load_model

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
SUMS = Constraint(Grammar('start: INT ("+" INT)+\n%import common.INT\n%ignore " "'))


@pytest.fixture(scope="module")
def model():
    return load_model(NAME, device="cpu", dtype="float32")


@pytest.fixture(scope="module")
def tiny(tokenizer):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.5,
        eos_token_id=[2, 7],
    )
    return transformers.LlamaForCausalLM(config).eval()


def test_greedy_output_is_that_of_transformers(tiny, tokenizer):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    inputs = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    options = {"repetition_penalty": 1.3}
    expected = tiny.generate(**inputs, max_new_tokens=12, do_sample=False, **options)[0, -12:]
    result = generate(
        tiny, "Hi", tokenizer=tokenizer, system="Be brief.", max_tokens=12, temperature=0, **options
    )
    assert result.tokens == expected.tolist()
    assert result.text == tokenizer.decode(expected)


def test_greedy_output_is_that_of_transformers_where_added_tokens_indent():
    model, prompt = load_model("EleutherAI/pythia-70m", device="cpu"), "class A:\n    def f(self):"
    assert model.network.dtype == torch.float32  # The checkpoint's float16 is slow on a CPU.
    inputs = model.tokenizer(prompt, return_tensors="pt")
    expected = model.network.generate(**inputs, max_new_tokens=12, do_sample=False)[0, -12:]
    result = generate(model, prompt, max_tokens=12, temperature=0)
    assert set(result.tokens) & set(model.tokenizer.added_tokens_decoder)
    assert (result.tokens, result.text) == (expected.tolist(), model.tokenizer.decode(expected))


def test_a_folder_loads_with_the_end_tokens_of_its_generation_config(tiny, tokenizer, tmp_path):
    tiny.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = load_model(tmp_path, dtype="float32")
    assert model.vocabulary.end_tokens == {2, 7}
    assert model.revision is None
    assert SUMS.accepts(generate(model, "A sum:", SUMS, chat=False, max_tokens=5).text)


def test_a_row_is_the_same_alone_and_in_a_batch(model):
    prompts = ["Write a sum.", "Write a longer sum, of at least three numbers.", "Say hello."]
    constraints, options = [SUMS, SUMS, None], {"max_tokens": 6, "temperature": 1}
    together = generate(model, prompts, constraints, seed=3, batch_size=2, **options)
    assert all(SUMS.accepts(result.text) for result in together[:2])
    for row in (1, 2):
        alone = generate(model, prompts[row], constraints[row], seed=3 + row, **options)
        assert alone.text == together[row].text
        chances = [[step.probability for step in r.steps] for r in (alone, together[row])]
        assert chances[0] == pytest.approx(chances[1], rel=1e-3)
    assert len(model.revision) == 40


def test_a_chat_model_writes_in_the_fence_and_closes_it(model):
    prompt = "Print hello in Python."
    result = generate(model, prompt, fence="python", prefix="print(", temperature=0, max_tokens=20)
    assert result.finished and "hello" in result.text.lower() and "`" not in result.text


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("./no/such/folder", {}, "no such folder"),
        (NAME, {"dtype": "float17"}, "dtype must be"),
        (NAME, {"device": "abacus"}, "cannot use the device"),
    ],
)
def test_a_model_that_cannot_be_loaded_says_why(name, options, message):
    with pytest.raises(ChopChopError, match=message):
        load_model(name, **options)


def test_a_folder_without_a_model_says_so(tmp_path):
    with pytest.raises(ChopChopError, match="cannot load the model"):
        load_model(tmp_path)


def test_a_network_needs_its_tokenizer(tiny):
    with pytest.raises(ChopChopError, match="pass tokenizer="):
        generate(tiny, "Hi")
