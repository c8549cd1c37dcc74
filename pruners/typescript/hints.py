"""Pruners that lead the search for a witness to a text that is known to help."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from chopchop import EMPTY, Cons, Leaf, Texts, pruner, refuse, union

from .syntax import GRAMMAR, Tree, ast, elements
from .types import LiteralType, Type, members
from .unions import key_name

_KEYWORDS = (
    b"await class const do for function if let new return switch throw try typeof var while yield"
)
_KEYWORD_STARTS = frozenset(word[:end] for word in _KEYWORDS.split() for end in range(1, 9))


@dataclass(frozen=True, slots=True)
class _AnyNewName(Texts):
    """Every name. Its example is long and is refused, so that a search invents a name last."""

    start: bytes = b""
    """What has been read, while that may be a keyword, which only more letters make a name."""

    @property
    def accepting(self) -> bool:
        return bool(self.start)

    def step(self, byte: int) -> Texts:
        start = self.start + bytes([byte])
        return _AnyNewName(start) if start in _KEYWORD_STARTS else Texts.anything()

    def example(self) -> bytes:
        return DECOY.encode()


DECOY = "$aNameThatNoProgramDeclaresAndThatNoSearchShouldInvent"
ANY_NEW_NAME = _AnyNewName()


@pruner
def same(node: Tree, tree: Tree, why: str = "") -> Any:
    """Only the tree that is given."""
    if type(node) is Leaf and type(tree) is Leaf and node.terminal == tree.terminal:
        return node.among([tree.text], why=why or None)
    if type(node) is type(tree) and type(node) is not Leaf:
        pairs = list(zip(node.children, tree.children, strict=True))
        if all((child is None) == (other is None) for child, other in pairs):
            return type(node)(*[same(child, other, why) for child, other in pairs])
    return refuse(why) if why else EMPTY


@lru_cache(maxsize=1024)
def statement_tree(text: str) -> Tree:
    return elements(GRAMMAR.parse(text).children[0])[-1]


def statements(texts: Callable[[], Iterable[str]]) -> Callable[[Any], Any]:
    return lambda space: union(*[same(space, statement_tree(text)) for text in texts()])


def class_member(text: str) -> Callable[[Any], Any]:
    def member() -> Tree:
        return elements(statement_tree(f"class C{{{text}}}").children[-1])[-1]

    return lambda space: same(space, member())


def expression(text: str) -> Callable[[Any], Any]:
    return lambda space: same(space, statement_tree(f"x={text}").children[0].children[-1])


def any_value(space: Any) -> Any:
    return expression("0 as any")(space)


def cast_to_any(space: Any) -> Any:
    return same(space, statement_tree("0 as any").children[0].children[1])


def any_type(space: Any) -> Any:
    return same(space, statement_tree("type T=any").children[-1])


def never_type(space: Any) -> Any:
    return same(space, statement_tree("type T=never").children[-1])


def one_of(words: Callable[[], Iterable[str]]) -> Callable[[Any], Any]:
    """The words are listed only if a search asks for them."""
    return lambda space: space.among(words())


def literal_spellings(type_: Type) -> list[str]:
    """Ways to write the strings and numbers that are among the alternatives of a type."""
    found = []
    for member in members(type_):
        if type(member) is LiteralType and member.base == "number":
            found.append(str(key_name(member)))
        elif type(member) is LiteralType and member.base == "string":
            quoted = json.dumps(member.value)
            found += [quoted, f"'{quoted[1:-1]}'", f"`{quoted[1:-1]}`"]
    return found


@pruner
def loose_signature(node: Tree) -> Any:
    """Parameters that end in `...a: any[]`, which fit any call, and the result `any`."""
    if type(node) is ast.Signature:
        generic, parameters, result = node.children
        return (
            EMPTY
            if result is None
            else ast.Signature(generic, loose_signature(parameters), any_type(result))
        )
    if type(node) is not Cons:
        return EMPTY
    rest = statement_tree("function f(...a$:any[]){}").children[2].children[1]
    return union(same(node, rest), Cons(node.children[0], loose_signature(node.children[1])))


@pruner
def loose_value(node: Tree) -> Any:
    """A value of the type `any`, or an arrow with a loose signature."""
    if type(node) is not ast.Arrow:
        return any_value(node)
    return ast.Arrow(node.children[0], loose_signature(node.children[1]), node.children[2])


@pruner
def loose_method(node: Tree, names: tuple[str, ...]) -> Any:
    """A method with one of the names and a loose signature."""
    if type(node) is Leaf:
        return node.among(names)
    if type(node) is ast.MemberName:
        return ast.MemberName(node.children[0], loose_method(node.children[1], names))
    if type(node) is not ast.ClassMethod:
        return EMPTY
    name, signature, body = node.children
    return ast.ClassMethod(loose_method(name, names), loose_signature(signature), body)


@pruner
def literal_type(node: Tree, spellings: tuple[str, ...]) -> Any:
    if type(node) is not ast.LiteralType:
        return EMPTY
    return ast.LiteralType(node.children[0].among(spellings))
