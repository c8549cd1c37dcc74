"""A table's definition for a prompt: its keys, checks and comments, but nothing that is hidden."""

import re
from dataclasses import dataclass, field

from chopchop.pruners.sql.names import LEXEME, QUOTED_OR_COMMENT, key, quote, read
from chopchop.pruners.sql.schema import SchemaTable

_PIECE = re.compile(rf"{QUOTED_OR_COMMENT.pattern}|{LEXEME.pattern}|\s+", re.DOTALL)
_CLAUSE = frozenset(
    "as check collate constraint default generated not primary references unique".split()
)
"""A column's constraint starts with one of these words."""
_GOES_ON = frozenset({("always", "as"), ("set", "default")})


@dataclass(slots=True)
class _TableElement:
    """A column or a constraint of the table. A column's first clause is its name and its type."""

    clauses: list[str] = field(default_factory=lambda: [""])
    first_line: int = -1
    last_line: int = -1


def redacted(table: SchemaTable, allowed: frozenset[str], secrets: frozenset[str]) -> str | None:
    """Its `allowed` columns, with each clause and comment that names none of the `secrets`."""
    if (definition := table.definition) is None:
        return None
    words = [re.escape(each) for name in secrets for each in _spellings(name)]
    mention = re.compile(rf"(?<!\w)(?:{'|'.join(words) or '(?!)'})(?!\w)")
    if len(allowed) == len(table.columns) and not mention.search(key(definition)):
        return definition
    name, entries, comments = _parsed(definition)
    lines: list[str] = []
    for index, entry in enumerate(entries):
        if index < len(table.columns):
            column, (head, *rest) = table.columns[index][0], entry.clauses
            kept = [quote(column) if mention.search(key(head)) else head]
            kept += [clause for clause in rest if not mention.search(key(clause))]
            line = " ".join(map(str.strip, kept)) if key(column) in allowed else ""
        else:
            line = "".join(entry.clauses).strip()
            line = "" if mention.search(key(line)) else line
        lines.append(line)
    notes = [""] * len(entries)
    for line_number, before, text in comments:
        # A comment is about what shares its line. If nothing does, both neighbours count.
        about = [i for i, e in enumerate(entries) if e.first_line <= line_number <= e.last_line]
        about = about or [i for i in (before, before + 1) if 0 <= i < len(entries)]
        if all(lines[index] for index in about) and not mention.search(key(text)):
            notes[about[-1]] += f" -- {' '.join(text[2:].removesuffix('*/').split())}"
    *earlier, last = [index for index, line in enumerate(lines) if line]
    body = [f"  {lines[i]},{notes[i]}" for i in earlier] + [f"  {lines[last]}{notes[last]}"]
    return "\n".join([f"{name} (", *body, ")"])


def _spellings(name: str) -> set[str]:
    """A name, also with each kind of quote in it doubled."""
    return {name, *(name.replace(mark, 2 * mark) for mark in "\"'`")}


def _parsed(definition: str) -> tuple[str, list[_TableElement], list[tuple[int, int, str]]]:
    """The text before the bracket, the entries, and each comment's line, last entry and text."""
    head, entries, comments = "", [_TableElement()], []
    depth, line, previous = 0, 0, ""
    for piece in _PIECE.findall(definition):
        entry, word = entries[-1], key(piece)
        if piece.startswith(("--", "/*")):
            comments.append((line, len(entries) - 1 - (entry.first_line < 0), piece))
            entry.clauses[-1] += " "
        elif depth == 0:
            head, depth = (head, 1) if piece == "(" else (head + piece, 0)
        elif depth == 1 and piece == ")":
            break
        elif depth == 1 and piece == ",":
            entries.append(_TableElement())
        elif piece.isspace():
            entry.clauses[-1] += " "
        else:
            if depth == 1 and entry.first_line >= 0 and _starts_clause(entry, previous, word):
                entry.clauses.append("")
            entry.clauses[-1] += piece
            entry.first_line = line if entry.first_line < 0 else entry.first_line
            entry.last_line = line
            depth, previous = depth + (piece == "(") - (piece == ")"), read(piece)
        line += piece.count("\n")
    return " ".join(head.split(None, 2)).strip(), entries, comments


def _starts_clause(entry: _TableElement, previous: str, word: str) -> bool:
    so_far = LEXEME.findall(key(entry.clauses[-1]))
    is_named = len(so_far) == 2 and so_far[0] == "constraint"
    return word in _CLAUSE and not is_named and (previous, word) not in _GOES_ON
