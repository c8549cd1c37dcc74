"""The SQL constraint against SQLite: `python -m benchmarks.sql_fuzz [--walks N] [--queries N]`.

It tests the pruners that steer, without the last check that asks SQLite, which would hide their
faults. It uses generated schemas, and Spider's too if CHOPCHOP_DATA names the data folder.
"""

from __future__ import annotations

import argparse
import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from benchmarks.sql_samples import WORDS, Queries, Schema, mutated, random_schema, spelled
from chopchop import Constraint, Vocabulary
from chopchop.pruners.sql import grammar
from chopchop.pruners.sql.access import grants
from chopchop.pruners.sql.catalog import Catalog
from chopchop.pruners.sql.database import read_script
from chopchop.pruners.sql.queries import statement


class Subject:
    """A schema, its constraint without the last check, and SQLite as the oracle."""

    def __init__(
        self, ddl: str, tables: Any = None, columns: Any = None, later_names: bool = True
    ) -> None:
        self.connection = sqlite3.connect(":memory:", cached_statements=0)
        self.connection.executescript(ddl)
        names = self.connection.execute("SELECT name FROM sqlite_master WHERE type != 'index'")
        listing = "SELECT name FROM pragma_table_info(?)"
        self.schema: Schema = {
            name: [column for (column,) in self.connection.execute(listing, [name])]
            for (name,) in names.fetchall()
        }
        catalog = Catalog(grants(read_script(ddl), tables, columns), later_names)
        self.constraint = Constraint(
            grammar(), lambda space: statement(space, catalog, False, None)
        )

    def error(self, query: str) -> str | None:
        try:
            self.connection.execute(f"EXPLAIN {query}").close()
        except sqlite3.Error as error:
            return str(error)
        return None

    def words(self, random: Random) -> Vocabulary:
        """Bytes, and whole words: a walk on these gets far deeper into SQL than on a model's."""
        names = [name for table in self.schema for name in (table, *self.schema[table])]
        phrases = ["( SELECT", "count(*)", "T1 .", "T2 .", "GROUP BY", "ORDER BY", "AS T1", "AS T2"]
        words = [*WORDS, *phrases, *[spelled(random, name) for name in names]]
        tokens = [bytes([byte]) for byte in range(256)] + [f" {word} ".encode() for word in words]
        return Vocabulary([*tokens, None], [len(tokens)])

    def walk(
        self, vocabulary: Vocabulary, liked: Any, steps: int, budget: int, random: Random
    ) -> tuple[str, bool]:
        """`steps` random tokens from the masks, mostly `liked` ones, and then the witness.

        Returns the text, and whether it was finished inside the budget. A tight walk, whose
        `steps` are its whole budget, gets no witness: the masks alone have to end it.
        """
        matcher = self.constraint.matcher(vocabulary, max_tokens=budget)
        for _ in range(steps):
            mask = matcher.mask().copy()
            mask[list(vocabulary.end_tokens)] = False
            if not mask.any():
                break
            if random.random() < 0.95 and (mask & liked).any():
                mask &= liked
            matcher.advance(int(random.choice(np.flatnonzero(mask))))
        while steps < budget and (witness := matcher.witness()):
            # Near the end of the budget the matcher may settle on another one.
            for token in takewhile(matcher.allows, witness):
                matcher.advance(token)
        return matcher.text.decode(errors="replace"), matcher.is_complete


def liked_tokens(vocabulary: Vocabulary, schema: Schema) -> Any:
    """The tokens that spell SQL's words and the schema's names. Uniform walks stay in one name."""
    names = [name for table in schema for name in (table, *schema[table])]
    words = {word.lower().encode() for word in (*WORDS, *names)} - {b";"}
    return np.array(
        [
            bool(token and token[0] == 32 and (token.strip().lower() in words or token[-1] == 32))
            and token.strip() not in (b"", b";")
            for token in vocabulary.tokens
        ]
    )


def spider(data: Path) -> dict[str, tuple[str, list[str]]]:
    """For each of Spider's databases, its DDL and the query of each question."""

    def rows(name: str) -> list[Any]:
        return [
            json.loads(line) for line in (data / "spider" / name).read_text("utf-8").splitlines()
        ]

    found: dict[str, tuple[str, list[str]]] = {
        r["db_id"]: (r["ddl"], []) for r in rows("schemas.jsonl")
    }
    for row in rows("dev.jsonl"):
        found[row["db_id"]][1].append(row["query"])
    return found


def _subjects(
    gold: list[tuple[str, list[str]]], random: Random
) -> Iterator[tuple[Subject, list[str]]]:
    while True:
        if gold:
            ddl, queries = random.choice(gold)
            yield Subject(ddl), queries
        yield Subject(random_schema(random)[0], later_names=random.random() < 0.8), []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walks", type=int, default=1000)
    parser.add_argument("--tight", action="store_true", help="walks use up a budget of 4 to 30")
    parser.add_argument("--queries", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    args = parser.parse_args()
    folder = os.environ.get("CHOPCHOP_DATA")
    gold = list(spider(Path(folder)).values()) if folder else []
    random, counts = Random(args.seed), Counter[str]()
    subjects = _subjects(gold, random)

    def fault(kind: str, subject: Subject, text: str) -> None:
        counts[f"FAULT: {kind}"] += 1
        print(f"{kind}: {text!r}\n  {subject.error(text)}\n  {subject.schema}", flush=True)

    for index in range(args.queries):
        if index % 50 == 0:
            subject, queries = next(subjects)
        query = random.choice(queries) if queries else Queries(random, subject.schema).query()
        kind = "mutated" if queries or index % 2 else "generated"
        query = mutated(random, query, subject.schema) if kind == "mutated" else query
        accepted, valid = subject.constraint.accepts(query), subject.error(query) is None
        counts.update({kind: 1, f"{kind}, SQLite prepares": valid, f"{kind}, accepted": accepted})
        if accepted and not valid:
            fault("accepted, and SQLite refuses it", subject, query)
        prefix = query[: random.randrange(len(query))]
        if index % 5 == 0 and subject.constraint.realizable(prefix):
            counts["realizable prefixes"] += 1
            if (witness := subject.constraint.complete(prefix)) is None or subject.error(witness):
                fault("no valid witness", subject, witness or prefix)

    if args.walks:
        from transformers import AutoTokenizer

        real = Vocabulary.of(AutoTokenizer.from_pretrained(args.tokenizer))
    for index in range(args.walks):
        if index % 10 == 0:
            subject, _ = next(subjects)
            kind, vocabulary = (
                ("words", subject.words(random)) if index % 100 < 80 else ("a model's tokens", real)
            )
            liked = liked_tokens(vocabulary, subject.schema)
        uniform = vocabulary is real and index % 5 == 0
        steps = random.randint(4, 30)
        budget = steps if args.tight else 1024
        text, finished = subject.walk(vocabulary, liked | uniform, steps, budget, random)
        counts[f"walks on {kind}"] += 1
        if not finished or subject.error(text):
            fault(
                "a walk's query is refused" if finished else "a walk is unfinished", subject, text
            )

        if index % 100 == 99:
            print(f"{index + 1} walks", flush=True)

    for name, count in sorted(counts.items()):
        print(f"{count:8,}  {name}")
    return any(name.startswith("FAULT") for name in counts)


if __name__ == "__main__":
    raise SystemExit(main())
