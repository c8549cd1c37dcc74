"""Changes programs a token or a statement at a time, and holds the accepted ones to `tsc`.

    python -m benchmarks.typescript_mutations [FOLDER ...] --programs 20000 --seed 1

It starts from the short `.ts` files of the folders, or without any from the tests' tables of
well-typed and ill-typed programs. The exit code is 1 if an ill-typed program was accepted.
"""

import argparse
import itertools
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.typescript_crossings import judged
from chopchop.experiments.tsc import Tsc
from chopchop.pruners.typescript import well_typed
from chopchop.pruners.typescript.library import standard_library
from chopchop.pruners.typescript.program import checker

_TABLES = Path(__file__).parents[1] / "tests/pruners/typescript"
_MAX_LENGTH = 900
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"[^"\n]*"|'[^'\n]*'|[#\w$]+|[=!]==?|=>|\?[?.]|&&|\|\||\+\+|\.\.\.|\s+|.""",
    re.DOTALL,
)
_ALIKE = [
    group.split("  ")
    for group in (
        "number  string  boolean  any  unknown  never  void  object  {}  number[]  undefined  "
        "[number, string]  (() => void)  (string | number)  'a'  bigint  Date",
        "0  1  ''  'a'  true  false  null  undefined  []  {}  1n  this  (() => 1)  (0 as any)",
        "let  const  var",
        "public  private  protected  static  readonly  abstract  override  async  get  set",
        "===  !==  ==  !=  <  +  -  &&  ||  ??  in  instanceof  ,",
        "=  +=  ??=  ||=",
        "if  while",
        "of  in",
        "return  throw  yield  await  typeof  void  delete",
        "break  continue  return",
        "extends  implements",
        "as  satisfies",
        ".  ?.  !.",
        "|  &",
        "class  interface  enum  namespace  abstract class",
        "function  async function  function*",
    )
]
_AROUND = (
    "(_)  _!  _?  _[]  [_]  !_  ..._  _()  (_ as any)  _ | undefined  keyof _  typeof _  "
    "Partial<_>  Readonly<_>  static _  private _  protected _  readonly _  async _  export _"
).split("  ")
_BLOCKS = (
    "{_}  if (Date.now()) {_}  while (Date.now()) {_}  try {_} catch {}  try {} finally {_}  "
    "(() => {_})();  [1].forEach(() => {_});  function h$() {_}  switch (0) { default: _}"
).split("  ")


def mutated(tokens: list[str], generator: random.Random) -> list[str]:
    place = generator.choice([n for n, token in enumerate(tokens) if token.strip()])
    token, draw = tokens[place], generator.random()
    if draw < 0.25:
        ends = [0, *[n + 1 for n, each in enumerate(tokens) if each in (";", "{", "}")]]
        spans = [(a, b) for a, b in itertools.combinations(ends, 2) if _is_whole(tokens[a:b])]
        start, end = generator.choice(spans or [(0, len(tokens))])
        part, others = "".join(tokens[start:end]), tokens[:start] + tokens[end:]
        at = generator.choice([n if n <= start else max(n - end + start, start) for n in ends])
        return generator.choice(
            [
                others,
                [*others[:at], part, *others[at:]],
                [*tokens[:end], part, *tokens[end:]],
                [*tokens[:start], generator.choice(_BLOCKS).replace("_", part), *tokens[end:]],
            ]
        )
    groups = [group for group in _ALIKE if token in group]
    if groups and draw < 0.85:
        new = f" {generator.choice(generator.choice(groups))} " if token != "." else "?."
    elif token.isidentifier() and draw < 0.6:
        new = generator.choice([each for each in tokens if each.isidentifier()])
    elif token.isidentifier() and draw < 0.9:
        new = generator.choice(_AROUND).replace("_", token)
    else:
        return tokens[:place] + tokens[place + generator.choice((1, 1, 2, 3)) :]
    return [*tokens[:place], new, *tokens[place + 1 :]]


def _is_whole(tokens: Sequence[str]) -> bool:
    depths = list(itertools.accumulate((t in ("{", "(")) - (t in ("}", ")")) for t in tokens))
    return min(depths) == depths[-1] == 0


def _tokens(text: str) -> list[str]:
    found = [token for token in _TOKEN.findall(text) if token[:2] not in ("//", "/*")]
    return [("\n" if "\n" in token else " ") if token.isspace() else token for token in found]


def mutations(programs: Sequence[str], seed: int) -> Iterator[str]:
    """Distinct programs, each with one or two changes."""
    generator, seen = random.Random(seed), set()
    starts = [t for t in map(_tokens, programs) if 20 < len("".join(t).strip()) < _MAX_LENGTH]
    while starts:
        tokens = mutated(generator.choice(starts), generator)
        if generator.random() < 0.3 and "".join(tokens).strip():
            tokens = mutated(tokens, generator)
        if (text := "".join(tokens)) not in seen:
            seen.add(text)
            yield text


def starting_programs(folders: Sequence[Path]) -> list[str]:
    if folders:
        paths = sorted(path for folder in folders for path in folder.rglob("*.ts"))
        return [path.read_text(encoding="utf-8", errors="replace") for path in paths]
    tables = [path.read_text(encoding="utf-8") for path in sorted(_TABLES.glob("*_typed.txt"))]
    lines = [line for table in tables for line in table.splitlines() if not line.startswith("#")]
    return [line.replace("⏎", "\n") for line in lines]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    texts = mutations(starting_programs(options.folders), options.seed)
    counts: Counter[str] = Counter()
    with Tsc() as tsc:
        for number, text in enumerate(itertools.islice(texts, options.programs)):
            if number % 1000 == 0:  # Both keep what they have read.
                check, constraint = checker(standard_library()), well_typed()
            is_accepted = constraint.accepts(text)
            if number % 10 == 0 and (judged(check, text).refusal is None) != is_accepted:
                counts["judged otherwise by the plain CHECKER"] += 1
                print(f"DIFFERS {text!r}", flush=True)
            errors = tsc.diagnostics(text) if is_accepted else []
            verdict = "ILL-TYPED" if errors else "well-typed"
            counts[f"accepted, and {verdict}" if is_accepted else "refused"] += 1
            if errors:
                print(f"ILL-TYPED {text!r}\n    TS{errors[0].code} {errors[0].message[:160]}")
    for name, count in sorted(counts.items()):
        print(f"{count:6} {name}")
    return any(name.split()[-1].isupper() for name in counts)


if __name__ == "__main__":
    sys.exit(main())
