"""The rule for statements: each gives the state after it."""

from __future__ import annotations

from typing import NamedTuple

from chopchop import Leaf
from chopchop.rules import Refused, require, rule, through, word

from . import definitions, forms, hints, names, operators, targets
from .expressions import typed
from .patterns import Captured, pattern
from .simple_statements import simple
from .state import Mark, Need, ProgramState, Tree
from .syntax import any_name, ast
from .types import ClassObject, Instance, Value, described, either, is_of

_CATCHING_IMPORTS = [
    f"builtins.{name}"
    for name in ("ImportError", "ModuleNotFoundError", "Exception", "BaseException")
]


@rule
def program(node: Tree, start: ProgramState) -> None:
    hints.prefer_payment(node.children[0], start)
    state = executed(node.children[0], start)
    for need in state.debts:
        if need.kind in ("attribute", "function") or Mark.ANY_NAME not in state.marks:
            raise Refused(_unpaid(need))


def _unpaid(need: Need) -> str:
    if need.kind == "attribute":
        return f"{described(need.owner)} has no attribute {need.name}"
    if need.kind == "function":
        return f"the program must define the function {need.name}"
    return names.undefined(need.name)


@rule
def executed(node: Tree, state: ProgramState) -> ProgramState:
    match node:
        case ast.Then(earlier, last):
            state = executed(earlier, state).unmarked(Mark.ASKED_PLATFORM)
            if Mark.AT_START in state.marks and not _is_preamble(earlier):
                state = state.unmarked(Mark.AT_START)
            hints.prefer_payment(last, state)
            return executed(last, state)
        case ast.Indented(leaf, body):
            return executed(body, _indented(leaf, state))
        case ast.If():
            return _if(node, state)
        case ast.Loop(head, body, otherwise):
            inside, before = _loop_header(head, state)
            after = names.joined(before.names, _block(body, inside).back_at(before.place))
            for need in after.debts if not before.place.loops else ():
                require(need.kind != "loop", names.undefined(need.name))
            after = names.joined(after.names, _block(otherwise, after.after_test()))
            return after
        case ast.Try(body, handlers):
            tried = state.unmarked(Mark.MISSED_IMPORT).after_test().at(is_tried=True)
            after = names.joined(state.names, _block(body, tried)).back_at(state.place)
            is_missed = Mark.MISSED_IMPORT in after.marks
            after = after.unmarked(Mark.MISSED_IMPORT)
            after = _handlers(handlers, Handling(is_missed, None), after)
            return after.marked(Mark.MISSED_IMPORT) if Mark.MISSED_IMPORT in state.marks else after
        case ast.With(head, body):
            return _block(body, _with_header(head, state)).back_at(state.place)
        case ast.Definition(head, body):
            opened = definitions.header(head, state.unmarked(Mark.AT_START), ())
            return definitions.closed(opened, executed(body, opened.inner))
        case ast.Match(subject, indent, cases):
            value = typed(subject, state)
            state = names.retyped(value.name, None, value.state) if value.name else value.state
            return _cases(cases, False, _indented(indent, state).after_test()).back_at(state.place)
    return simple(node, state)


def _is_preamble(tree: Tree) -> bool:
    """Whether the last of some statements may still be followed by an import from `__future__`."""
    is_first = not isinstance(tree, ast.Then)
    while isinstance(tree, ast.Then):
        tree = tree.children[1]
    inner = tree.children[0] if tree.children else None
    if isinstance(tree, ast.Evaluate):
        return is_first and isinstance(inner, Leaf) and inner.terminal == "STRING"
    is_import = isinstance(tree, ast.ImportFrom) and isinstance(inner, ast.Dotted)
    return is_import and [leaf.text for leaf in tree.children[0].children[0]] == ["__future__"]


def _block(node: Tree, state: ProgramState) -> ProgramState:
    start = state.unmarked(Mark.AT_START, Mark.ASKED_PLATFORM)
    return executed(node, start).back_at(state.place)


def _if(node: Tree, state: ProgramState) -> ProgramState:
    test, yes, no = node.children
    value = typed(test, state)
    is_guarded = state.place.is_guarded or Mark.ASKED_PLATFORM in value.state.marks
    before = value.state.after_test()
    after = _block(yes, names.narrowed(value).at(is_guarded=is_guarded))
    after = _otherwise(no, before, after)
    return after.back_at(before.place).at(
        is_guarded=(is_guarded and _leaves(yes)) or state.place.is_guarded
    )


@rule
def _otherwise(node: Tree, before: ProgramState, after: ProgramState) -> ProgramState:
    """What follows an `if`'s block, which was begun in `before` and has led to `after`."""
    if isinstance(node, ast.Nothing):
        return names.joined(before.names, after)
    return names.joined(after.names, _block(node, names.rewound(before.names, after)))


def _leaves(block: Tree) -> bool:
    """Whether a finished block ends in `return` or `raise`, so its test guards what follows."""
    while isinstance(block, ast.Indented | ast.Then):
        block = block.children[1]
    return isinstance(block, ast.Return | ast.Raise)


@rule
def _loop_header(node: Tree, state: ProgramState) -> tuple[ProgramState, ProgramState]:
    """The state at the start of the body, and the one in which the loop is never entered."""
    place, count = state.place, state.loop_count + 1

    def inside(state: ProgramState) -> ProgramState:
        # An inner loop may not run at all in the first round of an outer one.
        loop = {"loop": place.loop or count, "loops": place.loops + 1, "uncertain": place.loops}
        return state._replace(loop_count=count).at(may_jump=True, **loop)

    if isinstance(node, ast.While):
        test = typed(node.children[0], inside(state))
        return test.state, test.state.back_at(place)
    is_async, listed, iterable = node.children
    require(is_async is None or place.kind == "async", "`async for` is outside an async function")
    where, state = targets.target(listed, typed, "assign", state)
    hints.prefer_anything(iterable)
    source, state, *_ = typed(iterable, state)
    element = None if is_async else operators.element_of(source, state.world)
    return targets.assigned(where, element, inside(state)), state


class Handling(NamedTuple):
    """What the clauses of a `try` have left to do."""

    is_import_missed: bool
    kind: type | None
    """The constructor of its handlers, or `Nothing` after one that catches everything."""


@rule
def _handlers(node: Tree, handling: Handling, state: ProgramState) -> ProgramState:
    place = state.place
    if isinstance(node, ast.Handled):
        head, body, rest = node.children
        inside, name, handling = _handler(head, handling, state)
        after = _block(body, inside).back_at(place)
        if name:  # Python deletes it at the end of the handler.
            after = targets.deleted(targets.NameTarget(name, True), after)
        return _handlers(rest, handling, names.joined(state.names, after))
    if handling.is_import_missed:
        require(place.is_tried, "an import does not exist, and no handler catches ImportError")
        state = state.marked(Mark.MISSED_IMPORT)
    match node:
        case ast.Unhandled(body, rest):
            after = names.joined(state.names, _block(body, state.after_test())).back_at(place)
            return _handlers(rest, Handling(False, None), after)
        case ast.Finally(body):
            return _block(body, state)
    return state


@rule
def _handler(
    node: Tree, handling: Handling, state: ProgramState
) -> tuple[ProgramState, str | None, Handling]:
    (test, leaf), kind = node.children, node.__class__
    require(handling.kind is not ast.Nothing, "a bare `except` must be the last")
    require(handling.kind in (None, kind), "`except` and `except*` cannot be mixed")
    classes: Value = None
    if test is not None:
        classes, state, *_ = typed(test, state)
    listed = classes.items if type(classes) is Instance and classes.items else [classes]
    catches = any(each is None or forms.name_of(each) in _CATCHING_IMPORTS for each in listed)
    if name := any_name(leaf):
        caught = either(each.instance if type(each) is ClassObject else None for each in listed)
        state = names.reserved(name, state)
        state = names.bound(name, caught if kind is ast.Handler else None, state)
    # A handler of ImportError may import what only another version has.
    is_guarded = any(forms.name_of(each) in _CATCHING_IMPORTS[:2] for each in listed)
    state = state.after_test().at(is_guarded=is_guarded or state.place.is_guarded)
    if kind is ast.GroupHandler:
        state = state.at(may_jump=False, in_group_handler=True)
    later = Handling(
        handling.is_import_missed and not catches, ast.Nothing if test is None else kind
    )
    return state, name, later


@rule
def _with_header(node: Tree, state: ProgramState) -> ProgramState:
    is_async, managers = node.children
    may_wait = is_async is None or state.place.kind == "async"
    require(may_wait, "`async with` is outside an async function")
    return _managers(managers, is_async is not None, state)


@rule
def _managers(node: Tree, is_async: bool, state: ProgramState) -> ProgramState:
    value: Value = None
    match node:
        case ast.Managers(listed):
            where = None
        case ast.EnclosedManagers(first, others, where, listed):
            state = _managers_before_as(first, state)
            state = state if others is None else _managers_before_as(others, state)
        case ast.Manager(manager, where):
            hints.prefer_anything(manager)
            value, state, *_ = typed(manager, state)
            if is_of(value, "contextlib.suppress"):
                state = state.at(is_guarded=True)
            # Managers in parentheses, with no `as`, are read as a tuple.
            is_listed = isinstance(manager, ast.Parenthesized) and where is None
            value = None if is_async or is_listed else operators.entered(value, state.world)
            listed = None
    if where is not None:
        assignable, state = targets.target(where, typed, "assign", state)
        state = targets.assigned(assignable, value, state)
    after: ProgramState = through(listed, _managers.given(is_async), state)
    return after


@rule
def _managers_before_as(node: Tree, state: ProgramState) -> ProgramState:
    require(not isinstance(node, ast.Starred | ast.Walrus), "this is no context manager")
    if isinstance(node, ast.Then):
        return _managers_before_as(node.children[1], _managers_before_as(node.children[0], state))
    return typed(node, state).state


def _indented(leaf: Tree, state: ProgramState) -> ProgramState:
    """CPython refuses an indentation whose meaning depends on the width of a tab."""
    blank, why = state.place.indent, "the indentation mixes tabs and spaces"
    indent = word(leaf, matching=f"{blank}+" if blank else " +|\t+", why=why)
    return state.at(indent=indent[0])


@rule
def _cases(node: Tree, is_over: bool, state: ProgramState) -> ProgramState:
    if isinstance(node, ast.Nothing):
        return state
    require(not is_over, "a case that always matches must be the last")
    head, body, rest = node.children
    inside, is_over = _guarded(head, state)
    return _cases(rest, is_over, names.joined(state.names, _block(body, inside)))


@rule
def _guarded(node: Tree, state: ProgramState) -> tuple[ProgramState, bool]:
    shape, guard = node.children
    captured = pattern(shape, Captured(state))
    if guard is None:
        return captured.state, captured.is_irrefutable
    return typed(guard, captured.state).state, False
