"""Testing a constraint against an oracle. Only the strategies need Hypothesis."""

from chopchop.testing.auditing import Audit, Fault, audit
from chopchop.testing.strategies import accepted_texts, grammar_texts, realizable_prefixes

__all__ = ["Audit", "Fault", "accepted_texts", "audit", "grammar_texts", "realizable_prefixes"]
