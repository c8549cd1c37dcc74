"""`generate` on a GGUF file, against the real llama.cpp."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from chopchop import ChopChopError, generate, load_model
from chopchop.cli import main
from chopchop.decoding.running_batch import RunningBatch
from chopchop.serving import Server, ServerLimits
from tests.integrations.installs import ODD_SUM, breaks_after_x, gguf, odd_sums

pytestmark = pytest.mark.large


@pytest.fixture(scope="module")
def model():
    return load_model(gguf(), n_ctx=256, n_threads_batch=1)


def test_a_chat_is_encoded_as_transformers_does(model, tokenizer):
    chat = [{"role": "user", "content": "Write a sum."}]
    text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    assert model.encode(chat, "```\n1 +") == tokenizer.encode(text + "```\n1 +")
    assert model.encode("a", "<|im_end|>").count(tokenizer.eos_token_id) == 0


def test_a_template_gets_its_options_and_its_thought_is_closed(model, monkeypatch):
    template = (
        "{% generation %}{{ effort | tojson }}{% endgeneration %}{{ messages[0].content }}<think>"
    )
    monkeypatch.setitem(model.llama.metadata, "tokenizer.chat_template", template)
    options = {"template_options": {"effort": "<é>"}, "max_tokens": 1}
    for think_tokens in (0, 2):
        result = generate(model, "Hi", think_tokens=think_tokens, **options)
        read = model.llama.detokenize(model.llama.input_ids[: model.llama.n_tokens].tolist())
        assert read.decode().startswith(f'"<é>"Hi<think>{result.thought}</think>')


def test_going_back_and_swapping_rows_give_the_logits_of_a_fresh_start(model):
    one, other = model.encode("The cat sat on the", ""), model.encode("def add(a, b): return", "")
    calls = [[one], [one[:3]], [one[:4], other[:5]], [other[:6], one, one], [other, one[:2]], [one]]
    predict = model.predictor()
    got = [predict(rows) for rows in calls]
    for rows, logits in zip(calls, got, strict=True):
        for row, actual in zip(rows, logits, strict=True):
            model.llama.reset()
            [expected] = model.predictor()([row])
            assert np.corrcoef(actual, expected)[0, 1] > 0.999


def test_a_batch_evaluates_each_token_once(model, monkeypatch):
    predict, rows = model.predictor(), [[10, 11, 12], [20, 21, 22]]
    predict(rows)
    evaluated, evaluate = [], model.llama.eval
    monkeypatch.setattr(model.llama, "eval", lambda t: evaluated.extend(t) or evaluate(t))
    predict([[*rows[0], 13], [*rows[1], 23]])
    assert evaluated == [13, 23]


def test_generate_finishes_inside_its_budget(model):
    results = generate(model, "Add even numbers.", odd_sums(), max_tokens=8, samples=3, seed=0)
    assert all(r.finished and len(r.tokens) <= 8 and re.fullmatch(ODD_SUM, r.text) for r in results)


def test_generate_backtracks(model):
    options = {"chat": False, "max_tokens": 10, "seed": 0, "min_mass": 0.5}
    result = generate(model.llama, "2 + 4 + 6 + 8 +", odd_sums(), **options)
    assert result.backtracks > 0 and re.fullmatch(ODD_SUM, result.text)


def test_errors_reach_the_caller(model, tmp_path):
    with pytest.raises(ZeroDivisionError):
        generate(model, "a", breaks_after_x())
    with pytest.raises(ChopChopError, match="no such file"):
        load_model(tmp_path / "absent.gguf")
    for size in (4, 5_000_000):
        with open(gguf(), "rb") as whole:
            (tmp_path / "cut.gguf").write_bytes(whole.read(size))
        with pytest.raises(ChopChopError, match="cut short"):
            load_model(tmp_path / "cut.gguf")


def test_the_command_line_runs_it(capsys):
    assert main(["generate", "--regex", "yes|no", "--model", gguf(), "Is ice cold?"]) == 0
    assert capsys.readouterr().out in ("yes\n", "no\n")


def test_a_member_that_misses_a_pass_is_not_read_again(model, monkeypatch):
    texts, read = [model.encode("The cat sat on the", ""), model.encode("def add(a, b):", "")], []
    evaluate, batch = model.llama.eval, RunningBatch(model)
    monkeypatch.setattr(model.llama, "eval", lambda new: read.append(len(new)) or evaluate(new))
    with batch.joined(Event()) as first, batch.joined(Event()) as second:
        for turn in (0, 1, 1, 0, 1, 0):
            texts[turn] = [*texts[turn], 260]
            [actual] = (first, second)[turn]([texts[turn]])
    assert read[2:] == [1] * 4
    model.llama.reset()
    assert np.corrcoef(actual, model.predictor()([texts[0]])[0])[0, 1] > 0.999


def test_it_is_served_to_several_clients(model):
    def ask(seed):
        fields = {"chopchop": "regex", "chopchop_arguments": {"pattern": ODD_SUM}}
        return generate(
            load_model(server.url, extra_body=fields), "A sum:", max_tokens=6, seed=seed
        )

    with (
        Server(model, port=0, limits=ServerLimits(workers=2)) as server,
        ThreadPoolExecutor() as pool,
    ):
        assert all(re.fullmatch(ODD_SUM, result.text) for result in pool.map(ask, range(3)))
