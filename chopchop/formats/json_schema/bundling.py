"""A part of a document as a schema that stands alone, with only the definitions that it uses."""

from collections.abc import Mapping
from typing import Any

from chopchop.formats.json_schema.dialects import REFERENCES
from chopchop.formats.json_schema.references import escaped
from chopchop.formats.nesting import Nested, unnested

_ADDRESSING = ("$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor")


def bundled(root: Any, targets: Mapping[tuple[int, str], Any]) -> Any:
    """A copy of `root` whose references lead into its own `$defs`.

    `targets` has the subschema that each reference names, by the `id` of the schema that makes the
    reference and by its keyword.
    """
    names: dict[int, str] = {}
    taken = set(root.get("$defs", ())) if isinstance(root, dict) else set()
    used: list[Any] = []

    def address(reference: str, target: Any) -> str:
        if id(target) not in names:
            name = reference.rpartition("/")[2].lstrip("#") or "root"
            while name in taken:
                name += "_"
            taken.add(name)
            names[id(target)] = name
            used.append(target)
        return f"#/$defs/{escaped(names[id(target)])}"

    def copied(part: Any) -> Nested[Any]:
        if not isinstance(part, dict | list):
            return part
        copy: dict[Any, Any] = {}
        for key, child in part.items() if isinstance(part, dict) else enumerate(part):
            if key in REFERENCES and (id(part), key) in targets:
                copy["$ref"] = address(child, targets[id(part), key])
            elif key == "mapping" and isinstance(child, dict) and "propertyName" in part:
                copy[key] = {tag: str(to).rpartition("/")[2] for tag, to in child.items()}
            elif key not in _ADDRESSING or isinstance(child, dict):
                copy[key] = yield copied(child)
        return copy if isinstance(part, dict) else list(copy.values())

    schema = unnested(copied(root))
    for target in used:  # The list grows as the copies meet more references.
        schema.setdefault("$defs", {})[names[id(target)]] = unnested(copied(target))
    return schema
