"""The one kind of `TypeWorld`, which joins evaluation, assignability and inference."""

from __future__ import annotations

from .assignability import assignable
from .evaluation import evaluated
from .inference import in_context
from .types import Signature, Type
from .world import TypeWorld


class ProgramWorld(TypeWorld):
    def resolved(self, type_: Type) -> Type:
        return evaluated(self, type_) if type_.is_deferred else type_

    def assignable(self, source: Type, target: Type) -> bool:
        return assignable(self, source, target)

    def in_context(self, generic: Signature, context: Signature) -> Signature:
        return in_context(self, generic, context)
