"""A grammar's constructors, which are classes made at run time, and how they and trees pickle."""

from __future__ import annotations

import copyreg
from collections.abc import Mapping
from difflib import get_close_matches
from types import new_class
from typing import Any
from weakref import WeakValueDictionary

from chopchop.errors import ChopChopError, GrammarError
from chopchop.limits import Limits
from chopchop.space.nodes import Cons, Group, Join, Leaf, Nil, Tree
from chopchop.space.store import Store

_SHOWN = 20
"""Constructors that an error lists, where none is near the name that was asked for."""


class NoSuchConstructor(GrammarError, AttributeError):
    pass


class Constructors:
    """A grammar's constructors, as attributes: `if_statement` is `IfStatement`."""

    __slots__ = ("__dict__", "__weakref__", "_grammar")

    def __init__(self, constructors: Mapping[str, type[Join]], grammar: object) -> None:
        vars(self).update(constructors)
        self._grammar = grammar

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._grammar, "ast")

    def __getattr__(self, name: str) -> Any:
        near = get_close_matches(name, vars(self)) or sorted(vars(self))[:_SHOWN]
        raise NoSuchConstructor(f"no rule or alias is called {name}. There are: {', '.join(near)}")


def constructor(name: str, arity: int) -> type[Join]:
    """A class whose patterns can name up to `arity` children."""
    body = {"__slots__": (), "__reduce__": _reduced}
    return new_class(name, (Join,), {"arity": arity}, lambda namespace: namespace.update(body))


# Pickle saves a class as the name of its module and its name in there. So each grammar's
# constructors are an attribute of this module for as long as they live, and their module's name is
# a string that, when it is unpickled, first loads the grammar. A metaclass could do the same, but
# would slow down every `match` in every pruner.
_published: WeakValueDictionary[str, Constructors] = WeakValueDictionary()


class _ModuleName(str):
    grammar: object

    def __reduce__(self) -> tuple[Any, ...]:
        return _name_after_loading, (self.grammar,)


def _name_after_loading(grammar: object) -> str:
    return __name__


def publish(constructors: Constructors, name: str) -> None:
    """Makes the constructors picklable. `name` is the same for their grammar in every process."""
    module = _ModuleName(__name__)
    module.grammar = constructors._grammar
    _published[name] = constructors
    for made in vars(constructors).values():
        if not isinstance(made.__module__, _ModuleName):  # Or else a base grammar has published it.
            made.__module__, made.__qualname__ = module, f"{name}.{made.__name__}"


def __getattr__(name: str) -> Constructors:
    if (constructors := _published.get(name)) is None:
        raise AttributeError(name)
    return constructors


def _reduced(tree: Tree) -> tuple[Any, ...]:
    """A finished tree as a flat list, children first, so that no depth is too great for pickle."""
    if tree.store is None:
        raise ChopChopError("only a finished tree can be pickled or copied")
    numbers: dict[Tree | None, int] = {None: -1}
    nodes: list[tuple[Any, Any]] = []
    todo: list[Any] = [tree]
    while todo:
        if (node := todo[-1]) in numbers:
            todo.pop()
        elif isinstance(node, Leaf):
            numbers[node] = len(nodes)
            nodes.append((node.terminal, node.text))
        elif missing := [child for child in node.children if child not in numbers]:
            todo += missing
        else:
            numbers[node] = len(nodes)
            nodes.append((type(node), [numbers[child] for child in node.children]))
    return _rebuilt, (nodes,)


def _rebuilt(nodes: list[tuple[Any, Any]]) -> Tree:
    store = Store(Limits())
    trees: list[Tree] = []
    for kind, content in nodes:
        if isinstance(kind, str):
            trees.append(store.leaf(kind, content.encode()))
        else:
            trees.append(store.join(kind, tuple(None if n < 0 else trees[n] for n in content)))
    return trees[-1]


for _built_in in (Leaf, Cons, Nil, Group):
    copyreg.pickle(_built_in, _reduced)
