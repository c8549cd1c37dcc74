"""Each processor's time a token on a real model's logits, with a budget.

    scripts/test-all --python -m benchmarks.processors

The model answers each task greedily under the constraint, once, and its logits are recorded. Each
processor is then given those logits, with a constraint that has read only the warm-up answers.
vLLM and llama.cpp need the installs of `scripts/test-all`, and are left out without them.
"""

import gc
import os
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
import transformers

from benchmarks.replay import Bench
from chopchop import Constraint
from chopchop.integrations.transformers import ConstraintProcessor
from chopchop.pruners.sql import valid_query
from chopchop.pruners.typescript import well_typed

MODEL = "SmolLM2-135M-Instruct"
TARGET = 4
WARM_UP = 2
SCHEMA = """CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, city TEXT, age INTEGER);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer_id INTEGER, total REAL, placed TEXT);"""
FUNCTIONS = (
    "adds two numbers",
    "sums the even numbers of an array",
    "says whether a number is prime",
    "counts the vowels of a string",
    "returns the n-th Fibonacci number",
    "reverses a string",
)
QUESTIONS = (
    "How many orders are there?",
    "What are the names of the customers in Oslo?",
    "What is the average total of each customer's orders?",
    "Which three customers are the oldest?",
    "How many customers live in each city?",
    "What are the names of the customers who have an order over 100?",
)


class Language(NamedTuple):
    fence: str
    make: Callable[[], Constraint]
    max_tokens: int
    prompts: list[str]


LANGUAGES = {
    "TypeScript": Language(
        "typescript", well_typed, 128, [f"Write a TypeScript function that {f}." for f in FUNCTIONS]
    ),
    "SQL": Language(
        "sql", lambda: valid_query(SCHEMA), 64, [f"{SCHEMA}\nIn SQL: {q}" for q in QUESTIONS]
    ),
}


class Answer(NamedTuple):
    tokens: list[int]
    logits: torch.Tensor
    """One row for each token."""


Replay = Callable[[Constraint, int, Answer], Iterator[tuple[int, float]]]
"""Given a constraint and a budget, yields each token that was picked, and the seconds it took."""


def run(bench: Bench) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        f"HuggingFaceTB/{MODEL}", padding_side="left"
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(f"HuggingFaceTB/{MODEL}")
    replays = dict(_replays(tokenizer))
    for name, language in LANGUAGES.items():
        answers = list(_record(network, tokenizer, language))
        for engine, replay in replays.items():
            gc.collect()
            constraint = language.make()
            runs = [_seconds(replay, constraint, language.max_tokens, each) for each in answers]
            seconds = np.concatenate(runs[WARM_UP:])
            title = f"{engine}, {name}, max_tokens={language.max_tokens} ({len(seconds)} tokens)"
            bench.report(title, float(seconds.mean()), target=TARGET)


def _seconds(replay: Replay, constraint: Constraint, budget: int, answer: Answer) -> list[float]:
    """Once a processor has left the recorded text, the logits no longer belong to its own."""
    seconds = []
    for (token, spent), recorded in zip(replay(constraint, budget, answer), answer.tokens):  # noqa: B905
        seconds.append(spent)
        if token != recorded:
            break
    return seconds


def _record(network: Any, tokenizer: Any, language: Language) -> Iterator[Answer]:
    chats = [[{"role": "user", "content": prompt}] for prompt in language.prompts]
    texts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
    opened = [f"{text}```{language.fence}\n" for text in texts]
    inputs = tokenizer(opened, padding=True, return_tensors="pt")
    output = network.generate(
        **inputs,
        logits_processor=[ConstraintProcessor(language.make(), tokenizer, language.max_tokens)],
        max_new_tokens=language.max_tokens,
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
    )
    rows = output.sequences[:, inputs.input_ids.shape[1] :].tolist()
    for tokens, logits in zip(rows, torch.stack(output.logits, dim=1), strict=True):
        end = tokenizer.eos_token_id
        length = tokens.index(end) + 1 if end in tokens else len(tokens)
        yield Answer(tokens[:length], logits[:length])


def _replays(tokenizer: Any) -> Iterator[tuple[str, Replay]]:
    yield "transformers", _transformers(tokenizer)
    if not ((folder := os.environ.get("CHOPCHOP_GGUF")) and find_spec("vllm")):
        print("vLLM and llama.cpp are left out. Run this through `scripts/test-all --python`.")
        return
    yield "vLLM", _vllm(tokenizer)
    yield "llama.cpp", _llama_cpp(Path(folder) / f"{MODEL}.gguf")


def _transformers(tokenizer: Any) -> Replay:
    """Inside the real `generate` of a tiny model, whose logits are replaced."""
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    network = transformers.LlamaForCausalLM(config)

    def replay(constraint: Constraint, budget: int, answer: Answer) -> Iterator[tuple[int, float]]:
        seconds: list[float] = []

        class Timed(ConstraintProcessor):
            def __call__(self, input_ids: Any, scores: torch.Tensor) -> torch.Tensor:
                start = perf_counter()
                scores = super().__call__(input_ids, answer.logits[None, len(seconds)])
                seconds.append(perf_counter() - start)
                return scores

        output = network.generate(
            torch.tensor([[1]]),
            logits_processor=[Timed(constraint, tokenizer, budget)],
            max_new_tokens=len(answer.tokens),
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=0,
        )
        return zip(output[0, 1:].tolist(), seconds, strict=True)

    return replay


def _vllm(tokenizer: Any) -> Replay:
    """The real processor, on the simulated buffers of one request whose prompt is one token."""
    from vllm import SamplingParams

    from chopchop.integrations import vllm

    history, ones = torch.zeros(1, 1024, dtype=torch.int32), SimpleNamespace(np=np.ones(1, int))
    states = SimpleNamespace(vocab_size=len(tokenizer), prompt_len=ones, prefill_len=ones)
    states.all_token_ids = SimpleNamespace(gpu=history)
    with patch.object(vllm, "cached_tokenizer_from_config", return_value=tokenizer):
        processor = vllm.ConstraintProcessor(SimpleNamespace(model_config=None), states)

    def replay(constraint: Constraint, budget: int, answer: Answer) -> Iterator[tuple[int, float]]:
        with patch.object(vllm, "requested_constraint", return_value=constraint):
            processor.add_request(0, SamplingParams(max_tokens=budget + 1, temperature=0))
        zero = torch.zeros(1, dtype=torch.int32)
        for place, logits in enumerate(answer.logits.clone()):
            context = SimpleNamespace(expanded_idx_mapping=zero, expanded_local_pos=zero)
            context.idx_mapping_np, context.pos = zero.numpy(), zero + place
            context.input_ids = history[:, place]
            start = perf_counter()
            scores = processor.apply(logits[None], context)
            spent = perf_counter() - start
            history[0, place + 1] = token = int(scores.argmax())
            yield token, spent

    return replay


def _llama_cpp(path: Path) -> Replay:
    """The clock runs from the replaced logits to the token, so llama.cpp's sampler counts too."""
    from llama_cpp import Llama

    from chopchop.integrations.llama_cpp import ConstrainedLlama

    llama = Llama(str(path), n_ctx=256, verbose=False)

    def replay(constraint: Constraint, budget: int, answer: Answer) -> Iterator[tuple[int, float]]:
        starts: list[float] = []

        def recorded(ids: Any, scores: Any) -> Any:
            starts.append(perf_counter())
            return answer.logits[len(starts) - 1].numpy()

        view = ConstrainedLlama(llama, constraint, budget)
        tokens = view.generate([1], temp=0, logits_processor=[recorded])
        for _ in answer.tokens:
            yield next(tokens), perf_counter() - starts[-1]

    return replay


if __name__ == "__main__":
    run(Bench())
