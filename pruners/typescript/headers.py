"""Signatures as they are written: of functions, of methods, and in types."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from chopchop.rules import Refused, avoid, narrow, prefer, require, rule, through, word

from ..values import replace
from .annotations import annotated, annotation_of, bounded_by_place, is_array
from .assignability import assignable
from .facts import NarrowedType
from .generics import type_parameters
from .hints import any_type
from .judgements import around, checked
from .mentions import gathered, names_bound, names_used, plain_name
from .names import ARROW
from .patterns import Binder, bound, implied, names_ahead, of_defaults
from .scopes import NO_NOTES, FlowScope
from .shapes import parameter_at, parameters_from
from .spelling import shown
from .substitution import generalized, occurs
from .syntax import Tree, ast
from .types import (
    ANY,
    BOOLEAN,
    NEVER,
    NULL,
    UNDEFINED,
    UNKNOWN,
    UNSETTLED,
    VOID,
    WILD,
    Array,
    LiteralType,
    Member,
    Object,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    TypePredicate,
    members,
)
from .unions import optional, widened, without_undefined
from .unmodeled import needs_judge, prefixed
from .wants import ANYTHING, Form, Typed, TypeWant, guided

BODILESS = "bodiless"
CONSTRUCTOR = "constructor"
"""Roles of a signature. Those of accessors are "get" and "set"."""


class Header(NamedTuple):
    """The signature of a function so far, and the scope of its body."""

    scope: FlowScope
    outer: FlowScope
    context: Signature | None
    role: str
    check: Callable[[Header], None] | None
    variables: tuple[TypeParameter, ...] = ()
    parameters: tuple[Type, ...] = ()
    names: tuple[str, ...] = ()
    required: int = 0
    rest: Type | None = None
    this: Type | None = None
    returns: Type | None = None
    predicate: TypePredicate | None = None
    properties: tuple[tuple[str, Member, bool], ...] = ()
    """Those that a constructor declares by its parameters, and whether each has `override`."""
    has_optional: bool = False
    has_default: bool = False
    """Whether it has a default or a renaming, which only a function with a body may have."""
    mentioned: frozenset[str] = frozenset()
    """The variables that its defaults use."""
    is_sensitive: bool = False

    def signature(self, returns: Type, predicate: TypePredicate | None = None) -> Signature:
        plain = Signature(
            self.parameters,
            self.required,
            self.rest,
            returns,
            (),
            self.predicate or predicate,
            False,
            self.this,
        )
        plain = plain.map(lambda part: part) if type(self.rest) is Tuple else plain
        return generalized(plain, self.variables) if self.variables else plain


def function_type(*signatures: Signature) -> Object:
    return Object((), in_order_of_trial(signatures))


def in_order_of_trial(signatures: tuple[Signature, ...]) -> tuple[Signature, ...]:
    """A call first tries the overloads in which the type of a parameter is one literal."""

    def is_general(signature: Signature) -> bool:
        required, parameters = signature.required, signature.parameters
        written = [*parameters[:required], *map(without_undefined, parameters[required:])]
        return not any(t is NULL or (type(t) is LiteralType and not t.enum) for t in written)

    return tuple(sorted(signatures, key=is_general)) if len(signatures) > 1 else signatures


@rule
def header(
    node: Tree,
    scope: FlowScope,
    context: Signature | None,
    role: str,
    check: Callable[[Header], None] | None = None,
) -> Header:
    """`scope` is that of the function, and `context` what it will be called with.

    `check` may refuse to let the parameters end.
    """
    start = Header(scope, around(scope), context, role, check)
    if type(node) is ast.Lone:
        type_ = _contextual(start, False)
        inner = bound(node, Typed(type_, scope), Binder("parameter", start.outer, False, True))
        return start._replace(
            scope=inner,
            parameters=(type_,),
            names=(word(node.children[0]),),
            required=1,
            is_sensitive=True,
        )
    generic, parameters, result = node.children
    require(generic is None or role in ("", BODILESS), "this cannot have type parameters")
    require(result is None or role not in (CONSTRUCTOR, "set"), "this cannot have a return type")
    variables, scope = type_parameters(generic, scope)
    found: Header = through(
        parameters, _parameter, start._replace(scope=scope, variables=variables), _enough
    )
    if type(node) is ast.SignatureWithComma:
        require(found.rest is None or scope.site.is_ambient, "no comma can follow a `...`")
    prefer(result, any_type)
    return found if result is None else _result(result, found)


def _enough(state: Header) -> None:
    require(state.role != "set" or state.required == 1, "a setter takes one parameter")
    if state.check:
        state.check(state)


def _contextual(state: Header, is_rest: bool) -> Type:
    context, world = state.context, state.scope.world
    position = len(state.parameters)
    found = context and (
        parameters_from(context, position) if is_rest else parameter_at(world, context, position)
    )
    if found is None and not world.has_option("noImplicitAny"):
        return Array(ANY) if is_rest else ANY
    if found is None:
        raise Refused("this parameter needs a type")
    if found is UNSETTLED:
        avoid()  # The callee may turn out to give it no type.
    return world.resolved(found)


@rule
def _parameter(node: Tree, state: Header) -> Header:
    scope, role = state.scope, state.role
    require(state.rest is None, "no parameter can follow one with `...`")
    require(
        role != "get" and not (role == "set" and state.parameters),
        "this accessor has too many parameters",
    )
    if type(node) is ast.Prefixed:
        return _parameter(node.children[1], state._replace(scope=prefixed(node.children[0], scope)))
    if type(node) is ast.ThisParameter:
        require(
            not (state.parameters or state.this or scope.site.name == ARROW)
            and role in ("", BODILESS),
            "`this` cannot be declared here",
        )
        this, scope = annotation_of(node.children[0], scope)
        return state._replace(
            scope=scope.at(receiver=scope.site.receiver._replace(this=scope.world.resolved(this))),
            this=this,
        )
    if type(node) is ast.ParameterProperty:
        require(role == CONSTRUCTOR, "only a constructor's parameter can have a modifier")
        words = word(node.children[0]).split()
        after = _parameter(node.children[1], state)
        require(after.rest is None and after.names[-1], "this parameter cannot declare a field")
        access = words[0] if words[0] in ("private", "protected") else "public"
        declared = after.scope.names[after.names[-1]].type
        is_optional = type(narrow(node.children[1])) is ast.OptionalParameter
        member = Member(declared, is_optional, "readonly" in words, access)
        return after._replace(
            properties=(*after.properties, (after.names[-1], member, "override" in words))
        )
    pattern, annotation, default = (*node.children, None)[:3]
    is_rest, is_optional = type(node) is ast.RestParameter, type(node) is ast.OptionalParameter
    require(
        default is None or role not in (BODILESS, "set"), "this parameter cannot have a default"
    )
    require(not (is_rest or is_optional) or role != "set", "a setter takes one parameter")
    is_required = not (is_rest or is_optional) and default is None
    require(
        not (is_required and state.has_optional),
        "a required parameter cannot follow an optional one",
    )
    type_ = None
    if annotation is None and (
        default is None
        or (state.context and parameter_at(scope.world, state.context, len(state.parameters)))
    ):
        type_ = _contextual(state, is_rest)
    binder = Binder("parameter", state.outer, False, True)
    ahead = names_ahead(pattern, scope, binder)
    if annotation is not None:
        type_, scope = annotation_of(annotation, scope)
        if is_rest:
            type_, scope = bounded_by_place(annotation, type_, scope, Array(UNKNOWN))
    world = scope.world
    if default is not None:
        ahead = ahead.with_notes(scope.notes).at(is_async=False, is_generator=False)
        is_name = type(narrow(pattern)) is ast.Bind
        context = ANYTHING if is_name else guided(implied(narrow(pattern)))
        given = checked(
            default, ahead, context if type_ is None else TypeWant("this default", type_)
        )
        is_typed = type_ or not given.form & Form.EMPTY_ARRAY or type(narrow(pattern)) is ast.Bind
        require(is_typed or world.is_judged, "this parameter needs a type")
        if type_ is None and given.type is Object(origin="fresh"):
            type_ = of_defaults(narrow(pattern), ahead)
        scope, type_ = scope.noting(given.scope.notes), type_ or widened(given.type)
    assert type_ is not None
    tree = narrow(pattern)
    name = plain_name(tree)
    require(name or not is_optional or world.is_judged, "a pattern cannot be optional")
    needs_body = not name and not world.is_judged and bool(gathered(tree, _renaming_or_default))
    require(not needs_body or role != BODILESS, "this pattern is only for a function with a body")
    for early in sorted(state.mentioned & names_bound(tree)) if state.mentioned else ():
        needs_judge(scope, f'using "{early}" in the default of an earlier parameter')
    if default is not None:
        state = state._replace(mentioned=state.mentioned | names_used(narrow(default)))
    if role == CONSTRUCTOR and (own := scope.site.receiver.this):
        require(not occurs(own, type_), "a constructor's parameter cannot have the type `this`")
    require(not is_rest or is_array(world, type_), "a parameter with `...` must be an array")
    inside = optional(type_) if is_optional and name else type_
    resolved = world.resolved(inside)
    present = (
        resolved
        if default is None or UNDEFINED in members(given.type)
        else without_undefined(resolved)
    )
    if not name:
        binder = binder._replace(names=tuple(sorted(names_bound(tree))))
        scope = replace(scope, names=ahead.names)
    scope = bound(tree, Typed(inside if name else present, scope), binder)
    if name and present is not resolved:
        scope = scope.narrowed(scope.names[name].path, NarrowedType(present, resolved))
    state = state._replace(scope=scope, is_sensitive=state.is_sensitive or annotation is None)
    if is_rest:
        return state._replace(rest=Array(type_) if type_ in WILD else type_)
    return state._replace(
        parameters=(*state.parameters, type_ if is_required else optional(type_)),
        names=(*state.names, name),
        required=len(state.parameters) + 1 if is_required else state.required,
        has_optional=state.has_optional or is_optional,
        has_default=state.has_default or default is not None or needs_body,
    )


def _renaming_or_default(node: Tree) -> Iterable[bool]:
    is_renaming = type(node) is ast.KeyedSlot and type(node.children[1]) is ast.Bind
    has_default = type(node) in (ast.Slot, ast.ShortSlot, ast.KeyedSlot) and node.children[-1]
    return (True,) if is_renaming or has_default else ()


@rule
def _result(node: Tree, state: Header) -> Header:
    scope = state.scope
    if type(node) not in (ast.TypePredicate, ast.AssertionPredicate):
        returns, scope = annotated(node, scope)
        return state._replace(scope=scope, returns=returns)
    require(state.role != "get", "a getter cannot be a type guard")
    leaf, written = node.children
    has_this = type(scope.site.receiver.this) is TypeParameter
    name = word(
        leaf,
        among=[*filter(None, state.names), *["this"] * has_this],
        why="there is no such parameter",
    )
    position = -1 if name == "this" else state.names.index(name)
    guard = None
    if written is not None:
        guard, scope = annotation_of(written, scope)
        if position >= 0:
            require(
                assignable(scope.world, guard, state.parameters[position]),
                lambda: f'"{name}" cannot be {shown(guard or NEVER)}',
            )
    asserts = type(node) is ast.AssertionPredicate
    return state._replace(
        scope=scope,
        returns=VOID if asserts else BOOLEAN,
        predicate=TypePredicate(position, guard, asserts),
    )


def written_signature(
    node: Tree, scope: FlowScope, needs_result: bool = True
) -> tuple[Signature, FlowScope]:
    """A signature without a body, and the scope with what it owes."""
    found = header(
        node, scope.with_notes(NO_NOTES).at(level=scope.site.level + 1, name=""), None, BODILESS
    )
    require(
        found.returns or not needs_result or not scope.world.has_option("noImplicitAny"),
        "this signature needs a return type",
    )
    notes = found.scope.notes._replace(declared=NO_NOTES.declared, is_guessed=False)
    for name, binding in found.scope.types.items() if "infer" in scope.types else ():
        if binding.kind == "infer":
            scope = replace(scope, types=scope.types.plus(name, binding))
    return found.signature(found.returns or ANY), scope.noting(notes)
