"""Properties, with the real compiler as the oracle."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.typescript_fuzz import DECLARATIONS, Walker, real_programs, walks
from benchmarks.typescript_samples import compositions, mutants
from chopchop import Limits, Vocabulary
from chopchop.pruners.typescript import well_typed
from chopchop.pruners.typescript.library import standard_library

TYPES = st.recursive(
    st.sampled_from(
        [
            "number",
            "string",
            "boolean",
            "any",
            "unknown",
            "undefined",
            "null",
            "true",
            "1",
            "'a'",
            "{}",
        ]
    ),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({0})[]",
                "{0} | {1}",
                "[{0}, {1}]",
                "((x: {0}) => {1})",
                "{{ p: {0}; q?: {1} }}",
                "Record<string, {0}>",
                "Set<{0}>",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=3,
)


@settings(max_examples=30)
@given(TYPES, TYPES, st.sampled_from(["b = a", "a === b", "b = a as {1}", "if (a) b = a"]))
def test_types_are_related_only_if_tsc_agrees(passes, tsc, source, target, use):
    program = f"function f(a: {source}, b: {target}) {{ {use.format(source, target)}; }}"
    assert not passes(program) or tsc.errors(program) == []


_VALUES = st.sampled_from(["n", "s", "a", "x", "0", "[]", "{}", "null", "[x]", "true", "[n, s]"])
_WRITTEN = st.sampled_from(["", "", ": any", ": unknown", ": string", ": number | string", ": {}"])
_CALLBACKS = st.sampled_from(["String", "Boolean", "parseInt", "Array.isArray", "x"]) | st.builds(
    "(y{}, z{}){} => ({})".format, _WRITTEN, _WRITTEN, _WRITTEN, _VALUES | st.just("y")
)
_CALLS = ["{0}.reduce({1}, {2})", "{0}.filter({1})", "{0}.flatMap({1})", "Array.of({0}, {2})"]
_USES = ["n = {}", "s = {}", "{}.map(y => y)", "{}[0].length", "{} === s"]


@settings(max_examples=40)
@given(st.sampled_from(_CALLS), st.sampled_from(["a", "[x]", "[n, s]"]), _CALLBACKS, _VALUES)
def test_type_arguments_are_inferred_as_tsc_does(passes, tsc, call, array, callback, value):
    start = "function f(n: number, s: string, a: number[], x: any) { "
    uses = [use.format(call.format(array, callback, value)) + "; " for use in _USES]
    accepted = [use for use in uses if passes(start + use + "}")]
    assert not accepted or tsc.errors(start + "".join(accepted) + "}") == []


@settings(max_examples=30)
@given(TYPES)
def test_a_type_fits_itself_and_its_unions(passes, type_):
    assert passes(f"function f(a: {type_}, b: ({type_})[]): {type_} | 2 {{ b[0] = a; return a; }}")


@settings(max_examples=30)
@given(
    st.lists(
        st.sampled_from([*"az09-^$.*+?|()[]{},", "\\d", "\\1", "(?:", "{2,1}", "[a-c]"]), max_size=5
    )
)
def test_a_pattern_is_accepted_only_if_tsc_accepts_it(typed, tsc, pieces):
    program = f"/a{''.join(pieces)}/g;"
    assert not typed.accepts(program) or tsc.errors(program) == []


@pytest.mark.parametrize(
    ("way", "count", "budgets"), [("through_masks", 1, [6]), ("then_finished", 10, [30])]
)
def test_random_walks_finish_and_are_well_typed(tsc, way, count, budgets):
    with_api = well_typed(DECLARATIONS, limits=Limits(witness_steps=1500))
    walk = getattr(Walker.of_fragments(), way)
    found = list(walks(with_api, walk, real_programs(None), range(count), budgets))
    assert [walk.text for walk in found if not walk.finished] == []
    assert [walk.text for walk in found if tsc.errors(walk.text, DECLARATIONS)] == []


def test_no_ill_typed_mutant_is_accepted(passes, tsc):
    accepted = [text for text in mutants(real_programs(None), range(80)) if passes(text)]
    assert 5 < len(accepted) < 60
    assert [text for text in accepted if tsc.errors(text)] == []


def test_what_is_composed_from_templates_is_well_typed(with_api, tsc):
    composed = list(compositions(with_api, range(8)))
    assert len(composed) > 4
    assert [text for text in composed if tsc.errors(text, DECLARATIONS)] == []


def test_every_cut_of_a_program_has_a_well_typed_witness(typed, tsc):
    for program in real_programs(None)[::7]:
        for cut in range(0, len(program), 29):
            assert tsc.errors(typed.complete(program[:cut])) == [], program[:cut]


_SCENE = "function f(n: number, s: string, u: undefined, a: number[], m?: string): number { "


@pytest.mark.parametrize(
    "text",
    [
        *("later(void", "later(a.filter(false", "n | true\t", "n === s\n", "s < u!", "s in u "),
        "return 0 } function g(): [number, number[]] { 1 < in",
        "const g = () => s.split('').reduce((counts, letter) => { counts[letter] ",
    ],
)
def test_an_awkward_prefix_has_a_well_typed_witness(typed, tsc, text):
    assert tsc.errors(typed.complete(_SCENE + text)) == []


def test_a_short_search_turns_to_the_reading_that_a_cast_can_mend(tsc):
    start = "function f(t: [number, number]): [number, number] { return t.map((value, index"
    assert tsc.errors(well_typed(limits=Limits(witness_steps=1000)).complete(start)) == []


@pytest.mark.parametrize(
    "text",
    [
        *("1 as (2)\n", "a.map(x  =", "while (m ?? ", "s[a ?? ", "++a?", "return s ?? "),
        *("[].push(n", "[].includes(", "return a[0] ?? n ===", "s = m ?? n | "),
        *("(x = 1, [y", "let g = (x: undefined = ", "a.map((x: string)", "Math[n = ", "Math[{"),
    ],
)
def test_a_prefix_is_refused_unless_something_mends_it(typed, tsc, text):
    assert typed.realizable(_SCENE + text[:-3])
    assert not typed.realizable(_SCENE + text) or tsc.errors(typed.complete(_SCENE + text)) == []


@pytest.mark.parametrize("opening", ["", "function f(): number {"])
def test_the_work_for_a_statement_does_not_grow_with_those_before_it(opening):
    vocabulary = Vocabulary([bytes([byte]) for byte in range(128)] + [None], [128])

    def calls_after(count):
        before = "".join(f"let v{n} = {n}; if (v{n}) {{ const w = v{n}; }}\n" for n in range(count))
        matcher = well_typed().matcher(vocabulary, prefix=opening + before + "let a = 0; a;")
        calls = []
        sys.setprofile(lambda frame, event, _: calls.append(event == "call"))
        try:
            for byte in b"let z=a;z;":
                assert matcher.mask()[byte]
                matcher.advance(byte)
        finally:
            sys.setprofile(None)
        return sum(calls)

    calls_after(5)  # The lexer's states are built once.
    assert calls_after(50) < 1.2 * calls_after(5)


@pytest.mark.parametrize("operator", ["<=", "+", "-", "===", "&&", "??", "in"])
def test_an_operand_of_type_never_is_accepted_only_if_tsc_accepts_it(passes, tsc, operator):
    accepted = 0
    for other in ["n", "s", "a", "b", "[][0]", "[n]"]:
        for left, right in [("[][0]", other), (other, "[][0]")]:
            program = "function f(n: number, s: string, a: any, b: boolean): void "
            program += f"{{ console.log({left} {operator} {right}); }}"
            if passes(program):
                assert tsc.errors(program) == [], program
                accepted += 1
    assert accepted or operator in ("??", "in")


@pytest.mark.parametrize(
    ("body", "is_well_typed"),
    [
        ("s ?? undefined ?? 0", False),
        ("s ?? 0 ?? 1", False),
        ("s ?? a[0] ?? 0", True),
        ("pick([])!.toString", False),
        ("a.map(n => { throw 0; })[0]!.toString()", False),
        ("+pick(x)", False),
        ("save ?? save as 5[]", False),
        ("if (typeof f === 'string') f.toString().length + (f as number)", False),
        ("new Date(undefined)", False),
        ("new Date().getTime() - new Date(s).getTime()", True),
        ("const [p, q] = [1]!", False),
        ("s + pick([1])", True),
        ("a.find(x) as null", False),
        ("a.filter(x).length", True),
        ("new Set(x as string | number[])", False),
        ("Array.from(x as string | string[])", True),
        ("const b: number[] = [...new Set()]", False),
        ("const b: number[] = [...Array.from(x)]", False),
        ("Math.max(...new Set())", False),
        ("Math.max(...Object.values({}))", False),
        ("for (const n of new Set()) n + 1", False),
        ("+a.at(0)?.toFixed!.name", False),
        ("+a.at(0)?.toFixed()!?.length", True),
        ("+a.at(0)?.toFixed()![0].length", False),
        ("let u: number | null = null; s = u!", False),
        ("let u: number | null = null; s = u!.toFixed(); s = (u)!", True),
        ("let u; s = u!.trim(); const v = u!", True),
        ("const u = a.at(0); if (u === undefined) s = u!", False),
        ("+(a.at(0)?.toFixed()!).length + a.at(0)?.valueOf()!", True),
        ("const k: unknown = x; k ?? 0; k.toString()", False),
        ("let r = []; [r[0], s] = ['a', 'b']", False),
        ("let r = []; r[0] = 1; [a[0], s] = [r[0], 'b']", True),
        ("const weak: { n?: number } = a.keys()", False),
        ("a.reduce((sum: number) => s, x)", False),
        ("a.reduce(parseInt, x)", False),
        ("a.reduce((sum?: string) => s, x).length", False),
        ("a[0] = a.reduce((sum: string, n) => sum + n, x)", False),
        ("s = a.reduce((sum: string, n) => sum + n, x)", True),
        ("s = a.reduce((sum: any, n: any) => sum > n, true)", False),
        ("a.reduce((sum, n): any => s, []).map(y => y)", False),
        ("a.reduce((all, n): number[] => [...all, n], []).map(y => y)", True),
        ("a.reduce((sum: number | string, n: number) => s, 0).toString()", True),
        ("a.reduce(() => a, {})", False),
        ("a.filter(x)[0] === s", False),
        ("s = a.reduce(String, undefined)", False),
        ("a.filter(Array.isArray)[0].length", False),
        ("[1, a].filter(Array.isArray)[0].length", True),
        ("a[0] = [x].reduce((sum: string) => sum, s)", False),
        ("for (; x; s, x++) {}", False),
        ("for (x + 1, x = 0; x; ) {}", False),
        ("for (x = 0, s; x; x++, s, s) for (a.pop(), s; x; --x, s) for (s; x; s) {}", True),
    ],
)
def test_nullishness_and_inference_are_those_of_tsc(with_api, tsc, body, is_well_typed):
    program = f"function f(s: string, a: number[], x: any) {{ {body}; }}"
    assert (not tsc.diagnostics(program, DECLARATIONS)) == is_well_typed
    assert with_api.accepts(program) == is_well_typed


def test_a_global_is_tested_and_narrowed_only_as_tsc_allows(passes, tsc):
    names = [name for name, symbol in standard_library().globals.items() if symbol.value][::4]
    uses = ["{0} ? 1 : 0;", "if (typeof {0} === 'object') {0}.toString();", "[1].map({0});"]
    uses += ["1 || {0} ? 1 : 0;", "{0} && 1;", "if (1 && ({0})) {{}}"]
    programs = [use.format(name) for name in names for use in uses]
    accepted = list(filter(passes, programs))
    assert accepted and [program for program in accepted if tsc.errors(program)] == []
