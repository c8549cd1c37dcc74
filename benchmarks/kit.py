"""A check under each example of the pruner author's kit, on texts that the warm-up did not see."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise
from random import Random
from runpy import run_module

from benchmarks.replay import Bench
from chopchop import Constraint

WARM_UP, TIMED = 30, 60


def expression(random: Random, atom: Callable[[], str], operators: str, depth: int = 2) -> str:
    text = ""
    for index in range(random.randint(2, 4)):
        nested = depth and random.random() < 0.25
        text += f" {random.choice(operators)} " if index else ""
        text += f"({expression(random, atom, operators, depth - 1)})" if nested else atom()
    return text


def arithmetic(operators: str) -> Callable[[Random], str]:
    return lambda random: expression(random, lambda: str(random.randint(0, 99)), operators)


def quantities(random: Random) -> str:
    units = ["m", "km", "s", "min", "h"]
    return expression(random, lambda: f"{random.randint(1, 99)} {random.choice(units)}", "+*//")


def shares(spell: Callable[[int], str]) -> Callable[[Random], str]:
    def draw(random: Random) -> str:
        cuts = [0, *sorted(random.sample(range(100), random.randint(2, 9))), 100]
        return f"[{', '.join(spell(high - low) for low, high in pairwise(cuts))}]"

    return draw


def jumps(random: Random) -> str:
    names = random.sample(["start", "loop", "body", "test", "done", "fail", "retry", "exit"], 4)
    lines = [f"{verb} {name};" for name in names for verb in ("at", "go")]
    lines.append(f"swap {names[0]} {names[1]};")
    return " ".join(random.sample(lines, len(lines)))


def quill_program(random: Random) -> str:
    record, choice, empty, full = random.sample(["Box", "Shape", "Cell", "Item", "Node", "Pile"], 4)
    a, b, p, q, f, g = random.sample(["size", "x", "y", "cost", "n", "rank", "left", "count"], 6)
    first = expression(random, lambda: random.choice([f"{p}.{a}", f"{p}.{b}", "2"]), "+-*", 1)
    second = expression(random, lambda: random.choice([f"{f}({p})", f"{p}.{a}", "10"]), "+-*", 1)
    return (
        f"record {record} {{ {a}: Int, {b}: Int }}\n"
        f"choice {choice} {{ {empty}, {full}({record}) }}\n"
        f"fun {f}({p}: {record}): Int = if {p}.{a} < {p}.{b} then {first} else 0;\n"
        f"fun {g}({q}: {choice}): Int = match {q} {{ {empty} => 0, {full}({p}) => {second} }};"
    )


EXAMPLES: dict[str, tuple[str, Callable[[Random], str]]] = {
    "an odd value": ("exact_folds.odd", arithmetic("+-*")),
    "integers that sum to 100": ("exact_folds.hundred", shares(str)),
    "units of measure": ("exact_folds.speed", quantities),
    "a result from 0 to 100": ("interval_folds.percentage", arithmetic("+-*/")),
    "no division by zero": ("interval_folds.defined", arithmetic("+-*/")),
    "decimals that sum to 1": ("interval_folds.distribution", shares(lambda n: f"{n / 100:g}")),
    "a guess and a predicate": ("labels.program", jumps),
    "Quill": ("quill.quill", quill_program),
}


def accepted(constraint: Constraint, draw: Callable[[Random], str]) -> Iterator[str]:
    """Different texts, without end."""
    random, seen = Random(0), set()
    while True:
        if (text := draw(random)) not in seen and constraint.accepts(text):
            seen.add(text)
            yield text


def fresh(name: str) -> Constraint:
    """From a new run of its file, since a fold has caches of its own."""
    module, attribute = name.split(".")
    constraint: Constraint = run_module(f"examples.{module}")[attribute]
    return constraint


def run(bench: Bench) -> None:
    for title, (name, draw) in EXAMPLES.items():
        texts = list(islice(accepted(fresh(name), draw), WARM_UP + TIMED))
        check = bench.checks(partial(fresh, name), texts[:WARM_UP], texts[WARM_UP:])
        bench.report(f"check: {title}", check.mean, target=1)
