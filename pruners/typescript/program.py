"""The rule of whole programs, and the plain checker that it is."""

from __future__ import annotations

from collections.abc import Callable

from chopchop.rules import Refused, Scope, rule

from ..values import replace
from . import (  # noqa: F401  # They register their cases.
    assignments,
    calls,
    classes,
    computed_types,
    constants,
    containers,
    enums,
    exceptions,
    functions,
    indexing,
    loops,
    modules,
    namespaces,
    objects,
    statements,
    variables,
)
from .declarations import declared
from .judgements import Flow
from .listings import Listing, closed, listed, owed
from .names import undeclared
from .parsing import ProgramParser
from .scopes import GLOBAL, FlowScope, Site
from .symbols import Library
from .syntax import GRAMMAR, Tree, ast
from .worlds import ProgramWorld


def empty_scope(library: Library) -> FlowScope:
    return FlowScope(ProgramWorld(library), Scope(), Scope(), Site())


def program_start(around: FlowScope, may_owe: bool = True) -> Flow:
    """The flow before the first statement, where `around` has the declarations."""
    site = Site(may_owe, outer_names=around.names)
    scope = FlowScope(around.world, around.names, around.types, site)
    return Flow(scope, replace(scope, site=replace(site, level=GLOBAL)))


@rule
def program(node: Tree, start: Flow) -> None:
    check_finished(listed(node.children[0], start))


def check_finished(listing: Listing) -> None:
    listing = closed(listing)
    if required := listing.flow.required:
        raise Refused(f'the function "{required.name}" is not defined')
    for kind, name, _ in () if type(listing.tree) is ast.Augmented else owed(listing):
        if kind != "module":
            raise Refused(undeclared(kind, name))
        raise Refused(f'"{name}" is a name of the library, which only a module may declare again')


def checker(library: Library, declarations: str = "") -> Callable[[str], None]:
    """A function that raises `Refused` or `ParseError` for a text that `well_typed` refuses."""
    start, parser = program_start(declared(declarations, empty_scope(library))), ProgramParser()

    def check(text: str) -> None:
        refusals = []
        for tree in parser.trees(text) or [GRAMMAR.parse(text).children[0]]:
            try:
                return check_finished(listed(tree, start))
            except Refused as refusal:
                refusals.append(refusal)
        # Of two ways to read `f<T>(x)`, the reason of the one that `tsc` takes is the true one.
        raise min(refusals, key=lambda refusal: "Add parentheses" in str(refusal))

    return check
