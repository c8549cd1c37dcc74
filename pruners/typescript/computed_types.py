"""Conditional, mapped and template literal types, as they are written."""

from __future__ import annotations

from typing import Any

from chopchop.rules import rule, through, word

from ..values import replace
from .annotations import (
    IN_PATTERN,
    OTHER_TYPES,
    Annotation,
    annotated,
    annotation_of,
    bounded_by_place,
    check_bound,
    with_parameter,
)
from .scopes import TYPES, FlowScope, NameBinding
from .shapes import PROPERTY_KEY
from .substitution import substituted
from .syntax import Tree, ast, string_value
from .types import (
    BIGINT,
    BOOLEAN,
    NULL,
    NUMBER,
    STRING,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    Conditional,
    IntersectionType,
    Mapped,
    Operator,
    Type,
    TypeParameter,
    either,
)
from .unions import text_type


def _conditional(node: Tree, outer: FlowScope) -> Annotation:
    left, right, yes, no = node.children
    checked, outer = annotated(left, outer)
    pattern, scope = annotation_of(right, outer.binding(TYPES, NameBinding(IN_PATTERN, "marker")))
    inferred = [
        b.type
        for name, b in scope.types.items()
        if b.kind == "infer" and outer.types.get(name) != b
    ]
    scope = replace(scope, types=scope.types.minus(IN_PATTERN))
    if type(checked) is TypeParameter and checked.name in scope.types:  # There it is known to fit.
        known = replace(checked, bound=IntersectionType((checked.bound or UNKNOWN, pattern)))
        scope = scope.binding(TYPES, replace(scope.types[checked.name], type=known))
    then, scope = annotation_of(yes, scope)
    otherwise, outer = annotation_of(no, outer.noting(scope.notes))
    if type(checked) is TypeParameter:
        then = substituted(then, {checked.identity: checked})
    variables = tuple([p for p in inferred if type(p) is TypeParameter])
    return Conditional(checked, pattern, then, otherwise, variables), outer


def _mapped(node: Tree, outer: FlowScope) -> Annotation:
    readonly, leaf, over, renaming, mark, written = node.children
    name = word(leaf)
    keys, outer = annotation_of(over, outer)
    check_bound(outer.world, keys, UNKNOWN if renaming else PROPERTY_KEY)
    key, scope = with_parameter(outer, name, keys, "key")
    renamed, scope = annotation_of(renaming, scope) if renaming else (None, scope)
    check_bound(scope.world, renamed or STRING, PROPERTY_KEY)
    value, scope = annotation_of(written, scope)
    signs = [0 if sign is None else -1 if word(sign)[0] == "-" else 1 for sign in (mark, readonly)]
    ranged = keys.bound if type(keys) is TypeParameter else keys
    source = ranged.operands[0] if type(ranged) is Operator and ranged.name == "keyof" else None
    bare = TypeParameter(name, key.owner)
    value = substituted(value, {key.identity: bare})
    renamed = renamed and substituted(renamed, {key.identity: bare})
    return Mapped(bare, keys, value, signs[0], signs[1], renamed, source), outer.noting(scope.notes)


def _in_template(node: Tree, scope: FlowScope) -> Annotation:
    type_, scope = annotation_of(node, scope)
    if type(type_) is TypeParameter and IN_PATTERN in scope.types:
        return UNMODELED, bounded_by_place(node, type_, scope, STRING)[1]
    check_bound(scope.world, type_, either(STRING, NUMBER, BIGINT, BOOLEAN, NULL, UNDEFINED))
    return type_, scope


@rule
def _template_part(node: Tree, state: tuple[tuple[Type, ...], FlowScope]) -> Any:
    text = text_type(string_value(word(node.children[0])[:-1]))
    type_, scope = _in_template(node.children[1], state[1])
    return (*state[0], text, type_), scope


def _template(node: Tree, scope: FlowScope) -> Annotation:
    head, first, others, tail = node.children
    type_, scope = _in_template(first, scope)
    start = text_type(string_value(word(head)[:-1])), type_
    parts, scope = through(others, _template_part, (start, scope))
    return Operator("template", (*parts, text_type(string_value(word(tail))))), scope


OTHER_TYPES.update(
    {ast.ConditionalType: _conditional, ast.MappedType: _mapped, ast.TemplateType: _template}
)
