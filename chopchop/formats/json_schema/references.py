"""Where a subschema is: its draft, its base URI, and the dynamic anchors that are in force."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urldefrag

import referencing.jsonschema as drafts
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable

from chopchop.errors import GrammarError

if TYPE_CHECKING:
    from referencing._core import Resolver

_DRAFTS = (
    ("draft-03", 3, drafts.DRAFT3),
    ("draft-04", 4, drafts.DRAFT4),
    ("draft-06", 6, drafts.DRAFT6),
    ("draft-07", 7, drafts.DRAFT7),
    ("2019-09", 2019, drafts.DRAFT201909),
    ("2020-12", 2020, drafts.DRAFT202012),
)
_SPARE_LOOKUPS, _LOOKUPS_FOR_A_PART = 5_000, 10
"""A subschema is read once for each set of dynamic anchors in force, which can be any subset."""
_RECURSIVE = "#"
"""The name under which `$recursiveAnchor` is kept among the dynamic anchors."""


class SchemaError(GrammarError):
    """A schema is wrong, uses what cannot be enforced, or admits no value."""


class BrokenReferenceError(SchemaError):
    """A reference leads nowhere."""


@dataclass(frozen=True, eq=False)
class Subschema:
    """A part of a document, with all that is needed to follow the references in it."""

    schema: Any
    resolver: Resolver[Any]
    draft: int | None
    """`None` where no known draft is declared, so that the keywords of all drafts are read."""
    specification: Specification[Any]
    anchors: dict[str, Subschema]
    """For each dynamic anchor, the outermost subschema on the way here that has it."""

    @property
    def key(self) -> tuple[int, frozenset[tuple[str, int]]]:
        return id(self.schema), frozenset((k, id(v.schema)) for k, v in self.anchors.items())


class Document:
    """A schema, and the meta-schemas. Nothing else can be referred to, and nothing is fetched."""

    def __init__(self, schema: Any) -> None:
        self._anchors: dict[int, dict[str, Any]] = {}
        self._paths = {id(part): path for part, path in _parts(schema)}
        self._lookups_left = _SPARE_LOOKUPS + _LOOKUPS_FOR_A_PART * len(self._paths)
        parts = [part for part, _ in _parts(schema) if isinstance(part, dict)]
        # Without `$schema` the keywords of all drafts are read, and the spelling tells how to look.
        specification = drafts.DRAFT202012
        if any(isinstance(part.get("items"), list) for part in parts):
            specification = drafts.DRAFT201909
        if any(str(part.get("$id", ""))[:1] == "#" for part in parts):
            specification = drafts.DRAFT7
        draft, specification = _declared(schema) or (None, specification)
        registry: Registry[Any] = Registry()
        if any("json-schema.org/" in str(part.get("$ref", "")) for part in parts) or (
            isinstance(schema, dict) and "json-schema.org/" in str(schema.get("$id", ""))
        ):
            from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

            registry = REGISTRY
        resolver = registry.resolver_with_root(specification.create_resource(schema))
        self.root = self._entered(Subschema(schema, resolver, draft, specification, {}))

    def pointer(self, schema: Any) -> str:
        """The JSON pointer of a subschema."""
        return self._pointer(self._paths.get(id(schema), ()))

    @staticmethod
    def _pointer(path: tuple[Any, ...]) -> str:
        steps = []
        while path:
            path, step = path
            steps.append("/" + escaped(str(step)))
        return "#" + "".join(reversed(steps))

    def at(self, fragment: str) -> Subschema:
        """The subschema that a JSON pointer or an anchor names, without its `#`."""
        try:
            return self.follow(self.root, "$ref", f"#{fragment}")
        except BrokenReferenceError:
            last = unquote(fragment).rpartition("/")[2]
            pointers = (self._pointer(path) for path in self._paths.values() if path)
            alike = (p for p in pointers if p.lower().endswith(f"/{last.lower()}"))
            hint = "".join(f". Did you mean {pointer}?" for pointer in islice(alike, 1))
            raise SchemaError(f"there is nothing at #{fragment}{hint}") from None

    def inside(self, place: Subschema, schema: Any) -> Subschema:
        draft, specification = _declared(schema) or (place.draft, place.specification)
        resolver = place.resolver
        if isinstance(schema.get("id" if draft == 4 else "$id"), str):
            resolver = resolver.in_subresource(specification.create_resource(schema))
        inner = Subschema(schema, resolver, draft, specification, place.anchors)
        return inner if resolver is place.resolver else self._entered(inner)

    def follow(self, place: Subschema, keyword: str, reference: str) -> Subschema:
        address, fragment = urldefrag(reference)
        name = _RECURSIVE if keyword == "$recursiveRef" else fragment
        self._lookups_left -= 1
        if self._lookups_left < 0:
            raise BrokenReferenceError("the dynamic anchors give its references too many meanings")
        try:
            found = place.resolver.lookup(address + "#")
            draft, specification = _declared(found.contents) or (place.draft, place.specification)
            home = Subschema(found.contents, found.resolver, draft, specification, place.anchors)
            home = self._entered(home)
            if name in (anchors := self._dynamic_anchors(home)):
                if keyword == "$ref":
                    return replace(home, schema=anchors[name])
                return replace(home.anchors[name], anchors=home.anchors)
            found = home.resolver.lookup("#" + fragment)
        except Unresolvable:
            outside = ", and nothing is fetched from files or the network" if address else ""
            raise BrokenReferenceError(f"{reference!r} is not in the schema{outside}") from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise BrokenReferenceError(f"{reference!r} cannot be followed ({error})") from None
        return replace(home, schema=found.contents, resolver=found.resolver)

    def _entered(self, resource: Subschema) -> Subschema:
        new = {n: replace(resource, schema=s) for n, s in self._dynamic_anchors(resource).items()}
        return replace(resource, anchors=new | resource.anchors) if new else resource

    def _dynamic_anchors(self, resource: Subschema) -> dict[str, Any]:
        root = resource.schema
        if id(root) not in self._anchors:
            anchors = self._anchors[id(root)] = {}
            if isinstance(root, dict) and root.get("$recursiveAnchor") is True:
                anchors[_RECURSIVE] = root
            todo = [root]
            while todo:
                part = todo.pop()
                if isinstance(part, list):
                    todo += part
                elif isinstance(part, dict) and (part is root or type(part.get("$id")) is not str):
                    if isinstance(part.get("$dynamicAnchor"), str):
                        anchors[part["$dynamicAnchor"]] = part
                    todo += part.values()
        return self._anchors[id(root)]


def escaped(key: str) -> str:
    """A key as one step of a JSON pointer."""
    return key.replace("~", "~0").replace("/", "~1")


def _declared(schema: Any) -> tuple[int, Specification[Any]] | None:
    if isinstance(schema, dict) and str(schema.get("openapi"))[:3] in ("3.1", "3.2"):
        schema = {"$schema": schema.get("jsonSchemaDialect", "2020-12")}
    if not isinstance(schema, dict) or "$schema" not in schema:
        return None
    return next(((n, spec) for name, n, spec in _DRAFTS if name in str(schema["$schema"])), None)


def _parts(schema: Any) -> list[tuple[Any, tuple[Any, ...]]]:
    """Every array and object, with its path as a linked list."""
    parts: list[tuple[Any, tuple[Any, ...]]] = [(schema, ())]
    for part, path in parts:
        if isinstance(part, dict | list):
            children = part.items() if isinstance(part, dict) else enumerate(part)
            parts += [(child, (path, k)) for k, child in children if isinstance(child, dict | list)]
    return parts
