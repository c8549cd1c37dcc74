"""Types as they are written, for the reasons of refusals."""

from __future__ import annotations

import json
from collections.abc import Iterable

from .types import (
    UNMODELED,
    Array,
    Conditional,
    Evolving,
    InferenceVariable,
    IntersectionType,
    LiteralType,
    Named,
    Object,
    Operator,
    Primitive,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
)
from .unions import key_name, widened_literal

_LEVELS, _PARTS = 4, 8
_WITHOUT_ARTICLE = ("any", "unknown", "never", "void", "null", "undefined", "true", "false", "this")


def shown(type_: Type, levels: int = _LEVELS) -> str:
    def inner(part: Type) -> str:
        return shown(part, levels - 1) if levels else "..."

    match type_:
        case Primitive() if type_ is UNMODELED and levels < _LEVELS:
            return "..."
        case Primitive(name) | TypeParameter(name) | InferenceVariable(TypeParameter(name)):
            return name
        case LiteralType(base, value, _, enum):
            if enum:
                return next(f"{enum.name}.{name}" for name, its in enum.members if its == value)
            if base == "bigint":
                return f"{int(value)}n"
            return str(key_name(type_)) if base == "number" else json.dumps(value)
        case UnionType(members):
            names = {f"({text})" if " => " in text else text for text in map(inner, members)}
            if {"true", "false"} <= names:
                names = names - {"true", "false"} | {"boolean"}
            return _listed(" | ", sorted(names, key=lambda n: (n in ("null", "undefined"), n)))
        case IntersectionType(members):
            return _listed(" & ", map(inner, members))
        case Array(element, readonly):
            text = inner(element)
            return "readonly " * readonly + (f"({text})[]" if " " in text else f"{text}[]")
        case Evolving():
            return "[]"
        case Tuple(elements, _, rest, readonly):
            parts = [*map(inner, elements), *([f"...{inner(rest)}"] if rest else [])]
            return "readonly " * readonly + f"[{_listed(', ', parts)}]"
        case Signature(parameters, _, rest, returns):
            parts = [*map(inner, parameters), *([f"...{inner(rest)}"] if rest else [])]
            return f"({_listed(', ', parts)}) => {inner(returns)}"
        case Object((), (*_, last)):
            return shown(last, levels)
        case Object(fields, _, _, indexes):
            parts = [
                f"{name}{'?' * m.optional}: {inner(m.type)}" for name, m in fields[: _PARTS + 1]
            ]
            parts += [f"[key: {inner(index.key)}]: {inner(index.type)}" for index in indexes]
            return f"{{ {_listed('; ', parts)} }}" if parts else "{}"
        case Named(declaration, arguments):
            return declaration.name + f"<{_listed(', ', map(inner, arguments))}>" * bool(arguments)
        case Operator("keyof", (operand,)):
            return f"keyof {inner(operand)}"
        case Operator("index", (owner, key)):
            return f"{inner(owner)}[{inner(key)}]"
        case Conditional(checked, pattern):
            return f"{inner(checked)} extends {inner(pattern)} ? ..."
    return "computed type"


def _listed(separator: str, parts: Iterable[str]) -> str:
    texts = list(parts)
    return separator.join(texts[:_PARTS] + ["..."] * (len(texts) > _PARTS))


def described(type_: Type) -> str:
    """`a number`, `undefined`, `an Error`: for a sentence."""
    text = shown(widened_literal(type_))
    if type(type_) is Object and type_.calls:
        return f"a function {text}"
    if text in _WITHOUT_ARTICLE or not text[0].isalpha() or text.startswith("a type "):
        return text
    return f"{'an' if text[0] in 'aeiouAEIO' else 'a'} {text}"
