"""Random schemas and queries for the SQL constraint. They know SQL's syntax, and little else."""

from __future__ import annotations

import re
from collections.abc import Callable
from random import Random

Schema = dict[str, list[str]]

_TABLES = "users,Orders,item,t,u,Line Items,order,left,cast,café,match,rows,T1,a".split(",")
_COLUMNS = (
    'id,id,name,name,x,y,Age,total,date,key,first,desc,end,group,Unit Price,a"b,x]y,adı,count,'
    "like,over,range,oid,user_id,2020,true"
).split(",")
_LEXEME = re.compile(r"""'[^']*'|"[^"]*"|\w+|[<>!]=|<>|\|\||\S""")
WORDS = (
    "SELECT FROM WHERE JOIN LEFT RIGHT FULL NATURAL ON USING AS GROUP BY HAVING ORDER LIMIT OFFSET "
    "UNION ALL EXCEPT INTERSECT WITH DISTINCT AND OR NOT IN LIKE ESCAPE BETWEEN IS NULL EXISTS "
    "CASE WHEN THEN ELSE END CAST OVER PARTITION FILTER WINDOW ROWS RANGE PRECEDING CURRENT ROW "
    "DESC COLLATE nocase count max sum rank lag coalesce round rowid T1 T2 T3 0 1 2 7 'x' \"x\" "
    "( ) , . * + - = < ;"
).split()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def random_schema(random: Random) -> tuple[str, Schema]:
    """DDL with awkward names, shared columns and views; and the columns of each table."""
    schema: Schema = {}
    statements = []
    for table in random.sample(_TABLES, random.randint(1, 5)):
        if schema and random.random() < 0.2:
            base = random.choice(list(schema))
            columns = [name for name in schema[base][:2] if name != "true"] or ["x"]
            listed = ", ".join(f"{quoted(schema[base][0])} AS {quoted(c)}" for c in columns)
            statements.append(
                f"CREATE VIEW {quoted(table)} AS SELECT {listed} FROM {quoted(base)};"
            )
        else:
            columns = list(dict.fromkeys(random.sample(_COLUMNS, random.randint(1, 5))))
            listed = ", ".join(map(quoted, columns))
            ending = random.choice(
                [")", ")", f", PRIMARY KEY ({quoted(columns[0])})) WITHOUT ROWID"]
            )
            statements.append(f"CREATE TABLE {quoted(table)} ({listed}{ending};")
        schema[table] = columns
    return "\n".join(statements), schema


def wide_schema(tables: int, columns: int) -> str:
    """Tables with that many columns each, all named apart."""
    return "\n".join(
        f"CREATE TABLE extra_{t} ({', '.join(f'field_{t}_{c} TEXT' for c in range(columns))});"
        for t in range(tables)
    )


def mutated(random: Random, query: str, schema: Schema) -> str:
    """`query` with one or two lexemes dropped, doubled, swapped, replaced or put in."""
    lexemes = _LEXEME.findall(query)
    names = [spelled(random, name) for table in schema for name in (table, *schema[table])]
    known = {name.lower() for name in names} | {"t1", "t2", "t3", "*"}
    for _ in range(random.choice([1, 1, 2])):
        here, there = random.randrange(len(lexemes)), random.randrange(len(lexemes))
        other = random.choice(random.choice([names, names, WORDS, lexemes]))
        match random.randrange(12):
            case 0 if len(lexemes) > 1:
                del lexemes[here]
            case 1:
                lexemes.insert(here, other)
            case 2:
                lexemes[here], lexemes[there] = lexemes[there], lexemes[here]
            case 3:
                lexemes[here:here] = lexemes[there : there + random.randint(2, 5)]
            case 4:
                lexemes[here] = other
            case 5:
                call = random.choice(["max", "count", "abs"])
                lexemes[here : here + 1] = [call, "(", lexemes[here], ")"]
            case _:  # One name for another keeps the syntax, and so tests the pruners.
                named = [i for i, text in enumerate(lexemes) if text.lower() in known] or [here]
                lexemes[random.choice(named)] = random.choice([*names, "T1", "T2", "*", "1"])
    return " ".join(lexemes)


def spelled(random: Random, name: str) -> str:
    name = random.choice([name, name, name.lower(), name.upper() if name.isascii() else name])
    if name.isidentifier() and name.lower() not in ("order", "group", "true", "cast"):
        return random.choice([name] * 6 + [quoted(name), f"`{name}`", f"[{name}]"])
    return random.choice([quoted(name), f"`{name}`"])


class Queries:
    """Queries whose names are mostly in scope. SQLite refuses about half of them."""

    def __init__(self, random: Random, schema: Schema) -> None:
        self.random, self.schema = random, schema

    def query(self, depth: int = 2, outer: Schema | None = None, width: int | None = None) -> str:
        random, stored, text = self.random, self.schema, ""
        if depth and self._chance(0.15):
            name, count = (
                random.choice(["c", "d", random.choice(list(stored))]),
                random.randint(1, 2),
            )
            header = f"({', '.join(['k', 'n'][:count])})" if self._chance(0.7) else ""
            if self._chance(0.5):
                self.schema = {**stored, name: ["k", "n"][:count]}
            text = f"WITH {self._name(name)}{header} AS ({self.query(depth - 1, None, count)}) "
            self.schema = {**stored, name: ["k", "n"][:count]}
        width = width or random.randint(1, 3)
        core, scope = self._core(depth, outer or {}, width)
        while self._chance(0.15):
            operator = random.choice(["UNION", "UNION ALL", "INTERSECT", "EXCEPT"])
            core += f" {operator} {self._core(depth, outer or {}, width)[0]}"
        text += core + self._maybe(0.3, lambda: f" ORDER BY {self._terms(scope, depth)}")
        self.schema = stored
        return text + self._maybe(0.15, lambda: random.choice([" LIMIT 3", " LIMIT 1 OFFSET 2"]))

    def _core(self, depth: int, outer: Schema, width: int) -> tuple[str, Schema]:
        random, clause = self.random, ""
        if self._chance(0.06):
            rows = [self._row(outer, depth, width) for _ in range(random.randint(1, 2))]
            return f"VALUES {', '.join(rows)}", {}
        own: Schema = {}
        for index in range(random.choice([0, 1, 1, 1, 1, 1, 2, 2, 2, 3])):
            label = random.choice(list(self.schema))
            source, columns = self._name(label), self.schema[label]
            if depth and self._chance(0.15):
                source, columns = f"({self.query(depth - 1, outer)})", ["k", "n", *columns[:1]]
            elif self._chance(0.12):
                label, columns = "json_each", ["key", "value", "id"]
                source = f"json_each({self._expr(outer | own, depth, 0.02)})"
            if source[0] == "(" or label in own or self._chance(0.4):
                label = f"s{depth}{index}"
                source += random.choice([" AS ", " "]) + label
            shared = [name for name in columns if any(name in other for other in own.values())]
            own[label] = columns
            joiner = random.choice(
                [",", " JOIN", " JOIN", " LEFT JOIN", " RIGHT JOIN", " FULL JOIN"]
            )
            if index == 0:
                clause = f" FROM {source}"
            elif joiner != "," and self._chance(0.15):
                clause += f" NATURAL{joiner} {source}"
            elif shared and self._chance(0.4):
                clause += f"{joiner} {source} USING ({self._name(random.choice(shared))})"
            else:
                clause += f"{joiner} {source}"
                clause += self._maybe(0.6, lambda: f" ON {self._expr(outer | own, depth, 0.02)}")
        scope = outer | own
        results = ", ".join(self._result(scope, own, depth) for _ in range(width))
        clause += self._maybe(0.4, lambda: f" WHERE {self._expr(scope, depth, 0.03)}")
        clause += self._maybe(0.2, lambda: f" GROUP BY {self._term(own, depth, 0.03)}")
        having = 0.5 if "GROUP BY" in clause else 0.03
        clause += self._maybe(having, lambda: f" HAVING {self._expr(scope, depth, 0.4)}")
        named = 0.9 if "OVER w" in results else 0.02
        clause += self._maybe(named, lambda: f" WINDOW w AS {self._window(own)}")
        return f"SELECT {self._maybe(0.1, lambda: 'DISTINCT ')}{results}{clause}", own

    def _result(self, scope: Schema, own: Schema, depth: int) -> str:
        if own and self._chance(0.12):
            return self.random.choice(["*", f"{self._name(self.random.choice(list(own)))}.*"])
        alias = self._maybe(0.35, lambda: self.random.choice([" AS k", " n", " AS name"]))
        return self._expr(scope, depth, 0.2) + alias

    def _terms(self, scope: Schema, depth: int) -> str:
        endings = ["", "", " DESC", " NULLS LAST", " COLLATE NOCASE"]
        count = self.random.randint(1, 2)
        terms = [self._term(scope, depth, 0.1) + self.random.choice(endings) for _ in range(count)]
        return ", ".join(terms)

    def _term(self, scope: Schema, depth: int, aggregates: float) -> str:
        if self._chance(0.3):
            return self.random.choice(["1", "1", "2", "k", "n", "-1", "(3)"])
        return self._expr(scope, depth, aggregates)

    def _expr(self, scope: Schema, depth: int, aggregates: float) -> str:
        random = self.random

        def inner() -> str:
            return self._expr(scope, depth, aggregates / 4)

        if self._chance(aggregates):
            calls = ["count(*)", "max(_)", "sum(DISTINCT _)", "avg(_) FILTER (WHERE _)"]
            calls += ["rank() OVER w", f"sum(_) OVER {self._window(scope)}"]
            return re.sub("(?<![\\w])_(?![\\w])", lambda _: inner(), random.choice(calls))
        if depth and self._chance(0.12):
            opening = random.choice(["", "EXISTS ", f"{self._column(scope)} IN "])
            return f"{opening}({self.query(depth - 1, scope, None if 'EX' in opening else 1)})"
        if self._chance(0.04):
            test = random.choice(["= _", "< _", "IS NOT _", "IN (_, _)", "BETWEEN _ AND _"])
            if depth and self._chance(0.5):
                test = f"{random.choice(['IN', '='])} ({self.query(depth - 1, scope, 2)})"
            return re.sub(r"\b_\b", lambda _: self._row(scope, 0, 2), f"_ {test}")
        if self._chance(0.3):
            forms = (
                "_ = _|_ + _|_ AND _|_ OR _|NOT _|- _|(_)|_ IS NOT NULL|_ NOT LIKE _|_ IN (_, _)|"
                "_ BETWEEN 1 AND _|CASE WHEN _ THEN _ END|CAST(_ AS TEXT)|max(_, _)|round(_)"
            ).split("|")
            return re.sub("_", lambda _: inner(), random.choice(forms))
        return self._column(scope)

    def _row(self, scope: Schema, depth: int, width: int) -> str:
        return f"({', '.join(self._expr(scope, depth, 0.02) for _ in range(width))})"

    def _column(self, scope: Schema) -> str:
        if not scope or self._chance(0.2):
            return self.random.choice(
                ["0", "1", "2.5", "'x'", '"text"', "NULL", "1", "1", "k", "rowid"]
            )
        label = self.random.choice(list(scope))
        qualifier = self._maybe(0.5, lambda: f"{self._name(label)}.")
        return qualifier + self._name(self.random.choice(scope[label]))

    def _window(self, scope: Schema) -> str:
        frames = [" ROWS 1 PRECEDING", " RANGE BETWEEN 1 PRECEDING AND CURRENT ROW"]
        text = self._maybe(0.5, lambda: f"PARTITION BY {self._column(scope)}")
        text += self._maybe(0.7, lambda: f" ORDER BY {self._column(scope)}")
        return f"({text}{self._maybe(0.3, lambda: self.random.choice(frames))})"

    def _name(self, name: str) -> str:
        return spelled(self.random, name)

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _maybe(self, probability: float, text: Callable[[], str]) -> str:
        return text() if self._chance(probability) else ""
