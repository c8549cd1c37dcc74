"""A script or a dump, of which only the statements that define tables are run."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from chopchop import ChopChopError, LimitError, Limits
from chopchop.pruners.sql.dialects import SQLITE_HEADING, dialect_of, misreading
from chopchop.pruners.sql.hosts import TimeLeft
from chopchop.pruners.sql.names import NAME, QUOTED_OR_COMMENT, read, unquote, without_comments
from chopchop.pruners.sql.sandbox import Sandbox
from chopchop.pruners.sql.schema import SchemaEntry, definitions_in
from chopchop.pruners.sql.virtual import VirtualTable

_BLANK = re.compile(r"(?:[\s;\ufeff]|--[^\n]*|#[^\n]*|/\*.*?(?:\*/|\Z))*+", re.DOTALL)
_SEMICOLON = re.compile(f"{QUOTED_OR_COMMENT.pattern}|;", re.DOTALL)
_DEFINES = re.compile(r"(?i)(?:create|alter|drop|attach|detach)\b|pragma\s+legacy_alter_table\b")
_TRANSACTION = re.compile(r"(?i)(?:begin|commit|end|rollback|savepoint|release)\b")
_HARMLESS = re.compile(
    r"(?i)(?:insert|replace|update|delete|select|values|with|explain|pragma|analyze|reindex)\b"
    r"|vacuum\b(?![\s\S]*\binto\b)|\.(?!read\b|restore\b)[a-z]+(?:\s|$)"
)
"""Statements that are skipped, and the commands of SQLite's shell that read no other schema."""
_DUMPED = re.compile(
    r"(?is)insert\s+into\s+\"?sqlite_(?:master|schema)\b.*?('create\s+virtual\s(?:[^']|'')*')"
)
"""A dump writes a virtual table as a row of SQLite's own list of tables."""
_CREATE_TABLE = re.compile(
    rf"(?i)create\s+table\s*(?:if\s+not\s+exists\s*)?(?:{NAME}\s*\.\s*)?({NAME})"
)
_LACKING = re.compile(r"no such (function|collation sequence): (.*)", re.DOTALL)


class _ScriptStatement(NamedTuple):
    line: int
    text: str


def run_script(script: str, origin: str, limits: Limits) -> list[SchemaEntry]:
    """What the script defines, in a database that can open no file. Errors name `origin`."""
    if found := re.search("[\0\ud800-\udfff]", script):
        line = script.count("\n", 0, found.start()) + 1
        raise ChopChopError(f"{origin}, line {line}: {found[0]!r} cannot stand in SQL")
    statements = [each for each in _statements(script) if not _is_skipped(each.text)]
    virtual = {text: table for _, text in statements if (table := VirtualTable.of(text))}
    sandbox, time = Sandbox(), TimeLeft(limits, sum(len(text) for _, text in statements))
    unmade, place = [], origin
    try:
        for index, (line, text) in enumerate(queue := list(statements)):
            place, table = f"{origin}, line {line}", virtual.get(text)
            if table is None:
                if not _makes_storage(text, list(virtual.values())):
                    _run(text, sandbox, time, script)
                continue
            try:
                if not _make_virtual(table, text, sandbox, time):
                    unmade.append(SchemaEntry("main", "table", table.name, text))
            except sqlite3.Error:
                if not table.shows or index >= len(statements):
                    raise
                # A dump may list an index before the table that it takes its columns from.
                queue.append(_ScriptStatement(line, text))
        place = origin
        definitions = definitions_in(lambda query: sandbox.rows(query, time, is_cheap=True))
    except sqlite3.Error as error:
        raise ChopChopError(f"{place}: {error}{_advice(dialect_of(script))}") from error
    except LimitError as error:
        raise LimitError(f"{place}: {error}") from error
    finally:
        sandbox.close()
    if misread := misreading(script, definitions):
        cause, dialect = misread
        way_out = f"If it is meant for SQLite, start it with the line {SQLITE_HEADING.strip()!r}."
        raise ChopChopError(f"{origin}: {cause}{_advice(dialect)} {way_out}")
    return definitions + unmade


def _run(text: str, sandbox: Sandbox, time: TimeLeft, script: str) -> None:
    if _TRANSACTION.match(text) and not _swallows_a_definition(text):
        # ROLLBACK undoes definitions. A COMMIT that has no BEGIN does no harm.
        with suppress(sqlite3.Error):
            sandbox.run(text, time)
        return
    if not _DEFINES.match(text):
        cause = "it defines no table, and it is not among the statements that can be skipped"
        if _swallows_a_definition(text):
            cause = "it runs on into a CREATE. Is a semicolon or a quote missing?"
        raise sqlite3.OperationalError(f"{text[:60]!r} is not run, because {cause}")
    added = set()
    while True:
        try:
            return sandbox.run(text, time)
        except sqlite3.Error as error:
            if str(error).startswith("not authorized"):
                raise sqlite3.OperationalError("a script may not open another file") from error
            # The dump of an application's database names its functions and collations.
            lacking = _LACKING.search(str(error))
            if not lacking or lacking[0] in added or dialect_of(script):
                raise
            added.add(lacking[0])
            (sandbox.add_function if lacking[1] == "function" else sandbox.add_collation)(
                lacking[2]
            )


def _make_virtual(table: VirtualTable, text: str, sandbox: Sandbox, time: TimeLeft) -> bool:
    """False if it needs an extension. No query can then read it, as in a database file."""
    try:
        if table.is_safe:
            sandbox.run(text, time)
    except sqlite3.Error as error:
        if not re.match("no such module|no such tokenizer|unknown tokenizer", str(error)):
            raise
        return False
    return table.is_safe


def _makes_storage(text: str, virtual: list[VirtualTable]) -> bool:
    """Whether a dump spells out here a table that SQLite, or a virtual table, makes itself."""
    if not (found := _CREATE_TABLE.match(without_comments(text))):
        return False
    name = read(found[1])
    return name.startswith("sqlite_") or any(table.stores_in(name) for table in virtual)


def _is_skipped(text: str) -> bool:
    return bool(_HARMLESS.match(text)) and not (
        _DEFINES.match(text) or _swallows_a_definition(text)
    )


def _swallows_a_definition(text: str) -> bool:
    """Whether a statement lacks its end, so that to skip it would lose the CREATE after it."""
    if not re.search(r"(?i)\bcreate\b", text) or re.match(r"(?i)explain|\.", text):
        return False
    return bool(re.search(r"(?i)\bcreate\b|['\"]", QUOTED_OR_COMMENT.sub(" ", text)))


def _advice(dialect: str | None) -> str:
    if dialect:
        return (
            f"\nThis looks like a {dialect} script. The constraint knows only SQLite: "
            "give it the tables in SQLite's dialect."
        )
    return ""


def _statements(script: str) -> Iterator[_ScriptStatement]:
    """Each statement, from its first word. A dump's row for a virtual table becomes its CREATE."""
    start, end, line = 0, 0, 1
    while (blank := _BLANK.match(script, end)) and blank.end() < len(script):
        line += script.count("\n", start, blank.end())
        start, end = blank.end(), _end_of_statement(script, blank.end())
        dumped = _DUMPED.match(text := script[start:end])
        yield _ScriptStatement(line, unquote(dumped[1]) if dumped else text)


def _end_of_statement(script: str, start: int) -> int:
    if script[start] == ".":  # A command of the shell ends with its line.
        return script.find("\n", start) + 1 or len(script)
    for found in _SEMICOLON.finditer(script, start):
        # A trigger's body holds semicolons too.
        if found[0] == ";" and sqlite3.complete_statement(script[start : found.end()]):
            return found.end()
    return len(script)
