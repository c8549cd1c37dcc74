"""Well-typed TypeScript: one checker on `chopchop.rules`, which is also the pruner."""

from .constraint import grammar, well_typed

__all__ = ["grammar", "well_typed"]
