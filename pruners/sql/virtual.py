"""Where a virtual table gets its rows, as its CREATE statement tells."""

import re
from typing import NamedTuple

from chopchop.pruners.sql.names import LEXEME, NAME, key, read, without_comments

_CREATE = re.compile(
    rf"create\s+virtual\s+table\s*(?:if\s+not\s+exists\s*)?(?:{NAME}\s*\.\s*)?({NAME})"
    rf"\s*using\s*({NAME})(.*)",
    re.IGNORECASE | re.DOTALL,
)
_FULL_TEXT = ("fts3", "fts4", "fts5")
_SPATIAL = ("rtree", "rtree_i32", "geopoly")
_VOCABULARY = ("fts4aux", "fts5vocab")
_STORAGE = {
    **dict.fromkeys(("fts3", "fts4"), "content|docsize|segdir|segments|stat"),
    "fts5": "config|content|data|docsize|idx",
    **dict.fromkeys(_SPATIAL, "node|parent|rowid"),
    "spellfix1": "vocab",
    "vec0": r"auxiliary|chunks|info|rowids|(?:metadatachunks|metadatatext|vector_chunks)\d+",
}
"""A module stores the table `t` in ordinary tables, named `t_` and one of these endings."""


class VirtualTable(NamedTuple):
    name: str
    module: str
    shows: str | None
    """The table whose values it shows: that of `content=`, or the index behind a vocabulary."""

    @staticmethod
    def of(statement: str) -> "VirtualTable | None":
        """None if the statement makes no virtual table. All names are keys."""
        if "virtual" not in statement.lower():
            return None
        if not (found := _CREATE.match(without_comments(statement))):
            return None
        module, words = read(found[2]), LEXEME.findall(found[3])
        shows = None
        if module in _VOCABULARY:
            # A schema may stand before the index, and fts5vocab has its kind after it.
            names = [word for word in words if word not in "(),;"]
            shows = next(reversed(names[:-1] if module == "fts5vocab" else names), None)
        elif module in _FULL_TEXT:
            for option, sign, value in zip(words, words[1:], words[2:], strict=False):
                # FTS5 takes any beginning of an option's name for the option.
                if sign == "=" and "content".startswith(key(option)) and value not in "),":
                    shows = value
        return VirtualTable(read(found[1]), module, (shows and read(shows)) or None)

    @property
    def is_vocabulary(self) -> bool:
        return self.module in _VOCABULARY

    @property
    def is_understood(self) -> bool:
        """Whether it is known to show nothing but its own rows, and those of `shows`."""
        return self.module in (*_FULL_TEXT, *_SPATIAL, *_VOCABULARY, "fts3tokenize")

    @property
    def is_safe(self) -> bool:
        """Whether making it is known to open no file, as the modules csv and zipfile would."""
        return self.is_understood or self.module == "dbstat"

    def stores_in(self, table: str) -> bool:
        """Whether `table` is a part of its storage."""
        endings = _STORAGE.get(self.module)
        is_named_so = endings and re.fullmatch(f"{re.escape(self.name)}_(?:{endings})", table)
        return bool(is_named_so) and table != self.shows

    def may_store_in(self, table: str) -> bool:
        """Whether `table` may be the storage of a module that is not known here."""
        is_known = self.is_safe or self.module in _STORAGE
        return not is_known and table.startswith(f"{self.name}_")
