"""Holds `well_typed()` to the real `tsc`, on random walks, mutants and compositions.

    python -m benchmarks.typescript_fuzz --walks 5000 --mutants 5000 --compositions 5000

The exit code is 1 if an ill-typed program was accepted, or a walk did not finish in its budget.
With CHOPCHOP_DATA set, the programs of `typescript_tasks/solutions.jsonl` are used too.
"""

import argparse
import json
import os
import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.typescript_samples import compositions, mutants
from chopchop import Constraint, Limits, Vocabulary
from chopchop.experiments.tsc import Tsc
from chopchop.pruners.typescript import well_typed

DECLARATIONS = """
interface User { readonly id: number; name: string; boss?: User; role: "admin" | "guest" }
type Shape = { kind: "circle"; r: number } | { kind: "box"; w: number };
declare function find(id: number): User | null;
declare function pick<T>(items: T[]): T;
declare function save(user: User, options?: { force?: boolean }): void;
"""

_SCENES = (
    "",
    "let n = 1, b = true; const s = 'a', a = [1];",
    "function f(n: number, s: string, b: boolean, a: number[]): number {",
    "function f(n: number, s: string, b: boolean, a: string[]): void { let u = false; while (n) {",
    "function f(u: string | undefined, n: number | string, a: (number | null)[], b: any) {",
    "function f(t: [number, string], o: Record<string, number[]>, s: 'a' | 'b'): string {",
    "function f(n: number, s: string): any { let u, a = [], b: number; for (const t of s) {",
    "function f(u: User | null, o: Shape, b: unknown, g: (n: number) => string): boolean {",
    "function f(a: number[], o: Map<string, number>, t: Set<number>): number[] { return a",
    "const g = (a: boolean[], n: number, s: string[]) => { let u: number | null = null, t = n;",
)

# Pieces of programs, by how often they are drawn. Every byte of ASCII is a rare piece too.
_PIECES = {
    60: ";|)|) {|}",
    25: "n|s|b|a|u|t|o|]| === |if (|0|1| = |'a'",
    10: "g|x|x => |,|(|[|.|!| !== | && | || | + | ? | : |true|false|undefined|null|\n|'b'|2|[]|"
    "return |const x = |let y = |y|} else {|a[n]|a[0]|.length|typeof |'string'",
    3: " == | != | < | > | - | * | ?? | += |++|--|?.| as |any|number|string|boolean|: |...|{|"
    "while (|for (const x of |for (let y = 0;|for (const x in |do {|} while (|switch (|case |"
    "default:|break;|continue;|throw |function h(|(x: number) => |() => |(x, y) => |"
    "const [x, y] = |let x;|let y: |[] = |.push(|.map(|.filter(|.reduce(|.find(|.every(|"
    ".pop()|.sort(|.concat(|"
    ".get(|.has(|.split('')|.includes(|.toString()|.kind|.name|.boss|.role|.r|'circle'|'number'|"
    "'object'|Array.isArray(|Array.from(|new Set(|new Map(|new Array(|Object.values(|Math.max(|"
    "console.log(|find(|pick(|save(|Number|`|${|''|/a/|-1|{ x: |{}| in |void|h(|NaN| |\t",
    1: "Date|Map|Math|JSON|String|Boolean|Error|new Date(|new Error(|JSON.parse(|Object.entries(|"
    "Object.keys(|.at(|.match(|.replace(|.slice(|.fill(|.flatMap(|.forEach(|.entries()|.keys()|"
    ".set(|.add(|.join(|.size|.index|.prototype|.valueOf()|unknown|'function'|'undefined'|"
    "x?: |...x: |Record<string, |Map<number, |Set<|>|[x, y]|{ x, y }|[n, s] = | ** | % | ^ | >= |"
    " *= |for (;;|for (y = 0, |.w|.id|'box'|'admin'|force: |kind: ",
}


def _fragments() -> dict[bytes, float]:
    weights = {bytes([byte]): 0.15 for byte in (*range(32, 127), 13)}
    weights |= {
        text.encode(): 0.1 for text in ("é", "\u2028", "/*", "*/", "//", "@ts-expect-error")
    }
    weights[b" | "] = 3
    for weight, pieces in _PIECES.items():
        for piece in re.split(r"(?<! \|)\|(?!\| )", pieces):
            # The space keeps words from running together into one long name.
            weights[(" " * piece[0].isalnum() + piece).encode()] = weight
    return weights


class Walk(NamedTuple):
    text: str
    finished: bool
    """Inside the budget."""
    dead_end: str | None = None
    """A text that it backed up from, because no witness was found."""


@dataclass(frozen=True)
class Walker:
    """Draws tokens by fixed weights, from those that the constraint allows."""

    vocabulary: Vocabulary
    weights: np.ndarray

    @staticmethod
    def of_fragments() -> "Walker":
        fragments = _fragments()
        vocabulary = Vocabulary([*fragments, None], end_tokens=[len(fragments)])
        return Walker(vocabulary, np.array([*fragments.values(), 5.0]))

    @staticmethod
    def of_tokenizer(tokenizer: object, programs: Sequence[str]) -> "Walker":
        """Tokens are drawn as often as they occur in `programs`, and the others now and then."""
        vocabulary = Vocabulary.of(tokenizer)
        weights = np.full(len(vocabulary), 0.01)
        for program in programs:
            np.add.at(weights, tokenizer.encode(program, add_special_tokens=False), 1)
        return Walker(vocabulary, weights)

    def through_masks(self, constraint: Constraint, prefix: str, budget: int, seed: int) -> Walk:
        """With `max_tokens`: whatever is picked from the masks has to end inside the budget."""
        generator = np.random.default_rng(seed)
        matcher = constraint.matcher(self.vocabulary, budget, prefix=prefix)
        for _ in range(budget):
            weights = self.weights * matcher.mask()
            if not weights.any():
                break
            token = int(generator.choice(len(weights), p=weights / weights.sum()))
            if token in self.vocabulary.end_tokens:
                break
            matcher.advance(token)
        return Walk(matcher.text.decode(errors="replace"), matcher.is_complete)

    def then_finished(self, constraint: Constraint, prefix: str, budget: int, seed: int) -> Walk:
        """As `generate` goes: tokens are tried in sampled order, which draws from the mask.

        After a third of the budget a witness ends the text. If none fits, the walk backs up.
        """
        generator = np.random.default_rng(seed)
        matcher, tokens = constraint.matcher(self.vocabulary, prefix=prefix), self.vocabulary.tokens
        taken = 0
        for _ in range(budget // 3):
            order = np.argsort(generator.exponential(size=len(tokens)) / self.weights).tolist()
            if (token := next((t for t in order if tokens[t] and matcher.allows(t)), None)) is None:
                break
            matcher.advance(token)
            taken += 1
        witness = matcher.witness()
        dead_end = matcher.text.decode(errors="replace") if witness is None else None
        while taken and (witness is None or taken + len(witness) > budget):
            matcher.rollback(back := min(taken, 4))
            taken, witness = taken - back, matcher.witness()
        for token in (witness or [])[: budget - taken]:
            matcher.advance(token)
        return Walk(matcher.text.decode(errors="replace"), matcher.is_complete, dead_end)


def real_programs(data: Path | None) -> list[str]:
    shipped = sorted(Path(__file__).with_name("programs").glob("*.ts"))
    programs = [path.read_text(encoding="utf-8") for path in shipped]
    if data is not None:
        lines = (data / "typescript_tasks/solutions.jsonl").read_text(encoding="utf-8").splitlines()
        programs += [row["code"] for row in map(json.loads, lines) if row["tsc_ok"]]
    return programs


def walks(
    constraint: Constraint,
    walk: Callable[[Constraint, str, int, int], Walk],
    programs: Sequence[str],
    seeds: range,
    budgets: Sequence[int] = (30, 60, 90),
) -> Iterator[Walk]:
    """Each starts from a scene with awkward variables, or from the middle of a real program."""
    for seed in seeds:
        generator = random.Random(seed)
        prefix = generator.choice(_SCENES)
        if generator.random() < 0.2:
            program = generator.choice(programs)
            start = program[: generator.randrange(min(len(program), 400))]
            prefix = start if constraint.realizable(start) else prefix
        ending = (constraint.complete(prefix) or prefix)[len(prefix) :]
        yield walk(constraint, prefix, len(ending) + generator.choice(budgets), seed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--walks", type=int, default=200)
    parser.add_argument("--mutants", type=int, default=200)
    parser.add_argument("--compositions", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0, help="of the first of each")
    parser.add_argument("--tokenizer", help="walk on this model's tokens, not on fragments")
    parser.add_argument("--masks", action="store_true", help="walk on a matcher with max_tokens")
    options = parser.parse_args()
    data = os.environ.get("CHOPCHOP_DATA")
    programs = real_programs(Path(data) if data else None)
    constraint = well_typed(DECLARATIONS, limits=Limits(witness_steps=3000))
    walker = Walker.of_fragments()
    if options.tokenizer:
        from transformers import AutoTokenizer

        walker = Walker.of_tokenizer(AutoTokenizer.from_pretrained(options.tokenizer), programs)
    counts: Counter[str] = Counter()
    with Tsc() as tsc:
        seeds = range(options.seed, options.seed + options.walks)
        walk = walker.through_masks if options.masks else walker.then_finished
        for text, finished, dead_end in walks(constraint, walk, programs, seeds):
            if dead_end is not None:
                counts["walks that backed up from a dead end"] += 1
                print("no witness", repr(dead_end), flush=True)
            errors = tsc.diagnostics(text, DECLARATIONS) if finished else []
            verdict = "UNFINISHED" if not finished else "ILL-TYPED" if errors else "well-typed"
            counts[f"walks {verdict}"] += 1
            if verdict.isupper():
                print(verdict, repr(text), *errors[:1], flush=True)
        for text in mutants(programs, range(options.seed, options.seed + options.mutants)):
            accepted, errors = constraint.accepts(text), tsc.diagnostics(text, DECLARATIONS)
            verdict = "refused" if not accepted else "ACCEPTED" if errors else "accepted"
            counts[f"mutants {'ill' if errors else 'well'}-typed, {verdict}"] += 1
            if verdict.isupper():
                print("ILL-TYPED", repr(text), errors[0], flush=True)
        seeds = range(options.seed, options.seed + options.compositions)
        for text in compositions(well_typed(DECLARATIONS, forward_calls=False), seeds):
            errors = tsc.diagnostics(text, DECLARATIONS)
            counts[f"compositions {'ILL-TYPED' if errors else 'well-typed'}"] += 1
            if errors:
                print("ILL-TYPED", repr(text), errors[0], flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:6} {name}")
    return any(name.split()[-1].isupper() for name in counts)


if __name__ == "__main__":
    sys.exit(main())
