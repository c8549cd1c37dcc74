"""What a constraint costs inside other engines: `benchmarks.processors`, then tokens a second.

For the latter, each task is answered greedily with and without `well_typed()`, in turn, after a
warm-up on another task. The clock runs from a reply's first token to its last, so that the prompt's
cost does not hide the constraint's.
llama.cpp needs the installs of `scripts/test-all`, and is left out without them.
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import processors
from benchmarks.replay import Bench
from chopchop import Constraint, generate, load_model
from chopchop.decoding import Step
from chopchop.pruners.typescript import well_typed

MODEL = "SmolLM2-360M-Instruct"
TOKENS = 64
TARGET = 0.9
OPENING = "```typescript\n"
TASKS = (
    "sums the even numbers of an array",
    "says whether a number is prime",
    "counts the vowels of a string",
    "finds the second largest number of an array",
    "returns the n-th Fibonacci number, with a loop",
    "finds a number in a sorted array by binary search",
    "removes the duplicates from an array of strings",
)

Engine = Callable[[str, Constraint | None, Callable[[], None]], None]
"""Answers a prompt, and calls its last argument at each token."""


def run(bench: Bench) -> None:
    processors.run(bench)
    for name, engine in _engines():
        plain, constrained = rates(engine)
        share = constrained / plain
        print(
            f"{name:<32}{plain:>7.1f} tokens/s free, {constrained:>7.1f} well typed: {share:.0%}"
            f"  target {TARGET:.0%}{'' if share >= TARGET else ' MISSED'}",
            flush=True,
        )


def rates(engine: Engine) -> tuple[float, float]:
    """Tokens a second, unconstrained and under a fresh constraint."""
    modes = (None, well_typed())
    tokens, seconds = [0, 0], [0.0, 0.0]
    for number, task in enumerate(TASKS):
        for mode, constraint in enumerate(modes):
            times = _times(engine, f"Write a TypeScript function that {task}.", constraint)
            if number > 0:
                tokens[mode] += len(times) - 1
                seconds[mode] += times[-1] - times[0]
    return tokens[0] / seconds[0], tokens[1] / seconds[1]


def _times(engine: Engine, prompt: str, constraint: Constraint | None) -> list[float]:
    times: list[float] = []
    engine(prompt, constraint, lambda: times.append(time.perf_counter()))
    return times


def _engines() -> Iterator[tuple[str, Engine]]:
    yield "transformers, model.generate", _transformers()
    if not (folder := os.environ.get("CHOPCHOP_GGUF")):
        print("llama.cpp is left out. Run this through `scripts/test-all --python`.")
        return
    model = load_model(Path(folder) / f"{MODEL}.gguf", n_ctx=512)
    yield "llama.cpp, create_completion", _llama_cpp(model)
    yield "llama.cpp, chopchop.generate", _generate(model)


def _chat(prompt: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": prompt}]


def _transformers() -> Engine:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from chopchop.integrations.transformers import ConstraintProcessor

    tokenizer = AutoTokenizer.from_pretrained(f"HuggingFaceTB/{MODEL}")
    network = AutoModelForCausalLM.from_pretrained(f"HuggingFaceTB/{MODEL}")

    def answer(prompt: str, constraint: Constraint | None, tick: Callable[[], None]) -> None:
        def never_stop(ids: Any, scores: Any, **_: Any) -> Any:
            tick()
            return torch.zeros(1, dtype=torch.bool)

        text = tokenizer.apply_chat_template(
            _chat(prompt), tokenize=False, add_generation_prompt=True
        )
        network.generate(
            **tokenizer(text + OPENING, return_tensors="pt"),
            logits_processor=[ConstraintProcessor(constraint, tokenizer)] if constraint else [],
            stopping_criteria=[never_stop],
            max_new_tokens=TOKENS,
            do_sample=False,
        )

    return answer


def _llama_cpp(model: Any) -> Engine:
    from chopchop.integrations.llama_cpp import ConstrainedLlama

    def answer(prompt: str, constraint: Constraint | None, tick: Callable[[], None]) -> None:
        lengths = set()

        def never_stop(ids: Any, scores: Any) -> bool:
            if len(ids) not in lengths:  # It is asked twice about the last token.
                lengths.add(len(ids))
                tick()
            return False

        llama = ConstrainedLlama(model.llama, constraint) if constraint else model.llama
        llama.create_completion(
            model.encode(_chat(prompt), OPENING),
            stopping_criteria=never_stop,
            max_tokens=TOKENS,
            temperature=0,
        )

    return answer


def _generate(model: Any) -> Engine:
    def answer(prompt: str, constraint: Constraint | None, tick: Callable[[], None]) -> None:
        generate(
            model,
            prompt,
            constraint,
            fence="typescript",
            max_tokens=TOKENS,
            budget=False,
            temperature=0,
            on_event=lambda event: tick() if isinstance(event, Step) else None,
        )

    return answer
