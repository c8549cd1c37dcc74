"""Texts that the grammar reads in one way and `tsc` in another, which are therefore refused."""

from __future__ import annotations

from chopchop.rules import require, rule, word

from .syntax import Tree, ast

_LIKE_ARGUMENTS = "`<` and `>` would be read as type arguments here. Add parentheses"
_LIKE_TYPE = "put the cast before this `?` in parentheses"
_SUFFIXED = (ast.Access, ast.Extend, ast.Assign)
_BRACKETED = (ast.Parenthesized, ast.Template, ast.Unpack)
_LIKE_TYPES = (ast.Name, ast.This, ast.List, ast.Object, ast.Constant, ast.New)


@rule
def after_less(node: Tree) -> None:
    """What follows an open `<`. In `f(a < b, c > (d))`, `tsc` reads a call of `a<b, c>`."""
    if type(node) is ast.Extend:
        after_less(node.children[0])
        after_less(node.children[1])
    elif type(node) is ast.Operation:
        leaf, right = node.children
        operator = word(leaf, excluding=(">\n", ">\r"), why=_LIKE_ARGUMENTS)
        if operator in (">", ">>", ">>>"):
            _unbracketed(right)
        if operator not in ("&&", "||", "??"):
            after_less(right)


@rule
def _unbracketed(node: Tree) -> None:
    require(type(node) not in _BRACKETED, _LIKE_ARGUMENTS)
    if type(node) in _SUFFIXED:
        _unbracketed(node.children[0])
    elif type(node) is ast.Constant:
        word(node.children[0], matching=r"[^`/](?s:.*)", why=_LIKE_ARGUMENTS)


@rule
def like_a_type(node: Tree) -> None:
    """After `x as T ?`, `tsc` reads the `?` as a part of the type, unless a type can start next."""
    require(type(node) in (*_SUFFIXED, *_LIKE_TYPES), _LIKE_TYPE)
    if type(node) in _SUFFIXED:
        like_a_type(node.children[0])
    elif type(node) is ast.Constant:
        word(node.children[0], matching=r"[^/](?s:.*)", why=_LIKE_TYPE)
