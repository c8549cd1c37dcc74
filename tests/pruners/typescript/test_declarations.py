import pytest

from benchmarks.typescript_fuzz import DECLARATIONS
from chopchop import ChopChopError, Recipe
from chopchop.pruners.typescript import well_typed


@pytest.mark.parametrize(
    ("program", "accepted"),
    [
        ("const name: string | undefined = find(1)?.boss?.name;", True),
        ("const u = find(1); if (u && u.role === 'admin') save(u, { force: true });", True),
        ("save({ id: 1, name: 'a', role: 'guest' });", True),
        ("function f(s: Shape): number { return s.kind === 'box' ? s.w : s.r; }", True),
        ("pick([find(1)!]).name.length;", True),
        ("find(1).name;", False),
        ("find(1)!.email;", False),
        ("find(1)!.id = 2;", False),
        ("find(1)!.role = 'root';", False),
        ("save({ id: 1, name: 'a' });", False),
        ("save(find(1)!, { forced: true });", False),
        ("function f(s: Shape) { if (s.kind === 'box') s.r; }", False),
        ("let find = 1;", False),
    ],
)
def test_a_program_uses_the_declared_api_as_tsc_allows(with_api, tsc, program, accepted):
    assert (tsc.errors(program, DECLARATIONS) == []) == accepted
    assert with_api.accepts(program) == accepted


def test_an_invented_member_is_refused_at_its_first_impossible_letter(with_api):
    program = "find(1)!.nickname;"
    explanation = with_api.explain(program)
    assert explanation.offset == program.index("nickname") + 1
    assert 'has no member "nickname"' in explanation.reason


def test_declarations_may_be_written_as_in_a_d_ts_file():
    constraint = well_typed(
        """\ufeff/** A page of results. */\r
        export interface Page<T> extends Sized {\r
          items: T[]
          next(): Page<T> | undefined
        }
        interface Sized { readonly size: number, [key: number]: string }
        export type Order =
          | "new"
          | "old"
        declare function search(text: string): Page<string>
        declare function search(text: string, order: Order): Page<number>
        declare var limit: number"""
    )
    assert constraint.accepts("search('a').next()?.items[0].length; search('a').size + limit;")
    assert constraint.accepts("search('a', 'old').items[0].toFixed();")
    assert not constraint.accepts("search('a', 'newest');")


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        ("declare function f(): Missing;", 'in "f": the type "Missing" is not declared'),
        ("declare function f(: number;", "line 1, column 20"),
        ("interface A { a: number }\nclass B {}", "line 2, column 6"),
        ("function f(): void {}", "no statement or function with a body"),
        ("interface Map { a: number }", 'the type "Map" is already declared'),
        ("declare const Math: number;", "the name is already taken"),
        ("type A = A[];", "defined by itself"),
        ("interface A extends B {} interface B extends A {}", "extends itself"),
        ("declare const m: Map<string>;", "takes 2 type argument"),
        (["declare const n: number;"], "must be TypeScript in a string"),
    ],
)
def test_wrong_declarations_are_an_error_that_names_the_cause(declarations, message):
    with pytest.raises(ChopChopError, match=message):
        well_typed(declarations)


@pytest.mark.parametrize(
    "written", ["function area(r: number): number", "area(r: number): number {"]
)
def test_a_required_function_must_be_defined_with_its_signature(written):
    constraint = well_typed(defines=written)
    assert constraint.accepts("const pi = 3; function area(r: number): number { return pi * r; }")
    assert constraint.accepts("area(1); function area(r: number): number { return r; }")
    assert '"area" is not defined' in constraint.explain("const pi = 3;").reason
    assert not constraint.realizable("function area(r: s")
    assert not constraint.realizable("const area ")
    assert not constraint.realizable(
        "function area(r: number): number { return r; } function area("
    )
    assert constraint.complete("").startswith("function area(r:number):number{")


@pytest.mark.parametrize(
    "written", ["function f(n: number)", "function f(n): void", "f(): Missing", ""]
)
def test_a_wrong_signature_is_an_error(written):
    with pytest.raises(ChopChopError, match="defines"):
        well_typed(defines=written)


def test_the_recipe_builds_the_constraint_and_tells_the_model():
    recipe = Recipe.named("typescript")
    given = {"declarations": "declare const n: number;", "defines": "function f(): number"}
    assert recipe.from_json(given).accepts("function f(): number { return n; }")
    assert all(text in recipe.prompt("Write it.", **given) for text in given.values())
