"""`valid_program()`: what it accepts and refuses, random walks, its speed, and its start.

`python -m benchmarks python` measures everything. `python -m benchmarks.python PART [EVERY]` takes
one part, on one in EVERY of its inputs, and shows each miss.
"""

import builtins
import json
import subprocess
import symtable
import sys
import sysconfig
import tokenize
import warnings
from itertools import islice
from pathlib import Path
from random import Random
from time import perf_counter

import numpy as np

from benchmarks.python_mutants import reported_mutants
from benchmarks.replay import Bench, Timing
from chopchop import Constraint

WALKS, WALK_TOKENS, DRAWS = 2000, 30, 8
_IMPORTS = "import numpy as np, pandas as pd\n"


def _valid_program() -> Constraint:
    from chopchop.pruners.python import valid_program

    return valid_program()


def _rows(bench: Bench, name: str) -> list[dict]:
    lines = (bench.data / f"python_tasks/{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def _library() -> dict[str, str]:
    """The top-level modules of the standard library that are under 50 KB."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    found = {}
    for path in [path for path in paths if path.stat().st_size < 50_000]:
        with tokenize.open(path) as file:
            found[path.name] = file.read()
    return found


def _share(name: str, hits: int, count: int, target: float) -> None:
    missed = "" if hits >= target * count else " MISSED"
    print(f"{name:<56}{hits:>5} of {count:<5}{hits / count:>7.1%}  target {target:.0%}{missed}")


def solutions(bench: Bench, every: int = 1, show: bool = False) -> None:
    constraint, rows = _valid_program(), _rows(bench, "solutions")
    for expected, target in [("accept", 0.99), ("refuse", 0.98)]:
        chosen = [row for row in rows if row["expected"] == expected][::every]
        wrong = [r for r in chosen if constraint.accepts(r["code"]) != (expected == "accept")]
        for row in wrong if show else ():
            print(row["task"], row["mypy"], constraint.explain(row["code"]) or row["outcome"])
        _share(f"solutions to {expected}", len(chosen) - len(wrong), len(chosen), target)


def library(bench: Bench, every: int = 1, show: bool = False) -> None:
    constraint, modules = _valid_program(), list(_library().items())[::every]
    refused = [name for name, text in modules if not constraint.accepts(text)]
    _share(
        "modules of the standard library accepted", len(modules) - len(refused), len(modules), 0.9
    )
    print("refused:", *refused, flush=True)


def mutants(bench: Bench, every: int = 1, show: bool = False) -> None:
    """Of programs that are accepted as they are, so that the invention is what is refused."""
    constraint = _valid_program()
    tasks = [row for name in ("humaneval", "mbpp", "numpy") for row in _rows(bench, name)]
    small = [text for text in _library().values() if len(text) < 20_000]
    for name, texts, each in [
        ("tasks' own solutions", [f"{row['prompt']}{row['solution']}\n" for row in tasks], 3),
        ("standard library under 20 KB", small, 12),
    ]:
        found = reported_mutants(
            [text for text in texts[::every] if constraint.accepts(text)], each
        )
        missed = [(one, text) for one, text in found if constraint.accepts(text)]
        for one, text in missed if show else ():
            print(f"  {one.name}:", text.split("\n")[one.line - 1].strip())
        _share(f"mutants refused: {name}", len(found) - len(missed), len(found), 0.9)


def unbound_names(text: str) -> set[str]:
    """By CPython's own symbol tables: the globals that are read, and that nothing assigns."""
    tables = [top := symtable.symtable(text, "<program>", "exec")]
    for table in tables:
        tables += table.get_children()
    symbols = [s for table in tables for s in table.get_symbols() if table is top or s.is_global()]
    bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    read = {s.get_name() for s in symbols if s.is_referenced() and not s.is_parameter()}
    return read - bound - {*dir(builtins), "__file__", "__annotations__", "__builtins__"}


def walks(bench: Bench, every: int = 1, show: bool = False) -> None:
    """Half start from nothing, and half inside a solution. No judge is asked, and none backs up.

    A step draws a few tokens and takes the first that is allowed, or else follows the witness. To
    ask `best` instead takes seconds at each of the last steps, where hardly any token still fits.
    """
    constraint, random = _valid_program().without_judges(), Random(0)
    texts = [row["code"] for row in _rows(bench, "solutions") if row["expected"] == "accept"]
    # Tokens of real code are favoured, since uniform draws would only write one long name.
    common = [token for text in texts[::4] for token in bench.tokens(text.rpartition('"""')[2])]
    weights = np.cumsum((np.bincount(common, minlength=len(bench.tokenizer)) + 0.002) ** 0.7)
    ids, cumulative, good, count = range(len(weights)), weights.tolist(), 0, WALKS // every
    for number in range(count):
        text = random.choice(texts)
        start = len(text) - random.randrange(len(text.rpartition('"""')[2]) + 1)
        prefix = text[:start] if number % 2 else ""
        matcher = constraint.matcher(bench.tokenizer, WALK_TOKENS, prefix=prefix)
        for _ in range(WALK_TOKENS):
            drawn = random.choices(ids, cum_weights=cumulative, k=DRAWS)
            drawn = [token for token in drawn if token != bench.tokenizer.eos_token_id]
            if not (chosen := list(islice(filter(matcher.allows, drawn), 1)) or matcher.witness()):
                break
            matcher.advance(chosen[0])
        fault = fault_of(matcher.text.decode()) if matcher.is_complete else "unfinished"
        good += fault is None
        if fault and show:
            print(fault, repr(matcher.text[max(len(prefix) - 80, 0) :]), flush=True)
    _share("random walks that finish, compile and bind their names", good, count, 1)


def fault_of(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<program>", "exec", dont_inherit=True)
            unbound = unbound_names(text) if "import *" not in text else set()
    except (SyntaxError, ValueError) as error:
        return str(error)
    return f"unbound: {sorted(unbound)}" if unbound else None


def speed(bench: Bench, every: int = 1, show: bool = False) -> None:
    """Each solution's own token is scored best. The warm-up has other tasks than those timed."""
    rows = [row for row in _rows(bench, "solutions") if row["expected"] == "accept"]
    tasks = sorted({row["task"] for row in rows})
    # Two solutions of one task would share the work on its prompt, so each task gives one.
    texts = [next(row["code"] for row in rows if row["task"] == task) for task in tasks][::every]
    constraint, scores = _valid_program(), np.zeros(len(bench.tokenizer), np.float32)
    whole, code = [], []
    for number, text in enumerate(texts[::2] + texts[1::2]):
        matcher, seconds = constraint.matcher(bench.tokenizer), []
        for token in bench.tokens(text):
            scores[token], start = 1, perf_counter()
            matcher.advance(best := matcher.best(scores)[0])
            seconds.append(perf_counter() - start)
            scores[token] = 0
            if best != token:
                break
        if number >= len(texts[::2]):
            whole += seconds
            code += seconds[len(bench.tokens(text.rpartition('"""')[0])) :]
    bench.report("best and advance, whole solutions", Timing.of(whole).mean, target=0.6)
    bench.report("best and advance, after the docstring", Timing.of(code).mean, target=0.6)
    bench.report("best and advance, after the docstring, median", Timing.of(code).median)


def start(bench: Bench, every: int = 1, show: bool = False) -> None:
    command = [sys.executable, "-m", "benchmarks.python", "--fresh", bench.tokenizer_name]
    print(subprocess.run(command, check=True, capture_output=True, text=True).stdout, end="")


def _fresh_process(bench: Bench) -> None:
    """The time includes importing the constraint's package, which loads the grammar."""
    scores = np.zeros(len(bench.tokenizer), np.float32)
    Constraint.from_regex("a").matcher(bench.tokenizer).best(scores)  # This indexes the vocabulary.
    for name, target in [("first", 3), ("next", 0.5)]:
        begun = perf_counter()
        constraint = _valid_program()
        imports = _IMPORTS if constraint.realizable(_IMPORTS) else "import numpy as np\n"
        constraint.matcher(bench.tokenizer, prefix=imports).best(scores)
        seconds = perf_counter() - begun
        constraint.matcher(bench.tokenizer, prefix=imports + "np.arange(3).").best(scores)
        if imports == _IMPORTS:
            constraint.matcher(bench.tokenizer, prefix=imports + "pd.DataFrame().").best(scores)
        print(
            f"to the first token after `{imports.strip()}`, the {name} time: {seconds:.2f} s "
            f"(target {target} s); to the members of their classes: {perf_counter() - begun:.2f} s"
        )


PARTS = {part.__name__: part for part in (start, speed, solutions, library, mutants, walks)}


def run(bench: Bench) -> None:
    for name, part in PARTS.items():
        if bench.data or name in ("library", "start"):
            part(bench)


if __name__ == "__main__":
    if sys.argv[1] == "--fresh":
        _fresh_process(Bench(sys.argv[2]))
    else:
        PARTS[sys.argv[1]](Bench(), int(sys.argv[2]) if sys.argv[2:] else 1, show=True)
