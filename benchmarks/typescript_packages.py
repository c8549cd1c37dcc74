"""`well_typed(project=...)` on the typings of ten well-known npm packages.

    npm install --prefix FOLDER date-fns ms @types/ms semver @types/semver uuid mitt nanoid \\
        lodash @types/lodash zod clsx @types/node
    python -m benchmarks.typescript_packages FOLDER

For each package: whether ordinary uses are accepted, whether invented members are refused at their
first impossible letter, and the seconds from `well_typed()` to the first mask after the import.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

from chopchop import Constraint, Vocabulary
from chopchop.pruners.typescript import well_typed


class PackageUse(NamedTuple):
    imports: str
    ordinary: list[str]
    invented: list[str]
    """A `^` stands before the first impossible letter."""


PACKAGES = {
    "date-fns": PackageUse(
        'import { addDays, differenceInDays, format, intervalToDuration } from "date-fns";\n'
        'import * as dates from "date-fns";',
        [
            'const due: string = format(addDays(new Date(), 30), "yyyy-MM-dd");',
            'const late = differenceInDays(dates.parseISO("2024-01-01"), Date.now()) > 3;',
            "const { days = 0 } = intervalToDuration({ start: 0, end: new Date() });",
            "const week = dates.startOfWeek(new Date(), { weekStartsOn: 1 }).getTime();",
            "const all = dates.eachDayOfInterval({ start: 0, end: 9 }).map(day => day.getDay());",
        ],
        ["dates.add^Fortnights(0, 1);", "addDays(new Date(), 1).get^Week();"],
    ),
    "ms": PackageUse(
        'import ms from "ms";',
        ['const wait: number = ms("2 days");', "ms(60000, { long: true }).toUpperCase();"],
        ["ms(60000).toS^econds();", 'ms("1h").^minutes;'],
    ),
    "semver": PackageUse(
        'import semver, { SemVer, satisfies } from "semver";',
        [
            'if (satisfies("1.2.3", "^1")) console.log(semver.inc("1.2.3", "minor"));',
            'const major: number | undefined = semver.parse("1.2.3")?.major;',
            'const sorted = ["2.0.0", "1.0.0"].sort(semver.compare).map(v => new SemVer(v).minor);',
        ],
        ['semver.is^Valid("1");', 'new SemVer("1.0.0").mi^cro;'],
    ),
    "uuid": PackageUse(
        'import { v4 as uuidv4, validate } from "uuid";\nimport * as uuid from "uuid";',
        [
            "const id: string = uuidv4(); const isValid: boolean = validate(id);",
            'const named = uuid.v5("example", uuid.v5.URL).slice(0, 8);',
        ],
        ["uuid.^generate();", "uuidv4().to^Bytes();"],
    ),
    "mitt": PackageUse(
        'import mitt from "mitt";',
        [
            "const bus = mitt<{ saved: { id: number }; closed: undefined }>();\n"
            'bus.on("saved", event => console.log(event.id + 1));\n'
            'bus.emit("saved", { id: 1 }); bus.emit("closed"); bus.all.clear();',
            'const bus = mitt(); bus.on("*", (type, event) => console.log(type, event));',
        ],
        ['mitt().on^ce("a", () => {});'],
    ),
    "nanoid": PackageUse(
        'import { customAlphabet, nanoid } from "nanoid";\nimport * as ids from "nanoid";',
        [
            "const id: string = nanoid(); const short = nanoid(8).toLowerCase();",
            'const pin = customAlphabet("0123456789", 4); console.log(pin().length);',
        ],
        ["ids.custom^Id();", "nanoid().s^horten();"],
    ),
    "lodash": PackageUse(
        'import _ from "lodash";\nimport { debounce, groupBy } from "lodash";',
        [
            "const pairs: number[][] = _.chunk(_.uniq([1, 2, 2, 3]), 2);",
            'const users = [{ name: "a", age: 1 }]; const byAge = groupBy(users, u => u.age);\n'
            'const names = _.sortBy(users, "age").map(u => _.capitalize(u.name));',
            "const save = debounce((text: string) => console.log(text), 100); save.cancel();",
            "const total = _.chain([1, 2]).map(n => n * 2).sum().value();",
            'const part = _.pick({ a: 1, b: 2 }, ["a"]); const deep = _.get({ a: [1] }, "a[0]");',
            "const doubled = _.mapValues({ a: 1 }, n => n * 2); _.map([1], n => n.toFixed());",
        ],
        ["_.flatten^All([]);", "debounce(() => 1, 5).^stop();", "_.uniq([1]).f^rst();"],
    ),
    "zod": PackageUse(
        'import { z } from "zod";',
        [
            "const User = z.object({ name: z.string().min(1), age: z.number().optional() });\n"
            "type User = z.infer<typeof User>;\n"
            "const user: User = User.parse({}); console.log(user.name.toUpperCase());",
            "const result = z.array(z.string()).safeParse([]);\n"
            "if (result.success) console.log(result.data.length);\n"
            "else console.log(result.error.issues.map(issue => issue.message));",
            'const Role = z.enum(["admin", "guest"]).default("guest");\n'
            "const Size = z.string().transform(text => text.length).refine(n => n > 1);",
        ],
        ["z.str^ucture({});", "z.string().min^imum(1);", "z.object({}).validate^d({});"],
    ),
    "clsx": PackageUse(
        'import clsx, { type ClassValue } from "clsx";',
        [
            'const classes: string = clsx("a", { b: true }, ["c", null], 1 > 2 && "d");',
            "export function cn(...inputs: ClassValue[]) { return clsx(inputs).trim(); }",
        ],
        ['clsx("a").^join(" ");'],
    ),
    "@types/node": PackageUse(
        'import * as fs from "node:fs";\nimport path from "node:path";\n'
        'import { readFile } from "node:fs/promises";\nimport { createServer } from "node:http";\n'
        'import { EventEmitter } from "node:events";',
        [
            'const lines = fs.readFileSync(path.join(process.cwd(), "a"), "utf8").split("\\n");',
            'export async function load() { return JSON.parse(await readFile("a", "utf8")); }',
            'const port = Number(process.env.PORT ?? 80); Buffer.from("a").toString("base64");',
            'createServer((request, response) => { response.end(request.url ?? ""); }).listen(80);',
            'class Job extends EventEmitter { run() { this.emit("done", 1); } }\n'
            'new Job().on("done", n => console.error(n)); setTimeout(() => process.exit(0), 5);',
        ],
        [
            'fs.read^Json("a");',
            'path.co^mbine("a");',
            "process.e^rror;",
            'fs.statSync("a").isB^ig;',
        ],
    ),
}


def mistakes(constraint: Constraint, use: PackageUse) -> list[str]:
    found = []
    for code in use.ordinary:
        if refusal := constraint.explain(f"{use.imports}\n{code}\n"):
            found.append(f"an ordinary use is refused: {refusal}")
    for code in use.invented:
        text = f"{use.imports}\n{code}\n"
        refusal = constraint.explain(text.replace("^", ""))
        if refusal is None or refusal.offset != text.index("^"):
            found.append(f"not refused at the mark in {code}: {refusal}")
    return found


def main() -> int:
    from transformers import AutoTokenizer

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("packages", nargs="*", default=list(PACKAGES))
    options = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    vocabulary, failed = Vocabulary.of(tokenizer), False
    for name in options.packages:
        use, start = PACKAGES[name], time.perf_counter()
        constraint = well_typed(project=options.folder)
        constraint.matcher(vocabulary, prefix=f"{use.imports}\n").mask()
        seconds, found = time.perf_counter() - start, mistakes(constraint, use)
        cases = len(use.ordinary) + len(use.invented)
        print(f"{name:12} first mask in {seconds:.1f} s; {cases - len(found)} of {cases} right")
        print(*found, sep="\n", end="\n" * bool(found), flush=True)
        failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main())
