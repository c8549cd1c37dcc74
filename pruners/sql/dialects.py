"""Which other database a script was written for."""

import re
from collections.abc import Sequence

from chopchop.pruners.sql.names import QUOTED_OR_COMMENT, key, read
from chopchop.pruners.sql.schema import SchemaEntry

# Each pattern is looked for outside strings, quoted names and comments.
_SIGNS = {
    "PostgreSQL": r"""
        \w\s+(?:big|small)?serial\b | \w\s+(?:jsonb|bytea|timestamptz|tsvector|citext)\b | ::\s*\w+
        | \$\w*\$ | \bpg_catalog\b | \bpublic\. | \bowner\s+to\b | \bnextval\b | \bfrom\s+stdin\b
        | \bgen_random_uuid\b | \buuid_generate_v4\b | \bwith(?:out)?\s+time\s+zone\b
        | \bas\s+identity\b | \balter\s+table\s+only\b | \bcomment\s+on\b | \binherits\b | ^\\\w+
        | \bcreate\s+(?:extension|sequence|type|domain|materialized|unlogged)\b | \w\[\]
        | \bset\s+(?:search_path|statement_timeout|client_encoding|standard_conforming_strings)\b
        | \busing\s+(?:gin|gist|btree\s*\() | \bdrop\s+table\b[^;(]*\bcascade\b""",
    "MySQL": r"""
        \bauto_increment\b | \bengine\s*= | \bcharset\b | \bcharacter\s+set\b | \butf8(?:mb\d|_)\w*
        | \block\s+tables\b | \bon\s+update\s+current_timestamp\b | \bdelimiter\s | \bzerofill\b
        | \)\s*unsigned\b | (?<!\bas\s)\benum\s*\(\s*' | \bcomment\s*=?\s*' | ^use\s
        | ,\s*(?:(?:unique|fulltext)\s+)?(?:key|index)\s*(?:`+|\w*)\s*\(\s*[`a-z]
        | \bset\s+(?:names|foreign_key_checks|sql_mode|@)""",
    "SQL Server": r"^go\s*$ | \bidentity\s*\(\s*\d | \bdbo\. | \(max\) | \b(?:non)?clustered\b",
}
_HEADINGS = {
    "PostgreSQL": r"^--\s*PostgreSQL database",
    "MySQL": r"^--\s*(?:MySQL|MariaDB|phpMyAdmin SQL) dump|/\*M?!\d{5}",
}
_SHARED = (
    r"\bdefault\s+now\s*\(|\bcreate\s+(?:schema|database|or\s+replace)\b|^grant\s"
    r"|\badd\s+(?:constraint|foreign\s+key|primary\s+key)\b"
)
_FLAGS = re.IGNORECASE | re.MULTILINE

SQLITE_HEADING = "-- SQLite\n"
"""A first line which says that a script is SQLite's, whatever its types suggest."""
_ONLY_SQLITE = r"\bpragma\s|\bautoincrement\b|\bwithout\s+rowid\b|\bsqlite_|\bvirtual\s+table\b"
_COUNTERS = {
    "PostgreSQL": r"^(?:big|small)?serial[248]?$",
    "MySQL": r"\bauto_increment\b",
    "SQL Server": r"\bidentity\s*\(",
}
"""The types of columns that number their rows. SQLite takes them for words, and stores NULL."""
_CONDITIONAL_DEFINITION = r"/\*M?!\d{5,6}\s+(?:create|alter|drop|view)\b"


def misreading(script: str, definitions: Sequence[SchemaEntry]) -> tuple[str, str] | None:
    """For a script that SQLite has run: what it took in another sense, and from which dialect."""
    code = QUOTED_OR_COMMENT.sub(_emptied, script)
    if re.match(r"(?i)\W*--\s*sqlite\b", script) or re.search(_ONLY_SQLITE, code, _FLAGS):
        return None
    for found in QUOTED_OR_COMMENT.finditer(script):
        if re.match(_CONDITIONAL_DEFINITION, found[0], _FLAGS):
            return f"SQLite would skip {found[0][:40]!r} as a comment", "MySQL"
    tables = {key(entry.name) for entry in definitions}
    for entry in definitions:
        for name, kind in entry.columns.starred if entry.columns else ():
            place = f'in table "{entry.name}", SQLite would'
            if key(name) == "like" and kind.strip() and read(kind.split()[0]) in tables:
                dialect = dialect_of(script) or "PostgreSQL or MySQL"
                return f"{place} take LIKE {kind} for a column", dialect
            for dialect, counter in _COUNTERS.items():
                if re.search(counter, kind, _FLAGS):
                    return f'{place} never fill in the column "{name}" of type {kind}', dialect
    return None


def dialect_of(script: str) -> str | None:
    """The dialect with the most signs in the script."""
    for dialect, heading in _HEADINGS.items():
        if re.search(heading, script, _FLAGS):
            return dialect
    code = QUOTED_OR_COMMENT.sub(_emptied, script)
    signs = {
        dialect: {found[0].lower() for found in re.finditer(pattern, code, _FLAGS | re.VERBOSE)}
        for dialect, pattern in _SIGNS.items()
    }
    if signs[best := max(signs, key=lambda dialect: len(signs[dialect]))]:
        return best
    return "PostgreSQL or MySQL" if re.search(_SHARED, code, _FLAGS) else None


def _emptied(found: re.Match[str]) -> str:
    text = found[0]
    return " " if text[0] in "-/" else text if text == "[]" else 2 * text[0]
