"""Object and function types, interfaces, and aliases."""

from __future__ import annotations

from typing import Final, NamedTuple

from chopchop.rules import narrow, require, rule, through, word

from ..values import replace
from .access import STATIC
from .annotations import OTHER_TYPES, Annotation, annotated, annotation_of, type_parameters
from .assignability import assignable
from .bodies import left_function
from .circles import ALIAS, check_alias
from .containers import member_key
from .headers import function_type, header, in_order_of_trial, written_signature
from .judgements import Flow, grown, statement_case, unsupported
from .names import declare
from .scopes import TYPES, VALUES, FlowScope, NameBinding, Receiver
from .shapes import is_generic, is_object, shape_of
from .spelling import shown
from .symbols import Symbol
from .syntax import Tree, ast
from .types import (
    NEVER,
    NUMBER,
    SOMETHING,
    STRING,
    SYMBOL,
    THIS,
    UNMODELED,
    UNSETTLED,
    WILD,
    Evolving,
    Index,
    LiteralType,
    Member,
    Named,
    Object,
    Operator,
    OwnDeclaration,
    Signature,
    Type,
    TypeDefinition,
    TypeParameter,
    either,
    members,
)
from .unions import is_numeric, is_unit, optional
from .unmodeled import left_to_judge, needs_judge
from .world import TypeWorld

COMPUTED: Final = "[computed "
"""Starts the name of a member whose key is not modeled."""


class _FieldsSoFar(NamedTuple):
    body: Object
    scope: FlowScope
    bases: tuple[Type, ...] = ()


def _object_type(node: Tree, scope: FlowScope) -> Annotation:
    receiver = scope.site.receiver
    body, after, _ = grown(
        node.children[0],
        _field,
        _FieldsSoFar(SOMETHING, scope.at(receiver=Receiver()) if receiver.this else scope),
    )
    return body, after.at(receiver=receiver) if receiver.this else after


def _function_type(node: Tree, scope: FlowScope) -> Annotation:
    signature, scope = written_signature(node.children[1], scope)
    if (new := word(node.children[0])) is None:
        return function_type(signature), scope
    _check_construct(signature)
    return Object(constructs=(signature,), origin="type" if new == "new" else "abstract"), scope


def _check_construct(signature: Signature) -> None:
    require(
        not (signature.this or signature.predicate), "a constructor has no `this`, and is no guard"
    )


OTHER_TYPES.update({ast.ObjectType: _object_type, ast.FunctionType: _function_type})


def member_name(node: Tree, scope: FlowScope) -> tuple[str, FlowScope]:
    name, scope = member_key(node, scope)
    if not isinstance(name, str):
        needs_judge(scope, "this computed name")
        return f"{COMPUTED}{hash(narrow(node))}]", scope
    return name, scope


def index_signatures(node: Tree, scope: FlowScope) -> tuple[tuple[Index, ...], FlowScope]:
    """One for each type of key in `[key: string | symbol]: T`."""
    readonly, written_key, written = node.children
    key, scope = annotated(written_key, scope)
    keys = members(scope.world.resolved(key))
    is_plain = bool(keys) and {STRING, NUMBER, SYMBOL}.issuperset(keys)
    if not is_plain:
        require(
            keys and not any(map(is_unit, keys)) and not is_generic(either(*keys)),
            "an index signature is for string, number or symbol",
        )
        needs_judge(scope, "an index signature with this type of key")
    type_, scope = annotation_of(written, scope)
    if not is_plain:
        return (Index(STRING, UNMODELED),), scope
    return tuple([Index(one, type_, readonly is not None) for one in keys]), scope


def _accessor(
    head: Tree, role: str, old: Member | None, scope: FlowScope
) -> tuple[Member, FlowScope]:
    """A getter, a setter, or the setter after a getter."""
    is_pair = old and role == "set" and old.kind == "accessor" and old.writes is None
    require(old is None or is_pair, "only a setter can repeat a name, after its getter")
    found = header(head, scope.at(level=scope.site.level + 1, name=""), None, role)
    scope = left_function(found.scope, scope)
    if role == "get":
        require(found.returns and not found.predicate, "this getter needs a type")
        return Member(found.returns or NEVER, False, True, kind="accessor"), scope
    taken = found.parameters[0]
    return Member(old.type if old else taken, kind="accessor", writes=taken), scope


@rule
def _field(node: Tree, state: _FieldsSoFar) -> _FieldsSoFar:
    body, scope, bases = state
    fields = dict(body.fields)
    match node:
        case ast.CallableField(new, head):
            signature, scope = written_signature(head, scope)
            if new:
                _check_construct(signature)
            body = (
                replace(body, constructs=in_order_of_trial((*body.constructs, signature)))
                if new
                else replace(body, calls=in_order_of_trial((*body.calls, signature)))
            )
            return _FieldsSoFar(body, scope, bases)
        case ast.IndexField():
            indexes, scope = index_signatures(node, scope)
            keys = {index.key for index in indexes if index.type is not UNMODELED}
            require(
                not any(index.key in keys for index in body.indexes),
                "this index signature is given twice",
            )
            body = replace(body, indexes=(*body.indexes, *indexes))
        case ast.AccessorField(role, key, head):
            name, scope = member_name(key, scope)
            fields[name], scope = _accessor(head, word(role).strip(), fields.get(name), scope)
        case ast.Field(readonly, key, mark, written):
            name, scope = member_name(key, scope)
            require(name not in fields, f'"{name}" is given twice')
            type_, scope = annotation_of(written, scope)
            fields[name] = Member(
                optional(type_) if mark else type_, mark is not None, readonly is not None
            )
        case ast.MethodField(key, mark, head):
            name, scope = member_name(key, scope)
            old = fields.get(name)
            require(
                name != "new"
                and (old is None or (old.kind == "method" and not old.optional and mark is None)),
                f'"{name}" is given twice',
            )
            signature, scope = written_signature(head, scope)
            earlier = old.type.calls if old and type(old.type) is Object else ()
            type_ = function_type(*earlier, replace(signature, is_method=True))
            fields[name] = Member(
                optional(type_) if mark else type_, mark is not None, kind="method"
            )
    if type(node) is ast.Field and name.isdigit() and getattr(key, "terminal", "") == "STRING":
        fields[name] = fields[name]._replace(key=LiteralType("string", name))
    listed = [(name, member) for name, member in fields.items() if not name.startswith(COMPUTED)]
    body = replace(body, fields=tuple(listed))
    if body.indexes:
        check_indexes(scope.world, body)
    if type(node) is ast.Field:
        _check_against(scope.world, Object(((name, fields[name]),)), bases)
    return _FieldsSoFar(body, scope, bases)


def check_indexes(world: TypeWorld, type_: Type) -> None:
    shape = shape_of(world, type_)
    for index in shape.indexes:
        named = [
            (f'"{n}"', m.type)
            for n, m in shape.fields.items()
            if not (m.owner and n.startswith("#"))
            if (index.key is SYMBOL and n.startswith("[Symbol."))
            or (
                shape.index_for(n)
                and (index.key is STRING or (index.key is NUMBER and is_numeric(n)))
            )
        ]
        others = [
            ("an index signature", other.type)
            for other in shape.indexes
            if other.key is NUMBER and index.key is STRING
        ]
        for what, found in named + others:
            require(
                assignable(world, found, index.type), f"{what} does not fit the index signature"
            )


def _check_against(world: TypeWorld, own: Type, bases: tuple[Type, ...]) -> None:
    fields = shape_of(world, own).fields
    for base in bases:
        inherited = shape_of(world, base).fields
        for name in fields:
            if name in inherited:
                mine, theirs = fields[name], inherited[name]
                fits = (
                    theirs.access == "public"
                    and mine.optional <= theirs.optional
                    and assignable(world, mine.type, theirs.type)
                )
                require(fits, f'"{name}" does not fit the member of {shown(base)}')


def declared_type(
    leaf: Tree, generic: Tree, flow: Flow, kind: str
) -> tuple[Named, FlowScope, FlowScope]:
    """The type with its own parameters, the scope that declares it, and the scope inside it."""
    name, outer = word(leaf), flow.scope
    is_known = name in outer.types and outer.types[name].is_ahead and outer.types[name].symbol
    outer = declare(outer, flow.outer, TYPES, NameBinding(name, kind, is_ahead=True))
    declaration = OwnDeclaration(name, kind == "type", outer.types[name].generation)
    binding = NameBinding(name, kind, symbol=Symbol(None, declaration))
    if not is_known:
        held = [fact.type for fact in outer.facts.known.values()]
        held += [variable.type for variable in outer.notes.variables]
        if any(_mentions(type_, declaration) for type_ in held):
            unsupported(
                f'declaring "{name}" again, while a variable holds that of an earlier block,'
            )
    # Its parameters may mention it only once their number is known, so there it is declared later.
    early = (
        declare(outer, flow.outer, TYPES, binding)
        if is_known
        else replace(outer, types=flow.scope.types)
    )
    parameters, inner = type_parameters(generic, early)
    outer = declare(outer.noting(inner.notes), flow.outer, TYPES, binding)
    if not is_known:
        outer = outer.in_world(
            outer.world.defining(declaration, TypeDefinition(parameters, UNSETTLED))
        )
    inside = outer
    for parameter in parameters:
        inside = inside.binding(TYPES, inner.types[parameter.name])
    return Named(declaration, parameters), outer, inside


def _mentions(type_: Type, declaration: OwnDeclaration) -> bool:
    if type(type_) is Evolving:
        return _mentions(type_.element, declaration)
    if type(type_) is Named and type_.declaration.name.removeprefix(STATIC) == declaration.name:
        return type_.declaration in (declaration, declaration._replace(name=type_.declaration.name))
    return any(_mentions(part, declaration) for part in type_.parts())


def is_declared(flow: Flow, name: str, *kinds: str) -> bool:
    """Whether an earlier statement of this block declares a type of that name, and of a kind."""
    old = flow.scope.types.get(name)
    return bool(
        old and old.kind in kinds and not old.is_ahead and old != flow.outer.types.get(name)
    )


def own_parameters(type_: Named) -> tuple[TypeParameter, ...]:
    return tuple([argument for argument in type_.arguments if type(argument) is TypeParameter])


def _defined(
    type_: Named, body: Type, bases: tuple[Type, ...], outer: FlowScope, inner: FlowScope
) -> FlowScope:
    assert type(type_.declaration) is OwnDeclaration
    definition = TypeDefinition(own_parameters(type_), body, bases)
    world = outer.world.defining(type_.declaration, definition)
    for _, member in body.fields if type(body) is Object else ():
        if type(member.type) is Operator:
            world.resolved(member.type)  # This refuses a member whose type is its own type.
    return outer.noting(inner.notes).in_world(world)


@statement_case(ast.Alias)
def _alias(node: Tree, flow: Flow) -> Flow:
    leaf, generic, written = node.children
    type_, outer, inner = declared_type(leaf, generic, flow, "type")
    body, inner = annotation_of(
        written, inner.at(receiver=Receiver(), name=ALIAS + type_.declaration.name)
    )
    scope = _defined(type_, body, (), outer, inner)
    check_alias(scope.world, type_, body)
    scope.world.resolved(type_)  # This refuses an alias that is defined by itself.
    return flow.then(scope)


@statement_case(ast.Interface)
def _interface(node: Tree, flow: Flow) -> Flow:
    leaf, generic, extended, fields = node.children
    if is_declared(flow, name := word(leaf), "interface", "class", "namespace"):
        needs_judge(flow.scope, "merging an interface with another declaration")
        return flow.then(
            left_to_judge(flow.scope, name, (TYPES, VALUES)[: 1 + is_declared(flow, name, "class")])
        )
    type_, outer, inner = declared_type(leaf, generic, flow, "interface")
    bases, inner = base_types(extended, inner) if extended else ((), inner)
    require(
        not any(_inherits(inner.world, base, type_) for base in bases),
        "an interface cannot extend itself",
    )
    inner = inner.at(receiver=Receiver(replace(THIS, bound=type_)))
    body, inner, _ = grown(fields, _field, _FieldsSoFar(SOMETHING, inner, bases))
    scope = _defined(type_, body, bases, outer, inner)
    world = scope.world
    for base in bases:
        require(
            assignable(world, type_, base), f'"{type_.declaration.name}" does not fit {shown(base)}'
        )
        inherited = shape_of(world, base).fields
        for name, member in shape_of(world, type_).fields.items() if len(bases) > 1 else ():
            is_same = (
                name in dict(body.fields) or name not in inherited or inherited[name] == member
            )
            require(is_same, f'the types that it extends disagree about "{name}"')
    if bases:
        check_indexes(world, type_)
    return flow.then(scope)


def _inherits(world: TypeWorld, type_: Type, ancestor: Named) -> bool:
    if type(type_) is not Named or type(type_.declaration) is not OwnDeclaration:
        return False
    bases = world.definition(type_.declaration).bases
    return type_.declaration == ancestor.declaration or any(
        _inherits(world, base, ancestor) for base in bases
    )


@rule
def base_types(node: Tree, scope: FlowScope) -> tuple[tuple[Type, ...], FlowScope]:
    """What follows `extends` in an interface, or `implements` in a class."""
    found: tuple[tuple[Type, ...], FlowScope] = through(node.children[0], _base_type, ((), scope))
    return found


@rule
def _base_type(
    node: Tree, state: tuple[tuple[Type, ...], FlowScope]
) -> tuple[tuple[Type, ...], FlowScope]:
    written, scope = annotated(node, state[1])
    is_itself = type(written) is Named and not written.is_deferred
    for argument in () if is_itself or scope.world.is_judged else written.parts():
        is_open = (
            type(argument) is Named
            and scope.world.definition(argument.declaration).body is UNSETTLED
        )
        require(not is_open, "extending a type that is computed from this one is not supported")
    base = written if is_itself else scope.world.resolved(written)
    require(
        base in WILD or (is_object(base) and not is_generic(base)),
        lambda: f"{shown(base)} is no object type",
    )
    return (*state[0], base), scope
