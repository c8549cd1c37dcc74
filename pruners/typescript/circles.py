"""Types that `tsc` cannot work out, since it needs each of them to find itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

import networkx as nx

from chopchop import Join
from chopchop.rules import Refused, require

from ..values import replace
from .facts import AUTO, AUTO_ARRAY, Facts
from .mentions import (
    dotted,
    gathered,
    mention,
    names_assigned,
    names_bound,
    unpacked_to,
    words_in,
)
from .scopes import FlowScope
from .shapes import eager_parts
from .syntax import Tree, ast, elements
from .types import (
    CIRCULAR,
    HAS_OWN,
    NEVER,
    Array,
    Conditional,
    Evolving,
    IntersectionType,
    Mapped,
    Named,
    Object,
    Operator,
    OwnDeclaration,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
)
from .world import TypeWorld

ALIAS: Final = "type "
"""Starts the name of the `Site` of an alias's body."""


def check_not_circular(type_: Type, scope: FlowScope) -> None:
    """Refuses to look into a type, with `typeof`, `[]` or `...`, if it leads to the open alias."""
    if not scope.site.name.startswith(ALIAS) or scope.world.is_judged:
        return
    name, todo, seen = scope.site.name.removeprefix(ALIAS), [type_], set()
    while todo:
        if (part := todo.pop()) in seen or not part.traits & HAS_OWN:
            continue
        seen.add(part)
        todo += (part.checked, part.pattern) if type(part) is Conditional else part.parts()
        if type(part) is Named and part.is_deferred and type(part.declaration) is OwnDeclaration:
            require(part.declaration.name != name, f'"{name}" is defined by itself')
            todo.append(scope.world.definition(part.declaration).body)


def check_alias(world: TypeWorld, alias: Named, body: Type) -> None:
    """Refuses `type Json = Record<string, Json>`: the arguments of an alias are needed at once."""
    todo, seen = [body], set()
    while todo:
        if (part := todo.pop()) in seen or not part.traits & HAS_OWN:
            continue
        seen.add(part)
        if type(part) is Named and part.is_deferred:
            require(
                part.declaration != alias.declaration,
                f'"{alias.declaration.name}" is defined by itself',
            )
            parameters, inner, *_ = world.definition(part.declaration)
            todo += [inner, *part.arguments]
            if type(inner) is Mapped and inner.source:
                todo += [a.element for a in part.arguments if type(a) is Array]
                if any(isinstance(argument, Array | Tuple) for argument in part.arguments):
                    todo += _searched(inner.value, (*parameters, inner.key))
            elif _is_transparent(inner):
                todo += _searched(inner, parameters)
        elif isinstance(part, UnionType | IntersectionType | Operator):
            todo += part.parts()
        elif type(part) is Conditional:
            todo += [part.checked, part.pattern]
        elif type(part) is Mapped:
            todo.append(part.keys)


def _is_transparent(type_: Type) -> bool:
    """Whether `tsc` puts type arguments into its parts at once, as it does for a union."""
    return type(type_) is UnionType or (type_.is_deferred and type(type_) is not Mapped)


def _searched(type_: Type, parameters: tuple[TypeParameter, ...]) -> Iterator[Type]:
    """The aliases that `tsc` works out while it searches the parts of a body for its parameters."""
    if _is_transparent(type_):
        for part in type_.parts():
            yield from _searched(part, parameters)
        return
    lacking, todo = {parameter.identity for parameter in parameters}, [type_]
    while todo and lacking:
        if type(part := todo.pop()) is TypeParameter:
            lacking.discard(part.identity)
        elif type(part) is Named and not part.arguments:
            yield part
        else:
            todo += [*part.parts()][::-1]


def check_members(world: TypeWorld, owner: Named) -> None:
    """Refuses `interface A { x: F<A> }`, if `F` needs the type of `x` to give any type at all."""
    definition = world.definition(owner.declaration)
    if world.is_judged or type(body := definition.body) is not Object:
        return
    for name, member in body.fields:
        for part in eager_parts(member.type):
            if part is not owner and part.traits & HAS_OWN:
                fields = {**dict(body.fields), name: member._replace(type=CIRCULAR)}
                without = definition._replace(body=replace(body, fields=tuple(fields.items())))
                inner = world.defining(owner.declaration, without)
                try:
                    inner.resolved(inner.resolved(part))
                except Refused:
                    raise Refused(f'the type of "{name}" is defined by itself') from None


def _root(tree: Tree) -> list[str]:
    """The variable that a reference starts with."""
    while isinstance(tree, ast.Access | ast.Parenthesized | ast.Unary):
        tree = tree.children[-1 if isinstance(tree, ast.Unary) else 0]
    return list(mention(tree))


def _dependency(node: Tree) -> Iterable[tuple[str, str, str]]:
    """`(how, a, b)`, where `tsc` may ask for the type of `b` to learn that of `a`."""
    match node:
        case ast.Variable(pattern, None, source) | ast.Each(_, _, pattern, _, source) if source:
            links = [("declares", list(names_bound(pattern)), source)]
        case ast.Assign(target, operator, source) if operator.text in ("=", "&&=", "||=", "??="):
            while type(target) is ast.Parenthesized:
                target = target.children[0]
            names = list(dotted(target))
            links = [("assigns", names, source) if names else ("pushes", _root(target), source)]
        case ast.Unpack(pattern, source):
            links = [("assigns", list(gathered(pattern, unpacked_to)), source)]
        case ast.Access(ast.Access(array, ast.Member()), ast.Call(_, source)):
            links = [("pushes", _root(array), source)]
        case ast.Extend(left, ast.Operation(operator, right)) if operator.terminal == "EQUALITY":
            links = [("tests", _root(left), right), ("tests", _root(right), left)]
        case _:
            links = [link for test in _tested(node) for link in _guard(test)]
    return [(how, a, b) for how, names, tree in links for a in names for b in _needed(tree)]


def _guard(test: Tree) -> list[tuple[str, list[str], Tree]]:
    """To learn whether a call narrows its argument, `tsc` needs the type of what is called."""
    match _bare(test):
        case ast.Access(callee, ast.Call(_, arguments)):
            return [("tests", list(mention(argument)), callee) for argument in arguments]
    return []


def _needed(tree: Tree) -> Iterable[str]:
    """A cast gives its type without a look at its operand."""
    while type(tree) is ast.Parenthesized:
        tree = tree.children[0]
    is_cast = type(tree) is ast.Extend and type(tree.children[1]) is ast.Cast
    return () if is_cast else gathered(tree, dotted)


def _in_order(trees: Iterable[Tree]) -> Iterator[Tree]:
    """Every node, in the order of the text."""
    todo = [*trees][::-1]
    while todo:
        if isinstance(node := todo.pop(), Join):
            yield node
            todo += node.children[::-1]


def _written(node: Tree) -> tuple[str, Tree]:
    """The variable that `a = b`, `a[i] = b` or `a.push(b)` writes to, and `b`."""
    match node:
        case ast.Assign(ast.Name(name) | ast.Access(ast.Name(name), ast.Index()), _, source):
            return name.text, source
        case ast.Access(ast.Access(ast.Name(name), ast.Member(method)), ast.Call(_, source)):
            return (name.text, source) if method.text in ("push", "unshift") else ("", None)
    return "", None


def _reads(tree: Tree, name: str) -> bool:
    """Whether it uses an array for more than its length."""
    nodes = list(_in_order([tree]))
    uses = [node for node in nodes if name in mention(node)]
    lengths = [
        node
        for node in nodes
        if type(node) is ast.Access and name in mention(node.children[0])
        if type(node.children[1]) is ast.Member and "length" in words_in(node.children[1])
    ]
    return len(uses) > len(lengths)


def _tested(node: Tree) -> tuple[Tree, ...]:
    """The parts of a node whose truth decides what runs next."""
    match node:
        case ast.Branch(test, _) | ast.While(test) | ast.For(_, test, _) | ast.Repeat(_, test):
            return (test,)
        case ast.Extend(test, ast.Choice()):
            return (test,)
        case ast.Extend(left, ast.Operation(operator, right)) if operator.text in ("&&", "||"):
            return left, right
    return ()


def _bare(test: Tree) -> Tree:
    while type(test) is ast.Parenthesized or (
        type(test) is ast.Unary and test.children[0].text == "!"
    ):
        test = test.children[-1]
    return test


def _calls_method(test: Tree, name: str) -> bool:
    match _bare(test):
        case ast.Access(ast.Access(ast.Name(owner), ast.Member(method)), ast.Call()):
            return owner.text == name and method.text not in ("push", "unshift")
    return False


def _compared(node: Tree) -> list[tuple[Tree, Tree]]:
    match node:
        case ast.Extend(left, ast.Operation(operator, right)) if operator.terminal == "EQUALITY":
            return [(left, right), (right, left)]
        case ast.Switch(subject, cases):
            return [(subject, case) for case in elements(cases) if type(case) is ast.Case]
    return []


def _check_first_write(trees: tuple[Tree, ...], name: str) -> None:
    """Refuses a loop in which `tsc` reads an empty, untyped array to learn what is put into it.

    It reads what is pushed, what that was compared with, and each method that is called as a test.
    """
    why = f'"{name}" needs a type, since this loop uses it before anything is put into it'
    changed = frozenset[str]().union(*map(names_assigned, trees))
    narrowed: set[Tree] = set()
    listed = type(trees[-1]) in (ast.First, ast.Then)
    for statement in (*trees[:-1], *(elements(trees[-1]) if listed else trees[-1:])):
        for node in _in_order([statement]):
            require(not any(_calls_method(test, name) for test in _tested(node)), why)
            for one, other in _compared(node):
                has_fixed_key = type(one) is ast.Access and changed.isdisjoint(
                    words_in(one.children[1])
                )
                if (type(one) is ast.Name or has_fixed_key) and _reads(other, name):
                    narrowed.add(one)
            if (write := _written(node))[0] == name:
                require(narrowed.isdisjoint(_in_order([write[1]])), why)
                require(not _reads(write[1], name), why)
        if type(statement) is ast.Evaluate and _written(statement.children[0])[0] == name:
            return  # From here on the array has a type.


def check_inference(trees: tuple[Tree, ...], start: Facts) -> None:
    """Refuse `const y = !x; x = y;` in a loop that `x` enters narrowed: `y` would be `any`."""
    for path, fact in start.known.items():
        if fact.type is Evolving(NEVER):
            _check_first_write(trees, path[0])
    needs = {need for tree in trees for need in gathered(tree, _dependency)}
    inferred = {name for how, name, _ in needs if how == "declares"}
    inferred |= {path[0] for path, fact in start.known.items() if fact.type is Evolving(NEVER)}
    if not inferred:
        return
    flows: set[tuple[str, object]] = set()
    for path, fact in start.known.items():
        flows.add(("tests", path[0]))
        if fact.declared is AUTO or fact.declared is AUTO_ARRAY:
            flows |= {("assigns", path[0]), ("pushes", path[0])}
        elif isinstance(fact.declared, UnionType):
            keys = [path[0], *path[2:]]
            flows.add(("assigns", ".".join(map(str, keys))))
            if not all(isinstance(key, str) and key.lstrip("#").isidentifier() for key in keys):
                flows.add(("pushes", path[0]))
    graph = nx.DiGraph((a, b) for how, a, b in needs if how == "declares" or (how, a) in flows)
    for circle in nx.strongly_connected_components(graph):
        if len(circle) > 1 and circle & inferred:
            name = min(circle & inferred)
            raise Refused(f'"{name}" needs a type, since in this loop its value depends on itself')
