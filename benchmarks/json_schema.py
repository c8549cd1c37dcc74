"""Masks under 30 JSON Schemas, beside llguidance and XGrammar.

The schemas are model-written, and their documents are drawn at random from a short word list.
"""

from __future__ import annotations

import gc
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import mean, median
from time import perf_counter
from typing import Any

from benchmarks.json_documents import documents, schemas
from benchmarks.replay import Bench, Timing, check_step, report_ratio
from chopchop import Constraint, Vocabulary

_EARLIER, _LATER = 20, 5

Sequence = tuple[Callable[[], object], Callable[[int], object]]
"""How to compute the mask, and how to advance, which is false if the token is refused."""
Compiler = Callable[[Any], Callable[[], Sequence]]


def chopchop_compiler(tokenizer: Any, ordered: bool = True) -> Compiler:
    vocabulary = Vocabulary.of(tokenizer)

    def compiled(schema: Any) -> Callable[[], Sequence]:
        constraint = Constraint.from_json_schema(schema, ordered)

        def start() -> Sequence:
            matcher = constraint.matcher(vocabulary)
            return matcher.mask, lambda token: matcher.advance(token) or True  # It raises.

        return start

    return compiled


def llguidance_compiler(tokenizer: Any) -> Compiler:
    from llguidance import LLMatcher, hf, numpy

    vocabulary = hf.from_tokenizer(tokenizer)
    bits = numpy.allocate_token_bitmask(1, vocabulary.vocab_size)

    def compiled(schema: Any) -> Callable[[], Sequence]:
        matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_json_schema(schema))

        def start() -> Sequence:
            matcher.reset()  # One matcher for all documents keeps its lexer's states.
            return lambda: numpy.fill_next_token_bitmask(matcher, bits), matcher.consume_token

        return start

    return compiled


def _xgrammar(tokenizer: Any) -> Compiler:
    import xgrammar

    vocabulary = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
    compiler = xgrammar.GrammarCompiler(vocabulary, max_threads=1)
    bits = xgrammar.allocate_token_bitmask(1, vocabulary.vocab_size)

    def compiled(schema: Any) -> Callable[[], Sequence]:
        grammar = compiler.compile_json_schema(json.dumps(schema), strict_mode=False)

        def start() -> Sequence:
            matcher = xgrammar.GrammarMatcher(grammar)
            return lambda: matcher.fill_next_token_bitmask(bits), matcher.accept_token

        return start

    return compiled


@dataclass
class Timings:
    """In seconds. A mask's time includes the advance by the token after it."""

    to_first_mask: list[float] = field(default_factory=list)
    first_document: list[float] = field(default_factory=list)
    later_documents: list[float] = field(default_factory=list)
    refused: int = 0
    """Valid documents that were refused. They are timed as far as they went."""

    def add(self, compiler: Compiler, schema: Any, texts: list[list[int]]) -> None:
        began = perf_counter()
        start = compiler(schema)
        start()[0]()
        self.to_first_mask.append(perf_counter() - began)
        replays = [replayed(start(), tokens) for tokens in texts]
        self.refused += sum(len(r) < len(t) for r, t in zip(replays, texts, strict=True))
        self.first_document += replays[0]
        self.later_documents += [seconds for replay in replays[_EARLIER:] for seconds in replay]


def replayed(sequence: Sequence, tokens: list[int]) -> list[float]:
    mask, advance = sequence
    seconds = []
    for token in tokens:
        began = perf_counter()
        mask()
        if not advance(token):
            break
        seconds.append(perf_counter() - began)
    return seconds


def measure(tokenizer: Any) -> dict[str, Timings]:
    """The engines take turns on each schema, so that they meet the same machine."""
    compilers = {"ChopChop": chopchop_compiler(tokenizer)}
    for name, load in (("llguidance", llguidance_compiler), ("XGrammar", _xgrammar)):
        try:
            compilers[name] = load(tokenizer)
        except ImportError:
            print(f"{name} is not installed, and is left out")
    for compiler in compilers.values():
        compiler({"type": "null"})()[0]()  # This indexes the vocabulary.
    timings = {name: Timings() for name in compilers}
    for schema in schemas().values():
        texts = documents(schema, _EARLIER + _LATER)
        tokens = [tokenizer.encode(text, add_special_tokens=False) for text in texts]
        for name, compiler in compilers.items():
            timings[name].add(compiler, schema, tokens)
    return timings


def run(bench: Bench) -> None:
    timings = measure(bench.tokenizer)
    print("| engine | to first mask, median | mask, first document | after twenty | refused |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, each in timings.items():
        first, later = mean(each.first_document), mean(each.later_documents)
        start = median(each.to_first_mask)
        cells = [f"{start * 1e3:.1f} ms", f"{first * 1e6:.0f} µs", f"{later * 1e6:.0f} µs"]
        print(f"| {name} | {' | '.join(cells)} | {each.refused} |")
    ours = timings["ChopChop"]
    bench.report("mask, on a schema's first document", mean(ours.first_document), target=2)
    start = median(ours.to_first_mask) * 1e3
    print(f"schema to first mask: {start:.1f} ms, target 50 ms{' MISSED' * (start >= 50)}")
    if peer := timings.get("llguidance"):
        mask, theirs = Timing.of(ours.later_documents), Timing.of(peer.later_documents)
        report_ratio(
            "after twenty: check, mean, to llguidance's mask", _check(bench), theirs.mean, 1
        )
        report_ratio("after twenty: mask, mean, to llguidance's", mask.mean, theirs.mean, 1.5)
        report_ratio(
            "after twenty: mask, 99th percentile, to llguidance's", mask.p99, theirs.p99, 5
        )


def _check(bench: Bench) -> float:
    gc.collect()
    seconds = []
    for schema in schemas().values():
        constraint, texts = (
            Constraint.from_json_schema(schema),
            documents(schema, _EARLIER + _LATER),
        )
        bench.seconds(constraint, texts[:_EARLIER], check_step)
        seconds += bench.seconds(constraint, texts[_EARLIER:], check_step)
    return mean(seconds)
