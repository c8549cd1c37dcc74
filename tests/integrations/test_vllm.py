"""Against vLLM's real interface classes. Its buffers and steps need a GPU, so are simulated."""

import json
import random
import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from chopchop import Recipe, Vocabulary
from tests.integrations.installs import breaks_after_x

pytestmark = pytest.mark.large

NAME = "chopchop.integrations.vllm:ConstraintProcessor"
SLOTS, LENGTH, WIDTH, END = 3, 64, 49_200, 2


def params(pattern=None, **options):
    from vllm import SamplingParams

    if pattern is not None:
        arguments = json.dumps({"pattern": pattern})
        options["extra_args"] = {"chopchop": "regex", "chopchop_arguments": arguments}
    sampling = SamplingParams(**{"max_tokens": 10, **options})
    sampling.update_from_generation_config({"eos_token_id": [0, END]}, END)
    return sampling


class Engine:
    """Keeps requests in slots as the model runner does, and samples from random logits."""

    def __init__(self, tokenizer, folder, reasoning_parser=""):
        from vllm.config import StructuredOutputsConfig
        from vllm.v1.worker.gpu.sample.logits_processor import build_custom_logits_processors

        self.states = SimpleNamespace(
            device=torch.device("cpu"),
            max_num_reqs=SLOTS,
            vocab_size=WIDTH,
            all_token_ids=SimpleNamespace(gpu=torch.zeros(SLOTS, LENGTH, dtype=torch.int32)),
            prompt_len=SimpleNamespace(np=np.zeros(SLOTS, np.int32)),
            prefill_len=SimpleNamespace(np=np.zeros(SLOTS, np.int32)),
            total_len=None,
        )
        model = SimpleNamespace(
            skip_tokenizer_init=False,
            model=folder,
            tokenizer=folder,
            runner_type="generate",
            tokenizer_mode="hf",
            tokenizer_revision=None,
            trust_remote_code=False,
        )
        structured = StructuredOutputsConfig(reasoning_parser=reasoning_parser)
        config = SimpleNamespace(model_config=model, structured_outputs_config=structured)
        [self.processor] = build_custom_logits_processors(config, self.states, False, [NAME])
        self.tokenizer, self.running, self.ended = tokenizer, {}, []
        self.random = random.Random(0)
        torch.manual_seed(0)

    def add(self, sampling, prompt=(100, 200, 300), output=()):
        slot = self.random.choice([slot for slot in range(SLOTS) if slot not in self.running])
        self.running[slot] = sampling, list(prompt), list(output)
        self.states.prompt_len.np[slot] = len(prompt)
        self.states.prefill_len.np[slot] = len(prompt) + len(output)
        self.processor.add_request(slot, sampling)
        return slot

    def logits(self, rows):
        """`rows` has the slot, offset, input token and position of each row."""
        from vllm.v1.worker.gpu.sample.logits_processor import LogitsContext

        for slot, (_, prompt, output) in self.running.items():
            tokens = torch.tensor(prompt + output)
            self.states.all_token_ids.gpu[slot, : len(tokens)] = tokens
        slots, offsets, inputs, places = torch.tensor(rows).T
        batch = slots.unique_consecutive()
        context = LogitsContext(slots, batch, batch.numpy(), offsets, inputs, places, None)
        return self.processor.apply(torch.randn(len(rows), WIDTH), context)

    def step(self, drafts=()):
        rows = []
        for slot in self.random.sample(list(self.running), len(self.running)):
            _, prompt, output = self.running[slot]
            tokens = prompt + output
            inputs = enumerate([tokens[-1], *drafts])
            rows += [(slot, offset, token, len(tokens) - 1 + offset) for offset, token in inputs]
        rejected = set()
        for (slot, offset, _, _), scores in zip(rows, self.logits(rows), strict=True):
            if slot in self.running and slot not in rejected:
                kept = offset < len(drafts) and scores[drafts[offset]].isfinite()
                self.commit(slot, drafts[offset] if kept else int(scores.argmax()))
                rejected |= set() if kept else {slot}

    def commit(self, slot, token):
        sampling, prompt, output = self.running[slot]
        output.append(token)
        stops = token in sampling.all_stop_token_ids
        if stops or len(output) >= min(sampling.max_tokens, LENGTH - len(prompt)):
            text = self.tokenizer.decode(output, skip_special_tokens=True)
            self.ended.append((sampling, "stop" if stops else "length", text))
            del self.running[slot]

    def drain(self):
        while self.running:
            self.step()
        return [(reason, text) for _, reason, text in self.ended]


@pytest.fixture(scope="module")
def folder(tokenizer, tmp_path_factory):
    from transformers import AutoConfig

    path = tmp_path_factory.mktemp("model")
    tokenizer.save_pretrained(path)
    AutoConfig.from_pretrained(tokenizer.name_or_path).save_pretrained(path)
    return str(path)


@pytest.fixture
def engine(tokenizer, folder):
    return Engine(tokenizer, folder)


@pytest.mark.parametrize("speculative", [False, True])
def test_requests_come_go_move_and_resume_and_each_keeps_its_constraint(engine, speculative):
    patterns = [r"[0-9]+\.[0-9]{2}", "( [a-z]+)+!", "yes|no", None] * 6
    waiting = [(params(pattern), [7] * (1 + n % 5), []) for n, pattern in enumerate(patterns)]
    asked = {id(request[0]): pattern for request, pattern in zip(waiting, patterns, strict=True)}
    guesses = [*engine.tokenizer.encode("12. no!"), END]
    while waiting or engine.running:
        if engine.running and engine.random.random() < 0.2:  # Preempted, to resume in any slot.
            waiting.append(engine.running.pop(engine.random.choice(list(engine.running))))
        while waiting and len(engine.running) < SLOTS:
            engine.add(*waiting.pop(0))
        engine.step(engine.random.choices(guesses, k=2) if speculative else ())
    assert len(engine.ended) == len(patterns)
    for sampling, reason, text in engine.ended:
        if pattern := asked[id(sampling)]:
            assert reason == "stop" and re.fullmatch(pattern, text)


def test_other_requests_and_unfinished_prefills_are_left_alone(engine):
    old = engine.add(params("a"))
    engine.drain()
    assert engine.processor.add_request(old, params()) is False
    assert engine.logits([(old, 0, 300, 2)]).isfinite().all()
    slot = engine.add(params("a"))
    assert engine.logits([(slot, 0, 200, 1)]).isfinite().all()
    [allowed] = engine.logits([(slot, 0, 300, 2)]).isfinite()[0].nonzero().tolist()
    assert Vocabulary.of(engine.tokenizer).tokens[allowed[0]] == b"a"


def test_a_request_is_left_with_one_token_that_its_seed_and_settings_decide(engine):
    def picked(**options):
        engine.running.clear()
        slot = engine.add(params("[a-z]+", **options))
        torch.manual_seed(0)  # The same logits each time.
        [[token]] = engine.logits([(slot, 0, 300, 2)])[0].isfinite().nonzero().tolist()
        return token

    assert picked(seed=1) == picked(seed=1) != picked(seed=2)
    assert picked(temperature=0) == picked(top_k=1) == picked(min_p=1) == picked(top_p=1e-9)


def test_runs_of_white_space_are_capped(engine, monkeypatch):
    [spaces], [one] = engine.tokenizer.encode(" " * 16), engine.tokenizer.encode("1")
    liked = torch.zeros(1, WIDTH).index_put_(
        (torch.tensor(0), torch.tensor([spaces, one])), torch.tensor([99.0, 50.0])
    )
    monkeypatch.setattr(torch, "randn", lambda *shape: liked.clone())
    fields = {"chopchop": "json_schema", "chopchop_arguments": {"schema": {"type": "integer"}}}
    engine.add(params(extra_args=fields, max_tokens=12))
    [(_, text)] = engine.drain()
    assert text.startswith(" " * 128 + "1")


@pytest.mark.parametrize("speculative", [False, True])
def test_an_open_thought_is_closed_for_the_reasoning_parser(folder, tmp_path, speculative):
    from transformers import AutoConfig, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.save_pretrained(tmp_path)
    AutoConfig.from_pretrained(folder).save_pretrained(tmp_path)
    engine = Engine(tokenizer, str(tmp_path), reasoning_parser="qwen3")
    for prompt in ("Hi<think>\n", "Hi"):
        engine.add(params("1[0-9]{2}", max_tokens=5), tokenizer.encode(prompt))
        while engine.running:
            engine.step(tokenizer.encode("</think>1") if speculative else ())
    [(first, opened), (second, plain)] = engine.drain()
    assert first == second == "stop"
    assert re.fullmatch("</think>1[0-9]{2}", opened) and re.fullmatch("1[0-9]{2}", plain)
    engine.add(params("1[0-9]{2}", max_tokens=20), tokenizer.encode("Hi<think>\n"))
    reason, text = engine.drain()[-1]
    assert reason == "stop" and re.fullmatch("(?s).+</think>1[0-9]{2}", text)


def test_the_budget_counts_the_room_left_in_the_context(engine):
    engine.add(params("[a-z]+!", max_tokens=1000), prompt=[7] * (LENGTH - 4))
    [(reason, text)] = engine.drain()
    assert reason == "stop" and text.endswith("!")


def test_a_request_that_fails_does_so_alone_and_never_as_finished(engine, monkeypatch, caplog):
    monkeypatch.setattr(Recipe, "names", lambda: ["broken"])
    monkeypatch.setattr(Recipe, "named", lambda name: Recipe("raises", breaks_after_x))
    engine.add(params(extra_args={"chopchop": "broken"}, max_tokens=4))
    engine.add(params("[0-9]{50}", max_tokens=5))
    engine.add(params("[0-9]{6}"))
    broken, too_long, fine = engine.drain()
    assert broken[0] == too_long[0] == "length"
    assert fine[0] == "stop" and re.fullmatch("[0-9]{6}", fine[1])
    assert "ZeroDivisionError" in caplog.text and "too small" in caplog.text


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"pattern": "("}, "chopchop: "),
        ({"pattern": "a", "ignore_eos": True}, "ignore_eos"),
        ({"pattern": "a", "stop": ["a"]}, "stop"),
        ({"extra_args": {"chopchop": "own.py:constraint"}}, "no constraint is named"),
    ],
)
def test_a_bad_request_is_refused_at_admission(options, complaint):
    from vllm.exceptions import VLLMValidationError
    from vllm.v1.worker.gpu.sample import logits_processor

    validate = logits_processor.build_custom_logits_processors_params_validator([NAME])
    validate(params("a"))
    validate(params(ignore_eos=True))
    with pytest.raises(VLLMValidationError, match=complaint):
        validate(params(**options))
