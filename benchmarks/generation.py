"""Tokens a second of `generate`, with and without `well_typed()`, one row at a time."""

from __future__ import annotations

from time import perf_counter

from benchmarks.replay import Bench
from chopchop import generate, load_model
from chopchop.pruners.typescript import well_typed

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TARGET = 0.95
WARM_UP = 2
TASKS = {
    "smallest(values: number[]): number": "returns the smallest number of an array",
    "repeat(text: string, times: number): string": "repeats a string",
    "isPrime(n: number): boolean": "checks whether a number is prime",
    "countVowels(text: string): number": "counts the vowels of a string",
    "fibonacci(n: number): number": "returns the nth Fibonacci number",
    "mean(values: number[]): number": "returns the mean of an array",
    "reverseWords(text: string): string": "reverses the order of the words of a string",
    "gcd(a: number, b: number): number": "returns the greatest common divisor of two numbers",
    "evens(values: number[]): number[]": "keeps the even numbers of an array",
    "digitSum(n: number): number": "adds up the digits of a number",
    "isSorted(values: number[]): boolean": "checks whether an array is sorted",
    "capitalize(word: string): string": "makes the first letter of a word a capital",
}


def run(bench: Bench) -> None:
    """The two take turns, with the same seeds. Tokens that were taken back do not count."""
    model = load_model(MODEL)
    constraints = {"unconstrained": None, "under well_typed()": well_typed()}
    tokens, seconds = dict.fromkeys(constraints, 0), dict.fromkeys(constraints, 0.0)
    checking, forced = 0.0, 0
    for seed, (signature, task) in enumerate(TASKS.items()):
        for name, constraint in constraints.items():
            start = perf_counter()
            result = generate(
                model,
                f"Write a TypeScript function that {task}.",
                constraint,
                prefix=f"function {signature} {{\n",
                fence="typescript",
                max_tokens=256,
                seed=seed,
            )
            if result.stop_reason == "interrupted":
                raise KeyboardInterrupt
            if seed >= WARM_UP:
                seconds[name] += perf_counter() - start
                tokens[name] += len(result.tokens)
                checking += result.total_check_seconds if constraint else 0
                forced += result.stop_reason == "budget"
    free, typed = rates = [tokens[name] / seconds[name] for name in constraints]
    for name, rate in zip(constraints, rates, strict=True):
        print(f"{'generate, ' + name:<56}{rate:>9.1f} tokens a second ({tokens[name]} tokens)")
    missed = "" if typed / free >= TARGET else " MISSED"
    print(f"{'  their ratio':<56}{typed / free:>9.1%}  target {TARGET:.0%}{missed}")
    print(f"{'  runs with a forced ending':<56}{forced:>9} of {len(TASKS) - WARM_UP}")
    bench.report("  checks and witnesses, a token", checking / tokens["under well_typed()"])


if __name__ == "__main__":
    run(Bench())
