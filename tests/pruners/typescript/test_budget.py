"""Whatever is picked from the masks, a program that `tsc` accepts ends inside the budget."""

import random

import pytest

from chopchop import Vocabulary

# Walks take these, which open most kinds of nesting. An ending may need any other character.
WORDS = [
    *'0nsfab (){}[];:,.?=+!"/*\n',
    *["let ", "const ", "if (", "while (", "return ", "return", "function ", "function", "..."],
    *["any", "number", "string", "length", "Math", "max", "name", "=>", "===", "&&"],
]
TOKENS = [word.encode() for word in dict.fromkeys([*WORDS, *map(chr, range(32, 127))])]
VOCABULARY = Vocabulary(TOKENS, [len(TOKENS)])
PREFIXES = [
    "",
    "function f(n: number, s: string): number {\n",
    "function f(a: number[]): string {\n  return ",
    "let n = 0;\nconst b = [n];\nfor (const a of b) { if (",
]


def walk(typed, seed, spare):
    """The end token is taken only when nothing else is allowed."""
    rng, prefix = random.Random(seed), PREFIXES[seed % len(PREFIXES)]
    budget = len(typed.matcher(VOCABULARY, prefix=prefix).witness()) + spare
    matcher = typed.matcher(VOCABULARY, budget, prefix=prefix)
    for _ in range(budget):
        if not len(allowed := matcher.mask()[:-1].nonzero()[0]):
            break
        matcher.advance(rng.choice([token for token in allowed if token < len(WORDS)] or allowed))
    assert matcher.is_complete, matcher.text
    return matcher.text.decode()


def check(typed, tsc, seeds):
    for seed in seeds:
        program = walk(typed, seed, spare={1: 30, 2: 250}.get(seed % 20, seed % 7))
        assert tsc.errors(program) == [], program


def test_a_few_walks_finish(typed, tsc):
    check(typed, tsc, range(16))


@pytest.mark.large
@pytest.mark.parametrize("start", range(0, 1000, 100))
def test_a_thousand_walks_finish(typed, tsc, start):
    check(typed, tsc, range(start, start + 100))


def test_an_ending_finishes_a_known_name_and_does_not_declare_its_half(typed):
    start = "function f(maskedValue: number): number { return masked"
    assert typed.complete(start) == start + "Value}"


@pytest.mark.parametrize(
    ("start", "ending"),
    [
        ("function f(list1: number[]): number { return 1 * list", "1.length}"),
        ("function f(): number { if", "(0){}return 0}"),
        ("function f(): number", "{return 0}"),
        ("function f(): number { return helper(1", ")}var helper:any"),
    ],
)
def test_an_ending_makes_no_needless_debt(typed, start, ending):
    assert typed.complete(start) == start + ending


@pytest.mark.parametrize(
    "start",
    [
        "function f(): string { return x*y",
        "function f(): number { return later<number>(1)",
        "function f(): number[] { const seen = new Queue<string>",
        "function f(a: number[]): number[] { return sorted(a).map(x => x",
        "function f(): number[] { return numbers.filter(x => x",
        "function f() { emitter.on('a', x => x",
        "function f(s: string) { for (i = 0; i < s.",
        "function f(m: number): boolean { let maskedValue = n & m; return masked",
        "function f(keys: number[]) { counts[keys",
        "console.log(sorted([1]).map(x => x",
        "function f() { let timer: NodeJS.Timeout",
        "function f(s: string) { return s.trim && ",
        "function f(): string { return later satisfies 'a'[Key",
        "function f() { register({ run({",
        "function f() { const stack: Stack<char> = []; stack.some(s => s",
        "function f(n: number): number { return 1 / g(n); } function g(n: number) {",
        "function f(n: number): number { return g(n); } function g(n: number) { if (n) { return",
    ],
)
def test_a_debt_is_paid_with_a_type_that_suits_its_use(typed, tsc, start):
    assert tsc.errors(typed.complete(start)) == []


@pytest.mark.parametrize(
    "start",
    ["(..", "const counts = {}; counts[", "function f() { f[", "[1] as (a:", "'a'?.trim &&"],
)
def test_what_no_ending_could_mend_is_refused_at_once(typed, start):
    assert not typed.realizable(start)
