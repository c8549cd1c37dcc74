"""Declaring a name, and using one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Final

from chopchop import Texts
from chopchop.automata.texts import Words
from chopchop.rules import Refused, prefer, require, word

from ..values import replace
from .assignability import best
from .facts import AUTO, AUTO_ARRAY, IN_CLOSURE, THIS_PATH, Path
from .hints import ANY_NEW_NAME, DECOY, one_of
from .judgements import expression_case
from .narrowing import fact_of
from .scopes import GLOBAL, VALUES, Debt, FlowScope, NameBinding, Notes, generation_in
from .shapes import member_of
from .symbols import Namespace
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_UNSETTLED,
    NEVER,
    UNASSIGNED,
    UNMODELED,
    UNSETTLED,
    Array,
    Evolving,
    Object,
    Type,
    members,
)
from .unions import each
from .wants import OPERAND, AccessPath, Form, Typed, TypeWant

SUPER_CALLED: Path = (*THIS_PATH, ("super",))
"""In a constructor, there is a fact about this path once `super(...)` has been called."""
RECURSIVE: Final = "recursive"
"""The kind of a function's name inside what it returns, while its return type is not known."""
ARROW: Final = "=>"
"""Starts the name of the `Site` of an arrow function."""
_PLAIN = Form.ACCESS | Form.PURE


@dataclass(frozen=True, slots=True)
class _EitherNames(Texts):
    one: Texts
    other: Texts

    @property
    def accepting(self) -> bool:
        return self.one.accepting or self.other.accepting

    def step(self, byte: int) -> Texts | None:
        one, other = self.one.step(byte), self.other.step(byte)
        return _EitherNames(one, other) if one and other else one or other

    @property
    def firsts(self) -> int:
        return self.one.firsts | self.other.firsts

    @property
    def cuts(self) -> int:
        return self.one.cuts | self.other.cuts

    def example(self) -> bytes | None:
        return self.one.example() or self.other.example()


@lru_cache(maxsize=8)
def _global_words(names: Namespace) -> Texts:
    return Words.of(names)


def any_name(leaf: Tree) -> str:
    name: str = word(leaf, within=ANY_NEW_NAME)
    require(not name.endswith(DECOY), undeclared(VALUES, DECOY))
    return name


def visible_name(leaf: Tree, scope: FlowScope, kind: str, may_owe: bool) -> str:
    """The text of a name, which must be known unless it may be declared later."""
    if may_owe:
        return any_name(leaf)
    known = _EitherNames(scope.of_kind(kind).names, _global_words(scope.world.library.globals))
    return str(word(leaf, within=known, why=lambda name: undeclared(kind, name)))


def undeclared(kind: str, name: str) -> str:
    if name in ("arguments", "globalThis") and kind == VALUES:
        return f'"{name}" is not supported'
    return f'{"" if kind == VALUES else "the type "}"{name}" is not declared'


def declare(scope: FlowScope, outer: FlowScope, kind: str, binding: NameBinding) -> FlowScope:
    """`scope` with a name of the block that `outer` is around."""
    name, site = binding.name, scope.site
    is_reserved = name in ("arguments", "eval", "globalThis") and not scope.world.is_judged
    require(not is_reserved, f'"{name}" cannot be declared')
    is_variable = binding.kind == "var"
    hidden = site.outer_names if is_variable else outer.of_kind(kind)
    binding = replace(binding, generation=generation_in(hidden, name) + 1, level=site.level)
    old = scope.of_kind(kind).get(name)
    if old and old.generation >= binding.generation:
        if old.is_ahead and old.kind == binding.kind and old.generation == binding.generation:
            # What an earlier round found is better than a type that is still unsettled.
            if (
                binding.is_ahead
                and binding.type.traits & HAS_UNSETTLED
                and old.type is not UNSETTLED
            ):
                binding = old
        elif (
            is_variable
            and old.kind in ("var", "parameter")
            and old.generation == binding.generation
        ):
            is_same = binding.is_ahead or old.type is binding.type
            require(is_same, f'"{name}" is already declared, with another type')
            return scope
        else:
            raise Refused(f'"{name}" is already declared')
    if (
        not site.level
        and not site.is_module
        and not site.is_ambient
        and _is_global(outer, kind, binding)
    ):
        require(site.may_owe, f'"{name}" is a name of the library')
        scope = scope.owing(Debt("module", name))
    scope = scope.binding(kind, binding)
    if binding.is_ahead:
        return scope
    if kind == VALUES and not is_variable:
        scope = scope.knowing(scope.facts.overwritten(binding.path))
    return scope.noting(
        Notes(declared=frozenset([(kind, name)]), variables=frozenset([binding] * is_variable))
    )


def _is_global(outer: FlowScope, kind: str, binding: NameBinding) -> bool:
    """Whether it would clash with the library in a script. A module's names are its own."""
    if outer.world.is_judged:  # The file itself may be among those that declare the name.
        return False
    if outer.site.level == GLOBAL:
        return outer.find(kind, binding.name) is not None
    is_known = binding.name in outer.site.outer_names or binding.name in outer.world.library.globals
    return binding.kind == "var" and is_known


@expression_case(ast.Name)
def _name(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    return named(node.children[0], scope, want)


def named(leaf: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    site = scope.site
    is_deferred = site.level > 0 or site.is_module or site.is_ambient
    prefer(leaf, one_of(lambda: _fitting(scope, want)))
    name = visible_name(leaf, scope, VALUES, site.may_owe and (is_deferred or want is OPERAND))
    if binding := scope.find(VALUES, name) or implicit(name, scope):
        if binding.form & Form.CONST_ENUM:
            require(want is OPERAND, f'only the members of the const enum "{name}" are values')
        return value_of(binding, scope)
    why = undeclared(VALUES, name)
    require(site.may_owe and name not in ("arguments", "globalThis"), why)
    require(want.type is not NEVER, why)
    scope = scope.owing(Debt(VALUES, name))
    if is_deferred:
        return Typed(UNSETTLED, scope, _PLAIN | Form.EXPLICIT, writes=UNSETTLED)
    return Typed(UNSETTLED, scope, _PLAIN | Form.EXPLICIT | Form.ONLY_CALLED, fault=why)


def implicit(name: str, scope: FlowScope) -> NameBinding | None:
    """What `arguments` or `globalThis` stands for, where the rules know."""
    site = scope.site
    if name not in ("arguments", "globalThis"):
        return None
    is_in_body = (
        site.returns and not site.name.startswith(ARROW) and site.receiver.initialized is None
    )
    if name == "arguments" and is_in_body:
        return NameBinding(name, "global", scope.world.standard("IArguments"), GLOBAL)
    return NameBinding(name, "global", UNMODELED, GLOBAL) if scope.world.is_judged else None


def _fitting(scope: FlowScope, want: TypeWant) -> Iterator[str]:
    for name, binding in scope.names.items():
        try:
            want.check(value_of(binding, scope))
        except Refused:
            continue
        if not (binding.is_ahead and binding.type is UNSETTLED):
            yield name
    if want is OPERAND:
        yield from (name for name in scope.world.library.globals if name in _USUAL_GLOBALS)


_USUAL_GLOBALS = frozenset(
    "Array BigInt Boolean Date Error Infinity JSON Map Math NaN Number Object Promise RegExp Set "
    "String Symbol console isFinite isNaN parseFloat parseInt".split()
)


def value_of(binding: NameBinding, scope: FlowScope) -> Typed:
    name, site, world = binding.name, scope.site, scope.world
    if binding.kind == "type import":
        return Typed(binding.type, scope, _PLAIN, fault=f'"{name}" is imported only as a type')
    if (
        binding.is_ahead
        and binding.kind not in ("function", "var", "import")
        and binding.level >= site.runs_from
        and not site.is_ambient
    ):
        why = (
            "needs a return type" if binding.kind == RECURSIVE else "is used before its declaration"
        )
        return Typed(ANY, scope, _PLAIN, fault=f'"{name}" {why}')
    if binding.is_ahead and binding.type.traits & HAS_UNSETTLED:
        scope = scope.owing(Debt(VALUES, name))
    declared = world.resolved(binding.type)
    sibling = binding.stands_for and binding.stands_for.sibling
    if sibling and site.reassigned.isdisjoint(parts := sibling.owner.path[-1][1:]):
        # The parts of a parameter narrow one another only if none of them is ever assigned.
        whole = fact_of(scope, sibling.owner).type
        for part in parts if whole is not sibling.owner.declared else ():
            if part in scope.names and part not in site.foreseen:
                scope = scope.assuming(scope.names[part].path)
        found = member_of(world, whole, sibling.path[-1])
        declared = NEVER if whole is NEVER else found.type if found else declared
    reference = AccessPath(binding.path, declared, None, binding.stands_for)
    type_, _, doubt = fact_of(scope, reference)
    if binding.kind in ("function", "class", "enum") or (
        binding.kind == "global" and type(declared) is Object and declared.calls
    ):
        type_ = declared  # Only variables are narrowed.
    form, fault = _PLAIN | binding.form, None
    if binding.generation == GLOBAL:
        form |= Form.EXPLICIT | (Form.NEVER_EQUAL if name == "NaN" else 0)
    if doubt:
        form |= Form.DOUBTFUL
        scope = scope.assuming(binding.path) if doubt & IN_CLOSURE else scope
    if binding.starts_unassigned and binding.level < site.level and name not in site.reassigned:
        scope = scope if name in site.foreseen else scope.assuming(binding.path)
        fault = f'"{name}" is never assigned' if name in site.foreseen else None
    is_early = binding.is_ahead and binding.kind == "var" and binding.level == site.level
    if UNASSIGNED in members(type_) or (
        is_early and binding.path not in scope.facts.known and declared not in (ANY, UNSETTLED)
    ):
        type_, fault = declared, f'"{name}" is used before it is assigned'
        form |= Form.UNASSIGNED if binding.kind == "let" and declared is not AUTO else 0
    writes = declared if binding.is_mutable else None
    if declared is AUTO or declared is AUTO_ARRAY:
        writes = writes and (ANY if declared is AUTO else Array(ANY))
        if type(type_) is Evolving or type_ is AUTO_ARRAY:
            form |= Form.EVOLVING
        # An array that is still empty swallows any other but an `any[]`.
        is_untyped = Evolving(NEVER) in members(type_) and Array(ANY) not in members(type_)
        if type_ is declared or is_untyped:
            if doubt or not scope.is_reachable:
                type_ = Array(UNSETTLED) if doubt else ANY if declared is AUTO else Array(ANY)
            else:
                type_, fault = ANY, f'"{name}" needs a type, to be read here'
        type_ = each(type_, lambda m: _finished_array(scope, m))
    return Typed(type_, scope, form, reference, writes, fault=fault)


def _finished_array(scope: FlowScope, type_: Type) -> Type:
    if type_ is Evolving(NEVER):
        return Array(ANY)
    return Array(best(scope.world, *members(type_.element))) if type(type_) is Evolving else type_


@expression_case(ast.This)
def this_value(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    receiver = scope.site.receiver
    if receiver.this is None and not scope.world.has_option("noImplicitThis"):
        return Typed(ANY, scope, Form.ACCESS)
    if receiver.this is None:
        raise Refused("`this` has no type here")
    if receiver.base_class and scope.is_reachable and SUPER_CALLED not in scope.facts.known:
        raise Refused("`super(...)` must be called before `this` is used")
    reference = AccessPath(THIS_PATH, receiver.this)
    return Typed(fact_of(scope, reference).type, scope, Form.ACCESS | Form.EXPLICIT, reference)
