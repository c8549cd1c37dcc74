"""Only queries that a SQLite database will prepare."""

from chopchop.pruners.sql.constraint import describe, grammar, valid_query

__all__ = ["describe", "grammar", "valid_query"]
