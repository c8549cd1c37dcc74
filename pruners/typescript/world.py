"""`TypeWorld`: what the names of types stand for at one point of a program."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from functools import wraps
from threading import local
from typing import Any, Concatenate, Final, ParamSpec, Self, TypeVar

from rpds import HashTrieMap

from chopchop.rules import Refused

from .symbols import Library
from .types import (
    HAS_OWN,
    Declaration,
    Named,
    OwnDeclaration,
    Signature,
    Type,
    TypeDefinition,
)

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_REMEMBERED: Final = 50_000
_MAX_NESTING: Final = 45
"""Of questions about types inside one another. It keeps them within Python's stack."""
_THREAD = local()


class TypeWorld(ABC):
    """A library, and the types that the program has defined so far. It is immutable.

    Evaluation, assignability and inference need one another. So that their modules import one
    another in one direction only, the earlier ones reach the later through the abstract methods.
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self.is_judged = library.is_judged
        self.has_strict_nulls = "strictNullChecks" in library.options
        self._definitions: HashTrieMap[Declaration | OwnDeclaration, TypeDefinition] = HashTrieMap()
        self._hash = 0
        self.answers: dict[Any, Any] = {}
        self.shared_answers = self.answers
        """Those that hold whatever the program defines."""

    def definition(self, declaration: Declaration | OwnDeclaration) -> TypeDefinition:
        if (found := self._definitions.get(declaration)) is not None:
            return found
        if not isinstance(declaration, Declaration):
            raise Refused(f'using "{declaration.name}" outside its block is not supported')
        if declaration.loaded is None:
            declaration.loaded = declaration.load()
        return declaration.loaded

    def own(self, declaration: OwnDeclaration) -> TypeDefinition | None:
        return self._definitions.get(declaration)

    def defining(
        self, declaration: Declaration | OwnDeclaration, definition: TypeDefinition
    ) -> Self:
        if (old := self._definitions.get(declaration)) == definition:
            return self
        world = copy(self)
        world.answers = {}
        world._definitions = self._definitions.insert(declaration, definition)
        world._hash ^= hash((declaration, definition)) ^ (hash((declaration, old)) if old else 0)
        return world

    def trusting(self, is_judged: bool) -> Self:
        """A copy that remembers no answers, and lets through what is not modeled or does not."""
        world = copy(self)
        world.is_judged = is_judged
        world.answers = world.shared_answers = {}
        return world

    def standard(self, name: str, *arguments: Type) -> Named:
        """A type of the standard library. Further parameters take their defaults."""
        symbol = self.library.globals.get(name)
        if symbol is None or symbol.type is None:
            raise Refused(f'this needs the type "{name}", which the library lacks')
        others = self.definition(symbol.type).parameters[len(arguments) :]
        return Named(symbol.type, (*arguments, *[p.default for p in others if p.default]))

    def has_option(self, name: str) -> bool:
        return name in self.library.options

    @abstractmethod
    def resolved(self, type_: Type) -> Type:
        """What an alias or a computed type stands for, at the top level only."""

    @abstractmethod
    def assignable(self, source: Type, target: Type) -> bool: ...

    @abstractmethod
    def in_context(self, generic: Signature, context: Signature) -> Signature:
        """A generic signature with the type arguments that make it most like `context`."""

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, TypeWorld)
            and (self._hash, self.library, self.is_judged)
            == (other._hash, other.library, other.is_judged)
            and self._definitions == other._definitions
        )


def remembered(
    question: Callable[Concatenate[TypeWorld, Arguments], Answer],
) -> Callable[Concatenate[TypeWorld, Arguments], Answer]:
    """Memoizes a function of a world and of types, and bounds the depth of its recursion."""

    @wraps(question)
    def answer(world: TypeWorld, *arguments: Any) -> Any:
        answers = world.shared_answers
        for argument in arguments:
            if getattr(argument, "traits", 0) & HAS_OWN:
                answers = world.answers
        if (found := answers.get(key := (question, *arguments), answers)) is not answers:
            return found
        if (nesting := getattr(_THREAD, "nesting", 0)) > _MAX_NESTING:
            raise Refused("a type is defined by itself, or is nested too deeply")
        _THREAD.nesting = nesting + 1
        try:
            found = question(world, *arguments)  # type: ignore[call-arg]
        finally:
            _THREAD.nesting = nesting
        if len(answers) > _REMEMBERED:
            answers.clear()
        answers[key] = found
        return found

    return answer  # type: ignore[return-value]


def is_standard(type_: Type, *names: str) -> bool:
    return (
        type(type_) is Named and type_.declaration.is_standard and type_.declaration.name in names
    )
