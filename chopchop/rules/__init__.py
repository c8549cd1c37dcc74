"""Checkers that are written once and also prune, and the parts that typed languages share."""

from chopchop.rules.checkers import avoid, narrow, prefer, rule
from chopchop.rules.debts import Debts
from chopchop.rules.lists import each, through
from chopchop.rules.refusals import Refused, require
from chopchop.rules.scopes import Scope
from chopchop.rules.terms import Scheme, Substitution, Term
from chopchop.rules.wants import SuchThat, expect, fits
from chopchop.rules.words import lookup, word

__all__ = [
    "Debts",
    "Refused",
    "Scheme",
    "Scope",
    "Substitution",
    "SuchThat",
    "Term",
    "avoid",
    "each",
    "expect",
    "fits",
    "lookup",
    "narrow",
    "prefer",
    "require",
    "rule",
    "through",
    "word",
]
