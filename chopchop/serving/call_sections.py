"""The sections of one or more tool calls, in a given format."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.sections import Section
from chopchop.errors import ChopChopError
from chopchop.formats.avoiding import ending_in, free_text
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.constraint import JsonConstraint
from chopchop.formats.json_schema.reader import read_schema
from chopchop.formats.json_schema.references import SchemaError
from chopchop.formats.json_schema.rules import All
from chopchop.formats.tools.definitions import DefinedTool
from chopchop.limits import Limits
from chopchop.serving.call_formats import NAME, CallFormat, ParameterFormat

_ANNOTATIONS = frozenset({"title", "description", "default", "examples", "deprecated", "$comment"})
_DEFINITIONS = ("$schema", "$defs", "definitions")
_SEPARABLE = _ANNOTATIONS | {
    *_DEFINITIONS,
    "type",
    "properties",
    "required",
    "additionalProperties",
}
"""Keywords of an object's schema that say nothing about two of its properties together."""


class NotSeparable(ChopChopError):
    """A tool's schema cannot be kept by holding each argument to a schema of its own."""


class CallSections:
    """Builds the sections of calls, and reads the calls off the sections of a finished text."""

    def __init__(self, tools: Mapping[str, DefinedTool], *, several: bool) -> None:
        self._tools, self._several = tools, several
        self._names: dict[Section, str] = {}
        self._members: dict[Section, Callable[[str], str]] = {}
        """For a section with arguments, from its text to the members of a JSON object."""
        self._pattern = cache(Constraint.from_regex)
        self._objects = {name: _object_constraint(tool) for name, tool in tools.items()}

    def calls(self, text: str, spans: Sequence[tuple[Section, int, int]]) -> list[tuple[str, str]]:
        """The name of each call, and its arguments as JSON. Numerals stay as they were written."""
        found: list[tuple[str, list[str]]] = []
        for section, start, end in spans:
            if section in self._names:
                found.append((self._names[section], []))
            elif section in self._members:
                found[-1][1].append(self._members[section](text[start:end]))
        return [(name, f"{{{', '.join(members)}}}") for name, members in found]

    def opening(self, form: CallFormat, pattern: Callable[[str], str] | None = None) -> Section:
        """The first section of calls in this format. `pattern` may allow a mark more spellings."""

        def mark(text: str, *following: Section) -> Section:
            if pattern is None:
                return self._mark(text, *following)
            return Section(self._pattern(pattern(text)), following=[*following], usual=text)

        def ends(closing: str, separator: str | None) -> list[Section]:
            last = mark(closing, Section(self._pattern(r"[ \n]{0,2}"), may_end=True))
            if not self._several or separator is None:
                return [last]
            (between := mark(separator)).following = names
            return [last, between]

        names: list[Section] = []
        after_arguments, marks = ends(form.closing, form.separator), form.parameters
        after_name = ends(marks.empty_closing, marks.empty_separator) if marks else []
        for name, tool in self._tools.items():
            names.append(named := Section.spelled(name))
            self._names[named] = name
            if marks is None:
                first = [Section(self._objects[name], following=after_arguments, label=name)]
                self._members[first[0]] = lambda text: text.strip()[1:-1]
            else:
                first, may_be_empty = self._parameters(tool, marks, after_arguments)
                named.following += after_name if may_be_empty else []
            for middle in dict.fromkeys(form.middles) if first else ():
                named.following.append(mark(middle.replace(NAME, name), *first))
        return mark(form.opening, *names)

    def _parameters(
        self, tool: DefinedTool, marks: ParameterFormat, ends: list[Section]
    ) -> tuple[list[Section], bool]:
        """The keys that can come first, and whether there may be none. They keep their order."""
        schema = _separable(tool.parameters)
        keys: list[Section] = []
        may_end = True
        for key, wanted in reversed(schema.get("properties", {}).items()):
            following = [*ends] if may_end else []
            if keys:
                following.append(self._mark(marks.before_next_key, *keys))
            values = self._values(key, wanted, schema, marks, following)
            is_required = key in schema.get("required", ())
            keys = [Section.spelled(key, *values), *([] if is_required else keys)]
            may_end &= not is_required
        return keys, may_end

    def _values(
        self, key: str, wanted: Any, whole: Any, marks: ParameterFormat, following: list[Section]
    ) -> Iterator[Section]:
        """A string is written bare if it is free or one of a few, and anything else as JSON."""
        shared = {name: whole[name] for name in _DEFINITIONS if name in whole}
        try:
            rule = read_schema({**shared, "allOf": [wanted]}, Limits(), bare_integers=True)
            value = JsonConstraint({}, rule, ordered=True, limits=Limits())
        except SchemaError:
            raise NotSeparable(key) from None
        branches = list(_branches(wanted, whole))
        listed = [each for b in branches for each in (*b.get("enum", ()), b.get("const"))]
        words = [w for w in listed if isinstance(w, str) and value.accepts(json.dumps(w))]
        if any(branch == {"type": "string"} for branch in branches):
            bare: Constraint | None = free_text(ending_in(marks.value_end))
        else:
            bare = Constraint.from_choices(words) if words else None
        kinds = (
            [] if bare is None else [(marks.before_string, bare, partial(_bare_member, key, value))]
        )
        if branches != [{"type": "string"}]:
            kinds.append((marks.before_json, value, partial(_json_member, key, bare)))
        for before, constraint, member in kinds:
            self._members[part := Section(constraint, following=following, label=key)] = member
            yield self._mark(before, part)

    def _mark(self, text: str, *following: Section) -> Section:
        pattern, last = self._pattern(re.escape(text)), text.encode()[-1:]
        return Section(pattern, following=[*following], usual=text, is_literal=True, last_byte=last)


def _object_constraint(tool: DefinedTool) -> Constraint:
    try:
        rule = All((facts.of_types(["object"]), tool.rule))
        return JsonConstraint({}, rule, ordered=True, limits=Limits())
    except SchemaError:
        raise tool.impossible() from None


def _separable(schema: Any) -> Mapping[str, Any]:
    """The schema, if it names all its properties and each refers only to shared definitions."""
    if not isinstance(schema, dict) or schema.keys() - _SEPARABLE:
        raise NotSeparable
    properties = schema.get("properties", {})
    is_open = schema.get("additionalProperties", "properties" not in schema) is not False
    refers_elsewhere = re.search(
        r'"\$(ref": "(?!#/(\$defs|definitions)/)|id"|dynamic)', json.dumps(schema)
    )
    if is_open or refers_elsewhere or not set(schema.get("required", ())) <= properties.keys():
        raise NotSeparable
    return schema


def _branches(schema: Any, whole: Any, depth: int = 4) -> Iterator[dict[str, Any]]:
    """Schemas without annotations, of which a value has to meet only one to meet `schema`."""
    if not isinstance(schema, dict):
        return
    match own := {name: value for name, value in schema.items() if name not in _ANNOTATIONS}:
        case {"$ref": str(reference), **others} if depth and not others:
            _, holder, name = reference.split("/", 2)
            yield from _branches(whole.get(holder, {}).get(name), whole, depth - 1)
        case {"anyOf": list(options), **others} if depth and not others:
            for option in options:
                yield from _branches(option, whole, depth - 1)
        case {"type": list(kinds), **others}:
            yield from ({**others, "type": kind} for kind in kinds)
        case _:
            yield own or {"type": "string"}
            yield from () if own else [own]


def _bare_member(key: str, value: Constraint, text: str) -> str:
    """Where a string and `null` are both allowed, the text `null` means the latter."""
    is_json = not text.lstrip().startswith('"') and value.accepts(text)
    return f"{_quoted(key)}: {text.strip() if is_json else _quoted(text)}"


def _json_member(key: str, bare: Constraint | None, text: str) -> str:
    """Quotes belong to a string that could have been written bare."""
    is_bare = text.lstrip().startswith('"') and bare is not None and bare.accepts(text)
    return f"{_quoted(key)}: {_quoted(text) if is_bare else text.strip()}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
