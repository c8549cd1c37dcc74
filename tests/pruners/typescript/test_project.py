"""`well_typed(project=...)` on a small project with made-up packages."""

import json
import pickle

import pytest

from chopchop import ChopChopError
from chopchop.cli import main
from chopchop.pruners.typescript import well_typed
from chopchop.pruners.typescript.project import TypeScriptProject
from chopchop.pruners.typescript.recipe import RECIPE
from tests.pruners.typescript.shop import OPTIONS, TYPESCRIPT, write_shop

IMPORTS = """\
import parse, { Currency, Purse, format, last, type Json } from "coins";
import * as prices from "./prices";
import legacy from "legacy";
import { whatever } from "untyped";
"""


@pytest.fixture(autouse=True)
def only_the_projects_own_compiler(node, monkeypatch):
    monkeypatch.delenv("CHOPCHOP_TYPESCRIPT", raising=False)


@pytest.fixture(scope="module")
def shop(node, tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("a shop é"))


@pytest.fixture(scope="module")
def cart(shop):
    return well_typed(project=shop, file="src/cart.ts")


@pytest.mark.parametrize(
    "code",
    [
        'const text: string = format(parse("5 cents").add(1).total, Currency.Yen) + SHOP_NAME;',
        "export const best = (all: prices.Price[]) => prices.cheapest(all).found.label?.length;",
        "class Wallet extends Purse<string> { count() { return this.add('a').total; } }",
        "const tree: Json = { a: ['b', { c: 'd' }] }; const onlyOnDisk = Purse.empty();",
        "const handle: legacy.Handle = legacy(legacy.version); handle.close();",
        "declare const BUILD: string; import('./prices').then(m => m.cheapest([]).among + BUILD);",
        "whatever.anything(1).goes; last(1, 'a').toUpperCase();",
    ],
)
def test_an_ordinary_use_is_accepted(cart, code):
    assert cart.explain(IMPORTS + code) is None


UNMODELED = """
const logged = (...args: any[]): any => {};
@logged export class Till { static count = 0; static { Till.count++; } @logged open(): void {} }
const Mixed = <B extends new (...a: any[]) => {}>(Base: B) => class extends Base { extra = 1 };
function cached(n: number) { return cached.seen[n]; }
cached.seen = [1];
interface Options { a: number } interface Options { b: number }
const options: Options = { a: 1, b: 2 };
enum Size { Small = "s".length } namespace Size { export const large = 9 }
const key: unique symbol = Symbol(); const box = { [key]: Size.large }; box[key].toFixed();
let price: import("./prices").Price | undefined;
type Ends = [string, ...number[], string]; interface Source<out T> { get(): T }
((a, b) => a + b)(1, 2); globalThis.Math.abs(1);
// @ts-expect-error: it is no string
const text: string = 1;
prices.cheapest([{ cents: 1 }], undefined);
declare global { interface String { shout(): string } }
text.shout();
"""


def test_what_the_rules_cannot_follow_is_left_to_the_compiler(cart):
    text = IMPORTS + UNMODELED
    assert cart.explain(text) is None
    assert "TS2339" in cart.explain(text + "text.whisper();").reason


@pytest.mark.parametrize(
    "code",
    [
        "new Purse(1).add(2).tot^e;",
        "new Purse(1).^secret;",
        "prices.cheape^r([]);",
        "prices.cheapest([]).found.cent^imes;",
        "Currency.^Dollar;",
        "legacy('a').^open();",
        "let price: prices.Pri^ze;",
    ],
)
def test_an_invented_member_is_refused_at_its_first_impossible_letter(cart, code):
    text = IMPORTS + code
    assert cart.explain(text.replace("^", "")).offset == text.index("^")


@pytest.mark.parametrize(
    "text", ['import { mint } from "coins";', 'import * as a from "missing";', "onlyOnDisk;"]
)
def test_what_does_not_exist_is_refused_without_the_judge(cart, text):
    assert not cart.without_judges().accepts(text)


def test_an_invented_package_is_refused_at_its_first_impossible_letter(cart):
    text = 'import { format } from "coinage";'
    assert cart.explain(text).offset == text.index("age")


def test_an_import_is_completed_with_a_module_that_has_its_names(cart):
    assert cart.complete("import { cheapest } ") == 'import { cheapest } from"./prices"'


@pytest.mark.parametrize("start", ["\ufeff", "#!/usr/bin/env node\r\n"])
def test_a_file_may_start_as_editors_and_shells_have_it(cart, start):
    assert cart.accepts(f"{start}export const a = 1;\r\n")
    assert not cart.without_judges().accepts(f" {start}export const a = 1;")


@pytest.mark.parametrize("others", [[], ["src/prices.ts"]])
def test_the_command_line_judges_each_file_in_its_own_place(shop, capsys, others):
    (shop / "src/total.ts").write_text('export { cheapest } from "./prices";\n')
    paths = [str(shop / name) for name in [*others, "src/total.ts"]]
    assert main(["check", "typescript", "--project", str(shop), *paths]) == 0
    assert capsys.readouterr().out.count("accepted") == len(paths)


def test_a_project_that_is_not_strict_keeps_its_liberties(tmp_path):
    config = json.dumps({"compilerOptions": OPTIONS | {"strict": False}})
    typed = well_typed(project=write_shop(tmp_path, **{"tsconfig.json": config}))
    assert typed.accepts("const o = { a: null, b: [] }; o.a = 1; o.b.push(o[SHOP_NAME]);")


def test_the_compiler_refuses_what_the_rules_let_through(cart):
    text = IMPORTS + "// 😀\nlast(1, 'a').toFixed();"
    assert cart.without_judges().accepts(text)
    refusal = cart.explain(text)
    assert refusal.offset == text.index("toFixed")
    assert "'toFixed' does not exist" in refusal.reason


def test_a_pickled_copy_works_from_any_folder(cart, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = pickle.loads(pickle.dumps(cart))
    assert copy.accepts(IMPORTS + "last(1, 2).toFixed();")
    assert not copy.accepts(IMPORTS + "last(1, 'a').toFixed();")


def test_no_package_and_no_plugin_is_run(cart, shop):
    assert cart.accepts(IMPORTS)
    assert not list(shop.glob("node_modules/coins/was-run"))


def test_the_options_of_the_listed_project_that_has_the_file_apply(tmp_path):
    options = OPTIONS | {"noUnusedLocals": True, "noCheck": True}
    configs = {
        "tsconfig.json": {"files": [], "references": [{"path": "a.json"}, {"path": "b.json"}]},
        "a.json": {"compilerOptions": OPTIONS, "include": ["tools"]},
        "b.json": {"compilerOptions": options, "include": ["src"]},
    }
    files = {name: json.dumps(config) for name, config in configs.items()} | {"tools/a.ts": ""}
    typed = well_typed(
        "export function tax(): number;", project=write_shop(tmp_path, **files), file="src/new.ts"
    )
    assert typed.accepts("export const rate = tax() + SHOP_NAME.length;")
    assert "never read" in typed.explain("export function f() { const unused = 1; }").reason


def test_a_request_to_a_server_cannot_name_a_project():
    assert {option.name for option in RECIPE.options if option.served is False} == {
        "project",
        "file",
    }


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{\n"compilerOptions": {"strict": }}', "tsconfig.json, line 2"),
        ('{"extends": "./base.json"}', "base.json"),
        ('{"compilerOptions": {"noLib": true, "types": []}}', "^[^`]*Cannot find global type"),
    ],
)
def test_a_bad_tsconfig_is_an_error_that_says_where(tmp_path, config, message):
    with pytest.raises(ChopChopError, match=message):
        well_typed(project=write_shop(tmp_path, **{"tsconfig.json": config}))


def test_what_is_missing_is_named(shop, tmp_path, monkeypatch):
    for arguments, message in [
        ({"project": tmp_path / "nowhere"}, "nowhere does not exist"),
        ({"project": shop / "src/cart.ts"}, "a folder or a tsconfig.json"),
        ({"project": shop, "file": "notes.txt"}, "TypeScript source file"),
        ({"project": 3}, "must be a path"),
        ({"file": "a.ts"}, "needs project"),
        ({"project": tmp_path}, "npm install typescript"),
    ]:
        with pytest.raises(ChopChopError, match=message):
            well_typed(**arguments)
    (tmp_path / "node_modules/typescript").mkdir(parents=True)
    (tmp_path / "node_modules/typescript/package.json").write_text('{"version": "7.0.0"}')
    with pytest.raises(ChopChopError, match="API up to version 6"):
        well_typed(project=tmp_path)
    monkeypatch.setenv("CHOPCHOP_TYPESCRIPT", str(tmp_path))
    with pytest.raises(ChopChopError, match="CHOPCHOP_TYPESCRIPT is"):
        well_typed(project=shop)
    monkeypatch.setenv("CHOPCHOP_TYPESCRIPT", str(TYPESCRIPT))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ChopChopError, match="needs Node"):
        well_typed(project=tmp_path)


def test_a_relative_file_may_also_start_where_we_stand(shop, monkeypatch):
    monkeypatch.chdir(shop.parent)
    assert TypeScriptProject(shop.name, f"{shop.name}/src/new.ts").file == shop / "src/new.ts"
