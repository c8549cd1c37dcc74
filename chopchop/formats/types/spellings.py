"""Ways to say which strings a type takes: by a regex, by an automaton on bytes, or by an ending."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from chopchop.automata.texts import Texts
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.characters import CharacterAutomaton, Matches, Spans, merged
from chopchop.formats.json_schema.rules import All, KeywordFact, SchemaRule
from chopchop.formats.json_schema.shapes import Strings
from chopchop.formats.json_schema.values import ValueKind
from chopchop.limits import Limits

NUMERAL_LETTERS = "+-.0123456789Ee"


def strings(
    note: str, *parts: CharacterAutomaton, least: int = 0, most: int | None = None
) -> SchemaRule:
    """The JSON strings that all `parts` accept. The `note` says what they are, in explanations."""
    shape = Strings(inside=parts, least=least, most=most, notes=(note,) if note else ())
    holds = (shape,) if most is None or least <= most else ()
    # Some strings that surely fail are enough, and a finisher knows only those of its syntax.
    fails = [Strings(outside=(part,)) for part in parts if not isinstance(part, _AfterPrefix)]
    fails += [Strings(most=least - 1)] if least else []
    fails += [] if most is None else [Strings(least=most + 1)]
    return All((facts.of_types(["string"]), KeywordFact(ValueKind.STRING, holds, tuple(fails))))


@dataclass(frozen=True)
class Spelled:
    """The strings that a Python regex matches in full. Fields with equal ones share their masks."""

    regex: str
    limits: Limits | None = None

    @cached_property
    def _matches(self) -> Matches:
        return Matches(lambda: self.regex, limits=self.limits)

    @property
    def accepting(self) -> bool:
        return self._matches.accepting

    @property
    def edges(self) -> Spans[CharacterAutomaton]:
        return self._matches.edges

    def horizon(self, length: int) -> CharacterAutomaton:
        near = self._matches.horizon(length)
        return self if near is self._matches else near


@dataclass(frozen=True)
class NumeralString:
    """The numerals of an automaton on bytes, as the characters of a string."""

    texts: Texts

    @property
    def accepting(self) -> bool:
        return self.texts.accepting

    @cached_property
    def ending(self) -> str | None:
        example = self.texts.example()
        return None if example is None else example.decode()

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        steps = ((code, self.texts.step(code)) for code in NUMERAL_LETTERS.encode())
        return merged((code, code + 1, NumeralString(rest)) for code, rest in steps if rest)


class Finisher(ABC):
    """A condition on strings that is given by a way to finish each prefix, such as a date's bounds.

    It is used beside a regex of the syntax, and is asked only about prefixes of that syntax.
    """

    letters: ClassVar[str]
    """Every character of the syntax."""

    @abstractmethod
    def ending(self, prefix: str) -> str | None:
        """What may follow `prefix`: `""` if it may end there, and `None` if nothing may."""

    def settled(self, prefix: str) -> bool:
        """Whether the condition holds however `prefix` goes on. Such prefixes share their masks."""
        return False

    @property
    def automaton(self) -> CharacterAutomaton:
        return _AfterPrefix(self, "")


@dataclass(frozen=True)
class _AfterPrefix:
    """A finisher after a prefix, or after any prefix that is settled if `prefix` is `None`."""

    finisher: Finisher
    prefix: str | None

    @cached_property
    def ending(self) -> str | None:
        return None if self.prefix is None else self.finisher.ending(self.prefix)

    @property
    def accepting(self) -> bool:
        return self.prefix is None or self.ending == ""

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        finisher, prefix = self.finisher, self.prefix
        codes = sorted(finisher.letters.encode())
        if prefix is not None and self.ending is None:
            return ()
        if prefix is None or finisher.settled(prefix):
            return merged((code, code + 1, _AfterPrefix(finisher, None)) for code in codes)
        return tuple((code, code + 1, _AfterPrefix(finisher, prefix + chr(code))) for code in codes)
