"""Well-typed TypeScript. The modules here judge finished trees; `pruning/` steers the rest."""

from .constraint import grammar, well_typed

__all__ = ["grammar", "well_typed"]
