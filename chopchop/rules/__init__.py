"""Checkers that are written once and also prune, and the parts that typed languages share."""

from chopchop.rules.checkers import narrow, prefer, rule
from chopchop.rules.lists import each, through
from chopchop.rules.refusals import Refused, require
from chopchop.rules.scopes import Scope
from chopchop.rules.wants import SuchThat, fits
from chopchop.rules.words import word

__all__ = [
    "Refused",
    "Scope",
    "SuchThat",
    "each",
    "fits",
    "narrow",
    "prefer",
    "require",
    "rule",
    "through",
    "word",
]
