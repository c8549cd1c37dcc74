"""Time and memory at ten times the usual size, on hostile input, and over many generations.

Each figure comes from a new process.
"""

import json
import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from random import Random
from time import perf_counter

from benchmarks.budget import SPARE, picked
from benchmarks.replay import Bench, check_step, mask_step, peak_megabytes
from benchmarks.typescript import statements
from chopchop import ChopChopError, Constraint, Grammar
from chopchop.pruners.equivalence import equivalent_to
from chopchop.pruners.typescript import well_typed

Job = tuple[Callable[[], Constraint], str]
_ROW = {"properties": {"id": {"type": "integer"}, "name": {"type": "string", "maxLength": 200}}}


def _program(tokens: int) -> Job:
    return well_typed, f"function f(): void {{\n{statements(0, tokens // 25, 'v')}}}"


def _document(size: int) -> Job:
    rows = [{"id": i, "name": f"user number {i}"} for i in range(size // 43)]
    return lambda: Constraint.from_json_schema({"items": _ROW}), json.dumps(rows)


def _grammar(rules: int) -> Job:
    text = "start: item+\n?item: " + " | ".join(f"r{i}" for i in range(rules))
    text += "".join(f'\nr{i}: "k{i}" "=" /[0-9]+/ ";"' for i in range(rules))
    return lambda: Constraint(Grammar(text)), "".join(f"k{i * 7}={i};" for i in range(20))


def _ladder(levels: int) -> Job:
    text = "".join(f'?r{i}: r{i + 1} ("o{i}" r{i + 1})*\n' for i in range(levels))
    return lambda: Constraint(Grammar(f'{text}r{levels}: "x"', start="r0")), ""


def _parsed(size: int, nested: bool) -> Job:
    """All the work is `Grammar.parse`, so there is no text to replay."""
    grammar = Grammar('start: "[" [start ("," start)* ","?] "]"')
    text = "[" * size + "]" * size if nested else f"[{'[],' * size}]"
    return lambda: grammar.parse(text) and Constraint(grammar), ""


def _enum(size: int) -> Job:
    words = [f"v{i * 7919}" for i in range(size)]
    return lambda: Constraint.from_json_schema({"items": {"enum": words}}), json.dumps(words[:50])


def _object(size: int, declared: bool) -> Job:
    names = [f"key_{i * 7919}" for i in range(size)]
    schema = {"properties": {name: {"type": "integer"} for name in names if declared}}
    return lambda: Constraint.from_json_schema(schema), json.dumps(dict.fromkeys(names, 1))


def _unique(size: int, item: Callable[[int], object]) -> Job:
    items = [item(i * 7919) for i in range(size)]
    return lambda: Constraint.from_json_schema({"uniqueItems": True}), json.dumps(items)


def _parentheses(depth: int) -> Job:
    return well_typed, f"let x = {'(' * depth}1{')' * depth};"


def _else_ifs(count: int) -> Job:
    tests = " else ".join(f"if (n > {i}) {{ m = {i}; }}" for i in range(count))
    return well_typed, f"function f(n: number): void {{ let m = 0; {tests} }}"


def _regex(length: int) -> Job:
    text = "".join(Random(0).choices("ab", k=length)) + "a" * 31
    return lambda: Constraint.from_regex("[ab]*a[ab]{30}"), text


_SIZES = {
    "tokens of a program": (_program, 20_000),
    "bytes of a document": (_document, 1_000_000),
    "rules of a grammar": (_grammar, 2_000),
    "levels of `?rule`, loaded": (_ladder, 2_000),
    "elements of a list, parsed": (partial(_parsed, nested=False), 20_000),
    "nested lists, parsed": (partial(_parsed, nested=True), 20_000),
    "strings of an enum": (_enum, 5_000),
    "optional properties": (partial(_object, declared=True), 1_200),
    "free keys": (partial(_object, declared=False), 1_200),
    "unique integers": (partial(_unique, item=int), 1_000),
    "unique strings": (partial(_unique, item="tag {}".format), 1_000),
    "unique objects": (partial(_unique, item=lambda i: {"id": i, "on": True}), 1_000),
    "tokens of a program, with best": (_program, 20_000),
    "tokens of a program, with best and a budget": (_program, 20_000),
    "`else if`, with best": (_else_ifs, 1_000),
    "`else if`": (_else_ifs, 1_000),
    "nested parentheses": (_parentheses, 200),
    "letters under [ab]*a[ab]{30}": (_regex, 2_000),
}
_SUM = " + ".join(f"x{i}" for i in range(30))
_HOSTILE: dict[str, Callable[[], bool]] = {
    "200,000 parentheses": lambda: well_typed().accepts(_parentheses(200_000)[1]),
    "a regex nested 5,000 deep": lambda: Constraint.from_regex(
        f"{'(' * 5000}a{')' * 5000}"
    ).accepts("a"),
    'e: e e | "a" on 3,000 letters': lambda: Constraint(Grammar('e: e e | "a"', start="e")).accepts(
        "a" * 3000
    ),
    "a sum of 30 terms": lambda: equivalent_to(_SUM).accepts(_SUM),
    '{"$ref": "#"}': lambda: Constraint.from_json_schema({"$ref": "#"}).accepts("1"),
}


def run(bench: Bench) -> None:
    for name, (_, size) in _SIZES.items():
        (time, memory, few), (later, more, many) = (
            _apart(bench, name, n) for n in (size // 10, size)
        )
        tokens = f" for {many / few:.1f}x the tokens" if few else ""
        print(
            f"{size // 10:,} and {size:,} {name}: {time:.2f} and {later:.2f} s "
            f"({later / time:.1f}x{tokens}), {memory:.0f} and {more:.0f} MB",
            flush=True,
        )
    for name in _HOSTILE:
        seconds, memory, answer = _apart(bench, name, 0)
        print(f"{name}: {seconds:.1f} s, {memory:.0f} MB, {answer}")
    peaks = ", ".join(f"{peak:.0f}" for peak in _apart(bench, "generations", 10_000))
    print(f"peak memory after each 2,000 of 10,000 different programs: {peaks} MB")


def _apart(bench: Bench, name: str, size: int) -> list:
    command = [sys.executable, "-m", "benchmarks.growth", bench.tokenizer_name, name, str(size)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def _grown(bench: Bench, name: str, size: int) -> list[float]:
    """Making the constraint, and at each token a mask, unless the job's name says `best`."""
    make, text = _SIZES[name][0](size)
    Constraint.from_regex("a").matcher(bench.tokenizer).mask()
    tokens, before, start = len(bench.tokens(text)), peak_megabytes(), perf_counter()
    if "with best" in name:
        _, [is_taken] = picked(bench, [(make, [], [text])], SPARE if "budget" in name else None)
    else:
        is_taken = len(bench.seconds(make(), [text], mask_step)) == tokens
    assert is_taken, "the text was refused"
    return [perf_counter() - start, peak_megabytes() - before, tokens]


def _answered(name: str) -> list[object]:
    warnings.simplefilter("ignore")
    start = perf_counter()
    try:
        answer = "accepted" if _HOSTILE[name]() else "refused"
    except ChopChopError as error:
        answer = f"{type(error).__name__}: ...{str(error)[-60:]}"
    return [perf_counter() - start, peak_megabytes(), answer]


def _levels(bench: Bench, count: int) -> list[float]:
    constraint, peaks = well_typed(), []
    bench.tokens("")
    before = peak_megabytes()
    for i in range(count):
        text = f"function f{i}(a{i}: number): string {{ return a{i} + 's{i}'; }}"
        bench.seconds(constraint, [text], check_step if i % 20 else mask_step)
        if (i + 1) % (count // 5) == 0:
            peaks.append(peak_megabytes() - before)
    return peaks


if __name__ == "__main__":
    own, subject, amount = Bench(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    if subject in _SIZES:
        print(json.dumps(_grown(own, subject, amount)))
    else:
        print(json.dumps(_answered(subject) if subject in _HOSTILE else _levels(own, amount)))
