"""The rule for expressions: each gives its type, and the state after it."""

from __future__ import annotations

from collections.abc import Callable

from chopchop import Leaf
from chopchop.rules import Refused, require, rule, through, word

from . import arguments, displays, forms, hints, names, operators, parameters
from .members import attribute, attribute_names, hides_private_names, is_growing
from .state import Inferred, Mark, Need, ProgramState, Tentative, Tree
from .syntax import any_name, ast
from .targets import changed
from .types import (
    NONE,
    Instance,
    ModuleObject,
    Overload,
    ProgramClass,
    Routine,
    Value,
    described,
    either,
    is_of,
)

_DISPLAYS = {ast.Parenthesized: "tuple", ast.List: "list", ast.Set: "set", ast.Dict: "dict"}
_EMPTY_DISPLAYS = {ast.EmptyList: "builtins.list", ast.EmptyDict: "builtins.dict"}
_LITERALS = {"INTEGER": "int", "FLOAT": "float", "IMAGINARY": "complex", "STRING": "str"}
_LITERALS |= {"BYTES": "bytes", "CONSTANT": "bool"}
_LONGEST_CONSTANT = 40
_FILLING = frozenset("append appendleft add extend insert update setdefault".split())
_ESCAPED_TEXT = (
    r"(?s)(?:[^\\]|\\[^xuUN]|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}"
    r"|\\U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|\\N\{[^}]+\})*\\?"
)
_PLATFORMS = frozenset("nt win32 Windows darwin Darwin cygwin".split())
_ABOUT_THE_PLATFORM = frozenset(
    "sys.platform sys.version_info sys.version sys.hexversion sys.implementation os.name os.uname "
    "sys.builtin_module_names typing.TYPE_CHECKING typing_extensions.TYPE_CHECKING".split()
)


def tells_platform(module: ModuleObject, name: str) -> bool:
    return module.name == "platform" or f"{module.name}.{name}" in _ABOUT_THE_PLATFORM


@rule
def typed(node: Tree, state: ProgramState) -> Inferred:
    match node:
        case Leaf():
            return names.read(node, state) if node.terminal == "NAME" else _constant(node, state)
        case ast.Access(operand, suffix) | ast.Operation(operand, suffix):
            return applied(suffix, typed(operand, state))
        case ast.Tuple(first, rest):
            return displays.display(rest, typed, "tuple", first, state, typed(first, state))
        case (
            ast.Parenthesized(first, rest)
            | ast.List(first, rest)
            | ast.Set(first, rest)
            | ast.Dict(first, rest)
        ):
            head = typed(first, displays.tentatively(state, Tentative.TYPES))
            return displays.display(rest, typed, _DISPLAYS[node.__class__], first, state, head)
        case ast.EmptyTuple():
            return Inferred(forms.tuple_of((), state.world.standard), state)
        case ast.EmptyList() | ast.EmptyDict():
            empty = operators.container(_EMPTY_DISPLAYS[node.__class__], [], state.world)
            return Inferred(empty, state)
        case ast.Pair(key, inner):
            first = typed(key, state)
            second = typed(inner, first.state)
            pair = forms.tuple_of([first.type, second.type], state.world.standard)
            return Inferred(pair, second.state, first.origin or second.origin)
        case ast.Starred(inner):
            hints.prefer_anything(inner)
            value = typed(inner, state)
            return _checked(value, lambda: operators.element_of(value.type, state.world))
        case ast.Unpacked(inner):
            hints.prefer_anything(inner)
            value = typed(inner, state)
            what = (state.world, "unpacked by **", "keys")
            return _checked(value, lambda: operators.require_method(value.type, *what))
        case ast.Not(inner):
            return Inferred(_built_in("bool", state), typed(inner, state).state)
        case ast.Unary(sign, inner):
            text, value = word(sign), typed(inner, state)
            return _checked(value, lambda: operators.unary(text, value.type, state.world))
        case ast.Joined(first, second):
            value = typed(second, typed(first, state).state)
            assert type(value.type) is Instance
            return Inferred(value.type._replace(literal=()), value.state)
        case ast.FString(opening, pieces):
            is_raw = "r" in word(opening).lower()
            return Inferred(_built_in("str", state), through(pieces, _piece.given(is_raw), state))
        case ast.Bounds():
            return _slice(node, Inferred(None, state))
    return _with_effect(node, state)


def _with_effect(node: Tree, state: ProgramState) -> Inferred:
    """The expressions that bind names, or that only some places may have."""
    place = state.place
    if isinstance(node, ast.Lambda):
        written, state = parameters.parameter_list(node.children[0], typed, state)
        scope, outer = parameters.local_names(written, state), names.closure_of(state)
        inner = names.inside(
            state, scope, kind="function", outer=outer, is_deferred=True, is_tried=False
        )
        state = names.outside(state, typed(node.children[1], inner).state)
        return Inferred(Routine("lambda", (Overload(written),), "method"), state)
    require(not place.in_annotation, "an annotation cannot yield, await or assign")
    match node:
        case ast.Walrus(leaf, inner):
            require(not place.in_iterable, "a comprehension's iterable cannot use :=")
            in_class = place.in_comprehension and place.kind == "class"
            require(not in_class, "in a class, a comprehension cannot use :=")
            name = any_name(leaf)
            require(name not in state.iterated, f":= cannot assign the loop's variable {name}")
            value = typed(inner, names.reserved(name, state))
            # A tentative element may be checked again, and then its type is another.
            kept = None if value.state.doubts else value.type
            return Inferred(value.type, names.bound(name, kept, value.state), value.origin, name)
        case ast.Await(inner):
            require(place.kind == "async", "`await` is outside an async function")
            hints.prefer_anything(inner)
            value = typed(inner, state)
            return _checked(value, lambda: operators.awaited(value.type, state.world))
    require(place.in_function, "`yield` is outside a function")
    require(not place.in_comprehension, "a comprehension cannot yield")
    if place.kind == "async":
        require(isinstance(node, ast.Yield), "an async function cannot `yield from`")
        require(Mark.RETURNED_VALUE not in state.marks, "an async generator cannot return a value")
    state, (inner,) = state.marked(Mark.YIELDED), node.children
    return Inferred(None, state if inner is None else typed(inner, state).state)


def _built_in(name: str, state: ProgramState) -> Instance:
    return state.world.standard.instance(f"builtins.{name}")


def _constant(leaf: Tree, state: ProgramState) -> Inferred:
    if leaf.terminal == "ELLIPSIS":
        return Inferred(None, state)
    kind, text = _LITERALS[leaf.terminal], word(leaf)
    if text == "None":
        return Inferred(state.world.standard.instance(NONE), state)
    literal: tuple[object, ...] = ()
    if len(text) <= _LONGEST_CONSTANT and "\\" not in text:
        if kind == "int":
            literal = (int(text, 0),)
        elif kind in ("bool", "float"):
            literal = (text == "True" if kind == "bool" else float(text),)
        elif kind != "complex":
            inner = text.lstrip("bBrRuU").strip(text[-1])
            literal = (inner if kind == "str" else inner.encode(),)
    if literal and literal[0] in _PLATFORMS:
        state = state.marked(Mark.ASKED_PLATFORM)
    return Inferred(Instance(_built_in(kind, state).cls, (), None, literal, True), state)


@rule
def _piece(node: Tree, is_raw: bool, state: ProgramState) -> ProgramState:
    """A part of an f-string."""
    match node:
        case Leaf() if not is_raw:
            word(node, matching=_ESCAPED_TEXT, why="this escape is not complete")
        case ast.Field(inner, specification):
            return _piece(specification, is_raw, typed(inner, state).state)
        case ast.InnerField(inner):
            return typed(inner, state).state
        case ast.Specification(fields):
            state = through(fields, _piece.given(is_raw), state)
    return state


def _checked(operand: Inferred, result: Callable[[], Value], *others: Inferred) -> Inferred:
    """The result of an operation on some operands. `result` calls no rule, and may refuse."""
    state = (others[-1] if others else operand).state
    origin = next((each.origin for each in (operand, *others) if each.origin), None)
    try:
        return Inferred(result(), state, origin)
    except Refused as refusal:
        return Inferred(
            None, state if state.place.in_annotation else state.doubting(origin, refusal)
        )


@rule
def applied(suffix: Tree, operand: Inferred) -> Inferred:
    """What a suffix, such as `.real` or `+ 1`, makes of its operand."""
    left, state = operand.type, operand.state
    world = state.world
    match suffix:
        case ast.Attribute(leaf):
            return _attribute(leaf, operand)
        case ast.Call() | ast.KeywordCall():
            return arguments.call(suffix, typed, operand)
        case ast.Index(inner):
            if not state.may_doubt(operand.origin) and not state.place.in_annotation:
                operators.require_method(left, world, "indexed", "__getitem__")
            index = typed(inner, state)
            return _checked(operand, lambda: operators.indexed(left, index.type, world), index)
        case ast.Binary(leaf, inner):
            sign = word(leaf)
            if left is not None:
                hints.prefer_anything(inner)
            right = typed(inner, state)
            return _checked(operand, lambda: operators.binary(sign, left, right.type, world), right)
        case ast.Disjunct(inner):
            hints.prefer_anything(inner)
            right = typed(inner, state.after_test())
            after = right.state.back_at(state.place)
            return Inferred(either([left, right.type]), after, operand.origin or right.origin)
        case ast.Conjunct(inner):
            right = typed(inner, names.narrowed(operand))
            after = right.state.back_at(state.place)
            for name, _ in operand.implied:
                after = names.retyped(name, None, after)
            value, implied = either([left, right.type]), operand.implied + right.implied
            return Inferred(value, after, operand.origin or right.origin, None, implied)
        case ast.Conditional(test, inner):
            tested = typed(test, state.at(in_test=True)).state.back_at(state.place)
            other = typed(inner, tested.after_test())
            after = other.state.back_at(state.place)
            return Inferred(either([left, other.type]), after, operand.origin or other.origin)
        case ast.Bounds():
            return _slice(suffix, operand)
    return _comparison(suffix, operand)


def _attribute(leaf: Tree, operand: Inferred) -> Inferred:
    owner, state, origin, *_ = operand
    if owner is None:
        any_name(leaf)
        return Inferred(None, state)
    place, known = state.place, attribute_names(owner, state.world)
    is_module = isinstance(owner, ModuleObject)
    is_guarded = place.is_guarded or place.is_tried or Mark.ASKED_PLATFORM in state.marks
    if isinstance(owner, ModuleObject) and known and is_guarded:
        known |= owner.names_elsewhere
    may_owe = place.is_deferred and is_growing(owner, state.world)

    def why(text: str) -> str:
        return f"{described(owner)} has no attribute {text}"

    if known is None or may_owe or state.may_doubt(origin):
        name = any_name(leaf)
    else:
        name = names.member_name(leaf, owner, known, why)
    if known is not None and name not in known and not is_module:
        if name.startswith("_") and hides_private_names(owner):
            return Inferred(None, state)
        if may_owe:
            state = state.owing(Need("attribute", name, owner))
            if type(owner) is Instance and type(owner.cls) is ProgramClass:
                return Inferred(None, state, awaited=f"{owner.cls.key}.{name}")
            return Inferred(None, state)
        return Inferred(None, state.doubting(origin, why(name)))
    if isinstance(owner, ModuleObject) and tells_platform(owner, name):
        state = state.marked(Mark.ASKED_PLATFORM)
    elif name == "__dict__":
        state = arguments.opened(owner, state)
    elif name == "__setattr__" and place.cls:
        state = arguments.opened(Instance(place.cls), state)
    elif name in _FILLING:
        state = changed(origin, state)
    return Inferred(attribute(owner, name, state.world), state, origin)


def _slice(bounds: Tree, lower: Inferred) -> Inferred:
    state = lower.state
    for bound in bounds.children:
        state = state if bound is None else typed(bound, state).state
    return Inferred(_built_in("slice", state), state)


def _comparison(suffix: Tree, operand: Inferred) -> Inferred:
    *leaves, inner, further = suffix.children
    sign, world = word(leaves[0]) if leaves else "", operand.state.world
    if operand.type is not None or isinstance(suffix, ast.Contained):
        hints.prefer_anything(inner)
    right = typed(inner, operand.state)

    def result() -> Value:
        if isinstance(suffix, ast.Contained):
            methods = ("__contains__", "__iter__", "__getitem__")
            operators.require_method(right.type, world, "searched by `in`", *methods)
        elif sign in ("==", "!="):
            return operators.compared(operand.type, right.type, world)
        elif sign:
            return operators.binary(sign, operand.type, right.type, world)
        return _built_in("bool", operand.state)

    value = _checked(operand, result, right)
    if further is None:
        return value
    last = applied(further, right._replace(state=value.state))
    return last if is_of(value.type, "builtins.bool") else last._replace(type=None)
