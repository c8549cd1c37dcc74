"""Programs for the fuzzer: mutants of real ones, and functions put together from templates."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from chopchop import Constraint

_TOKEN = re.compile(r"""[\w$]+|"[^"\n]*"|'[^'\n]*'|[=!]==?|&&|\|\||\+\+|--|=>|[-+*<>]=|\s+|.""")
_KINDS = [
    kind.split()
    for kind in (
        "number string boolean any void undefined null number[] string[] [number,number]",
        "0 1 2 -1 '' 'a' true false null undefined [] [0] {} NaN",
        "+ - * / % < > <= >= === !== == && || ?? & = +=",
        "let const",
        "return break; continue; throw",
        "map filter find some forEach reduce sort concat push pop slice join length has",
    )
]

_HEADER = (
    "function f(n: number, s: string, b: boolean, a: number[], u: string | undefined, "
    "w: number | string | null, t: [number, string], o: Record<string, number[]>, "
    "m: Map<string, number>, l: 'a' | 'b', y: any, k: unknown, p: User | null, q: Shape, "
    "g: (n: number) => string, c: (string | null)[], h?: (n: number) => boolean){} "
    "{{ let v: number | null = null, i = 0, d = false, z, r = []; "
)

# `@E` stands for an expression, `@A` for one with no operator outermost, `@P` for a place,
# `@T` for a type, `@S` for a statement and `@V` for a name that was or will be declared.
_TEMPLATES = {
    "P": "n¦s¦b¦a¦u¦u¦w¦w¦t¦o¦m¦l¦y¦k¦p¦q¦g¦c¦h¦v¦v¦i¦d¦z¦z¦r¦@V¦@V¦@V¦"
    "a[0]¦a[i]¦t[0]¦t[1]¦t[i]¦c[0]¦c[i]¦o.x¦o[s]¦p.boss¦p.name¦q.kind¦q.r¦r[0]",
    "V": "x¦x¦e",
    "A": "@P¦@P¦@P¦@P¦@P¦@P¦@P¦@P¦@P¦@P¦0¦1¦2¦'a'¦''¦'box'¦true¦false¦(@E)¦(@E)¦[]¦[@E]¦[@E, @E]¦"
    "[...@E]¦({})¦({ x: @E })¦`${@E}`¦@A!¦@A[@E]¦@A.length¦@A?.length¦@A?.boss¦@A.name¦@A.x¦"
    "@A(@E)¦@A.toString()¦@A?.toString()¦a.at(0)¦a.pop()¦m.get(s)¦s.match(/a/)¦find(n)¦pick(@E)¦"
    "@A.map(@F)¦@A.filter(@F)¦@A.find(@F)¦@A.every(@F)¦@A.flatMap(@F)¦@A.concat(@E)¦@A.fill(@E)¦"
    "@A.reduce((x, e) => @E, @E)¦@A.reduce((x, e) => @E)¦@A.includes(@E)¦@A.push(@E)¦@A.slice()¦"
    "Array.isArray(@E)¦Array.from(@E)¦Array.from(@E, @F)¦Array.of(@E)¦Array(@E)¦new Array(@E)¦"
    "new Set(@E)¦new Map(@E)¦Object.values(@E)¦Object.entries(@E)¦Object.keys(@E)¦"
    "Object.fromEntries(@E)¦Math.max(...@E)¦@A.get(@E)¦@A.has(@E)¦@A.set(@E, @E)¦@A.keys()",
    "F": "x => @E¦x => @E¦(x, e) => @E¦(x: @T) => @E¦(x): @T => @E¦x => { @S }¦g¦Boolean¦Number¦"
    "x => { @S return @E; }¦([x, e]) => @E¦function (x) { return @E; }",
    "E": "@A¦@A¦@A¦@A¦@A¦@A¦@A¦@A¦@A¦@A¦@A¦@A¦@A¦@A¦null¦undefined¦@C¦@C¦@A + @A¦@A - @A¦@A && @A¦"
    "@A || @A¦@A ?? @E¦@C ? @E : @E¦@A as @T¦-@A¦+@A¦typeof @A¦@P = @E¦@P += @E¦@P++¦() => @E",
    "C": "@P¦@P¦!@P¦!@A¦@A¦@A === @A¦@P !== @A¦@P == @A¦@P === null¦@P !== undefined¦@P != null¦"
    "@P == undefined¦typeof @P === 'string'¦typeof @P !== 'number'¦typeof @P === 'object'¦"
    "typeof @P === 'function'¦typeof @P == 'undefined'¦@A < @A¦@A in @A¦Array.isArray(@P)¦"
    "(@C) && (@C)¦(@C) || (@C)¦!(@C)¦q.kind === 'box'¦p?.role === 'admin'¦(@P = @E)¦(@C) === @A",
    "T": "number¦number¦string¦string¦boolean¦any¦unknown¦null¦undefined¦void¦'a'¦1¦true¦number[]¦"
    "string[]¦(@T)[]¦@T | @T¦@T | undefined¦[@T, @T]¦{ x: @T }¦{ x?: @T }¦{}¦Record<string, @T>¦"
    "Set<@T>¦Map<string, @T>¦((x: @T) => @T)¦User¦Shape",
    "S": "@U¦@U¦@U¦@U¦@P = @E;¦@P = @E;¦@P += @E;¦@E;¦r.push(@E);¦const @V = @E;¦const @V = @E;¦"
    "let @V = @E;¦let @V: @T = @E;¦let @V: @T;¦const [x, e] = @E;¦const { x } = @E;¦"
    "[@P, @P] = @E;¦if (@C) { @S }¦if (@C) { @S } else { @S }¦if (@C) return @E;¦"
    "if (@C) throw 0;¦if (@C) { @U }¦while (@C) { @S @S }¦do { @S } while (@C);¦break;¦continue;¦"
    "for (const @V of @E) { @S }¦for (const @V in @E) { @S }¦for (let @V = @E; @C; @E) { @S }¦"
    "switch (@A) { case @E: { @S } case @E: { @S } break; default: { @S } }¦return @E;¦return;¦"
    "switch (@P) { case @E: return @E; }¦function @V(e: @T) { @S }¦const @V = () => { @S };",
    # A use shows whether a type is as narrow as we take it to be.
    "U": "n = @E;¦s = @E;¦b = @E;¦a = @E;¦l = @E;¦u = @E;¦t = @E;¦@P.length;¦@P.toString();¦"
    "@P - 1;¦s = @P;¦n = @P;¦a = @P;¦@P === @A;¦{ const j: @T = @P; }¦{ const j: @T = @E; }",
}
_CHOICES = {kind: text.split("¦") for kind, text in _TEMPLATES.items()}
_HOLE = re.compile("@([A-Z])")


def mutants(programs: Sequence[str], seeds: range) -> Iterator[str]:
    """Programs with a token or a line changed, mostly for one of the same kind."""
    for seed in seeds:
        generator = Random(seed)
        tokens = _TOKEN.findall(re.sub(r"(?m)^\s*//.*\n", "", generator.choice(programs)))
        places = [at for at, token in enumerate(tokens) if not token.isspace()]
        names = [token for token in tokens if token.isidentifier()]
        if generator.random() < 0.25:
            lines = "".join(tokens).splitlines(keepends=True)
            moved = generator.choice(lines)
            if generator.random() < 0.6:
                lines.remove(moved)
            if generator.random() < 0.7:
                lines.insert(generator.randint(0, len(lines)), moved)
            yield "".join(lines)
            continue
        at = generator.choice([at for at in places if tokens[at] not in "(){}[],:"])
        alike = [kind for kind in _KINDS if tokens[at] in kind]
        others = alike or [names, names, _KINDS[1], ["", "\n", f"!{tokens[at]}", f"[{tokens[at]}]"]]
        tokens[at] = generator.choice(generator.choice(others))
        yield "".join(tokens)


def compositions(constraint: Constraint, seeds: range) -> Iterator[str]:
    """Accepted functions. Statements are drawn without regard to types, until a few have passed."""
    for seed in seeds:
        random = Random(seed)
        text = _HEADER.format(random.choice(["", "", ": any", ": void"]))
        for template in ["@S "] * random.randint(1, 5) + ["@U "]:
            drawn = (_expanded(template, random, random.randint(1, 4)) for _ in range(20))
            text = next(filter(constraint.realizable, map(text.__add__, drawn)), text)
        if constraint.accepts(text + "}"):
            yield text + "}"


def _expanded(template: str, random: Random, depth: int) -> str:
    """Below `depth`, the choices with the fewest holes are the likeliest."""

    def filled(hole: re.Match[str]) -> str:
        tries = 1 if depth > 0 else 2 - 2 * depth
        drawn = min(random.choices(_CHOICES[hole[1]], k=tries), key=lambda text: text.count("@"))
        return _expanded(drawn, random, depth - 1)

    return _HOLE.sub(filled, template)
