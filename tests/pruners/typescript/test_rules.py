"""One program for each rule. A `▶` stands before the first character that cannot be."""

# ruff: noqa: E501
import pytest

from benchmarks.typescript_fuzz import real_programs
from chopchop import Constraint
from chopchop.pruners.typescript import grammar, well_typed

WELL_TYPED = r"""
const a = [3, 1].map(x => x * 2).filter((x, i) => x > i).sort((x, y) => x - y); a[0].toFixed();
const s: string = ["a"].reduce((all, x) => all + x.length, "");
const n: number = ["a"].reduce((sum, x) => sum + x.length, 0);
const pairs: [number, string][] = [1].map(x => [x, `${x}`]);
const m = new Map([["a", 1]]); for (const [k, v] of m) { k.length + v; }
const set: Set<number> = new Set(); [...set.add(1)][0].toFixed();
const grid = Array.from({ length: 2 }, (_, i) => new Array<number>(i).fill(0)); grid[0][0]++;
const c: Record<string, number> = {}; c["a"] = (c.a ?? 0) + 1; for (const k in c) c[k]--;
const a = [1]; for (const i in a) { a[i] += 1; }
let a = 1, b = 2; [a, b] = [b, a]; const { x } = { x: a }; x.toFixed();
function f(u: string | null): number { if (!u) { return 0; } return u.length; }
function f(u?: number[]): number { return u?.length ? u[0] : 0; }
function f(v: number | string) { return typeof v === "string" ? v.length : v.toFixed(); }
function f(v: number | number[]): number { return Array.isArray(v) ? v[0] : v; }
function f(v: unknown): number { return typeof v === "number" ? v : 0; }
function f(a: (number | null)[]): number[] { return a.filter(x => x !== null); }
function f(d: "l" | "r"): number { switch (d) { case "l": return -1; case "r": return 1; } }
function f(s: string) { let m; while ((m = /a+/g.exec(s)) !== null) { m[0].length; } }
function f(s: string) { for (let i = 0; s[i] === "a"; ) { i++; if (s[i] === "b") return; } }
function f(a: number[]) { let best: number | null = null; for (const x of a) if (best === null || x > best) best = x; }
function f(a: number[]): number[] { const r = []; for (const x of a) r.push(x); return r; }
function f(n: number): number { let x: number; if (n) x = 1; else x = 2; return x; }
function f(n: number): number { if (n) return 1; throw new Error("no"); }
function f(n: number, by = 2, ...more: number[]) { return Math.max(n * by, ...more); } f(1) + f(1, 2, 3);
const visit = (n: number) => { if (n) visit(n - 1); }; visit(3);
function f(n: number): boolean { return n === 0 || odd(n - 1); } function odd(n: number): boolean { return !f(n); }
function f(): void { g([1, 2]); } function g(p: [number, number]): void { p[1]; }
let a = 1⏎let b = a⏎++b⏎if (a) b--⏎else { b = 0 }⏎const c = a⏎  + b
let n = 9; while ((n /= 2) > 1); for (let i = 0, j = 1; i < j; i++, j--) {}
const big = 8 / 2 / 2, pattern = /[/a-z]+\/(b|c){1,2}$/gi; pattern.test(`${big}}`);
const deep: Array<Array<number>>= [[1], []]; (deep as any).anything.at.all;
let k = 0; k += k > 0 ? 1 : -1; k *= "a".length as number;
true.toString(); [true][0].valueOf().toString();
"""

ILL_TYPED = r"""
let count = 1; let twice = count + co▶st;
let letter = 1; letx ▶= 1;
function f(n: number): number { if (n) { return 1; } ▶}
function f(total: string): number { return 2 * total▶; }
function f(n: number) { if (n === 0) { if (n === 1▶) {} } }
function f(n: number) { const zero = n === 0; if (zero) { n === 1▶; } }
function f(a: number[], i: number) { if (a[i] === 0) { a[i] === 1▶; } }
function f(b: boolean) { if (b) { let c = b; c = false▶; } }
function f(b: boolean) { if (b) { [1].map(() => b === false); } ▶}
function f(n: number) { return n & 1 ▶== 0; }
function f(n: number) { return n - ▶!n; }
function f(n: number) { n.▶length; }
function f(u: string | undefined) { u▶.length; }
function f(t: [number, string]) { t[2▶]; }
function f(t: [number, string]) { t.reduce((x, y) => [...x], t▶); }
function f(c: boolean) { let x: number | undefined = 0; while (c) { x + 1; x = undefined; ▶} }
function f(c: boolean) { let x: number | undefined = 0; while (c) { const y = x ?? 1; x = y; ▶} }
function f() { let x; x +▶= "a"; }
function f() { switch ({}) { case 1▶: } }
function f(a: number, b: number) { console.log(a < b, a > ▶(b)); }
function f(): number { return g(1); } function g(s: string▶): number { return 1; }
function f(): number { return g(1); }▶
const x = 1; { x; let x▶ = 2; }
const x = 1; x +▶= 1;
let x: number; x▶;
const r = []; r▶;
[1].filter(x => x === 1).push(2▶);
[1].sort((a, b) => a > b▶);
const p: { x: number } = { x: 1, y: 2 }▶;
while ({}▶) {}
1 | un▶defined;
Set["a"▶];
function f(u: unknown) { u▶.length; }
function f(a: any) { a ?? a &▶& a; }
[1, 2, 3] as [number, number]▶;
let n = 0; if (n) if (n === 1) n++; else n === 1; else break▶;
if ("a"▶) {}
if (1) ▶;
let i = 0; i⏎++▶;
const f = (n: number)⏎▶=> n;
/[z-▶a]/;
/(a▶/;
// @ts-▶expect-error
/// <re▶ference path="a.ts" />
"""


def programs(table):
    return [line.replace("⏎", "\n") for line in table.strip().splitlines()]


@pytest.mark.parametrize("program", programs(WELL_TYPED))
def test_a_well_typed_program_is_accepted(typed, tsc, program):
    assert tsc.errors(program) == []
    assert typed.explain(program) is None


@pytest.mark.parametrize("marked", programs(ILL_TYPED))
def test_an_ill_typed_program_is_refused_where_it_goes_wrong(typed, tsc, marked):
    program = marked.replace("▶", "")
    assert tsc.errors(program)
    assert typed.explain(program).offset == marked.index("▶")


@pytest.mark.parametrize("marked", programs(ILL_TYPED))
def test_the_text_before_a_refusal_can_be_finished(typed, tsc, marked):
    assert tsc.errors(typed.complete(marked[: marked.index("▶")])) == []


def test_the_shipped_programs_are_well_typed(typed, tsc):
    shipped = real_programs(None)
    assert len(shipped) == 20
    assert [p for p in shipped if tsc.errors(p) or not typed.accepts(p)] == []


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ("let count = 1; cost;", '"cost" is not declared'),
        (
            "function f(total: string) { return 2 * total; }",
            '"total" is a string, and an operand of arithmetic must be a number',
        ),
        ("function f(): number {}", "this function must return a number on every path"),
        ("let n: number; n;", '"n" is used before it is assigned'),
        ("[1].size;", 'a number[] has no member "size"'),
    ],
)
def test_a_refusal_says_why(typed, program, reason):
    assert reason in typed.explain(program).reason


def test_without_forward_calls_a_name_in_a_function_is_refused_at_its_first_impossible_letter(
    typed,
):
    program = "function f(count: number): number { return cost; }"
    assert typed.realizable(program) and '"cost" is not declared' in typed.explain(program).reason
    assert well_typed(forward_calls=False).explain(program).offset == program.index("cost") + 2


def test_the_grammar_alone_checks_no_types():
    syntax = Constraint(grammar())
    assert syntax.accepts("let n: number = unknown.name('a');")
    assert not syntax.accepts("letter n = 1;")


@pytest.mark.parametrize(
    "program",
    [
        "let n = " + "(" * 400 + "1" + ")" * 400,
        "let n = 1" + " + 1" * 600,
        "{" * 300 + "}" * 300,
        "let " + "n" * 3000 + " = 1",
    ],
    ids=["parentheses", "sum", "blocks", "name"],
)
def test_depth_is_no_limit(typed, program):
    assert typed.accepts(program)


def test_a_type_that_doubles_with_each_line_is_refused(typed):
    lines = [f"const a{n + 1} = {{ p: a{n}, q: a{n} }};" for n in range(40)]
    assert typed.accepts("const a0 = 0;" + "".join(lines[:8]))
    assert not typed.accepts("const a0 = 0;" + "".join(lines))
