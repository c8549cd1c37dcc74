"""Import statements: what they name must exist, and be allowed."""

from __future__ import annotations
import __future__

from functools import lru_cache

from chopchop.rules import Refused, require, rule, through, word

from . import names
from .expressions import tells_platform
from .library import LibraryModule
from .members import attribute
from .state import Mark, ProgramState, Setting, Tree
from .syntax import any_name, ast
from .types import Value

_FUTURE = "__future__"


def is_allowed(module: str, setting: Setting) -> bool:
    if setting.modules is None:
        return True
    parts = module.split(".")
    if parts[0] == _FUTURE or parts[0] in setting.libraries.environment.own_modules:
        return True
    return any(".".join(parts[: count + 1]) in setting.modules for count in range(len(parts)))


@lru_cache(256)
def _next_names(package: str, setting: Setting, may_be_missing: bool) -> frozenset[str] | None:
    """What may follow `package` and a dot, or for `""` what may come first. `None` is any name."""
    existing = setting.libraries.environment.submodules(package)
    if setting.modules is None or (package and is_allowed(package, setting)):
        return None if may_be_missing else existing
    start = f"{package}." if package else ""
    below = [each.removeprefix(start) for each in setting.modules if each.startswith(start)]
    allowed = {each.partition(".")[0] for each in below}
    allowed |= {name for name in existing if is_allowed(start + name, setting)}
    return frozenset(allowed if may_be_missing else allowed & existing)


def _may_be_missing(state: ProgramState) -> bool:
    return state.place.is_guarded or state.place.is_tried


def _missed(state: ProgramState) -> ProgramState:
    return state if state.place.is_guarded else state.marked(Mark.MISSED_IMPORT)


@rule
def _component(leaf: Tree, setting: Setting, may_be_missing: bool, package: str) -> str:
    start = f"{package}." if package else ""

    def why(name: str) -> str:
        if setting.libraries.environment.find(start + name):
            return f"the module {start}{name} is not among those that are allowed"
        return f"there is no module {start}{name}"

    return f"{start}{word(leaf, among=_next_names(package, setting, may_be_missing), why=why)}"


@rule
def _module_name(node: Tree, state: ProgramState, package: str) -> str:
    setting, may_be_missing = state.place.setting, _may_be_missing(state)
    if isinstance(node, ast.Dotted):
        name: str = through(node.children[0], _component.given(setting, may_be_missing), package)
        return name
    dots, rest = node.children
    parts = setting.package.split(".") if setting.package else []
    why = "a relative import goes beyond the program's package"
    require(parts or may_be_missing, why)
    level = len(word(dots, matching=None if may_be_missing else f".{{1,{len(parts)}}}", why=why))
    base = ".".join(parts[: len(parts) - level + 1]) if level <= len(parts) else "?"
    return base if rest is None else _module_name(rest, state, base)


def _found(name: str, state: ProgramState) -> LibraryModule | None:
    libraries = state.place.setting.libraries
    return libraries.module(name) if libraries.environment.find(name) else None


def _bound(name: str, value: Value, state: ProgramState) -> ProgramState:
    return names.bound(name, value, names.reserved(name, state))


@rule
def imported_module(node: Tree, state: ProgramState) -> ProgramState:
    """One part of an `import` statement."""
    dotted, alias = node.children
    name = _module_name(dotted, state, "")
    require(is_allowed(name, state.place.setting), f"only parts of {name} are allowed")
    top = name.partition(".")[0]
    if _found(name, state) is None:
        state = _missed(state)
    if alias is None:
        return _bound(top, _found(top, state), state)
    return _bound(any_name(alias), _found(name, state), state)


def import_from(origin: Tree, members: Tree, state: ProgramState) -> ProgramState:
    name = _module_name(origin, state, "")
    if name == _FUTURE:
        require(Mark.AT_START in state.marks, "an import from __future__ must come first")
    return _members(members, name, state if _found(name, state) else _missed(state))


@rule
def _members(node: Tree, origin: str, state: ProgramState) -> ProgramState:
    if isinstance(node, ast.Imported):
        after: ProgramState = through(node.children[0], _member.given(origin), state)
        return after
    require(state.place.kind == "module", "`import *` is only allowed at the top of a module")
    require(origin != _FUTURE, "the features of __future__ must be named")
    require(is_allowed(origin, state.place.setting), f"only parts of {origin} are allowed")
    module = _found(origin, state)
    everything = module.names_on_star() if module else None
    for name in sorted((everything or frozenset()) - {state.place.setting.required}):
        # To read the type of each would take long, so they are read like built-in names.
        state = names.bound_lazily(name, origin, state)
    return state.marked(Mark.ANY_NAME) if everything is None else state


@rule
def _member(node: Tree, origin: str, state: ProgramState) -> ProgramState:
    (leaf, alias), module, setting = node.children, _found(origin, state), state.place.setting
    known = module.names if module else None

    def why(name: str) -> str:
        if known is None or name in known:
            return f"{origin}.{name} is not among the modules that are allowed"
        return f"the module {origin} has no {name}"

    if origin == _FUTURE:
        name = word(leaf, among=set(__future__.all_feature_names) - {"barry_as_FLUFL"}, why=why)
        state = state.marked(Mark.LAZY_ANNOTATIONS) if name == "annotations" else state
    elif not is_allowed(origin, setting):
        name = word(leaf, among=_next_names(origin, setting, _may_be_missing(state)), why=why)
        if not is_allowed(f"{origin}.{name}", setting):
            raise Refused(f"only parts of {origin}.{name} are allowed")
    elif known is None or _may_be_missing(state):
        name = any_name(leaf)
        state = _missed(state) if known is not None and name not in known else state
    else:
        name = names.member_name(leaf, module, known, why)
    before = state.marks
    if module and tells_platform(module, name):
        state = state.marked(Mark.ASKED_PLATFORM)
    value = None if state.place.is_guarded else attribute(module, name, state.world)
    return _bound(name if alias is None else any_name(alias), value, state)._replace(marks=before)
