"""Testing a constraint against an oracle. Only the strategies need Hypothesis."""

from chopchop.testing.auditing import audit
from chopchop.testing.branches import RuleBranch
from chopchop.testing.reports import Audit, Fault
from chopchop.testing.strategies import accepted_texts, grammar_texts, realizable_prefixes

__all__ = [
    "Audit",
    "Fault",
    "RuleBranch",
    "accepted_texts",
    "audit",
    "grammar_texts",
    "realizable_prefixes",
]
