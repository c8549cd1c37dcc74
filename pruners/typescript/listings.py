"""Lists of statements, and how text that relied on later text is checked again.

A name that is not declared yet is let through as `UNSETTLED`, and is owed. When a statement pays
that debt, the statements from the first that relied on it are checked again, with the later
declarations in scope, until their types no longer change. Only such a round counts in the end.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

import networkx as nx

from chopchop.rules import Refused, narrow, prefer, require, rule

from ..values import replace
from . import hints
from .facts import AUTO_ARRAY, IN_LOOP, Path
from .judgements import Flow, Neighbor, executed, shortest_value
from .mentions import (
    constructors_in,
    names_assigned,
    names_assigned_in_functions,
    names_given_value,
    words_in,
)
from .payments import payment
from .scopes import (
    GLOBAL,
    NO_NOTES,
    TYPES,
    VALUES,
    Debt,
    FlowScope,
    NameBinding,
    Notes,
    generation_in,
)
from .syntax import Tree, ast
from .types import ANY, NEVER, UNKNOWN, VOID

_EXPORTING: Final = (ast.Export, ast.ExportDefault)

_MAX_ROUNDS: Final = 12
_DECLARING: Final = (
    ast.Variables,
    ast.Function,
    ast.Overload,
    ast.Class,
    ast.Enum,
    ast.Export,
    ast.ExportDefault,
)


@dataclass(frozen=True, slots=True, eq=False)
class Listing:
    """The statements of a block so far. It is the `Announcer` of the next one."""

    flow: Flow
    """After the last of them. Its scope has no notes, so that more rules see equal scopes."""
    notes: Notes = NO_NOTES
    previous: Listing | None = None
    tree: Tree = None
    declared: frozenset[tuple[str, str]] = frozenset()
    """By the last statement."""
    pending: Listing | None = None
    """The list before the first statement that has let something through."""
    foreseen: frozenset[str] = frozenset()
    """The variables whose assignments have been looked for in all of the statements."""

    def back_to(self, start: Listing | None) -> Iterator[Listing]:
        """One for each statement after `start`, the last first."""
        listing = self
        while listing is not start and listing.previous:
            yield listing
            listing = listing.previous

    @property
    def is_program(self) -> bool:
        return self.flow.outer.site.level == GLOBAL

    @property
    def root(self) -> Listing:
        return [self, *[each.previous or each for each in self.back_to(None)]][-1]

    def is_owed(self, name: str) -> bool:
        return Debt(VALUES, name) in self.notes.debts

    def __call__(self, kind: str, binding: NameBinding, scope: FlowScope) -> None:
        start = self._affected_by({(kind, binding.name)})
        if start:
            _checked_again(self, start, scope, {(kind, binding.name): binding})

    def _affected_by(
        self, declared: frozenset[tuple[str, str]] | set[tuple[str, str]]
    ) -> Listing | None:
        """The list before the first statement whose meaning these names may change."""
        outer, start = self.flow.outer, None
        if any(debt[:2] in declared for debt in self.notes.debts):
            start = self.pending
        hiding = {
            name
            for kind, name in declared
            if name in outer.of_kind(kind) or name in outer.world.library.globals
        }
        for listing in self.back_to(None) if hiding else ():
            if not listing.declared >= declared and not hiding.isdisjoint(words_in(listing.tree)):
                return self.root
        return start


def _stripped(flow: Flow) -> Flow:
    notes = flow.scope.notes
    kept = Notes(variables=notes.variables) if notes.variables else NO_NOTES
    flow = flow.then(flow.scope.with_notes(kept))
    return replace(flow, announce=None) if flow.announce else flow


@rule
def listed(node: Tree, start: Flow) -> Listing:
    """A list of statements that grows to the left. `start` has no notes."""
    if type(node) is ast.Nothing:
        return Listing(start)
    listing = listed(node.children[0], start) if type(node) is ast.Then else Listing(start)
    last = node.children[-1]
    if _may_need_more(listing, start):  # A hint doubles the work of a search on each statement.
        prefer(last, hints.statements(lambda: _helpful(listing)))
    has_outer_names = listing.previous and (listing.notes.debts or not listing.is_program)
    result = _announcing(last, listing) if has_outer_names else executed(last, listing.flow)
    return advanced(listing, narrow(last), result)


@rule
def _announcing(node: Tree, listing: Listing) -> Flow:
    flow = listing.flow
    return executed(node, replace(flow, announce=listing) if type(node) in _DECLARING else flow)


def _may_need_more(listing: Listing, start: Flow) -> bool:
    """Whether the list might not be able to end here."""
    flow, notes = listing.flow, listing.notes
    if flow.overloads or flow.required or notes.assumed or (notes.debts and listing.is_program):
        return True
    if listing.foreseen and any(_without_value(listing)):
        return True
    want, is_body = flow.scope.site.returns, flow.outer.site.returns is None
    if want and is_body and want.is_inferred:
        return True
    if want and is_body and flow.scope.is_reachable and want.type not in (VOID, UNKNOWN, ANY):
        return True
    return any(fact.doubt & IN_LOOP for fact in start.scope.facts.known.values())


def _helpful(listing: Listing) -> Iterator[str]:
    """Statements that may let the list end, if it cannot end without another."""
    flow, is_program = listing.flow, listing.is_program
    if flow.overloads:
        start = "export " * (type(listing.tree) in _EXPORTING) + f"function {flow.overloads[0]}"
        yield f"{start}(...a:any[]):any{{}}"
        yield f"{start}(...a:any[]):any;"  # For the calls that no overload so far takes.
        return
    if flow.required:
        yield flow.required.example
        return
    if is_program and (debts := owed(listing)):
        trees = [each.tree for each in listing.back_to(listing.pending)]
        yield payment(debts, trees, flow.scope, listing)
        return
    if (want := flow.scope.site.returns) and want.is_inferred:
        yield "return 0 as any"  # Then the result suits every call that came before.
    if flow.scope.is_reachable and not is_program:
        if want and not want.is_inferred and want.type is not NEVER:
            yield f"return {shortest_value(flow.scope.world, want)}"
        yield "throw 0"
    # Text that counted on a wider type is right once the variable is given one.
    for name in sorted(_assumed(listing).union(_without_value(listing))):
        binding = flow.scope.names.get(name)
        yield f"{name}={'0 as any' if binding and binding.starts_unassigned else name}"
    for path, fact in listing.root.flow.scope.facts.known.items():
        if fact.doubt & IN_LOOP and all(isinstance(key, str) for key in path[2:]):
            place = ".".join([path[0], *path[2:]])
            if all(key.isidentifier() for key in path[2:]):
                yield (
                    f"{place}.push(0 as any)"
                    if fact.declared is AUTO_ARRAY
                    else f"{place}=0 as any"
                )


def owed(listing: Listing) -> list[Debt]:
    """What no statement of the list has declared, in a fixed order."""
    scope, outer = listing.flow.scope, listing.flow.outer

    def is_paid(debt: Debt) -> bool:
        if debt.kind in (VALUES, TYPES):
            return generation_in(scope.of_kind(debt.kind), debt.name) > generation_in(
                outer.of_kind(debt.kind), debt.name
            )
        return debt.kind == "module" and scope.site.is_module

    return sorted(
        (debt for debt in listing.notes.debts if not is_paid(debt)),
        key=lambda debt: (*debt[:2], str(debt.detail)),
    )


def _appended(listing: Listing, tree: Tree, result: Flow) -> Listing:
    if (overloads := listing.flow.overloads) and result.overloads is overloads:
        raise Refused(f'the body of "{overloads[0]}" must follow its overloads')
    if overloads and (type(tree) in _EXPORTING) != (type(listing.tree) in _EXPORTING):
        raise Refused(f'all of the overloads of "{overloads[0]}" must be exported, or none')
    notes = result.scope.notes
    pending = listing.pending or (listing if notes.is_provisional else None)
    gathered = listing.notes.merged(
        notes._replace(declared=NO_NOTES.declared, is_guessed=False)
        if notes.declared or notes.is_guessed
        else notes
    )
    return Listing(
        _stripped(result), gathered, listing, tree, notes.declared, pending, listing.foreseen
    )


def advanced(before: Listing, tree: Tree, result: Flow) -> Listing:
    """The list with one more statement, and checked again where that statement requires it."""
    listing = _appended(before, tree, result)
    if listing.declared and (start := listing._affected_by(listing.declared)):
        listing = _settled(listing, start)
        _check_classes_in_circles(listing)
    if assumed := _assumed(listing) | listing.foreseen:
        is_new = result.scope.notes.assumed - before.notes.assumed
        trees = [each.tree for each in listing.back_to(None if is_new else listing.previous)]
        if broken := assumed & frozenset().union(*map(names_assigned, trees)):
            listing = _foreseeing(listing, broken)
    if listing.pending and listing.is_program and not listing.flow.scope.world.is_judged:
        is_waiting = listing.flow.overloads or any(debt.kind != "module" for debt in owed(listing))
        require(is_waiting, "a type that is inferred here depends on itself. Write it out")
    return listing


def _check_classes_in_circles(listing: Listing) -> None:
    """Checks a class again if the last statement has closed a circle of mentions through it.

    A field of that class may then need its own type by way of the others. See `field_circles.py`.
    """
    world = listing.flow.scope.world
    steps = [(step, _unexported(step.tree)) for step in listing.back_to(None)]
    if world.is_judged or not any(_may_infer_members(tree) for _, tree in steps):
        return
    statements = [
        Neighbor(tree, before.then(before.scope.in_world(world)), frozenset(names))
        for step, tree in steps
        if step.previous and (names := [name for _, name in step.declared])
        for before in [step.previous.flow]
    ]
    mentions = nx.DiGraph(
        (user, used)
        for user, statement in enumerate(statements)
        for used, other in enumerate(statements)
        if not other.names.isdisjoint(words_in(statement.tree))
    )
    for index, (tree, before, _) in enumerate(statements):
        reached = nx.descendants(mentions, index) if _may_infer_members(tree) else ()
        if (index == 0 or 0 in reached) and any(mentions.has_edge(i, index) for i in reached):
            executed(tree, replace(before, circle=tuple([statements[i] for i in sorted(reached)])))


def _may_infer_members(tree: Tree) -> bool:
    if type(tree) is ast.Interface:
        return ast.QueryType in constructors_in(tree)
    return type(tree) in (ast.Class, ast.Namespace)


def _unexported(tree: Tree) -> Tree:
    return tree.children[0] if type(tree) in _EXPORTING else tree


def _is_own(listing: Listing, path: Path) -> bool:
    return bool(path[1] > generation_in(listing.flow.outer.names, path[0]))


def _assumed(listing: Listing) -> frozenset[str]:
    return frozenset([path[0] for path in listing.notes.assumed if _is_own(listing, path)])


def _without_value(listing: Listing) -> Iterator[str]:
    """The variables that a closure uses, and that only `++` or `+=` has assigned so far."""
    for name in sorted(listing.foreseen):
        binding = listing.flow.scope.names.get(name)
        given = (names_given_value(each.tree) for each in listing.back_to(None))
        if binding and binding.starts_unassigned and not any(name in names for names in given):
            yield name


def _foreseeing(listing: Listing, names: frozenset[str]) -> Listing:
    return _settled(replace(listing, foreseen=listing.foreseen | names), listing.root)


def _settled(listing: Listing, start: Listing) -> Listing:
    """Checks the statements after `start` again, until what they declare no longer changes."""
    count = len(list(listing.back_to(start)))
    for _ in range(_MAX_ROUNDS):
        before, start = (
            listing,
            [listing, *[each.previous or each for each in listing.back_to(None)]][count],
        )
        listing = _checked_again(listing, start, listing.flow.scope, {})
        if _summary(listing, count) == _summary(before, count):
            return _still_pending(listing, count)
    require(
        listing.flow.scope.world.is_judged,
        "these declarations depend on one another. Give them types",
    )
    return listing


def _still_pending(listing: Listing, count: int) -> Listing:
    """In `let x: F = 1; type F = G;` the variable has to be checked once more when `G` comes."""
    waiting = listing.back_to(listing.pending) if listing.pending else ()
    if not any(kind == TYPES for each in waiting for kind, _ in each.declared):
        return listing
    steps = list(listing.back_to(None))
    is_earlier = listing.pending not in [each.previous for each in steps[:count]]
    return listing if is_earlier else replace(listing, pending=steps[count - 1].previous)


def _summary(listing: Listing, count: int) -> object:
    scope = listing.flow.scope
    declared = [
        name
        for each, _ in zip(listing.back_to(None), range(count), strict=False)
        for name in each.declared
    ]
    return scope.world, {(kind, name): scope.of_kind(kind)[name].type for kind, name in declared}


def _checked_again(
    listing: Listing, start: Listing, now: FlowScope, announced: dict[tuple[str, str], NameBinding]
) -> Listing:
    steps = list(listing.back_to(start))[::-1]
    later = {
        (kind, name): now.of_kind(kind)[name] for step in steps for kind, name in step.declared
    }
    scope = start.flow.scope.in_world(now.world)
    for (kind, _), binding in (later | announced).items():
        scope = scope.binding(
            kind,
            replace(
                binding, is_ahead=True, stands_for=binding.stands_for if kind == TYPES else None
            ),
        )
    foreseen = listing.foreseen
    trees = [each.tree for each in listing.back_to(None)] if foreseen else []
    listing = replace(start, flow=start.flow.then(scope), foreseen=foreseen)
    for position, step in enumerate(steps):
        listing = _with_foresight(listing, trees, len(steps) - position)
        listing = _appended(listing, step.tree, executed(step.tree, listing.flow))
    return _with_foresight(listing, trees, 0)


def _with_foresight(listing: Listing, trees: list[Tree], ahead: int) -> Listing:
    """Tells the next statement about all assignments. `trees` has the last statement first."""
    if not (names := listing.foreseen):
        return listing
    scope, none = listing.flow.scope, frozenset[str]()
    unstable = none.union(
        *map(names_assigned, trees[:ahead]), *map(names_assigned_in_functions, trees)
    )
    scope = scope.at(
        foreseen=scope.site.foreseen | names,
        reassigned=scope.site.reassigned | names & none.union(*map(names_assigned, trees)),
        unstable=scope.site.unstable - names | names & unstable,
    )
    return replace(listing, flow=listing.flow.then(scope))


def closed(listing: Listing) -> Listing:
    """The list, where no more statements will come."""
    if overloads := listing.flow.overloads:
        raise Refused(f'"{overloads[0]}" has no body')
    for name in _without_value(listing):
        raise Refused(f'"{name}" is never assigned')
    if assumed := _assumed(listing) - listing.foreseen:
        return _foreseeing(listing, assumed)
    return listing


def run_through(statements: Tree, start: Flow) -> Flow:
    """The flow at the end of a block's statements. Its own names are still in scope."""
    listing = closed(listed(statements, _stripped(start)))
    notes, flow = listing.notes, listing.flow
    if notes.debts or notes.assumed:
        assumed = frozenset([path for path in notes.assumed if not _is_own(listing, path)])
        notes = notes._replace(debts=frozenset(owed(listing)), assumed=assumed)
    return flow.then(flow.scope.noting(start.scope.notes.merged(notes)))
