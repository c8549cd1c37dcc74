"""What the options `tables` and `columns` leave of a schema."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from chopchop import ChopChopError
from chopchop.pruners.sql.names import LEXEME, NAME, key, read, unknown, without_comments
from chopchop.pruners.sql.redaction import redacted
from chopchop.pruners.sql.schema import Schema, SchemaTable
from chopchop.pruners.sql.virtual import VirtualTable

_WRITTEN = re.compile(rf"(?i)\b(?:into|update(?:\s+or\s+\w+)?)\b\s*({NAME})")


class Grant(NamedTuple):
    """A table that may be read, with those of its columns that may."""

    table: SchemaTable
    columns: frozenset[str]


def grants(
    schema: Schema, tables: Iterable[str] | None, columns: Mapping[str, Iterable[str]] | None
) -> list[Grant]:
    by_key = {key(table.name): table for table in schema.tables}
    listed = _listed_columns(by_key, columns)
    allowed = {name: listed.get(name, _columns_of(table)) for name, table in by_key.items()}
    hidden = {name: _columns_of(by_key[name]) - allowed[name] for name in listed}
    hidden = {name: names for name, names in hidden.items() if names}
    if tables is not None:
        chosen = _keys("tables", "table", tables, [table.name for table in schema.tables])
        if extra := sorted(listed.keys() - chosen):
            raise ChopChopError(f'columns names the table "{extra[0]}", and tables leaves it out')
    elif listed:
        chosen = frozenset(by_key.keys() - _revealing(schema, hidden) | listed.keys())
    else:
        chosen = frozenset(by_key)

    virtual = {table.name: table for table in schema.virtual}
    for name in sorted(chosen & virtual.keys()):
        if not (secrets := _hidden_behind(virtual[name], virtual, hidden)):
            continue
        by_key[name] = replace(by_key[name], has_rowid=False)  # It is a column of the other table.
        if name not in listed:
            allowed[name] -= secrets
            if virtual[name].is_vocabulary or not allowed[name]:
                raise ChopChopError(
                    f'tables names "{by_key[name].name}", which shows what columns hides. Leave it '
                    "out, or list in columns those of its own columns that may be read"
                )
    found = [Grant(table, allowed[name]) for name, table in by_key.items() if name in chosen]
    withheld = frozenset(by_key.keys() - chosen).union(*hidden.values())
    return [_without_mention(grant, withheld) for grant in found]


def _listed_columns(
    by_key: Mapping[str, SchemaTable], columns: Mapping[str, Iterable[str]] | None
) -> dict[str, frozenset[str]]:
    if columns is not None and not isinstance(columns, Mapping):
        raise ChopChopError('columns must map tables to their columns: {"users": ["id", "name"]}')
    listed: dict[str, frozenset[str]] = {}
    for name, names in (columns or {}).items():
        (table,) = _keys("columns", "table", [name], [table.name for table in by_key.values()])
        real = [column for column, _ in by_key[table].columns]
        keys = _keys(f"columns[{name!r}]", "column", names, real)
        listed[table] = keys | listed.get(table, frozenset())
    return listed


def _revealing(schema: Schema, hidden: Mapping[str, frozenset[str]]) -> set[str]:
    """The tables that could show a hidden column, and so may be read only if an option names them.

    They are the views, the virtual tables of unknown modules, and whatever a virtual table or a
    trigger derives from a hidden column or from one of these.
    """
    names = [key(table.name) for table in schema.tables]
    found = {key(table.name) for table in schema.tables if table.kind == "view"}
    for table in schema.virtual:
        if not table.is_understood or (table.shows and table.shows not in names):
            found |= {table.name, *filter(table.may_store_in, names)}
    flows = [({table.shows}, {table.name}) for table in schema.virtual if table.shows]
    for text in map(without_comments, schema.triggers):
        words = {read(word) for word in LEXEME.findall(text)}
        copied = {name for name in words if name not in hidden or words & {"*", *hidden[name]}}
        flows.append((copied, set(map(read, _WRITTEN.findall(text)))))
    while True:
        secret = found | hidden.keys()
        reached = {name for read_from, written in flows if read_from & secret for name in written}
        if reached <= secret:
            return found
        found |= reached - secret


def _hidden_behind(
    table: VirtualTable, virtual: Mapping[str, VirtualTable], hidden: Mapping[str, frozenset[str]]
) -> frozenset[str]:
    """The hidden columns of the tables that it shows, directly or through other virtual tables."""
    behind: set[str] = set()
    name = table.shows
    while name is not None and name not in behind:
        behind.add(name)
        name = virtual[name].shows if name in virtual else None
    return frozenset[str]().union(*[hidden.get(name, ()) for name in behind])


def _without_mention(grant: Grant, withheld: frozenset[str]) -> Grant:
    """The grant, with a definition that names nothing which is withheld."""
    table = grant.table
    if not withheld or table.kind != "table":
        return grant
    secrets = withheld - grant.columns - {key(table.name)}
    return Grant(replace(table, definition=redacted(table, grant.columns, secrets)), grant.columns)


def _columns_of(table: SchemaTable) -> frozenset[str]:
    return frozenset(key(name) for name, _ in table.columns)


def _keys(option: str, kind: str, names: Iterable[str], real: Sequence[str]) -> frozenset[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise ChopChopError(f"{option} must be a list of names, not {names!r}")
    names, known = list(names), set(map(key, real))
    for name in names:
        if not isinstance(name, str) or key(name) not in known:
            raise ChopChopError(f"{option}: {unknown(kind, str(name), real)}")
    if not names:
        raise ChopChopError(f"{option} is empty: name at least one {kind}")
    return frozenset(map(key, names))
