"""Only programs that equal a reference under rewrite rules."""

from chopchop.pruners.equivalence.arithmetic import grammar
from chopchop.pruners.equivalence.constraints import equivalent_in, equivalent_to
from chopchop.pruners.equivalence.saturation import PartialWarning

__all__ = ["PartialWarning", "equivalent_in", "equivalent_to", "grammar"]
