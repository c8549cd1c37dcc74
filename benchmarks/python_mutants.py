"""Real code with one invented attribute or keyword, kept if mypy reports the invention."""

import ast
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

_CODES = ("attr-defined", "union-attr", "name-defined", "call-arg", "call-overload")


class Invention(NamedTuple):
    """Bytes to insert at a place of the text. `name` is the name that they make."""

    kind: str
    line: int
    column: int
    insertion: str
    name: str


def _inventions(text: str) -> Iterator[Invention]:
    # The positions inside an f-string are not reliable before Python 3.12.
    todo: list[ast.AST] = [ast.parse(text)]
    for node in todo:
        todo += [] if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield Invention(
                "attribute", node.end_lineno, node.end_col_offset, "_of", f"{node.attr}_of"
            )
        elif isinstance(node, ast.Call):
            given = [*node.args, *node.keywords]
            if not any(isinstance(each, ast.GeneratorExp) for each in given):
                before = text.split("\n")[node.end_lineno - 1].encode()[: node.end_col_offset - 1]
                if before.strip():
                    comma = ", " * (bool(given) and not before.rstrip().endswith(b","))
                    place = (node.end_lineno, node.end_col_offset - 1)
                    yield Invention("keyword", *place, f"{comma}strictly=True", "strictly")


def _with(text: str, inventions: list[Invention]) -> str:
    lines = text.encode().split(b"\n")
    for _, line, column, insertion, _ in inventions:
        old = lines[line - 1]
        lines[line - 1] = old[:column] + insertion.encode() + old[column:]
    return b"\n".join(lines).decode()


def reported_mutants(programs: list[str], each: int, seed: int = 0) -> list[tuple[Invention, str]]:
    """Tries up to `each` inventions in a program, on different lines, so mypy runs only once."""
    random, chosen = Random(seed), []
    with tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(programs):
            found = list(_inventions(text))
            by_line = {one.line: one for one in random.sample(found, min(each, len(found)))}
            chosen.append(list(by_line.values()))
            Path(folder, f"mutant_{number}.py").write_text(
                _with(text, chosen[-1]), encoding="utf-8"
            )
        command = [sys.executable, "-m", "mypy", "--config-file=", "--output=json"]
        command += ["--check-untyped-defs", "--follow-imports=silent", "--no-incremental", "."]
        output = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8").stdout
    errors = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    mutants = []
    for number, (text, inventions) in enumerate(zip(programs, chosen, strict=True)):
        own = [e for e in errors if e["file"] == f"mutant_{number}.py" and e["code"] in _CODES]
        for one in inventions:
            near = [e for e in own if e["line"] <= one.line <= (e.get("end_line") or e["line"])]
            if any(
                f'{one.name}"' in e["message"]
                or (one.kind, e["code"]) == ("keyword", "call-overload")
                for e in near
            ):
                mutants.append((one, _with(text, [one])))
    return mutants
