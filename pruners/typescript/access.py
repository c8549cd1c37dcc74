"""Reading a member: `.name` and `?.name`. Also `!`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from chopchop.rules import Refused, prefer, require, rule, word

from ..values import replace
from .assignability import assignable, derives
from .facts import AUTO, THIS_PATH, Path
from .filters import defined
from .hints import one_of
from .judgements import suffix_case
from .narrowing import fact_of, narrowed, relying_on
from .scopes import Debt, joined
from .shapes import (
    as_array,
    constraint_of,
    is_generic,
    may_be_absent,
    member_of,
    names_of,
    shape_of,
)
from .spelling import described
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_FRESH_OBJECT,
    NEVER,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    Array,
    Declaration,
    IntersectionType,
    LiteralType,
    Member,
    Named,
    Object,
    OwnDeclaration,
    Type,
    UnionType,
    either,
    members,
)
from .unions import is_numeric, optional, present, settled
from .wants import OPERAND, AccessPath, Form, Typed, TypeWant
from .world import TypeWorld, remembered

ONLY_MEMBERS: Final = "only the members of a const enum are values"
STATIC: Final = "typeof "
"""Starts the name of the declaration that has the static members of a class."""
_TESTS: Final = ("every", "find", "includes", "some")
_OF_EVOLVING: Final = frozenset(["length", "push", "unshift"])
_WITH_CALLBACKS: Final = frozenset(
    {"every", "filter", "find", "findIndex", "findLast", "findLastIndex", "flat", "forEach", "map"}
    | {"reduce", "reduceRight", "some"}
)


def assigned_mark(name: str) -> Path:
    """In a constructor, there is a fact about this path once the field has been assigned."""
    return (*THIS_PATH, ("assigned", name))


def reached(operand: Typed, is_chained: bool = False) -> Typed:
    """The operand of a suffix, which must be there unless `?.` follows it."""
    world = operand.scope.world
    type_ = operand.unless_skipped or operand.type
    if is_chained:
        scope = narrowed(operand.scope, operand, lambda t: defined(world, t))
        chain = (*operand.chain, operand.reference) if operand.reference else operand.chain
        is_cut = defined(world, operand.type) is not operand.type
        type_ = defined(world, type_)
        skipped, form = type_ if is_cut else None, operand.form | Form.CHAINED
        return replace(
            operand, type=type_, scope=scope, form=form, chain=chain, unless_skipped=skipped
        )
    if not world.has_strict_nulls:
        type_ = present(type_)
    if type_ is UNKNOWN or may_be_absent(world, type_):
        what = (
            "of the type unknown"
            if type_ is UNKNOWN
            else f"{described(type_)}, and so may be missing"
        )
        raise Refused(f"{operand} is {what}")
    return operand if type_ is operand.type else replace(operand, type=type_)


def continued(result: Typed, owner: Typed, before: Typed) -> Typed:
    """`result`, as the next link of the optional chain that `owner` may be in."""
    if owner.form & Form.CHAINED:
        result = replace(result, form=result.form | Form.CHAINED, writes=None)
    if not (owner.unless_skipped or owner.chain or owner.scope is not before.scope):
        return result
    type_ = optional(result.type) if owner.unless_skipped else result.type
    skipped = owner.unless_skipped and result.type
    if (
        result.reference
        and result.reference.path in result.scope.facts.known
        and owner.unless_skipped is None
    ):
        type_ = result.type
    scope = joined(result.scope, before.scope)
    return replace(
        result, type=type_, scope=scope, writes=None, unless_skipped=skipped, chain=owner.chain
    )


def _within_chain(operand: Typed) -> Typed:
    """What the links before have shown holds for the arguments and indexes of later links."""
    scope, world = operand.scope, operand.scope.world
    for link in operand.chain:
        scope = narrowed(scope, Typed(ANY, scope, 0, link), lambda t: defined(world, t))
    return operand if scope is operand.scope else replace(operand, scope=scope)


def link_owner(operand: Typed, is_chained: bool) -> Typed:
    return reached(_within_chain(operand), is_chained)


@suffix_case(ast.Member, ast.ChainedMember)
def _member(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    is_chained = type(node) is ast.ChainedMember
    owner = link_owner(operand, is_chained)
    if type(owner.type) is Array and owner.type.traits & HAS_FRESH_OBJECT:
        # In `[{ a: 1, b: 2 }].map(f)`, `f` may take less than each element has.
        owner = replace(owner, type=settled(owner.type))
    result = continued(member_read(node.children[0], owner, want), owner, operand)
    if is_chained and operand.reference and operand.reference.declared is AUTO:
        # `tsc` takes these for the members of an array that has no type yet.
        is_early = UNDEFINED in members(operand.type) and word(node.children[0]) in _OF_EVOLVING
        require(not is_early, lambda: f"{operand} is used before it is assigned")
    if owner.form & Form.CHAINED or operand.chain or operand.unless_skipped:
        require(word(node.children[0])[0] != "#", "a name with `#` cannot follow a `?.`")
    return result


def member_read(leaf: Tree, owner: Typed, want: TypeWant = OPERAND) -> Typed:
    scope, type_ = owner.scope, owner.type
    names = (
        _OF_EVOLVING
        if owner.fault
        else _reachable_names(scope.world, type_, bool(scope.site.classes))
    )
    names = None if may_gain_members(owner) else names
    is_function = _is_own_function(owner)
    require(names is None or names, lambda: f"{owner} is {described(type_)}, which has no members")
    prefer(leaf, one_of(lambda: _fitting(owner, want)))
    return member_named(
        owner, word(leaf) if names is None else _member_name(leaf, names, type_, is_function)
    )


def may_gain_members(owner: Typed) -> bool:
    """`f.cache = ...` declares a member of a function of the file. That is left to the judge."""
    return owner.scope.world.is_judged and _is_own_function(owner)


def _is_own_function(owner: Typed) -> bool:
    if not (type(owner.type) is Object and owner.type.calls):
        return False
    path = owner.reference.path if owner.reference else ()
    binding = owner.scope.names.get(path[0]) if len(path) == 2 else None
    return binding is not None and binding.kind in ("function", "const")


@rule
def _member_name(leaf: Tree, names: frozenset[str], owner: Type, is_function: bool) -> str:
    more = ", and to add one is not supported without `project=`" if is_function else ""
    return str(word(leaf, among=names, why=lambda name: _no_member(owner, name) + more))


def _no_member(owner: Type, name: str) -> str:
    return f'{described(owner)} has no member "{name}"'


@remembered
def _reachable_names(world: TypeWorld, type_: Type, is_in_class: bool) -> frozenset[str] | None:
    names = names_of(world, type_)
    if names is None or is_in_class:
        return names
    fields = [shape_of(world, member).fields for member in members(constraint_of(world, type_))]
    return names.difference(*[f.hidden() for f in fields])


def _fitting(owner: Typed, want: TypeWant) -> Iterator[str]:
    world = owner.scope.world
    for name in names_of(world, owner.type) or shape_of(world, owner.type).fields:
        try:
            if want is not OPERAND:
                want.check(member_named(owner, name))
        except Refused:
            continue
        yield name


def member_named(owner: Typed, name: str) -> Typed:
    type_, world = owner.type, owner.scope.world
    form = Form.ACCESS | owner.form & (Form.EXPLICIT | Form.DOUBTFUL)
    if owner.form & Form.EVOLVING and name in _OF_EVOLVING:
        type_, form = Array(ANY), Form.ACCESS | (Form.GROWS if name != "length" else 0)
    elif owner.form & Form.EVOLVING and type_ is Array(UNSETTLED) and name in _TESTS:
        # To see whether such a test narrows the array, `tsc` asks for its type before any write.
        raise Refused(f"{owner} needs a type, to be searched here")
    elif (
        type(type_) is UnionType
        and (name in _WITH_CALLBACKS or (name == "flatMap" and world.is_judged))
        and all(arrays := [as_array(world, member) for member in type_.members])
    ):
        element = either(*[array.element for array in arrays if array])
        type_ = Array(element, True)
    found = member_of(world, type_, name)
    if found is None:
        return _declared_later(owner, name)
    require(not owner.form & Form.CONST_ENUM or type(found.type) is LiteralType, ONLY_MEMBERS)
    form &= ~Form.EXPLICIT if found.is_inferred else form
    if name[:1] == "#" and not (found.owner or type_ in (UNSETTLED, UNMODELED)):
        raise Refused(_no_member(type_, name))
    if (
        name[:1] == "#"
        and found.owner
        and not any(
            _is_class(found.owner, c)
            for c in owner.scope.site.classes[0 if world.is_judged else -1 :]
        )
    ):
        return _declared_later(owner, name)  # A class may have its own, beside that of its base.
    if found.access != "public":
        _check_visible(owner, name, found)
    writes = found.writes or found.type if is_writable(owner, name, found) else None
    if type(type_) is UnionType and writes:
        parts = [member_of(world, member, name) for member in type_.members]
        writes = (
            writes
            if found.kind != "index"
            else world.resolved(IntersectionType(tuple([p.type for p in parts if p])))
        )
    declared = found.type
    if found.kind == "index" and world.has_option("noUncheckedIndexedAccess"):
        declared = optional(declared)
    is_deletable = (
        found.optional or found.kind == "index" or assignable(world, optional(NEVER), declared)
    )
    form |= Form.OPTIONAL if is_deletable and writes and name[:1] != "#" else 0
    result = narrowed_part(owner, name, declared, form, writes)
    if name[:1] == "#" and found.kind == "setter":
        return replace(result, fault=f'"{name}" has no getter')
    if owner.fault and form & Form.GROWS:
        return replace(result, form=form | Form.ONLY_CALLED, writes=None, fault=owner.fault)
    is_own_class = owner.type is owner.scope.site.receiver.this and type(owner.type) is Named
    # The value of a field may not read a later field, of any instance or of the class.
    is_early = not owner.inner and owner.scope.site.receiver.initialized is not None
    if found.owner and (
        is_own_class or is_early or (owner.reference and owner.reference.path == THIS_PATH)
    ):
        return _of_this(result, name, found)
    return result


def is_writable(owner: Typed, name: str, found: Member) -> bool:
    if found.readonly or (name[:1] == "#" and found.kind == "method"):
        return False
    if found.kind == "index" and is_generic(owner.type) and not is_numeric(name):
        return False
    try:
        if found.write_access != "public":
            _check_visible(owner, name, found._replace(access=found.write_access))
    except Refused:
        return False
    return True


def narrowed_part(
    owner: Typed, key: object, declared: Type, form: int, writes: Type | None
) -> Typed:
    scope = owner.scope
    inner = Typed(owner.type, scope, owner.form, owner.reference)
    if owner.reference is None or key is None:
        return Typed(declared, scope, form, None, writes, inner=inner)
    reference = AccessPath((*owner.reference.path, key), declared, owner.reference)
    type_, _, doubt = fact_of(scope, reference)
    if type_ is not declared:
        scope = relying_on(scope, reference)
    return Typed(
        type_, scope, form | (Form.DOUBTFUL if doubt else 0), reference, writes, inner=inner
    )


def _of_this(result: Typed, name: str, found: Member) -> Typed:
    """While an instance is being made, its own fields may be written, and not all may be read."""
    scope = result.scope
    receiver = scope.site.receiver
    is_making = receiver.unassigned is not None or receiver.initialized is not None
    if not is_making or found.kind == "method":
        return result
    require(not found.is_abstract, f'the abstract field "{name}" has no value yet')
    if found.kind != "property":
        return result
    if found.owner is None or not _is_class(found.owner, scope.site.classes[-1]):
        return result
    if receiver.unassigned is None:
        key = "static " * found.owner.name.startswith(STATIC) + name
        is_early = key not in (receiver.initialized or ()) and not (
            found.optional and scope.world.is_judged
        )
    else:
        is_early = (
            name in receiver.unassigned
            and scope.is_reachable
            and assigned_mark(name) not in scope.facts.known
        )
        result = replace(result, writes=found.type)
    return replace(result, fault=f'"{name}" is used before it is assigned') if is_early else result


def _declared_later(owner: Typed, name: str) -> Typed:
    scope = owner.scope
    if may_gain_members(owner):
        return Typed(UNMODELED, scope, Form.ACCESS | Form.OPTIONAL, writes=UNMODELED, inner=owner)
    for member in members(constraint_of(scope.world, owner.type)):
        if shape_of(scope.world, member).is_open and scope.site.may_owe:
            type_ = UNMODELED if scope.world.is_judged else UNSETTLED  # Its base class may have it.
            if type(member) is Named and scope.world.definition(member.declaration).is_open:
                scope, type_ = scope.owing(Debt("member", name, member.declaration)), UNSETTLED
            form = Form.ACCESS | Form.EXPLICIT | Form.OPTIONAL
            return narrowed_part(replace(owner, scope=scope), name, type_, form, type_)
    if member_of(scope.world, owner.type, name):
        raise Refused(f'"{name}" is private')
    raise Refused(lambda: _no_member(owner.type, name))


def _check_visible(owner: Typed, name: str, found: Member) -> None:
    world, home = owner.scope.world, found.owner
    assert home is not None
    is_static = home.name.startswith(STATIC)
    for around in owner.scope.site.classes:
        if found.access == "private":
            if _is_class(home, around):
                return
        elif is_static:
            if _descends(world, around, home):
                return
        elif derives(world, around, Named(home)) and (
            owner.form & Form.SUPER or derives(world, owner.type, around)
        ):
            return
    raise Refused(f'"{name}" is {found.access}')


def _is_class(home: Declaration | OwnDeclaration, class_: Named) -> bool:
    """Whether a member's owner is a class, or is the static side of that class."""
    if type(home) is OwnDeclaration:
        return home._replace(name=home.name.removeprefix(STATIC)) == class_.declaration
    return (
        home.name.removeprefix(STATIC) == class_.declaration.name
        and type(class_.declaration) is Declaration
    )


def _descends(world: TypeWorld, type_: Type, home: Declaration | OwnDeclaration) -> bool:
    if type(type_) is not Named:
        return False
    bases = world.definition(type_.declaration).bases
    return _is_class(home, type_) or any(_descends(world, base, home) for base in bases)


@suffix_case(ast.Assertion)
def _assertion(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    world, reference = operand.scope.world, operand.reference
    require(not operand.form & Form.CONST_ENUM, ONLY_MEMBERS)
    require(not operand.form & Form.NEVER_EQUAL, "a new array, object or function needs no `!`")
    type_ = operand.type if operand.type is UNKNOWN else defined(world, operand.type)
    if (
        type_ is NEVER
        and operand.type is not NEVER
        and reference
        and not operand.form & Form.PARENTHESIZED
    ):
        # Where `!` would leave nothing of a reference, `tsc` goes back to its declared type.
        type_ = ANY if reference.declared is AUTO else defined(world, reference.declared)
    return replace(
        operand,
        type=defined(world, type_),
        fault=None,
        form=operand.form
        & ~Form.NULLISH
        & (Form.IN_CAST | Form.DOUBTFUL | Form.PURE | Form.OF_CONTEXT | Form.CHAINED)
        | Form.PARENTHESIZED,
        writes=operand.writes and defined(world, operand.writes),
        unless_skipped=operand.unless_skipped and defined(world, operand.unless_skipped),
    )
