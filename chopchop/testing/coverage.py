"""Which branches of a constraint's rules and pruners a text reaches.

The engine tries each pruner on every constructor, written or not, so watching the engine would show
nearly every case as reached. Here the pruners are run again on the text's finished tree alone,
under `sys.settrace`.
"""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from chopchop import Constraint, Join, Space, done, refuse
from chopchop.errors import PrunerError
from chopchop.rules import Refused
from chopchop.space.demands import Call
from chopchop.space.narrowings import Narrowing, Restriction, is_framework
from chopchop.space.nodes import Root, Tree
from chopchop.space.pruner import root_demand
from chopchop.space.store import Store
from chopchop.space.visit import shape_of
from chopchop.testing.branches import Mark, RuleBranch, Sources, Target

_RESTRICTING = {
    method.__code__
    for method in (Space.among, Space.excluding, Space.matching, Space.between, Space.within)
}


class Coverage:
    """Collects the branches of the author's functions, and the marks that texts have left.

    A function is the author's if it is in the package or the folder of one of the pruners. It is
    found when it runs, or when a function that has been found names it.
    """

    def __init__(self, constraint: Constraint) -> None:
        self._constraint, self._sources = constraint, Sources()
        self.targets: list[Target] = []
        self.marks: set[Mark] = set()
        self.without_source: list[str] = []
        self._homes: set[str] = set()
        self._is_watched: dict[tuple[str, CodeType], bool] = {}
        self._followed: set[FunctionType] = set()
        self._reached: dict[Mark, None] = {}
        self._restrictions: list[tuple[Mark, Space, Space]] = []
        self._raised: object = None
        for function in constraint.pruners:
            self._adopt(function)

    @property
    def unreached(self) -> list[Target]:
        return [target for target in self.targets if target.mark not in self.marks]

    def first_refusal(self, marks: list[Mark]) -> RuleBranch | None:
        refusals = {t.mark: t.branch for t in self.targets if t.branch.kind == "refusal"}
        return next((refusals[mark] for mark in marks if mark in refusals), None)

    def trace(self, tree: Any) -> list[Mark]:
        """The marks that a tree from `Grammar.parse` leaves, in order."""
        self._reached, self._restrictions = {}, []
        earlier = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            self._judge(tree)
        finally:
            sys.settrace(earlier)
        return list(self._reached)

    def _judge(self, tree: Any) -> None:
        """Runs each call on the subtree that it is made of, as far as that subtree goes."""
        store: Store = tree.store
        root = store.join(Root, (tree,))
        todo = [(root, call) for call in root_demand(store.demands, self._constraint.pruners).calls]
        seen = set(todo)
        while todo:  # Depth first, so that refusals come in the order of the text.
            node, call = todo.pop()
            self._adopt(call.narrowing)
            # The parser stops at a refusal. Past one, a pruner may meet what it never would.
            with suppress(Refused, PrunerError):
                if call.narrowing.rule:
                    call.narrowing.rule(node, *call.arguments)
                else:
                    below = [p for p in dict.fromkeys(_calls_below(node, call)) if p not in seen]
                    todo += reversed(below)
                    seen.update(below)
            while self._restrictions:
                mark, before, after = self._restrictions.pop(0)
                if done(before) is not None and done(after) is None:
                    self._reached[mark] = None

    # Finding the author's functions.

    def _adopt(self, pruner: Any) -> None:
        function = _function_of(pruner)
        if (
            function
            and function not in self._followed
            and not is_framework(function.__module__ or "")
        ):
            self._homes.update(_homes(function.__code__, function.__globals__))
            self._follow(function)

    def _follow(self, first: FunctionType) -> None:
        functions = [first]
        for function in functions:
            if function not in self._followed:
                self._followed.add(function)
                if self._watches(function.__code__, function.__globals__):
                    named = _named_by(function, self._sources.only_in_hints(function.__code__))
                    functions += filter(None, map(_function_of, named))

    def _watches(self, code: CodeType, namespace: dict[str, Any]) -> bool:
        if (is_watched := self._is_watched.get(key := (code.co_filename, code))) is None:
            is_watched = not is_framework(namespace.get("__name__") or "")
            is_watched &= not self._homes.isdisjoint(_homes(code, namespace))
            self._is_watched[key] = is_watched
            if is_watched and (targets := self._sources.targets(code, namespace)) is not None:
                self.targets += targets
            elif is_watched and not code.co_name.startswith(("<", "__")):
                self.without_source.append(code.co_name)
        return is_watched

    # The hooks of `sys.settrace`.

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code, caller = frame.f_code, frame.f_back
        if code is refuse.__code__ or code in _RESTRICTING:
            if caller is None or not self._watches(caller.f_code, caller.f_globals):
                return None
            if code in _RESTRICTING:
                return self._in_restriction
            self._reached[_call_mark(caller)] = None
        return self._in_author if self._watches(code, frame.f_globals) else None

    def _in_author(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self._reached[frame.f_code.co_filename, frame.f_lineno, None] = None
        elif event == "exception" and isinstance(error := argument[1], Refused) and error.is_real:
            # A refusal also passes through the callers, and only the innermost place made it.
            if error is not self._raised:
                self._reached[_call_mark(frame)] = None
            self._raised = error
        return self._in_author

    def _in_restriction(self, frame: FrameType, event: str, narrowed: Any) -> Any:
        if event == "return" and narrowed is not None and frame.f_back:
            self._restrictions.append((_call_mark(frame.f_back), frame.f_locals["self"], narrowed))
        return self._in_restriction


def _calls_below(node: Tree, call: Call) -> Iterator[tuple[Tree, Call]]:
    """Runs a pruner at each stage of a node, as it would be run while the node is written."""
    store: Any = node.store
    children = node.children if isinstance(node, Join) else ()
    for count in range(len(children) + 1):
        store.outcome(call, store.partial(shape_of(node), children[:count]))
    finished = store.outcome(call, store.partial(shape_of(node), children), node)
    for alternative in finished.alternatives:
        for child, demand in zip(children, alternative, strict=False):
            inner = (each for each in demand.calls if not isinstance(each.narrowing, Restriction))
            yield from ((child, each) for each in inner if child is not None)


def _call_mark(frame: FrameType) -> Mark:
    """The end of the call or the `raise` at which a frame stands."""
    positions = frame.f_code.co_positions()
    _, line, _, column = next(islice(positions, frame.f_lasti // 2, None))
    return frame.f_code.co_filename, line or 0, column


def _homes(code: CodeType, namespace: dict[str, Any]) -> list[str]:
    package = (namespace.get("__name__") or "").partition(".")[0]
    return [f"package {package}", os.path.dirname(code.co_filename) or code.co_filename]


def _function_of(value: Any) -> FunctionType | None:
    """The function that was written for a rule, a pruner, a fold or a method."""
    if isinstance(value, Narrowing) and not hasattr(value, "__wrapped__"):
        value = value.body
    if callable(value) and not isinstance(value, type):
        value = inspect.unwrap(value)
        value = getattr(value, "__func__", value)
    return value if isinstance(value, FunctionType) else None


def _named_by(function: FunctionType, ignored: frozenset[str]) -> Iterator[Any]:
    """What a function takes from outside: variables, and members of modules and of its class."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            yield None if name in ignored else cell.cell_contents
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = dict.fromkeys(name for code in codes for name in code.co_names if name not in ignored)
    values = [function.__globals__.get(name) for name in names]
    own_class = function.__globals__.get(function.__qualname__.partition(".")[0])
    owners: list[Any] = [value for value in values if isinstance(value, ModuleType)]
    owners += own_class.__mro__ if isinstance(own_class, type) else ()
    yield from values
    yield from (vars(owner).get(name) for owner in owners for name in names)
