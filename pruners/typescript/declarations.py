"""Reading `declarations=`: the names of a .d.ts file, as the scope around a program.

What cannot be read gets the type `UNMODELED`. It is not left out: a program could then omit a
member that the compiler asks for, or reach another overload than the compiler does.
"""

from __future__ import annotations

import warnings

from chopchop import ChopChopError
from chopchop.rules import Refused

from ..values import replace
from .judgements import Flow, around, executed
from .outlines import (
    Outline,
    OutlineItem,
    member_head,
    mistake,
    outlines,
    renamings,
    separated,
    spelled,
    with_depths,
)
from .parsing import ProgramParser
from .scopes import NO_NOTES, TYPES, VALUES, FlowScope, NameBinding
from .substitution import pairing, substituted
from .symbols import Symbol
from .syntax import Tree, elements
from .types import UNMODELED, Declaration, IntersectionType, Object
from .world import TypeWorld

_MAX_ROUNDS = 30
_MAX_LISTED = 30
_UNREAD, _EXTENSION = "$Unread", "$Extension"
"""The name of `UNMODELED`, and the start of that of what is added to a standard interface."""
_MEANINGS = {
    "variable": (VALUES,),
    "function": (VALUES,),
    "interface": (TYPES,),
    "type": (TYPES,),
    "class": (VALUES, TYPES),
    "enum": (VALUES, TYPES),
}
_NO_SYNTAX = "its syntax is wrong, or is not supported"


def declared(text: str, empty: FlowScope) -> FlowScope:
    """`empty` with the names that `text` declares. One warning lists what had to be skipped."""
    if not text.strip():
        return empty
    reader = _DeclarationReader(text.removeprefix("\ufeff"), empty)
    scope = reader.scope()
    if skipped := [f"line {line}: {what}" for line, what in sorted(reader.skipped)]:
        more = [f"and {len(skipped) - _MAX_LISTED} more"] * (len(skipped) > _MAX_LISTED)
        listed = "\n  ".join(skipped[:_MAX_LISTED] + more)
        warnings.warn(
            "a program cannot use these parts of the declarations. With project=, the compiler "
            f"reads them all.\n  {listed}",
            stacklevel=4,
        )
    return scope


class _DeclarationReader:
    """Each round reads every declaration once, with what the round before has found in scope."""

    def __init__(self, text: str, empty: FlowScope) -> None:
        self.skipped: set[tuple[int, str]] = set()
        self._empty = empty.in_world(empty.world.trusting(True)).at(is_ambient=True)
        self._parser = ProgramParser()
        self._trees: dict[str, Tree] = {}
        self._unread = {(TYPES, _UNREAD)}
        self._renamed: list[tuple[str, str]] = []
        self._outlines: dict[tuple[str, str], list[Outline]] = {}
        """By keyword and name, so that overloads and the parts of an interface are together."""
        found, self._is_module = outlines(text)
        for outline in found:
            self._add(outline)
        self._declared = {(k, name) for word, name in self._outlines for k in _MEANINGS[word]}

    def _add(self, outline: Outline) -> None:
        keyword, name, head = outline.keyword, outline.name, outline.head
        words = [item.text for item in head]
        if keyword == "export" and "from" not in words:
            self._renamed += renamings(outline)
        elif keyword not in _MEANINGS:
            names = [name] if keyword == "namespace" else [new for _, new in renamings(outline)]
            self._unread |= {(kind, each) for each in names for kind in (VALUES, TYPES)}
            shown = " ".join(spelled(head[:2] if keyword == "namespace" else head).split())
            self.skipped.add((outline.line, shown[:80]))
        elif keyword == "function" and _has_body(head):
            raise mistake(outline.line, f'"{name}" has a body, which a declaration may not have')
        else:
            if not self._is_module and (kind := self._clash(outline)):
                extended = self._empty.world.library.globals[name].type
                if keyword != "interface" or extended is None or extended.is_alias:
                    raise mistake(outline.line, f'the library has a {kind} "{name}" already')
                head[1] = head[1]._replace(text=(name := _EXTENSION + name))
            self._outlines.setdefault((keyword, name), []).append(outline)

    def _clash(self, outline: Outline) -> str | None:
        symbol = self._empty.world.library.globals.get(outline.name, Symbol())
        taken = {VALUES: symbol.value, TYPES: symbol.type}
        return next((kind for kind in _MEANINGS[outline.keyword] if taken[kind]), None)

    def scope(self) -> FlowScope:
        # A namespace may share its name with a declaration, which then stays of use.
        self._unread -= self._declared
        scope = self._empty
        for _ in range(_MAX_ROUNDS):
            before = scope, set(self._unread)
            scope = self._round(scope)
            if (scope, self._unread) == before:
                break
        else:
            raise ChopChopError("declarations: their types depend on one another without end")
        for old, new in self._renamed:
            for kind in (VALUES, TYPES):
                if old in (names := scope.of_kind(kind)) and new not in names:
                    scope = scope.binding(kind, replace(names[old], name=new))
        return scope.in_world(_with_extensions(scope).trusting(False))

    def _round(self, earlier: FlowScope) -> FlowScope:
        scope = self._empty.in_world(earlier.world)
        for kind in (VALUES, TYPES):
            for binding in earlier.of_kind(kind).values():
                scope = scope.binding(kind, replace(binding, is_ahead=True))
        for kind, name in sorted(self._unread):
            scope = scope.binding(kind, NameBinding(name, "import", UNMODELED))
        for (keyword, name), parts in self._outlines.items():
            meanings = {(kind, name) for kind in _MEANINGS[keyword]}
            if meanings & self._unread:
                self._unread |= meanings
                continue
            try:
                after = self._read(parts, scope)
            except Refused as refusal:
                self._unread |= meanings
                self.skipped.add((parts[0].line, f"{parts[0].name}: {refusal}"))
                continue
            for debt in after.notes.debts:
                if debt.kind in (VALUES, TYPES) and debt[:2] not in self._declared:
                    self._unread.add(debt[:2])
                    self.skipped.add((parts[0].line, f'"{debt.name}" is not declared'))
            scope = after.with_notes(NO_NOTES)
        return scope

    def _read(self, parts: list[Outline], scope: FlowScope) -> FlowScope:
        first = parts[0]
        if first.keyword not in ("class", "interface"):
            return self._executed([spelled(part.head) for part in parts], scope)
        if first.keyword == "class" and len(parts) > 1:
            raise Refused("it is declared twice")
        head, extra = self._head(parts)
        # A call tries the overloads of the later parts of an interface first.
        members = [member for part in reversed(parts) for member in part.members]

        def read(lines: list[str]) -> FlowScope:
            return self._executed([f"{head} {{{''.join(f'{line};' for line in lines)}}}"], scope)

        try:
            return read([*dict.fromkeys(map(spelled, members)), *extra])
        except Refused:
            read(extra)
        unread = {}
        for member in members:
            try:
                read([spelled(member)])
            except Refused as refusal:
                name, start = member_head(member)
                if not name:
                    raise
                unread[name] = f"{start}: {_UNREAD}"
                self.skipped.add((member[0].line, f"{first.name}.{name}: {refusal}"))
        lines = [unread.get(member_head(member)[0]) or spelled(member) for member in members]
        return read([*dict.fromkeys(lines), *extra])

    def _head(self, parts: list[Outline]) -> tuple[str, list[str]]:
        """The text before the body, and members that stand for those of a base that is unread."""
        clauses = [_clauses(part.head) for part in parts]
        bases = [base for clause in clauses for base in separated(clause.get("extends", ()), ",")]
        kind = VALUES if parts[0].keyword == "class" else TYPES
        known = [base for base in bases if (kind, base[0].text) not in self._unread]
        head = spelled(clauses[0][""])
        head += f" extends {', '.join(dict.fromkeys(map(spelled, known)))}" * bool(known)
        if len(known) == len(bases):
            return head, []
        has_own = any(item.text == "constructor" for m in parts[0].members for item in m[:2])
        hidden = ["protected constructor(unread: never)"] * (kind == VALUES and not has_own)
        return head, [f'"what it inherits": {_UNREAD}', *hidden]

    def _executed(self, statements: list[str], scope: FlowScope) -> FlowScope:
        flow = Flow(scope, around(self._empty))
        for statement in statements:
            if statement not in self._trees:
                text = f"declare {statement.replace('unique symbol', 'symbol')};"
                self._trees[statement] = next(iter(self._parser.trees(text)), None)
            if (listed := self._trees[statement]) is None:
                raise Refused(_NO_SYNTAX)
            for tree in elements(listed):
                flow = executed(tree, flow)
        return flow.scope


def _has_body(function: list[OutlineItem]) -> bool:
    is_type = (
        function[-2].text in (":", "|", "&", "=>", "is", "?", "keyof") if function[1:] else True
    )
    return function[-1].text.startswith("{") and not is_type


def _clauses(head: list[OutlineItem]) -> dict[str, list[OutlineItem]]:
    """The parts of the head of a class or an interface, by the keyword before each."""
    clauses: dict[str, list[OutlineItem]] = {}
    keyword = ""
    for item, depth in with_depths(head):
        if not depth and item.text in ("extends", "implements"):
            keyword = item.text
        else:
            clauses.setdefault(keyword, []).append(item)
    return clauses


def _with_extensions(scope: FlowScope) -> TypeWorld:
    """The world in which the library's interfaces have the members that the file adds to them."""
    world = scope.world
    for name, binding in scope.types.items():
        if not (name.startswith(_EXTENSION) and binding.symbol and binding.symbol.type):
            continue
        declaration = world.library.globals[name.removeprefix(_EXTENSION)].type
        assert isinstance(declaration, Declaration)
        old, new = world.definition(declaration), world.definition(binding.symbol.type)
        chosen = pairing(new.parameters, old.parameters)
        added, body = substituted(new.body, chosen), old.body
        assert type(added) is Object and type(body) is Object
        fields = dict(body.fields)
        for key, member in added.fields:
            if key in fields and member.kind == "method":
                member = member._replace(type=IntersectionType((member.type, fields[key].type)))
            fields[key] = member
        signatures = added.calls + body.calls, added.constructs + body.constructs
        body = Object(tuple(fields.items()), *signatures, body.indexes + added.indexes)
        bases = (*old.bases, *[substituted(base, chosen) for base in new.bases])
        world = world.defining(declaration, old._replace(body=body, bases=bases))
    return world
