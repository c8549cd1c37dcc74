"""A small project with made-up packages, for the tests of `project=`."""

import json
from pathlib import Path

TYPESCRIPT = Path(__file__).parents[3] / "node_modules/typescript"
# The smallest library keeps the compiler's start short.
OPTIONS = {"strict": True, "lib": ["es5", "es2015.iterable", "es2015.promise"], "target": "es2022"}
OPTIONS |= {"module": "esnext", "moduleResolution": "bundler", "paths": {"@/*": ["./src/*"]}}
MARK = "require('node:fs').writeFileSync(__dirname + '/was-run', '');"

FILES = {
    # Editors save a tsconfig.json with comments, and some with a byte order mark and CRLF.
    "tsconfig.json": "\ufeff// The shop.\r\n"
    + json.dumps({"compilerOptions": OPTIONS | {"plugins": [{"name": "coins"}]}}),
    "node_modules/coins/package.json": '{"name": "coins", "types": "index.d.ts"}',
    "node_modules/coins/index.js": MARK,
    "node_modules/coins/index.d.ts": """
        export declare enum Currency { Euro = "EUR", Yen = "JPY" }
        export declare class Purse<T = number> {
            constructor(first: T);
            private secret: string;
            readonly total: number;
            add(coin: T): this;
            static empty(): Purse;
        }
        export type Json = string | Json[] | { [key: string]: Json };
        export type Last<T> = T extends [...unknown[], infer L] ? L : never;
        export declare function last<T extends unknown[]>(...values: T): Last<T>;
        export declare function format(cents: number, currency?: Currency): string;
        export declare function format(cents: "free"): null;
        export default function parse(text: `${number} cents`): Purse;
    """,
    "node_modules/@types/legacy/index.d.ts": """
        declare function legacy(name: string): legacy.Handle;
        declare namespace legacy { interface Handle { close(): void } const version: string }
        export = legacy;
    """,
    "src/globals.d.ts": 'declare const SHOP_NAME: string; declare module "untyped";',
    "src/prices.ts": """
        export interface Price { cents: number; label?: string }
        export const cheapest = (prices: Price[], at = 0) =>
            ({ found: prices[at], among: prices.length });
    """,
    "src/cart.ts": "const onlyOnDisk = 1;",
}


def write_shop(folder, **changes):
    """The keys of `changes` are paths in the project too."""
    for name, text in (FILES | changes).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    (folder / "node_modules/typescript").symlink_to(TYPESCRIPT.resolve())
    return folder
