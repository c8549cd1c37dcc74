"""The three rules that everything else calls: of an expression, a suffix and a statement.

Expressions hold functions, which hold statements, which hold expressions. So that the modules
import one another in one direction only, each registers its cases of these rules here.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, NamedTuple, NoReturn, Protocol, TypeVar

from chopchop.rules import Refused, avoid, prefer, rule

from ..values import Value, replace, value
from . import hints
from .facts import Facts
from .scopes import GUESSED, PROVISIONAL, FlowScope, NameBinding
from .syntax import Tree, ast
from .types import (
    ANY,
    BOOLEAN,
    HAS_UNSETTLED,
    NEVER,
    NUMBER,
    STRING,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    Array,
    Object,
    Signature,
    Type,
)
from .wants import OPERAND, Form, Typed, TypeWant, readable
from .world import TypeWorld

Case = TypeVar("Case", bound=Callable[..., Any])
Destination = tuple[str, str]
"""The keyword of a jump, and its label or ""."""


class Switching(NamedTuple):
    subject: Typed
    unmatched: FlowScope
    """The scope in which no `case` so far has matched."""
    cases: frozenset[Type] = frozenset()
    has_default: bool = False


class Announcer(Protocol):
    """The statements before a declaration, which may have used its name already."""

    def __call__(self, kind: str, binding: NameBinding, scope: FlowScope) -> None:
        """Refuses the declaration as soon as what is known of it breaks one of them."""

    def is_owed(self, name: str) -> bool: ...


class RequiredFunction(NamedTuple):
    name: str
    keyword: str
    signature: Tree
    example: str
    """A declaration of it."""


@value
class Flow(Value):
    """The state between two statements."""

    scope: FlowScope
    outer: FlowScope
    """The names around the block, which its own may hide. It has no facts."""
    destinations: frozenset[Destination] = frozenset()
    jumps: tuple[tuple[Destination, Facts], ...] = ()
    returned: tuple[Typed | None, ...] = ()
    """What each `return` so far gives, if the function's type is inferred from that."""
    labels: tuple[str, ...] = ()
    switch: Switching | None = None
    overloads: tuple[str, tuple[Signature, ...]] | None = None
    """The signatures of a function whose body must come next."""
    exports: frozenset[tuple[str, str]] = frozenset()
    required: RequiredFunction | None = None
    """What `defines` asks for, until it is written."""
    announce: Announcer | None = None
    circle: tuple[Neighbor, ...] = ()
    """The other statements that the next one leads to, if one of them leads back to it."""

    def then(self, scope: FlowScope) -> Flow:
        if scope is self.scope:
            return self
        return Flow(
            scope, self.outer, self.destinations, self.jumps, self.returned, self.labels,
            self.switch, self.overloads, self.exports, self.required, self.announce,
        )  # fmt: skip

    def inside(self, scope: FlowScope, *destinations: Destination) -> Flow:
        """The start of a block within this one."""
        return Flow(scope, around(scope), self.destinations.union(destinations))

    def after(self, inner: Flow, scope: FlowScope) -> Flow:
        """With the jumps and the results of a block within this one."""
        if not (inner.jumps or inner.returned):
            return self.then(scope)
        returned = tuple(dict.fromkeys(self.returned + inner.returned))
        jumps = tuple(dict.fromkeys(self.jumps + inner.jumps))
        return replace(self, scope=scope, jumps=jumps, returned=returned)


class Neighbor(NamedTuple):
    """A finished statement of the same block, without its `export`."""

    tree: Tree
    before: Flow
    names: frozenset[str]
    """Those that it declares."""


def around(scope: FlowScope) -> FlowScope:
    return FlowScope(scope.world, scope.names, scope.types, scope.site)


_EXPRESSIONS: Final[dict[type, Callable[[Tree, FlowScope, TypeWant], Typed]]] = {}
_SUFFIXES: Final[dict[type, Callable[[Tree, Typed, TypeWant], Typed]]] = {}
_STATEMENTS: Final[dict[type, Callable[[Tree, Flow], Flow]]] = {}


def _registering(table: dict[type, Any]) -> Callable[..., Callable[[Case], Case]]:
    def for_constructors(*constructors: type) -> Callable[[Case], Case]:
        def register(case: Case) -> Case:
            table.update(dict.fromkeys(constructors, case))
            return case

        return register

    return for_constructors


expression_case, suffix_case = _registering(_EXPRESSIONS), _registering(_SUFFIXES)
statement_case = _registering(_STATEMENTS)


_EXCUSES: Final = {
    ast.Call: Form.ONLY_CALLED,
    ast.Assertion: Form.UNASSIGNED,
    ast.Member: Form.EVOLVING,
    ast.Index: Form.EVOLVING,
}
"""The forms of operands that some suffix may follow, although they cannot be read."""


@rule
def typed(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    """An expression, which must meet `want`."""
    result = want.check(trusted(_EXPRESSIONS[type(node)](node, scope, want)))
    if result.type is UNSETTLED and _may_misfit(result, scope, want):
        avoid()
    return result


def _may_misfit(result: Typed, before: FlowScope, want: TypeWant) -> bool:
    """Whether a search had better cast an unsettled value, than learn at its very end that it must.

    An owed name can be declared as `any`, but then `later * 2` is a number and fits no string.
    """
    is_owed = result.form & Form.ACCESS and result.scope.notes.debts != before.notes.debts
    return not is_owed and want.type not in (UNKNOWN, ANY) and want.left is OPERAND


@rule
def extended(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    """An operand with the suffix `node`, such as `.length` or `+ 1`."""
    if not operand.form & _EXCUSES.get(type(node), 0):
        readable(operand)
    if operand.type is UNSETTLED and type(node) is ast.Call and node.children[0] is not None:
        avoid()  # In `later < 1`, a comparison is far likelier than type arguments.
    return want.check(trusted(_SUFFIXES[type(node)](node, operand, want)))


@rule
def executed(node: Tree, flow: Flow) -> Flow:
    """A statement."""
    if type(node) in (ast.Overload, ast.Labeled):  # They are short, but call for more text.
        avoid()
    return _STATEMENTS[type(node)](node, flow)


def checked(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    """`typed`, with a hint for the search."""
    hint_at_value(node, scope, want)
    return typed(node, scope, want)


def hint_at_value(node: Tree, scope: FlowScope, want: TypeWant) -> None:
    """Points the search to a short value that meets the want."""
    if want.type is not NUMBER and want.type is not UNKNOWN:
        prefer(node, lambda space: hints.expression(shortest_value(scope.world, want))(space))


def shortest_value(world: TypeWorld, want: TypeWant) -> str:
    for text, type_ in (("0", NUMBER), ('""', STRING), ("[]", Array(NEVER)), ("!0", BOOLEAN)):
        if want.admits(world, type_):
            return text
    literals = hints.literal_spellings(world.resolved(want.type))
    cast = "0 as any" if want.admits(world, ANY) else "0 as never"
    return literals[0] if literals else f"({cast})" if want.left is want else cast


def trusted(result: Typed) -> Typed:
    """Notes that an unsettled type was let through, and refuses one that is not modeled."""
    if result.type is UNMODELED and not result.scope.world.is_judged:
        unsupported(f"the type of {result}")
    if result.type.traits & HAS_UNSETTLED and not result.scope.notes.is_guessed:
        # While an object is being written, one of its members can be known before all are.
        is_object = result.reference and type(result.type) is Object and result.type.fields
        return replace(result, scope=result.scope.noting(PROVISIONAL if is_object else GUESSED))
    return result


@rule
def grown(node: Tree, step: Any, state: Any) -> Any:
    """`through`, for a list that grows to the left."""
    if type(node) is ast.Nothing:
        return state
    if type(node) is ast.Then:
        state = grown(node.children[0], step, state)
    return step(node.children[-1], state)


def unsupported(what: str) -> NoReturn:
    raise Refused(f"{what} is not supported")
