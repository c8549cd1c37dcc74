"""Replays texts token by token, beside llguidance's syntax-only mask on the same tokens."""

from __future__ import annotations

import gc
import json
import os
import random
import resource
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from chopchop import Constraint, Matcher

HERE = Path(__file__).parent
TOKENIZER = "HuggingFaceTB/SmolLM2-360M-Instruct"
_PROGRAMS = 200


class Timing(NamedTuple):
    """Seconds a token."""

    mean: float
    median: float
    p99: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> Timing:
        median, p99 = np.percentile(seconds, [50, 99])
        return cls(float(np.mean(seconds)), float(median), float(p99))


class Replay(NamedTuple):
    """The cold figures are those of the first text that a fresh constraint sees."""

    check: Timing
    mask: Timing
    cold_check: Timing
    cold_mask: Timing


def peak_megabytes() -> float:
    """Of this process alone. On Linux, `ru_maxrss` starts from that of its parent."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def check_step(matcher: Matcher, token: int) -> bool:
    return matcher.allows(token)


def mask_step(matcher: Matcher, token: int) -> bool:
    return bool(matcher.mask()[token])


class Bench:
    def __init__(self, tokenizer: str = TOKENIZER) -> None:
        self.tokenizer_name = tokenizer
        folder = os.environ.get("CHOPCHOP_DATA")
        self.data = Path(folder) if folder else None

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(self.tokenizer_name)

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    @cached_property
    def programs(self) -> tuple[list[str], list[str]]:
        """Well-typed core programs to warm up on, and others, of other tasks, to time."""
        if self.data is None:
            own = [path.read_text() for path in sorted((HERE / "programs").glob("*.ts"))]
            return own[::2], own[1::2]
        lines = (self.data / "typescript_core/model_outputs.jsonl").read_text().splitlines()
        rows = [row for row in map(json.loads, lines) if row["tsc_ok"] and row["tier"] == "core"]
        random.Random(0).shuffle(rows)
        seen = set(sorted({row["task"] for row in rows})[::2])
        warm_up = [row["code"] for row in rows if row["task"] in seen]
        timed = [row["code"] for row in rows if row["task"] not in seen]
        return warm_up[: _PROGRAMS // 4], timed[:_PROGRAMS]

    @cached_property
    def solutions(self) -> tuple[list[str], list[str]]:
        """The same for real solutions that `tsc` accepts. Without the data, they are `programs`."""
        if self.data is None:
            return self.programs
        lines = (self.data / "typescript_tasks/solutions.jsonl").read_text().splitlines()
        rows = [row for row in map(json.loads, lines) if row["tsc_ok"]]
        seen = set(sorted({row["id"].split("/")[0] for row in rows})[::2])
        warm_up, timed = (
            [row["code"] for row in rows if (row["id"].split("/")[0] in seen) == is_warm_up]
            for is_warm_up in (True, False)
        )
        return warm_up[::40], timed[::12]

    @cached_property
    def peer(self) -> Timing:
        return self.syntax_only((HERE / "syntax.lark").read_text(), self.programs[1])

    @property
    def yardstick(self) -> float:
        return self.peer.mean

    @cached_property
    def _peer_tokenizer(self) -> Any:
        from llguidance.hf import from_tokenizer

        return from_tokenizer(self.tokenizer)

    def syntax_only(self, grammar: str, texts: Sequence[str]) -> Timing:
        """llguidance's mask and advance. A text that it refuses counts up to the refusal."""
        from llguidance import LLMatcher
        from llguidance.numpy import allocate_token_bitmask, fill_next_token_bitmask

        bitmask = allocate_token_bitmask(1, self._peer_tokenizer.vocab_size)
        compiled, seconds = LLMatcher.grammar_from_lark(grammar), []
        for text in texts:
            matcher = LLMatcher(self._peer_tokenizer, compiled, log_level=0)
            for token in self.tokens(text):
                start = perf_counter()
                fill_next_token_bitmask(matcher, bitmask)
                if not matcher.consume_token(token):
                    break
                seconds.append(perf_counter() - start)
        return Timing.of(seconds)

    def seconds(
        self,
        constraint: Constraint,
        texts: Sequence[str],
        step: Callable[[Matcher, int], bool],
        max_tokens: int | None = None,
    ) -> list[float]:
        """For each token, `step` and `advance`. A refused text counts up to the refusal."""
        seconds = []
        for tokens in map(self.tokens, texts):
            start = perf_counter()
            matcher = constraint.matcher(self.tokenizer, max_tokens)
            for token in tokens:
                if allowed := step(matcher, token):
                    matcher.advance(token)
                seconds.append(-start + (start := perf_counter()))
                if not allowed:
                    break
        return seconds

    def _cold_and_warm(
        self,
        make: Callable[[], Constraint],
        warm_up: Sequence[str],
        texts: Sequence[str],
        step: Callable[[Matcher, int], bool],
    ) -> tuple[Timing, Timing]:
        gc.collect()
        (constraint := make()).matcher(self.tokenizer).vocabulary.spell(b" ")  # Builds the index.
        cold = self.seconds(constraint, (warm_up or texts)[:1], step)
        self.seconds(constraint, warm_up[1:], step)
        return Timing.of(cold), Timing.of(self.seconds(constraint, texts, step))

    def checks(
        self, make: Callable[[], Constraint], warm_up: Sequence[str], texts: Sequence[str]
    ) -> Timing:
        return self._cold_and_warm(make, warm_up, texts, check_step)[1]

    def replay(
        self, make: Callable[[], Constraint], warm_up: Sequence[str], texts: Sequence[str]
    ) -> Replay:
        """The check and the mask, each on a fresh constraint."""
        cold_check, check = self._cold_and_warm(make, warm_up, texts, check_step)
        cold_mask, mask = self._cold_and_warm(make, warm_up, texts, mask_step)
        return Replay(check, mask, cold_check, cold_mask)

    def report(self, name: str, seconds: float, target: float | None = None) -> None:
        """One row, with the ratio to the yardstick and the most that it should be."""
        report_ratio(name, seconds, self.yardstick, target)

    def report_targets(self, name: str, check: Timing, mask: Timing) -> None:
        self.report(f"{name}: check, mean", check.mean, target=0.3)
        self.report(f"{name}: mask, mean", mask.mean, target=2)
        report_ratio(f"{name}: mask, 99th percentile, to llguidance's", mask.p99, self.peer.p99, 5)


def report_ratio(name: str, seconds: float, peer: float, target: float | None = None) -> None:
    ratio = seconds / peer
    aim = "" if target is None else f"  target {target:g}x{'' if ratio <= target else ' MISSED'}"
    print(f"{name:<56}{seconds * 1e3:>9.3f} ms {ratio:>7.2f}x{aim}", flush=True)
