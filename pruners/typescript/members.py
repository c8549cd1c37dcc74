"""Names, members and elements: the expressions that read a place."""

from __future__ import annotations

from collections.abc import Mapping

from .assignability import OBJECT_MEMBERS, as_array, assignable, element_of, shape_of
from .library import Library
from .names import AUTO, AUTO_ARRAY, RESERVED
from .narrowing import recalled
from .rules import IllTyped
from .scopes import FlowScope
from .types import (
    ANY,
    GROWS,
    NEVER,
    NULLISH,
    NUMBER,
    OWED,
    STRING,
    UNASSIGNED,
    UNDEFINED,
    UNKNOWN,
    VOID,
    Array,
    Between,
    Evolving,
    Function,
    LiteralType,
    Member,
    Tuple,
    Type,
    base,
    between,
    defined,
    described,
    each,
    either,
    high,
    low,
    members,
)
from .wants import KEY, POSITION, AccessPath, Form, Typed, TypeWant

_MAX_PATH = 24
_TAKEN_BY: Mapping[Type, Type] = {AUTO: ANY, AUTO_ARRAY: Array(ANY)}

_UNTYPED_ARRAY = {
    "length": Member(NUMBER, readonly=True),
    "push": Member(GROWS, readonly=True),
    "unshift": Member(GROWS, readonly=True),
}


def variable(name: str, scope: FlowScope) -> Typed:
    """A name, as it is read."""
    binding = scope.names.get(name)
    if binding is None and scope.owed is not None:
        return Typed(OWED, scope, 0, AccessPath((name, 0), OWED))
    target = assignee(name, scope)
    assert binding and target.reference
    type_ = scope.type_at(target.reference.path, binding.type)
    if UNASSIGNED in members(type_):
        raise IllTyped(why_unusable(name, scope))
    if binding.type is AUTO or binding.type is AUTO_ARRAY:
        type_ = _evolved(type_, name)
    form = Form.ACCESS | Form.NUMERIC_KEY * binding.numeric_key
    form |= Form.NEVER_EQUAL * (name == "NaN")
    tests = binding.tests and (recalled(scope, binding.tests[0]), recalled(scope, binding.tests[1]))
    return Typed(type_, scope, form, target.reference, target.writes, tests)


def _evolved(type_: Type, name: str) -> Type:
    if type_ == Evolving(NEVER):
        return type_
    if Evolving(NEVER) in members(type_):
        raise IllTyped(f'"{name}" needs a type, since it may still be the empty array')
    return each(type_, lambda m: Array(m.element) if isinstance(m, Evolving) else m)


def assignee(name: str, scope: FlowScope) -> Typed:
    """A name, as the target of `=`: it need not have a value yet."""
    binding = scope.names.get(name)
    if binding is None or not binding.uses:
        raise IllTyped(lambda: why_unusable(name, scope))
    writes = _TAKEN_BY.get(binding.type, binding.type)
    # `tsc` narrows a constant that holds a function, but not a function that was declared.
    doubtful = isinstance(binding.type, Function) and not binding.mutable
    reference = AccessPath((name, binding.depth), binding.type, doubtful)
    return Typed(writes, scope, 0, reference, writes if binding.mutable else None)


def why_unusable(name: str, scope: FlowScope) -> str:
    binding = scope.names.get(name)
    if binding is None:
        return f'"{name}" is not declared'
    if binding.type is RESERVED:
        return f'"{name}" is reserved, or is not supported'
    if not binding.ready:
        return f'"{name}" is used in its own declaration'
    if VOID in members(binding.type):
        return f'"{name}" is void'
    if name in scope.unassigned and binding.type in (AUTO, AUTO_ARRAY):
        return f'"{name}" needs a type, to be used here'
    if name in scope.unassigned:
        return f'"{name}" is used before it is assigned'
    return f'"{name}" is {described(binding.type)}, and cannot be changed like this'


def receiver(typed: Typed, optional: bool = False) -> Type:
    """The type whose members a suffix reaches."""
    if typed.unless_skipped and typed.form & Form.ASSERTED and not optional:
        raise IllTyped("a `!` inside a chain with `?.` is not supported. Add parentheses")
    type_ = typed.unless_skipped or typed.type
    if optional and type_ is not UNKNOWN:
        type_ = defined(type_)
    if members(type_) & NULLISH:
        raise IllTyped(lambda: f"{typed} is {described(type_)}, and may have no value")
    if low(type_) is NEVER:
        raise IllTyped(lambda: f"{typed} is narrowed to never here")
    return type_


def members_of(type_: Type, library: Library) -> Mapping[str, Member]:
    return _UNTYPED_ARRAY if isinstance(type_, Evolving) else library.members_of(high(type_))


def has_any_member(type_: Type) -> bool:
    """Whether every name is a member."""
    shape = shape_of(type_)
    return type_ is ANY or bool(shape and shape.key is STRING)


def _member(type_: Type, name: str, library: Library) -> Member:
    if isinstance(type_, Between):
        least, most = _member(type_.low, name, library), _member(type_.high, name, library)
        return Member(between(least.type, most.type), readonly=most.readonly or least.readonly)
    if found := members_of(type_, library).get(name):
        return found
    if type_ is ANY or (has_any_member(type_) and name not in OBJECT_MEMBERS):
        return Member(shape.entry or ANY if (shape := shape_of(type_)) else ANY)
    raise IllTyped(lambda: no_member(type_, name))


def no_member(type_: Type, name: str) -> str:
    return f'{described(type_)} has no member "{name}" that may be used here'


def member(owner: Typed, name: str, optional: bool) -> Typed:
    type_ = receiver(owner, optional)
    found = _member(type_, name, owner.scope.library)
    if name in ("push", "unshift") and is_evolving(owner):
        found = _UNTYPED_ARRAY[name]
    return _part(owner, found, name, owner.scope, optional)


def is_evolving(typed: Typed) -> bool:
    """Whether a write to an element of this variable widens its type."""
    if (reference := typed.reference) is None or not typed.form & Form.ACCESS:
        return False
    return isinstance(typed.scope.type_at(reference.path, reference.declared), Evolving)


def index_want(owner: Typed) -> TypeWant:
    type_ = receiver(owner)
    if has_any_member(type_):
        return KEY
    shapes = [shape_of(m) for m in members(type_) if not (as_array(m) or base(m) is STRING)]
    if isinstance(type_, Evolving) or all(shape and shape.key is NUMBER for shape in shapes):
        return POSITION
    fields = shapes[0].fields if len(members(type_)) == 1 and shapes[0] else ()
    if names := [LiteralType("string", name) for name, _ in fields if not name.endswith("()")]:
        return TypeWant("a key of this object", either(*names))
    raise IllTyped(lambda: f"{owner} is {described(type_)}, which cannot be indexed")


def element(owner: Typed, index: Typed) -> Typed:
    index_want(owner).check(index)
    keys = NUMBER if index.form & Form.NUMERIC_KEY else index.type
    found = element_at(receiver(owner), keys, owner.scope.library)
    step: object = None
    doubtful = False
    if index.reference and len(index.reference.path) == 2:
        # A constant with a literal for its value is that literal; else the name is the key.
        binding = index.scope.names.get(str(index.reference.path[0]))
        assert binding is not None
        doubtful = binding.mutable
        step = index.reference.path
        if isinstance(binding.type, LiteralType) and not binding.mutable:
            step, doubtful = key_text(binding.type), False
    elif isinstance(keys, LiteralType):
        step = key_text(keys)
        doubtful = not index.form & Form.NUMERAL and keys.base != "string"
    return _part(owner, found, step, index.scope, False, doubtful)


def key_text(key: LiteralType) -> str:
    whole = isinstance(key.value, float) and key.value.is_integer()
    return str(int(key.value)) if whole else str(key.value)


def element_at(type_: Type, keys: Type, library: Library) -> Member:
    """What indexing yields. Where it could be one of several types, it may not be written."""
    if isinstance(type_, Between) or isinstance(keys, Between):
        least = element_at(low(type_), low(keys), library)
        most = element_at(high(type_), high(keys), library)
        return Member(between(least.type, most.type), readonly=most.readonly)
    if isinstance(type_, Evolving):
        raise IllTyped("this array needs a type, to be read before anything is written to it")
    found = {_element_at(m, key, library) for m in members(type_) for key in members(keys) or [ANY]}
    if len(found) == 1:
        return found.pop()
    return Member(either(*(part.type for part in found)), readonly=True)


def _element_at(type_: Type, key: Type, library: Library) -> Member:
    if type_ is ANY:
        return Member(ANY)
    if isinstance(type_, Tuple) and isinstance(key, LiteralType):
        if key.value not in range(len(type_.elements)):
            raise IllTyped(f"{type_} has no element {key}")
        return Member(type_.elements[int(key.value)])
    if (as_array(type_) or base(type_) is STRING) and assignable(key, NUMBER):
        return Member(element_of(type_) or NEVER, readonly=base(type_) is STRING)
    shape = shape_of(type_)
    if isinstance(key, LiteralType) and (key.base == "string" or not (shape and shape.entry)):
        return _member(type_, key_text(key), library)
    if shape and shape.entry:
        return Member(shape.entry)
    raise IllTyped(f"{described(type_)} cannot be indexed with {described(key)}")


def _part(
    owner: Typed,
    found: Member,
    step: object,
    scope: FlowScope,
    optional: bool,
    doubtful: bool = False,
) -> Typed:
    type_, reference = found.type, None
    if (whole := owner.reference) and step is not None and len(whole.path) < _MAX_PATH:
        reference = AccessPath((*whole.path, step), type_, whole.doubtful or doubtful, owner)
        type_ = scope.type_at(reference.path, type_)
    if owner.unless_skipped or optional:
        return Typed(skippable(owner, type_), scope, Form.ACCESS, reference, unless_skipped=type_)
    return Typed(type_, scope, Form.ACCESS, reference, None if found.readonly else found.type)


def skippable(owner: Typed, type_: Type) -> Type:
    """`type_`, with `undefined` if the optional chain that `owner` starts can be cut short."""
    marks = each(owner.type, lambda m: UNDEFINED if m in NULLISH else NEVER)
    return either(type_, marks)
