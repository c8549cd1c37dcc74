"""`import` and `export`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from chopchop import Texts
from chopchop.automata.texts import Words
from chopchop.rules import Refused, narrow, prefer, require, rule, through, word

from ..values import replace
from . import hints
from .annotations import annotation_of
from .facts import AUTO, AUTO_ARRAY
from .judgements import Flow, executed, expression_case, grown, statement_case, typed
from .mentions import names_bound
from .names import declare, undeclared
from .scopes import GLOBAL, TYPES, VALUES, Debt, FlowScope, NameBinding
from .symbols import Library, Symbol
from .syntax import Tree, ast, string_value
from .types import ANY, STRING, UNMODELED, UNSETTLED
from .unions import key_name
from .unmodeled import needs_judge
from .wants import ANYTHING, Form, Typed, TypeWant

_DEFAULT = "default"
_UNTYPED = Symbol(UNMODELED)


class _Specifier(NamedTuple):
    name: str
    """What the module calls it, or "*" for all of it."""
    local: str
    is_type: bool


_SpecifiersSoFar = tuple[Library, tuple[_Specifier, ...]]


def _in_module(flow: Flow) -> Flow:
    return flow if flow.scope.site.is_module else flow.then(flow.scope.at(is_module=True))


def _check_project(scope: FlowScope) -> None:
    require(scope.world.is_judged, "importing a module needs `project=`")


@dataclass(frozen=True, slots=True)
class _StartingWith(Texts):
    """The texts that start with one of `starts`."""

    starts: Texts
    accepting = False

    def step(self, byte: int) -> Texts | None:
        rest = self.starts.step(byte)
        return rest and (Texts.anything() if rest.accepting else _StartingWith(rest))

    @property
    def firsts(self) -> int:
        return self.starts.firsts

    @property
    def cuts(self) -> int:
        return self.starts.cuts


def _module(leaf: Tree, scope: FlowScope, wanted: tuple[_Specifier, ...] = ()) -> Symbol:
    library, names = scope.world.library, {specifier.name for specifier in wanted} - {"*"}

    def exporters() -> Iterator[str]:
        found = [s for s, exports in library.likely_exports().items() if names.issubset(exports)]
        return (quote + specifier + quote for specifier in found for quote in "\"'")

    prefer(leaf, hints.one_of(exporters))
    starts = _StartingWith(Words.of(library.specifier_starts()))
    text = word(leaf, within=starts, why=lambda text: f"there is no module {text}")
    found = library.module(string_value(text))
    if found is None:
        raise Refused(f"there is no module {text}")
    return found


def _exported(module: Symbol, name: str) -> Symbol:
    if name == "*" or module.namespace is None:
        return module
    require(name in module.namespace, f'the module does not export "{name}"')
    return module.namespace[name]


@rule
def _specifier(node: Tree, state: _SpecifiersSoFar) -> _SpecifiersSoFar:
    (is_type, name, local), (library, earlier) = node.children, state

    def likely() -> Iterator[str]:
        """The other exports of the modules that export the names so far."""
        names = {specifier.name for specifier in earlier}
        for exports in library.likely_exports().values():
            yield from set(exports) - names if names.issubset(exports) else ()

    prefer(name, hints.one_of(likely))
    found = _Specifier(text := word(name), word(local) or text, is_type is not None)
    return library, (*earlier, found)


@rule
def _specifiers(node: Tree, library: Library) -> tuple[_Specifier, ...]:
    match node:
        case ast.Imported(first, second):
            return _specifiers(first, library) + _specifiers(second, library)
        case ast.Specifiers(listed):
            found: tuple[_Specifier, ...] = grown(listed, _specifier, (library, ()))[1]
            return found
        case ast.Whole(leaf):
            return (_Specifier("*", word(leaf), False),)
    return () if type(node) is ast.Nothing else (_Specifier(_DEFAULT, word(node), False),)


@statement_case(ast.BareImport)
def _bare_import(node: Tree, flow: Flow) -> Flow:
    _check_project(flow.scope)
    return _in_module(flow)


@expression_case(ast.ImportMeta)
def _import_meta(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    _check_project(scope)
    return Typed(scope.world.standard("ImportMeta"), scope, Form.ACCESS)


@expression_case(ast.DynamicImport)
def _dynamic_import(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    _check_project(scope)
    specifier = typed(node.children[0], scope, TypeWant("the name of a module", STRING))
    name = key_name(specifier.type)
    module = _UNTYPED if name is None else scope.world.library.module(name)
    if module is None:
        raise Refused(f'there is no module "{name}"')
    # Whether a module also comes as its own `default` is left to the compiler.
    exports = module.value if module.namespace and _DEFAULT not in module.namespace else None
    return Typed(
        scope.world.standard("Promise", exports or UNMODELED), specifier.scope, Form.ACCESS
    )


@statement_case(ast.ImportWhole)
def _import_whole(node: Tree, flow: Flow) -> Flow:
    _check_project(flow.scope)
    local, module = word(node.children[0]), _module(node.children[1], flow.scope)
    # `require` gives what `export =` does, which a default import may or may not be.
    if module.namespace and _DEFAULT in module.namespace:
        module = _UNTYPED
    return _importing(flow, module, (_Specifier("*", local, False),))


@statement_case(ast.Import)
def _import(node: Tree, flow: Flow) -> Flow:
    _check_project(flow.scope)
    only_types, clause, source = node.children
    specifiers = _specifiers(clause, flow.scope.world.library)
    if only_types:
        specifiers = tuple([specifier._replace(is_type=True) for specifier in specifiers])
    return _importing(flow, _module(source, flow.scope, specifiers), specifiers)


def _importing(flow: Flow, module: Symbol, specifiers: tuple[_Specifier, ...]) -> Flow:
    scope = _in_module(flow).scope
    for name, local, is_type in specifiers:
        symbol = _exported(module, name)
        is_untyped = module.namespace is None
        if symbol.value:
            kind = "type import" if is_type else "import"
            scope = declare(
                scope,
                flow.outer,
                VALUES,
                NameBinding(local, kind, symbol.value, form=Form.EXPLICIT),
            )
        if symbol.type or symbol.namespace is not None or is_untyped:
            scope = declare(
                scope,
                flow.outer,
                TYPES,
                NameBinding(local, "import", UNMODELED if is_untyped else ANY, symbol=symbol),
            )
    return flow.then(scope)


def _exporting(flow: Flow, names: set[tuple[str, str]]) -> Flow:
    for _, name in sorted(names & flow.exports):
        raise Refused(f'"{name}" is exported twice')
    return replace(flow, exports=flow.exports | names)


@statement_case(ast.Export, ast.ExportDefault)
def _export(node: Tree, flow: Flow) -> Flow:
    flow = _in_module(flow)
    if type(node) is ast.ExportDefault:
        flow = _exporting(flow, {(VALUES, _DEFAULT)})
    after = executed(node.children[0], flow)
    scope, tree = after.scope, narrow(node.children[0])
    for variable in tree.children[1] if type(tree) is ast.Variables else ():
        for name in sorted(names_bound(variable.children[0])):
            require((VALUES, name) in scope.notes.declared, f'"{name}" is already declared')
    for kind, name in scope.notes.declared:
        if kind == VALUES and scope.names[name].type in (AUTO, AUTO_ARRAY):
            raise Refused(f'"{name}" is exported, and so needs a type')
    is_continued = flow.overloads is not None or type(node) is ast.ExportDefault
    return after if is_continued else _exporting(after, set(scope.notes.declared))


@statement_case(ast.ExportValue)
def _export_value(node: Tree, flow: Flow) -> Flow:
    flow = _exporting(_in_module(flow), {(VALUES, _DEFAULT)})
    return flow.then(_default_value(node.children[0], flow.scope))


@statement_case(ast.ExportWhole)
def _export_whole(node: Tree, flow: Flow) -> Flow:
    needs_judge(flow.scope, "`export =`", node.children[0])
    flow = _in_module(flow)
    return flow.then(_default_value(node.children[1], flow.scope))


@rule
def _default_value(node: Tree, scope: FlowScope) -> FlowScope:
    if (
        type(node) is ast.Name
        and (name := word(node.children[0])) in scope.types
        and name not in scope.names
    ):
        return scope
    return typed(node, scope, ANYTHING).scope


@statement_case(ast.ExportAll)
def _export_all(node: Tree, flow: Flow) -> Flow:
    _check_project(flow.scope)
    name = word(node.children[0])
    _module(node.children[1], flow.scope)
    return _exporting(_in_module(flow), {(VALUES, name)} if name else set())


@statement_case(ast.ExportNames)
def _export_names(node: Tree, flow: Flow) -> Flow:
    _, listed, source = node.children
    if source is not None:
        _check_project(flow.scope)
    specifiers, flow = _specifiers(listed, flow.scope.world.library), _in_module(flow)
    module = None if source is None else _module(source, flow.scope, specifiers)
    scope = flow.scope
    for name, exported, _ in specifiers:
        flow = _exporting(flow, {(VALUES, exported), (TYPES, exported)})
        if module:
            _exported(module, name)
        elif not any(
            scope.of_kind(kind).get(name) != flow.outer.of_kind(kind).get(name)
            for kind in (VALUES, TYPES)
        ):
            require(scope.site.may_owe and not scope.find(VALUES, name), undeclared(VALUES, name))
            scope = scope.owing(Debt(VALUES, name)).owing(Debt(TYPES, name))
    return flow.then(scope)


@rule
def _ambient_variables(node: Tree, flow: Flow) -> Flow:
    if type(node) is not ast.Variables:
        needs_judge(flow.scope, "`declare` before other than a variable")
    result: Flow = through(node.children[1], _ambient_variable.given(word(node.children[0])), flow)
    return result


@rule
def _ambient_variable(node: Tree, kind: str, flow: Flow) -> Flow:
    match node:
        case ast.Variable(ast.Bind(leaf), written, None) if written is not None:
            ahead = NameBinding(word(leaf), kind, UNSETTLED, is_ahead=True)
            type_, scope = annotation_of(written, declare(flow.scope, flow.outer, VALUES, ahead))
            binding = replace(ahead, type=type_, is_ahead=False, form=Form.EXPLICIT)
            return flow.then(declare(scope, flow.outer, VALUES, binding))
    raise Refused("a variable after `declare` has a type and no value")


@statement_case(ast.Ambient)
def _ambient(node: Tree, flow: Flow) -> Flow:
    if flow.scope.site.is_ambient:
        return executed(node.children[0], flow)
    if not flow.scope.world.is_judged:
        require(flow.outer.site.level == GLOBAL, "`declare` is only for the top level")
        return _ambient_variables(node.children[0], flow)
    after = executed(node.children[0], flow.then(flow.scope.at(is_ambient=True)))
    return replace(after, scope=after.scope.at(is_ambient=False), overloads=None)
