"""The whole language, a line at a time, held to `tsc` as a checker and as a constraint."""

from pathlib import Path

import pytest

from chopchop import Constraint
from chopchop.pruners.typescript import grammar


def programs(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("#")]


WELL_TYPED, ILL_TYPED = programs("well_typed.txt"), programs("ill_typed.txt")


def test_what_tsc_accepts_is_accepted(typed, passes):
    assert [text for text in WELL_TYPED if not (passes(text) and typed.accepts(text))] == []


def test_what_tsc_refuses_is_refused(typed, passes):
    assert [text for text in ILL_TYPED if passes(text) or typed.accepts(text)] == []


def test_the_tables_have_the_verdicts_of_tsc(tsc):
    assert [text for text in WELL_TYPED if tsc.errors(text)] == []
    assert [text for text in ILL_TYPED if not tsc.errors(text)] == []


@pytest.mark.parametrize(
    "program",
    [
        "namespace Shapes {} namespace Shapes {}",
        "declare global {}",
        '/// <reference lib="dom" />\n',
        "// @ts-expect-error\nconst n: number = '';",
        "type T = import('a').T;",
        "export = 1;",
        "@sealed class A {}",
        "class A { static { } }",
        "function f() { return () => arguments; }",
        "const A = class {};",
        "function f<const T>(x: T) {} f([1]);",
        "declare function f(): number;",
        "interface A {} interface A {}",
        "function f() {} f.count = 0;",
        "function f<T>(x: T, g: (x: T) => void) {} f(() => 1, x => x());",
        "function id<T>(x: T) { return x; } const f = id<number>;",
        "function f(a: number[]) { return a.pop(), a; }",
        "const a = [1, ,];",
        "class A { #x = 1; f(o: object) { return #x in o; } }",
        "const n = Math. PI;",
        "const f = (x: number)  => x;",
        "const n = 1 /* one */ as number;",
        "const ชื่อ = 1;",
        "const \\u0061 = 1;",
    ],
)
def test_what_is_not_supported_is_reported_as_such(typed, program):
    assert "not supported" in typed.explain(program).reason


@pytest.mark.parametrize("program", ["const n = 1 +;", "f(1,,2);", "const = 1;", "let a = 2 × 3;"])
def test_a_plain_mistake_of_syntax_is_not_called_unsupported(typed, program):
    assert "not supported" not in typed.explain(program).reason


@pytest.mark.parametrize("sequel", ["", " o;", "\no;", "o;", " let a;"])
def test_a_statement_that_is_refused_after_its_end_has_its_reason(typed, sequel):
    circle = "const o = { a() { return this.b(); }, b() { return this.a(); } };"
    assert "depends on itself" in typed.explain(circle + sequel).reason


def test_every_letter_that_a_name_may_have_is_a_letter_to_tsc(tsc):
    syntax = Constraint(grammar())
    letters = [chr(code) for code in range(0x80, 0xD800) if syntax.realizable(f"let {chr(code)}")]
    assert set("ßéñλжאبのカ名한") <= set(letters)
    assert tsc.errors("".join(f"let {letter * 2};" for letter in letters)) == []


@pytest.mark.parametrize(
    "prefix",
    [
        "function f(n: number): number { return g(n, 1) + h(n); } function g(",
        "function f(x: Later<number>) { return x.y; }",
        "class A { x: number; f() { return this.g(",
        "class A { f(): number { return this.g(1, 2) + 1; } private g(x: number",
        "interface I { a: number; m(): void } class A implements I { b: string; constructor(",
        "function f(a: number[]): number { return a.reduce((s, x) => s.foo",
        "function f(a: number[]) { const r = []; for (const x of a) { if (r[0]",
        "function f(a: string[]) { let p: string | null = null; while (a) { if (p) { p.length",
        "function f(b: boolean) { if (b) { [1].map(() => b === false",
        "function f(c: boolean) { let x: number | null = 0; while (c) { x + 1; x = null; ",
        "function f(a: string): void; function f(a: number",
        "class Map {",
        "export const f = () => g(1); export function g(s: string): number",
        "function f() { let n: number; const next = () => n++;",
        "function f() { // @ts-i",
        "namespace N { export class A { f(): N.",
        "function f() { start({ retries: 3, onDone: result =>",
        "function f() { return new Client({ log(line)",
        "function f() { app.use([request =>",
        "class A { f() { return this.#größe + this.höhe + breite_ü",
    ],
)
def test_text_that_relies_on_later_text_can_be_finished(typed, tsc, prefix):
    assert tsc.errors(typed.complete(prefix)) == []
