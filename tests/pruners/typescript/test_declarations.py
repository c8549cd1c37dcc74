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


LIBRARY = """\
/// <reference types="node" />
import { EventEmitter } from "events";
export declare class Queue<T> extends Base {
    private items;
    constructor(limit?: number);
    get size(): number;
    push(...items: T[]): this;
    static of<U>(item: U): Queue<[...U[], U]>;
}
export declare abstract class Base { readonly id: symbol }
export declare class Job extends EventEmitter { name: string }
export declare const enum Level { Low = 1, High = 2 }
export interface Options {
    level: Level
    target: HTMLElement
    [key: `x-${string}`]: unknown
}
export interface Request { url: string; body?: Buffer }
export interface Request { retry(): Promise<void> }
declare function send(request: Request): number;
export declare const job: Job, VERSION = "1";
declare function send(url: string): string;
export declare namespace send { const calls: number }
export { send as post };
export default send;
"""


@pytest.fixture(scope="module")
def library():
    with pytest.warns(UserWarning) as warned:
        typed = well_typed(LIBRARY)
    return typed, [str(warning.message) for warning in warned]


def test_one_warning_lists_what_was_skipped(library):
    [warning] = library[1]
    assert [line.strip().split(": ")[:2] for line in warning.splitlines()[1:]] == [
        ["line 2", 'import {EventEmitter} from "events"'],
        ["line 8", "Queue.static of"],
        ["line 13", "Options"],
        ["line 18", '"Buffer" is not declared'],
        ["line 23", "namespace send"],
    ]


@pytest.mark.parametrize(
    ("program", "accepted"),
    [
        ("new Queue<1>().push(1).size + Level.High + job.name.length + VERSION.length;", True),
        ("send({ url: send('a'), async retry() {} }).toFixed(); post('a').length;", True),
        ("new Queue().id.description;", True),
        ("send({ url: 'a' });", False),
        ("new Queue().items;", False),
        # What was skipped can be neither used nor left out.
        ("Queue.of(1);", False),
        ("send({ url: 'a', async retry() {}, body: 1 });", False),
        ("const options: Options = { level: Level.Low };", False),
        ("const other: Job = { name: 'a' };", False),
        ("job.invented;", False),
    ],
)
def test_the_rest_of_an_ordinary_file_is_of_use(library, program, accepted):
    assert library[0].accepts(program) == accepted


def test_a_script_adds_to_the_interfaces_of_the_library(tsc):
    declarations = "interface Array<T> { last(): T } interface Promise<T> { foo: number }"
    typed = well_typed(declarations)
    for program in ("[1].last().toFixed();", "let p: Promise<1> = { foo: 1 };", "[1].last().a;"):
        assert typed.accepts(program) == (not tsc.errors(program, declarations))


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        ("\ndeclare function f(: number;", r"line 2: this \( is never closed"),
        ("declare const s: 'a;", "line 1: this ' has no partner"),
        ("function f(): void {}", '"f" has a body'),
        ("declare const n: 1;\nconsole.log(n);", "line 2: only declarations"),
        ("declare const Math: number;", 'has a value "Math" already'),
        (["declare const n: number;"], "must be TypeScript in a string"),
    ],
)
def test_wrong_declarations_are_an_error_that_names_the_cause(declarations, message):
    with pytest.raises(ChopChopError, match=message):
        well_typed(declarations)


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        ("declare function f(): Missing;", '"Missing" is not declared'),
        ("declare function f(a number): void;", "f: its syntax is wrong"),
        ("type A = A | 1;", "defined by itself"),
        ("interface A extends B {} interface B extends A {}", "extend itself"),
        ("declare const m: Map<string>;", "2 type argument"),
    ],
)
def test_a_wrong_declaration_is_skipped_with_its_cause(declarations, message):
    with pytest.warns(UserWarning, match=message):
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
