"""`FlowScope`: all that the rules know at one point of a program."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

from chopchop.rules import Refused, Scope, avoid

from ..values import Value, replace, value
from .facts import AUTO, NO_FACTS, Facts, NarrowedType, Path
from .symbols import Symbol
from .types import ANY, UNASSIGNED, UNDEFINED, Named, Type, either
from .world import TypeWorld

VALUES: Final = "value"
TYPES: Final = "type"
"""The two kinds of names. A class is declared as both."""
GLOBAL: Final = -1
"""The generation of a name of the library."""


@value
class NameBinding(Value):
    """What one name of a value, or of a type, stands for."""

    name: str
    kind: str
    """The keyword that declared it, or "parameter"."""
    type: Type = ANY
    """The declared type of a value. For a type parameter, the parameter."""
    generation: int = 0
    """How many names that are spelled alike it hides."""
    level: int = 0
    """How many functions are around it."""
    is_ahead: bool = False
    """Whether its declaration is not finished yet, or comes later in the text."""
    symbol: Symbol | None = None
    form: int = 0
    """Bits of `Form` that each use of it has."""
    starts_unassigned: bool = False
    stands_for: Any = None
    """For a constant, its `StoredTest`. For the type of an enum, its members with their types."""

    @property
    def path(self) -> Path:
        return self.name, self.generation

    @property
    def is_mutable(self) -> bool:
        return self.kind in ("let", "var", "parameter")


class Debt(NamedTuple):
    """Something that later text must declare."""

    kind: str
    """`VALUES`, `TYPES`, "member", "static member", or "module" for any import or export."""
    name: str = ""
    detail: Any = 0
    """The number of a type's arguments, or the declaration of a member's class."""


class Notes(NamedTuple):
    """What a piece of text tells the lists around it. Unreachable text counts too."""

    debts: frozenset[Debt] = frozenset()
    is_provisional: bool = False
    """An unsettled type was let through, so the text must be checked again."""
    is_guessed: bool = False
    """The same within one expression, from which no type may then be inferred."""
    assumed: frozenset[Path] = frozenset()
    """The variables that were taken not to be assigned later."""
    declared: frozenset[tuple[str, str]] = frozenset()
    """The kinds and names that the current statement declares."""
    variables: frozenset[NameBinding] = frozenset()
    """Those declared with `var`, which outlive their block."""
    yielded: frozenset[Type] = frozenset()

    def merged(self, other: Notes) -> Notes:
        if self is other or other is NO_NOTES:
            return self
        if self is NO_NOTES:
            return other
        pairs: Any = zip(self, other, strict=True)
        return Notes(*[one | two if one and two else one or two for one, two in pairs])


NO_NOTES: Final = Notes()
PROVISIONAL: Final = Notes(is_provisional=True)
GUESSED: Final = Notes(is_provisional=True, is_guessed=True)


NO_NAMES: Final[Scope[NameBinding]] = Scope()


class Receiver(NamedTuple):
    """What `this` and `super` mean."""

    this: Type | None = None
    super: Type | None = None
    base_class: Type | None = None
    """What `super(...)` calls."""
    unassigned: frozenset[str] | None = None
    """In a constructor, the fields that it must assign."""
    initialized: frozenset[str] | None = None
    """In the initializer of a field, the fields before it that may be read: "x" or "static x"."""


@value
class Site(Value):
    """The function that the text is in, and how far ahead the text may refer."""

    may_owe: bool = True
    is_module: bool = False
    is_ambient: bool = False
    level: int = 0
    runs_from: int = 0
    """The outermost level whose code runs at once with this code."""
    outer_names: Scope[NameBinding] = NO_NAMES
    """Those around the function, which its `var`s may hide."""
    name: str = ""
    is_async: bool = False
    is_generator: bool = False
    returns: Any = None
    """The `TypeWant` on what is returned, or `None` where nothing may be."""
    yields: Any = None
    takes: Type = ANY
    """The type of a `yield`."""
    receiver: Receiver = Receiver()
    classes: tuple[Named, ...] = ()
    foreseen: frozenset[str] = frozenset()
    """The variables whose assignments are all known, with two subsets of them."""
    reassigned: frozenset[str] = frozenset()
    unstable: frozenset[str] = frozenset()
    """Those that are assigned from here on, or in some closure."""
    is_result_only: bool = False
    """Whether to skip what `tsc` does not look at to infer a result, such as a call statement."""
    own_results: frozenset[Any] = frozenset()
    """The bodies of the functions whose result keeps its literal type. See `own_results.py`."""


@value
class FlowScope(Value):
    world: TypeWorld
    names: Scope[NameBinding]
    types: Scope[NameBinding]
    site: Site
    facts: Facts = NO_FACTS
    notes: Notes = NO_NOTES
    is_reachable: bool = True

    def knowing(self, facts: Facts) -> FlowScope:
        if facts is self.facts or not self.is_reachable:
            return self
        return FlowScope(self.world, self.names, self.types, self.site, facts, self.notes)

    def narrowed(self, path: Path, fact: NarrowedType) -> FlowScope:
        return self.knowing(self.facts.having(path, fact))

    def with_notes(self, notes: Notes) -> FlowScope:
        if notes == self.notes:
            return self
        world, names, types, site = self.world, self.names, self.types, self.site
        return FlowScope(world, names, types, site, self.facts, notes, self.is_reachable)

    def noting(self, notes: Notes) -> FlowScope:
        return self.with_notes(self.notes.merged(notes))

    def owing(self, debt: Debt) -> FlowScope:
        if debt.kind == TYPES and debt.name in self.names:
            avoid()  # In `later < n`, the variable `n` is far likelier than a type argument.
        return self.noting(Notes(frozenset([debt]), debt.kind != "module"))

    def assuming(self, path: Path) -> FlowScope:
        return self.noting(Notes(assumed=frozenset([path])))

    def unguessed(self) -> FlowScope:
        return (
            self.with_notes(self.notes._replace(is_guessed=False))
            if self.notes.is_guessed
            else self
        )

    def at(self, **changes: Any) -> FlowScope:
        """With some fields of its site changed."""
        return replace(self, site=replace(self.site, **changes))

    def in_world(self, world: TypeWorld) -> FlowScope:
        return self if world is self.world else replace(self, world=world)

    def unreachable(self) -> FlowScope:
        return FlowScope(self.world, self.names, self.types, self.site, NO_FACTS, self.notes, False)

    def resumed(self, facts: Facts) -> FlowScope:
        """This scope, as a jump reaches it."""
        return FlowScope(self.world, self.names, self.types, self.site, facts, self.notes)

    def of_kind(self, kind: str) -> Scope[NameBinding]:
        return self.names if kind == VALUES else self.types

    def binding(self, kind: str, binding: NameBinding) -> FlowScope:
        names, types = self.names, self.types
        if kind == VALUES:
            names = names.plus(binding.name, binding)
        else:
            types = types.plus(binding.name, binding)
        return FlowScope(
            self.world, names, types, self.site, self.facts, self.notes, self.is_reachable
        )

    def find(self, kind: str, name: str) -> NameBinding | None:
        """The innermost meaning of a name, which may be the library's."""
        if name in (own := self.of_kind(kind)):
            return own[name]
        if name not in (known := self.world.library.globals):
            return None
        symbol = known[name]
        if kind == TYPES:
            has_meaning = symbol.type is not None or symbol.namespace is not None
            return NameBinding(name, "global", ANY, GLOBAL, symbol=symbol) if has_meaning else None
        if symbol.value is None:
            return None
        return NameBinding(name, "var" if symbol.is_mutable else "global", symbol.value, GLOBAL)

    def left(self, outer: FlowScope) -> FlowScope:
        """The scope after a block that began in `outer`."""
        is_same = (
            self.names is outer.names and self.types is outer.types and self.site is outer.site
        )
        if is_same and self.notes.declared == outer.notes.declared:
            return self
        names, notes = _with_variables(outer.names, self.notes), self.notes

        def is_visible(path: Path) -> bool:
            return bool(path[0] == "this" or path[1] <= generation_in(names, path[0]))

        declared = outer.notes.declared | {
            (VALUES, v.name) for v in notes.variables - outer.notes.variables
        }
        notes = notes._replace(declared=declared) if declared != notes.declared else notes
        facts = self.facts.keeping(is_visible)
        return FlowScope(
            outer.world, names, outer.types, outer.site, facts, notes, self.is_reachable
        )


def generation_in(names: Scope[NameBinding], name: str) -> int:
    return names[name].generation if name in names else GLOBAL


def _with_variables(names: Scope[NameBinding], notes: Notes) -> Scope[NameBinding]:
    for variable in notes.variables:
        if (
            generation_in(names, variable.name) <= variable.generation
            and names.get(variable.name) != variable
        ):
            names = names.plus(variable.name, variable)
    return names


def _unassigned_in(scope: FlowScope, notes: Notes) -> FlowScope:
    """A `var` that only another way declares has no value on this one."""
    for variable in notes.variables - scope.notes.variables:
        twins = [v for v in notes.variables if v.path == variable.path]
        if len({twin.type for twin in twins}) > 1:
            raise Refused(f'"{variable.name}" is already declared, with another type')
        declared = scope.world.resolved(variable.type)
        is_new = scope.notes.variables.isdisjoint(twins)
        if is_new and not scope.world.assignable(UNDEFINED, declared):
            type_ = UNDEFINED if declared is AUTO else either(declared, UNASSIGNED)
            scope = scope.narrowed(variable.path, NarrowedType(type_, declared))
    return scope


def joined(first: FlowScope, *others: FlowScope) -> FlowScope:
    """Where several ways meet."""
    for other in others:
        if other is not first:
            notes = first.notes.merged(other.notes)
            if notes.variables:
                first, other = _unassigned_in(first, notes), _unassigned_in(other, notes)
            if not first.is_reachable:
                first = other
            elif other.is_reachable:
                first = first.knowing(first.facts.joined(other.facts))
            first = first.with_notes(notes)
    if first.notes.variables:
        first = replace(first, names=_with_variables(first.names, first.notes))
    return first
