"""Each reader takes any text. It gives a right result or a `ChopChopError`, and nothing else."""

import json
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jsonschema
from lark.indenter import PythonIndenter
from referencing import Registry

from chopchop import ChopChopError, Constraint, Grammar, Limits
from chopchop.experiments.records import read_records
from chopchop.experiments.report import tables
from chopchop.formats.json_schema.notation import read_json, read_yaml
from chopchop.pruners.equivalence import equivalent_to
from chopchop.pruners.equivalence.arithmetic import PAPER_RULES, Arithmetic
from chopchop.pruners.equivalence.rules import in_egglog, short_rules
from chopchop.pruners.equivalence.sources import GivenText
from chopchop.pruners.typescript import well_typed

ROOT = Path(__file__).parent.parent
LIMITS = Limits(automaton_states=2_000, witness_steps=300, demands=500, egraph_rounds=2)
"""Low, so that a hard input costs the fuzzer little time."""
_REFERENCE = "a * 2 + b"
_ARITHMETIC = Arithmetic()


def regex(text: str) -> None:
    """The pattern, then on the next line a text, on which it must agree with `re`."""
    pattern, _, subject = text.partition("\n")
    constraint, subject = Constraint.from_regex(pattern, limits=LIMITS), subject[:8]
    if not re.search(r"\{[0-9,]{2}", pattern):  # `re` itself can take hours over large counts.
        assert constraint.accepts(subject) == bool(re.fullmatch(pattern, subject))


def lark(text: str) -> None:
    """A grammar that declares terminals gets Python's indenter."""
    postlex = PythonIndenter() if "%declare" in text else None
    grammar = Grammar(text, postlex=postlex, limits=LIMITS)
    if (witness := Constraint(grammar, limits=LIMITS).complete()) is not None:
        tree = grammar.parse(witness)
        assert grammar.source(tree) in witness
        grammar.to_lark(tree)


def gbnf(text: str) -> None:
    constraint = Constraint.from_gbnf(text, limits=LIMITS)
    if (witness := constraint.complete()) is not None:
        assert constraint.accepts(witness)


def schema(text: str) -> None:
    data = read_json(text) if text.startswith("{") else read_yaml(text)
    witness = Constraint.from_json_schema(data, limits=LIMITS).complete()
    # OpenAPI's `nullable` admits more than JSON Schema, and `jsonschema` divides in floats.
    if witness is not None and not re.search("nullable|multipleOf", text):
        with suppress(jsonschema.SchemaError, RecursionError, re.error, TypeError):
            data = json.loads(json.dumps(data))
            (validator := jsonschema.validators.validator_for(data)).check_schema(data)
            validator(data, registry=Registry()).validate(json.loads(witness))


def rules(text: str) -> None:
    """Short rules that are read well go to egglog only if asked, since that starts a process."""
    source = GivenText.of(text, "the rules")
    if source.is_egglog or text.endswith("# run"):
        assert equivalent_to(_REFERENCE, text, paper_rules=False, limits=LIMITS).accepts(_REFERENCE)
    else:
        for rule in short_rules(source, _ARITHMETIC):
            assert all(each.startswith("(rule ") for each in in_egglog(rule, _ARITHMETIC))


def declarations(text: str) -> None:
    """The declarations, then after a form feed the start of a program that uses them."""
    api, _, program = text.partition("\f")
    constraint = well_typed(api, limits=LIMITS)
    assert (constraint.explain(program) is None) == constraint.accepts(program)


def records(text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "records.jsonl")).write_text(text, encoding="utf-8")
        found = read_records(path)
        path.write_bytes(b"".join(record.line() for record in found))
        assert [r.line() for r in read_records(path)] == [r.line() for r in found]
        tables(found)


class Reader(NamedTuple):
    read: Callable[[str], None]
    seeds: Callable[[], list[str]]

    def survives(self, text: str) -> bool:
        """Whether the text was read, and not refused."""
        try:
            self.read(text)
        except ChopChopError:
            return False
        return True


def _schemas() -> list[str]:
    realistic = read_yaml((ROOT / "benchmarks/json_schemas.yaml").read_text(encoding="utf-8"))
    return [
        *(json.dumps(each) for each in realistic.values() if len(json.dumps(each)) < 500),
        "type: array\nitems: &n {type: integer, minimum: 1}\ncontains: *n\nuniqueItems: true",
        '{"$defs":{"a":{"$anchor":"a","not":{"const":1}}},"$ref":"#a","oneOf":[{"enum":[1,2]}]}',
        '{"if":{"required":["a"]},"then":{"minProperties":2},"unevaluatedProperties":{}}',
        '{"$id":"urn:x","$dynamicAnchor":"m","prefixItems":[{"$dynamicRef":"#m"}],"minItems":1}',
        '{"type":"string","pattern":"^a+[0-9]$","minLength":3,"maxLength":9}',
        '{"type":"number","exclusiveMinimum":0.5,"maximum":1e3,"multipleOf":0.25}',
        '{"patternProperties":{"^x":true},"propertyNames":{},"dependentRequired":{"a":["b"]}}',
    ]


READERS = {
    "regex": Reader(
        regex,
        lambda: [
            "(?i)[a-f\\d]{2,3}?(?:x|y)*\\b\nAB1x",
            "^(?=a)(?!ab)(?<!c)\\w+$\naé",
            "(?sm)(?P<n>.)\\s\\Z|[^\\W_]\\x41\\u00e9\na ",
        ],
    ),
    "lark": Reader(
        lark,
        lambda: [
            '?start: _l{x} [A "-"] B~2..3 -> s | x+\n_l{e}: e ("," e)*\n!x.2: "x"i | /y+/\n'
            'A: "a".."c" B?\nB.2: ("b" | /c/)+\n%import common.WS\n%ignore WS',
            'start: "if" "(" start? ")" _NEWLINE [_INDENT start+ _DEDENT]\n'
            "_NEWLINE: /(\\n *)+/\n%declare _INDENT _DEDENT",
        ],
    ),
    "gbnf": Reader(
        gbnf,
        lambda: [
            'root ::= item ("," item){1,3} # list\nitem ::= [a-z\\x41]+ | "\\u00e9"? [^"\\n]*',
            'root ::= "(" root ")" root | ""\nunused ::= .{2,}',
        ],
    ),
    "schema": Reader(schema, _schemas),
    "rules": Reader(
        rules,
        lambda: [
            PAPER_RULES,
            "forall x, y: pow x 2 - y <=> x * x - y\n# a comment\n-(a / 1) => let b = a in 0 - b",
            "(rewrite (Mul a (Num n)) (Add a a) :when ((= n 2)))",
        ],
    ),
    "declarations": Reader(
        declarations,
        lambda: [
            'interface U { id: number; tags?: string[]; kind: "a" | 1 }\n'
            "declare function get(id: number, ...rest: any[]): U | undefined;\fget(1)!.id + 1",
            "interface A<T> { readonly x: T; [key: string]: T }\ntype B = A<[number, null]>;\n"
            "export declare const b: B;\flet n = b.x[0];",
            "interface P { m<T>(f: (x: T) => T): T }\ninterface Q extends P { (x: any): x is P }\n"
            "declare var q: Q; type R = Record<string, { r: Q[] }>;\fq.m((x: number) => x);",
        ],
    ),
    "records": Reader(
        records,
        lambda: (ROOT / "results/smollm2.jsonl").read_text().splitlines(keepends=True)[:400:100],
    ),
}
