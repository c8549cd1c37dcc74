"""The values of a library's expressions and definitions, as far as they can be told unrun."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from . import forms
from .types import (
    NONE,
    ClassObject,
    Deferred,
    FormalParameter,
    Instance,
    ModuleObject,
    Overload,
    Routine,
    SpecialForm,
    StandardClasses,
    TypeForm,
    TypeVariable,
    Value,
    either,
    forced,
    is_placeholder,
    substituted,
)

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_DISPLAYS = {ast.List: "list", ast.ListComp: "list", ast.Dict: "dict", ast.DictComp: "dict"}
_DISPLAYS |= {ast.Set: "set", ast.SetComp: "set", ast.JoinedStr: "str"}
_SILENT_DECORATORS = ("overload", "deprecated", "abstractmethod", "final", "type_check_only")


class StubReader:
    """Reads expressions in one scope, whose names `lookup` resolves."""

    def __init__(
        self, lookup: Callable[[str], Value], standard: StandardClasses, is_stub: bool
    ) -> None:
        self._lookup, self._standard, self._is_stub = lookup, standard, is_stub

    def value(self, node: ast.expr, is_annotation: bool = False) -> Value:
        """In an annotation, a string holds an expression."""
        standard = self._standard
        match node:
            case ast.Name(name):
                return self._lookup(name)
            case ast.Attribute(inner, name):
                owner = self.value(inner)
                return owner.member(name) if isinstance(owner, ModuleObject) else None
            case ast.Constant(str(text)) if is_annotation:
                try:
                    return self.value(ast.parse(text.strip(), mode="eval").body, True)
                except (SyntaxError, ValueError):
                    return None
            case ast.Constant(None):
                return standard.instance(NONE)
            case ast.Constant(constant) if constant is not ...:
                instance = standard.instance(f"builtins.{type(constant).__name__}")
                return instance._replace(literal=(constant,))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return self.value(ast.Constant(-number))
            case ast.BinOp(left, ast.BitOr(), right):
                sides = [self.value(left, is_annotation), self.value(right, is_annotation)]
                is_union = is_annotation or any(map(forms.is_type, sides))
                return TypeForm(either(map(forms.denoted, sides))) if is_union else None
            case ast.Subscript(inner, index) if forms.is_type(base := self.value(inner)):
                parts = index.elts if isinstance(index, ast.Tuple) else [index]
                given = [self.value(part, base != SpecialForm("Literal")) for part in parts]
                return forms.subscripted(base, given, standard)
            case ast.List(elements) if is_annotation:
                return forms.tuple_of([self.value(each, True) for each in elements], standard)
            case ast.Call():
                return self._called(node)
        display = _DISPLAYS.get(type(node))
        return standard.instance(f"builtins.{display}") if display else None

    def annotation(self, node: ast.expr | None) -> Value:
        return forms.denoted(self.value(node, True)) if node else None

    def _called(self, node: ast.Call) -> Value:
        callee = self.value(node.func)
        name = forms.name_of(callee)
        if name in ("typing.TypeVar", "typing_extensions.TypeVar"):
            bounds = [*node.args[1:], *[k.value for k in node.keywords if k.arg == "bound"]]
            bound = Deferred(lambda: either(map(self.annotation, bounds)))
            return TypeVariable("T", bound if bounds else None)
        if name in forms.DECORATORS_WITH_OPTIONS:
            return callee
        if type(callee) is ClassObject and not name.startswith(("typing", "builtins.type")):
            cls = callee.instance.cls
            return None if cls.is_dynamic or cls.metaclass else callee.instance
        if type(callee) is Routine and len(callee.overloads) == 1:
            result = substituted(forced(callee.overloads[0].result), {})
            return None if type(result) is ClassObject else result
        return None

    def variable(self, statements: Sequence[ast.AST | None]) -> Value:
        """The type of a name that those statements assign."""
        for each in statements:
            if isinstance(each, ast.AnnAssign):
                annotation = self.value(each.annotation, True)
                if annotation == SpecialForm("TypeAlias") and each.value:
                    return self.value(each.value, True)
                if annotation != SpecialForm("Final"):
                    return forms.denoted(annotation)
        nodes = [each for each in statements if isinstance(each, ast.Assign | ast.AnnAssign)]
        values = [self.value(node.value) if node.value else None for node in nodes]
        if len(nodes) < len(statements) or any(map(is_placeholder, values)):
            return None
        return values[0] if len(set(values)) == 1 else None

    def function(self, name: str, nodes: Sequence[FunctionNode], in_class: bool) -> Value:
        """The one function that those definitions describe: its overloads, or a property."""
        overloads = [node for node in nodes if "overload" in map(_last_word, node.decorator_list)]
        first, *later = nodes
        if later and not overloads and not all(map(_is_accessor, later)):
            return None
        binding = forms.binding_in_class(first.name) if in_class else "static"
        signatures = tuple(self.overload(node) for node in overloads or [first])
        if overloads and nodes[-1] not in overloads:
            # The overloads may leave out a parameter that the function really has.
            real = self.overload(nodes[-1]).parameters
            listed = {each.name for signature in signatures for each in signature.parameters}
            if any(each.kind in ("", "=") and each.name not in listed for each in real):
                signatures += (Overload(real),)
        function: Value = Routine(name, signatures, binding)
        for node in reversed((overloads or [first])[0].decorator_list):
            if _last_word(node) in _SILENT_DECORATORS or type(function) is not Routine:
                continue
            decorated = forms.decorated_function(function, self.value(node))
            if decorated is None and self._is_stub and "property" not in _last_word(node).lower():
                decorated = forms.without_results(function)
            function = decorated
        return function

    def overload(self, node: FunctionNode) -> Overload:
        written = node.args
        positional = [*written.posonlyargs, *written.args]
        defaults = [*[None] * (len(positional) - len(written.defaults)), *written.defaults]
        parameters = [
            self._parameter(each, "/" if each in written.posonlyargs else "", default)
            for each, default in zip(positional, defaults, strict=True)
        ]
        if written.vararg:
            parameters.append(self._parameter(written.vararg, "*", ast.Constant(...)))
        for each, default in zip(written.kwonlyargs, written.kw_defaults, strict=True):
            parameters.append(self._parameter(each, "=", default))
        if written.kwarg:
            parameters.append(self._parameter(written.kwarg, "**", ast.Constant(...)))
        return Overload(tuple(parameters), Deferred(partial(self._result, node)))

    def _parameter(self, node: ast.arg, kind: str, default: ast.expr | None) -> FormalParameter:
        def read() -> Value:
            assert node.annotation
            defaults = [self.value(default)] if isinstance(default, ast.Constant) else []
            return forms.declared(self.value(node.annotation, True), defaults)

        stated = Deferred(read) if node.annotation else None
        return FormalParameter(node.arg, kind, bool(default), stated)

    def _result(self, node: FunctionNode) -> Value:
        result = self.annotation(node.returns)
        if isinstance(node, ast.FunctionDef):
            return result
        if type(result) is not Instance or result.cls.name.startswith("typing.Async"):
            return None  # It may be a generator.
        return self._standard.instance("typing.Coroutine", None, None, result)


def _last_word(node: ast.expr) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _is_accessor(node: FunctionNode) -> bool:
    return any(_last_word(each) in ("setter", "deleter") for each in node.decorator_list)
