"""Types that outlive the function or the namespace that declares them."""

from __future__ import annotations

from ..values import replace
from .access import STATIC
from .scopes import FlowScope, generation_in
from .substitution import Chosen, substituted
from .syntax import Tree
from .types import HAS_OWN, Declaration, Named, Object, OwnDeclaration, Type, TypeDefinition
from .world import TypeWorld


class EscapingTypes:
    """Copies the local declarations that types mention into the world around them.

    Each copy gets an identity of its own, since later text may declare the same name again.
    `unknown` has what to put for the type parameters that the copies can no longer see.
    """

    def __init__(self, inner: TypeWorld, outer: FlowScope, body: Tree, unknown: Chosen) -> None:
        self._inner, self._outer, self._body, self._unknown = inner, outer, body, unknown
        self._copies: dict[OwnDeclaration, OwnDeclaration] = {}
        self.world = outer.world

    def type(self, type_: Type) -> Type:
        if not type_.traits & HAS_OWN:
            return type_
        if type(type_) is Named:
            return Named(
                self.declaration(type_.declaration), tuple(map(self.type, type_.arguments))
            )
        return type_.map(self.type)

    def declaration(self, old: Declaration | OwnDeclaration) -> Declaration | OwnDeclaration:
        if type(old) is not OwnDeclaration or not self._is_local(old):
            return old
        if old not in self._copies:
            new = self._copies[old] = old._replace(depth=-1 - abs(hash((self._body, old.depth))))
            definition = self._defined(self._inner.definition(old))
            self.world = self.world.defining(new, definition)
        return self._copies[old]

    def _is_local(self, declaration: OwnDeclaration) -> bool:
        if declaration.depth < 0:
            return self._outer.world.own(declaration) is None
        name = declaration.name.removeprefix(STATIC)
        return declaration.depth > generation_in(self._outer.types, name)

    def _defined(self, old: TypeDefinition) -> TypeDefinition:
        def moved(type_: Type) -> Type:
            type_ = self.type(substituted(type_, self._unknown))
            if type(type_) is not Object:
                return type_
            fields = [
                (name, member._replace(owner=member.owner and self.declaration(member.owner)))
                for name, member in type_.fields
            ]
            return replace(type_, fields=tuple(fields))

        parameters = tuple([parameter.map(moved) for parameter in old.parameters])
        return TypeDefinition(parameters, moved(old.body), tuple(map(moved, old.bases)))
