"""What a library or a module offers: names, each for a value, a type or a namespace."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from .types import Declaration, OwnDeclaration, Type


class Symbol(NamedTuple):
    """The meanings of one name. A class has a value and a type, and an enum has all three."""

    value: Type | None = None
    type: Declaration | OwnDeclaration | None = None
    namespace: Namespace | None = None
    """What `Name.` can reach in an annotation."""
    is_mutable: bool = False
    """Whether it is declared with `var` or `let`."""


class Namespace(Mapping[str, Symbol]):
    """The globals, or the exports of a module. It is compared by identity, and may be lazy."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__


class Library(Protocol):
    """All that a program can use without declaring it."""

    @property
    def globals(self) -> Namespace: ...

    @property
    def is_judged(self) -> bool:
        """Whether a compiler has the last word, so that what is not modeled may be let through."""

    @property
    def options(self) -> Collection[str]:
        """The compiler's boolean options that are on, such as "strictNullChecks"."""

    def module(self, specifier: str) -> Symbol | None:
        """What `import * as name` would declare, or `None` if there is no such module.

        Its namespace has the exports, and "default" among them if a default import is allowed.
        """

    def likely_exports(self) -> Mapping[str, Collection[str]]:
        """Some of the modules that can be imported, with the names that each exports."""

    def specifier_starts(self) -> Collection[str]:
        """The string that names a module starts, quotes included, with one of these."""
