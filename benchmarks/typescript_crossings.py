"""Holds the TypeScript rules to `tsc` on crossings of operators, contexts, members and types.

    python -m benchmarks.typescript_crossings --programs 20000 --seed 1

Each program is one short function. It is judged by the plain checker, and by the compiler if it
is accepted. The exit code is 1 if a program that does not compile was accepted.
"""

import argparse
import bisect
import itertools
import json
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import typescript_crossing_tables as tables
from chopchop import ChopChopError, ParseError
from chopchop.pruners.typescript.compiler.process import CompilerProcess
from chopchop.pruners.typescript.compiler.standard import StandardTable, standard_compiler
from chopchop.pruners.typescript.library import standard_library
from chopchop.pruners.typescript.program import checker
from chopchop.rules import Refused

_HOLE = re.compile(r"@|#|\b(FN|TEST|USE|X|Y)\b")
_BATCH = 250
_USES_OF_AN_ACCEPTED_VALUE = 3

# For the interfaces of the library, the types of the table whose members they give.
_RECEIVERS = {
    "Array": [
        type_
        for type_ in tables.TYPES
        if re.fullmatch(r"(?!readonly).*(\[\]|^\[.*\])|\[.*\]", type_)
    ],
    "ReadonlyArray": ["readonly number[]", "readonly string[]", "readonly [number, number]"],
    "String": ["string", '"a" | "b"', "U", "Mode", "string | string[]"],
    "Number": ["number", "Color", "number | bigint", "number | string"],
    "Map": ["Map<string, number>", "Map<number, string[]>", "Map<T, number>"],
    "Set": ["Set<number>", "Set<string | null>", "Set<T>"],
    "Promise": ["Promise<number>", "Promise<void>", "Promise<T>", "Promise<string[]>"],
    "CallableFunction": ["(n: number) => string", "() => void", "(...a: string[]) => number"],
    "Generator": ["Generator<number, string, boolean>", "Generator<number>"],
    "Object": ["{ a: number }", "object", "User", "T"],
    "WeakMap": ["WeakMap<object, number>"],
    "BigInt": ["bigint"],
    "Symbol": ["symbol"],
} | {name: [name] for name in "Date RegExp Error Uint8Array RegExpMatchArray DataView".split()}
_COMMON_GLOBALS = "Array Object Math Number String JSON Promise Map Set Date".split()


class Crosser:
    """Makes up programs. The same seed gives the same ones."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._library = StandardTable()
        self._globals = [
            name for name, symbol in standard_library().globals.items() if symbol.value
        ]
        self._types = {"X": "", "Y": ""}

    def family(self) -> Iterator[str]:
        """A program that makes a value, and then some that also use that value."""
        pick = self._random.choice
        self._types = {"X": pick(tables.TYPES), "Y": pick(tables.TYPES)}
        if self._random.random() < 0.25:
            self._types["Y"] = self._types["X"]
        kind = self._random.random()
        if kind < 0.4:
            body = pick(tables.CONTEXTS)
        else:
            value = self._operation() if kind < 0.7 else self._library_use()
            body = f"{pick(['const', 'const', 'let'])} z = {value}; USE"
        body = self._filled(body.replace("USE", "\0"))
        yield self._function(body.replace("\0", ""))
        for _ in range(_USES_OF_AN_ACCEPTED_VALUE * ("\0" in body)):
            yield self._function(body.replace("\0", self._filled("USE")))

    def _function(self, body: str) -> str:
        declared = {"x": self._types["X"], "y": self._types["Y"], "c": "boolean"}
        used = [f"{name}: {type_}" for name, type_ in declared.items() if _has(body, name)]
        text = f"({', '.join(used)}) {{ {body} }}"
        variables = [bound for name, bound in tables.TYPE_PARAMETERS.items() if _has(text, name)]
        generic = f"<{', '.join(variables)}>" if variables else ""
        return f"{'async ' * _has(body, 'await')}function f{generic}{text}"

    def _filled(self, template: str) -> str:
        while _HOLE.search(template):
            template = _HOLE.sub(self._filling, template)
        return template

    def _filling(self, hole: re.Match[str]) -> str:
        pick, chance = self._random.choice, self._random.random()
        match hole[0]:
            case "@" if chance < 0.6:
                return pick("xxy")
            case "@" if chance < 0.94:
                value = pick(tables.VALUES)
                needs_brackets = hole.string[hole.end() :].startswith((".", "?.", "[", "(", "!"))
                needs_brackets |= hole.string[: hole.start()].endswith("=> ") and value[0] == "{"
                return f"({value})" if needs_brackets else value
            case "@":
                return f"({self._operation()})"
            case "#":
                type_ = pick(tables.TYPES if chance < 0.65 else list(self._types.values()))
                is_operand = hole.string[hole.end() :].startswith(("[", " &"))
                return f"({type_})" if is_operand else type_
            case "X" | "Y":
                return self._types[hole[0]]
        return pick({"FN": tables.CALLBACKS, "TEST": tables.TESTS, "USE": tables.USES}[hole[0]])

    def _operation(self) -> str:
        pick, chance = self._random.choice, self._random.random()
        if chance < 0.3:
            return f"(@ {pick(tables.BINARY)} @)"
        if chance < 0.4:
            return f"({pick(['x', 'x', 'x.a', 'x[0]'])} {pick(tables.ASSIGNING)} @)"
        return pick(tables.OPERATORS)

    def _library_use(self) -> str:
        """A member of a value of the table, or a global, called with likely arguments."""
        pick, describe = self._random.choice, self._library.describe
        if self._random.random() < 0.6:
            owner = pick(["Array"] * 10 + ["String"] * 3 + list(_RECEIVERS))
            receiver, self._types["X"] = "x", pick(_RECEIVERS[owner])
            owner = ["named", owner]
        else:
            receiver = pick(_COMMON_GLOBALS if self._random.random() < 0.7 else self._globals)
            owner = describe("meanings", "globalThis", receiver)["value"]
        shape = self._shape(owner)
        members = [member for member in shape.get("members", ()) if member["name"].isidentifier()]
        if not members or (receiver != "x" and self._random.random() < 0.25):
            return self._called(receiver, shape)
        member = pick(members)
        type_ = member.get("type") or describe("member", owner[1], member["name"])
        return self._called(f"{receiver}.{member['name']}", self._shape(type_))

    def _shape(self, type_: list) -> dict:
        """The members and signatures in the description of a type."""
        if type_[0] == "named":
            type_ = self._library.describe("declaration", type_[1])["body"]
        return type_[1] if type_[0] == "object" else {}

    def _called(self, callee: str, shape: dict) -> str:
        ways = [("", signature) for signature in shape.get("calls", ())]
        ways += [("new ", signature) for signature in shape.get("constructs", ())]
        if not ways or self._random.random() < 0.05:
            return callee
        new, signature = self._random.choice(ways)
        parameters = signature["parameters"] + [signature.get("rest")] * 2 * ("rest" in signature)
        count = self._random.randint(signature["required"], len(parameters))
        count += self._random.choices([0, 1, -1], [20, 1, 1])[0]
        arguments = map(self._argument, [*parameters, None][: max(count, 0)])
        return f"{new}{callee}({', '.join(arguments)})"

    def _argument(self, parameter: object) -> str:
        described = json.dumps(parameter)
        likely = {'"calls"': "FN", '"variable"': "@", '"string"': '"a"', '"number"': "1"}
        found = next((text for sign, text in likely.items() if sign in described), "@")
        return (
            found if self._random.random() < 0.7 else self._random.choice(["y", "y", "@", "...y"])
        )


def _has(text: str, word: str) -> bool:
    return re.search(rf"\b{word}\b", text) is not None


class Crossing(NamedTuple):
    text: str
    refusal: str | None
    """Why the rules refuse it, if they do."""


def crossings(seed: int) -> Iterator[Crossing]:
    """Distinct programs without end. The uses of a value that is refused are left out."""
    crosser, seen = Crosser(seed), set()
    check = checker(standard_library(), declarations=tables.DECLARATIONS)
    while True:
        for place, text in enumerate(crosser.family()):
            if text in seen:
                continue
            seen.add(text)
            yield (crossing := judged(check, text))
            if place == 0 and crossing.refusal is not None:
                break


def judged(check: Callable[[str], None], text: str) -> Crossing:
    try:
        check(text)
    except (Refused, ParseError) as refusal:
        return Crossing(text, str(refusal).splitlines()[0])
    except ChopChopError as mistake:
        raise AssertionError(f"the rules fail on {text}") from mistake
    return Crossing(text, None)


def compiled(compiler: CompilerProcess, texts: Sequence[str]) -> dict[str, str]:
    """The first error of each text that has one. They are compiled as the lines of one file."""
    lines = [text.replace("function f", f"function f{n}", 1) + "\n" for n, text in enumerate(texts)]
    ends = list(itertools.accumulate(map(len, lines)))
    errors = compiler.errors("".join(lines))
    if len(texts) > 1 and any(error.get("syntactic") for error in errors):
        # An error of syntax hides all others, and can spill into the next line.
        first = min(bisect.bisect(ends, errors[0]["offset"]), len(texts) - 1)
        parts = texts[:first], texts[first : first + 1], texts[first + 1 :]
        return {
            text: error
            for part in parts
            if part
            for text, error in compiled(compiler, part).items()
        }
    return {
        texts[
            min(bisect.bisect(ends, error["offset"]), len(texts) - 1)
        ]: f"TS{error['code']} {error['message']}"
        for error in reversed(errors)
    }


def verdicts(
    programs: Iterable[Crossing], refused_too: bool = False
) -> Iterator[tuple[Crossing, str | None]]:
    """Each program with the compiler's first error. It sees refused ones only if `refused_too`."""
    with tempfile.TemporaryDirectory() as folder:
        compiler = standard_compiler(Path(folder), tables.DECLARATIONS)
        programs = iter(programs)
        while batch := list(itertools.islice(programs, _BATCH)):
            errors = compiled(compiler, [text for text, why in batch if refused_too or why is None])
            yield from ((crossing, errors.get(crossing.text)) for crossing in batch)
        compiler.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--losses", action="store_true", help="also group the refused that compile")
    options = parser.parse_args()
    programs = itertools.islice(crossings(options.seed), options.programs)
    counts: Counter[str] = Counter()
    losses = defaultdict(list)
    for (text, refusal), error in verdicts(programs, options.losses):
        if refusal is None:
            counts["accepted, and ILL-TYPED" if error else "accepted, and well-typed"] += 1
            if error:
                print(f"ILL-TYPED {text}\n    {error[:160]}", flush=True)
        elif options.losses and not error:
            counts["refused, but well-typed"] += 1
            losses[re.sub(r'"[^"]*"', "…", refusal)[:60]].append(text)
        else:
            counts["refused"] += 1
    for reason, texts in sorted(losses.items(), key=lambda item: -len(item[1])):
        print(f"{len(texts):6} lost: {reason}\n       {min(texts, key=len)}")
    for name, count in sorted(counts.items()):
        print(f"{count:6} {name}")
    return "accepted, and ILL-TYPED" in counts


if __name__ == "__main__":
    sys.exit(main())
