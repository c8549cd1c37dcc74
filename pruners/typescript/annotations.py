"""Types as they are written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from chopchop import Leaf
from chopchop.rules import Refused, narrow, prefer, require, rule, through, word

from ..values import replace
from .access import member_read
from .assignability import assignable
from .circles import check_not_circular
from .hints import any_type, one_of
from .judgements import grown, trusted, unsupported
from .mentions import words_in
from .names import implicit, this_value, undeclared, value_of, visible_name
from .scopes import GLOBAL, TYPES, VALUES, Debt, FlowScope, NameBinding
from .shapes import PROPERTY_KEY, as_array, constraint_of, is_generic, member_of, shape_of
from .spelling import shown
from .substitution import keys_of, pairing, substituted
from .syntax import Tree, ast, number_value, string_value
from .types import (
    ANY,
    BIGINT,
    BOOLEAN,
    FALSE,
    HAS_PARAMETER,
    NEVER,
    NON_PRIMITIVE,
    NULL,
    NUMBER,
    STRING,
    SYMBOL,
    THIS,
    TRUE,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    VOID,
    WILD,
    Array,
    IntersectionType,
    LiteralType,
    Named,
    Operator,
    Tuple,
    Type,
    TypeParameter,
    either,
    members,
)
from .unions import key_name, optional, regular, settled
from .unmodeled import needs_judge
from .wants import ANYTHING, Typed, readable
from .world import TypeWorld, is_standard

Annotation = tuple[Type, FlowScope]
"""A type, and the scope with what it owes."""

KEYWORD_TYPES: Final = {
    **{t.name: t for t in (ANY, BIGINT, NEVER, NULL, NUMBER, NON_PRIMITIVE, STRING, SYMBOL)},
    **{t.name: t for t in (UNDEFINED, UNKNOWN, VOID)},
    **{"boolean": BOOLEAN, "true": TRUE, "false": FALSE},
}
IN_PATTERN = "infer"
"""A name that no type can have. In the pattern of a conditional type, the scope has it."""
OTHER_TYPES: Final[dict[type, Any]] = {}
"""The cases of `annotated` that later modules add."""


def annotation_of(node: Tree, scope: FlowScope) -> Annotation:
    prefer(node, any_type)
    type_, scope = annotated(node, scope)
    return type_, scope


@rule
def annotated(node: Tree, scope: FlowScope) -> Annotation:
    match node:
        case ast.KeywordType(leaf):
            if (name := word(leaf)) != "this":
                return KEYWORD_TYPES[name], scope
            this = scope.site.receiver.this
            require(
                type(this) is TypeParameter, "the type `this` is only for a class or an interface"
            )
            return this or THIS, scope
        case ast.NamedType(name, arguments):
            return _reference(name, arguments, scope)
        case ast.LiteralType(leaf):
            return literal_type(word(leaf)), scope
        case ast.ParenthesizedType(inner):
            return annotated(inner, scope)
        case ast.ArrayType(element):
            type_, scope = annotated(element, scope)
            return Array(type_), scope
        case ast.UnionType(left, right) | ast.IntersectionType(left, right):
            one, scope = annotated(left, scope)
            other, scope = annotation_of(right, scope)
            return (
                either(one, other)
                if type(node) is ast.UnionType
                else IntersectionType((one, other))
            ), scope
        case ast.TupleType(listed):
            tuple_, scope = grown(listed, _tuple_element, (Tuple((), 0), scope))
            return tuple_.map(lambda part: part), scope
        case ast.OperatorType(operator, operand):
            if word(operator) == "keyof":
                type_, scope = annotation_of(operand, scope)
                return keys_of(type_), scope
            return _readonly(operand, scope)
        case ast.IndexedType(left, right):
            owner, scope = annotated(left, scope)
            key, scope = annotation_of(right, scope)
            check_not_circular(owner, scope)
            _check_key(scope.world, owner, key)
            return Operator("index", (owner, key)), scope
        case ast.QueryType(name):
            queried = trusted(readable(_queried(name, scope)))
            if queried.type is SYMBOL and queried.writes is None:
                needs_judge(scope, "the type of a unique symbol")
            return regular(settled(queried.type)), queried.scope
        case ast.UnmodeledType():
            leaf = node.children[0]
            what = "`unique symbol`" if leaf.terminal == "UNIQUE_SYMBOL" else "`import()` in a type"
            needs_judge(scope, what, leaf)
            return UNMODELED, scope
        case ast.InferType(leaf, extended):
            require(
                IN_PATTERN in scope.types, "`infer` is only for the pattern of a conditional type"
            )
            bound, scope = annotation_of(extended, scope) if extended else (None, scope)
            mentioned = words_in(narrow(extended)) | {word(leaf)} if extended else frozenset()
            if any(n in scope.types and scope.types[n].kind == "infer" for n in mentioned):
                needs_judge(scope, "an `infer` with a bound, which repeats a name of another,")
            return with_parameter(scope, word(leaf), bound, "infer")
    result: Annotation = OTHER_TYPES[type(node)](node, scope)
    return result


def literal_type(text: str, fresh: bool = False) -> LiteralType:
    if text[0] in "\"'`":
        return LiteralType("string", string_value(text), fresh)
    if text.endswith("n"):  # Python limits the digits of an integer.
        require(len(text) < 4000, "this number is too long")
        return LiteralType("bigint", int(text[:-1], 0), fresh)
    return LiteralType("number", number_value(text), fresh)


@rule
def _meaning(node: Tree, scope: FlowScope) -> NameBinding | str:
    """What a name or `A.B` stands for, or the name itself if it is to be declared later."""
    if isinstance(node, Leaf):
        prefer(node, one_of(lambda: _type_names(scope)))
        name = visible_name(node, scope, TYPES, scope.site.may_owe)
        found = scope.find(TYPES, name)
        require(found or scope.site.may_owe, undeclared(TYPES, name))
        return found or name
    left, leaf = node.children
    owner = _meaning(left, scope)
    if isinstance(owner, str) or (owner.type is UNMODELED):
        return owner
    if owner.kind == "namespace" and owner.symbol is None:
        return owner.name  # Its end has not come yet.
    namespace = owner.symbol and owner.symbol.namespace
    if owner.kind == "enum":
        values = dict(owner.stands_for)
        name = word(leaf, among=values, why=lambda text: f'"{owner.name}" has no member "{text}"')
        return NameBinding(name, "parameter", values[name])
    if namespace is None and owner.kind in ("class", "interface") and scope.world.is_judged:
        return replace(owner, type=UNMODELED)  # A namespace of that name may come later.
    if namespace is None:
        raise Refused(f'"{owner.name}" is no namespace')
    name = word(leaf, among=namespace, why=lambda text: f'"{owner.name}" has no type "{text}"')
    return NameBinding(name, "import", symbol=namespace[name])


def _type_names(scope: FlowScope) -> Iterator[str]:
    yield from scope.types
    known = scope.world.library.globals
    yield from (name for name in _USUAL_TYPES if name in known)


_USUAL_TYPES = "Array Date Error Iterable Map Partial Promise Readonly Record RegExp Set".split()


def _reference(name: Tree, listed: Tree, scope: FlowScope) -> Annotation:
    meaning = _meaning(name, scope)
    if isinstance(meaning, str) or meaning.type is UNMODELED:
        given, scope = type_arguments(listed, None, scope) if listed else ((), scope)
        if isinstance(meaning, str):
            return UNSETTLED, scope.owing(Debt(TYPES, meaning, len(given)))
        return _modeled(UNMODELED, meaning.name, scope), scope
    if meaning.symbol is None:
        require(meaning.kind != "namespace", f'"{meaning.name}" is no type')
        require(listed is None, f'"{meaning.name}" takes no type arguments')
        return meaning.type, scope
    if (declaration := meaning.symbol.type) is None:
        raise Refused(f'"{meaning.name}" is no type')
    parameters = scope.world.definition(declaration).parameters
    if listed and not parameters and meaning.generation == GLOBAL and scope.world.library.is_judged:
        # A module may declare its own `Node<T>` further down, which hides that of the DOM.
        given, scope = type_arguments(listed, None, scope)
        return UNSETTLED, scope.owing(Debt(TYPES, meaning.name, len(given)))
    arguments, scope = type_arguments(listed, parameters, scope)
    type_ = Named(declaration, arguments)
    if is_standard(type_, "Array", "ReadonlyArray"):
        return Array(arguments[0], declaration.name != "Array"), scope
    return _modeled(type_, meaning.name, scope), scope


def _modeled(type_: Type, name: str, scope: FlowScope) -> Type:
    is_free = scope.world.is_judged or type_.traits & HAS_PARAMETER
    if not is_free and scope.world.resolved(type_) is UNMODELED:
        unsupported(f'the type "{name}"')
    return type_


class _TypeArguments(NamedTuple):
    parameters: tuple[TypeParameter, ...] | None
    given: tuple[Type, ...]
    scope: FlowScope


def type_arguments(
    node: Tree, parameters: tuple[TypeParameter, ...] | None, scope: FlowScope
) -> tuple[tuple[Type, ...], FlowScope]:
    """Those of `<...>` or of `None`, with defaults. Without `parameters`, any are taken."""
    state = _TypeArguments(parameters, (), scope)
    if node is None:
        _enough(state)
    else:
        require(parameters != (), "this takes no type arguments")
        state = _listed_arguments(node, state)
    return completed(
        state.scope.world, parameters, state.given, scope.site.is_ambient
    ) if parameters else state.given, state.scope


@rule
def _listed_arguments(node: Tree, state: _TypeArguments) -> Any:
    return through(node.children[0], _type_argument, state, _enough)


@rule
def _type_argument(node: Tree, state: _TypeArguments) -> _TypeArguments:
    parameters, given, scope = state
    require(parameters is None or len(given) < len(parameters), lambda: _takes(parameters or ()))
    type_, scope = annotated(node, scope)
    if parameters and (bound := parameters[len(given)].bound) and not scope.site.is_ambient:
        chosen = pairing(parameters, (*given, type_, *[UNSETTLED] * len(parameters)))
        check_bound(scope.world, type_, substituted(bound, chosen))
    return _TypeArguments(parameters, (*given, type_), scope)


def _enough(state: _TypeArguments) -> None:
    others = (state.parameters or ())[len(state.given) :]
    require(all(p.default for p in others), lambda: _takes(state.parameters or ()))


def _takes(parameters: tuple[TypeParameter, ...]) -> str:
    return f"this takes {len(parameters)} type argument{'s' * (len(parameters) != 1)}"


def check_bound(world: TypeWorld, type_: Type, bound: Type) -> None:
    require(
        assignable(world, type_, bound) or (world.is_judged and type_.traits & HAS_PARAMETER),
        lambda: f"the type argument {shown(type_)} must extend {shown(bound)}",
    )


def completed(
    world: TypeWorld,
    parameters: tuple[TypeParameter, ...],
    given: tuple[Type, ...],
    is_trusted: bool = False,
) -> tuple[Type, ...]:
    """Type arguments with the defaults after them, all within their bounds."""
    require(len(given) <= len(parameters), lambda: _takes(parameters))
    for parameter in parameters[len(given) :]:
        require(parameter.default, lambda: _takes(parameters))
        given += (substituted(parameter.default or UNKNOWN, pairing(parameters, given)),)
    for parameter, type_ in zip(parameters, given, strict=True):
        if parameter.bound and not is_trusted:
            check_bound(world, type_, substituted(parameter.bound, pairing(parameters, given)))
    return given


def with_parameter(
    scope: FlowScope, name: str, bound: Type | None, kind: str
) -> tuple[TypeParameter, FlowScope]:
    old = scope.types.get(name)
    generation = old.generation + (not old.is_ahead or old.kind != kind) if old else 0
    parameter = TypeParameter(name, (kind, generation), bound)
    return parameter, scope.binding(TYPES, NameBinding(name, kind, parameter, generation))


@rule
def _tuple_element(node: Tree, state: tuple[Tuple, FlowScope]) -> tuple[Tuple, FlowScope]:
    before, scope = state
    if before.rest:
        needs_judge(scope, "an element after `...` in a tuple type")
        return Tuple(before.elements, before.required, Array(UNMODELED)), scope
    if type(node) is ast.RestElement:
        type_, scope = annotated(node.children[-1], scope)
        check_not_circular(type_, scope)
        type_, scope = bounded_by_place(node.children[-1], type_, scope, Array(UNKNOWN))
        rest = scope.world.resolved(type_)
        require(is_array(scope.world, rest), "what follows `...` must be an array type")
        return Tuple(before.elements, before.required, Array(rest) if rest in WILD else rest), scope
    mark, written = node.children[1:] if type(node) is ast.LabeledElement else node.children[::-1]
    require(
        mark or before.required == len(before.elements),
        "a required element cannot follow an optional one",
    )
    type_, scope = annotated(written, scope)
    return Tuple(
        (*before.elements, optional(type_) if mark else type_), before.required + (not mark)
    ), scope


def bounded_by_place(node: Tree, type_: Type, scope: FlowScope, bound: Type) -> Annotation:
    """`...infer R` is known to be an array, and `${infer S}` to be a string."""
    if type(type_) is not TypeParameter or type_.bound or type(narrow(node)) is not ast.InferType:
        return type_, scope
    type_ = replace(type_, bound=bound)
    return type_, scope.binding(TYPES, replace(scope.types[type_.name], type=type_))


def is_array(world: TypeWorld, type_: Type) -> bool:
    if world.is_judged and is_generic(world.resolved(type_)):
        return True
    return all(m in WILD or as_array(world, m) for m in members(constraint_of(world, type_)))


@rule
def _readonly(node: Tree, scope: FlowScope) -> Annotation:
    require(
        type(node) in (ast.ArrayType, ast.TupleType), "`readonly` is only for arrays and tuples"
    )
    type_, scope = annotated(node, scope)
    assert isinstance(type_, Array | Tuple)
    return replace(type_, readonly=True), scope


def _check_key(world: TypeWorld, owner: Type, key: Type) -> None:
    owner, key = world.resolved(owner), world.resolved(key)
    if world.is_judged and (is_generic(owner) or is_generic(key)):
        return

    def is_there(one: Type) -> bool:
        name = key_name(one)
        if name is None or is_generic(owner):
            return assignable(world, one, keys_of(owner)) and one is not ANY
        found = member_of(world, owner, name)
        if (type(owner) is Tuple and name.startswith("-")) or (
            found and found.owner and name[:1] == "#"
        ):
            return False
        return bool(found) or shape_of(world, owner).is_open

    require(
        assignable(world, key, PROPERTY_KEY) if owner in WILD else all(map(is_there, members(key))),
        lambda: f"{shown(key)} is no key of {shown(owner)}",
    )


@rule
def _queried(node: Tree, scope: FlowScope) -> Typed:
    if not isinstance(node, Leaf):
        return member_read(node.children[1], _queried(node.children[0], scope))
    if node.terminal == "THIS":
        return this_value(None, scope, ANYTHING)
    prefer(node, one_of(lambda: scope.names))
    name = visible_name(node, scope, VALUES, scope.site.may_owe)
    if (binding := scope.find(VALUES, name) or implicit(name, scope)) is None:
        require(scope.site.may_owe, undeclared(VALUES, name))
        return Typed(UNSETTLED, scope.owing(Debt(VALUES, name)))
    check_not_circular(binding.type, scope)
    if binding.type is UNSETTLED:
        return Typed(UNSETTLED, scope.owing(Debt(VALUES, name)))
    kind = binding.kind if binding.type is SYMBOL and binding.is_mutable else "const"
    return readable(value_of(replace(binding, is_ahead=False, kind=kind), scope))
