"""The benchmark's schemas, and seeded random instances of them."""

import json
import re
import string
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from chopchop.formats.json_schema.notation import read_yaml

_WORDS = """the a of and to in for with after before because customer order report meeting price
delivery update review plan team budget quarter server request garden river morning window letter
recipe travel ticket station museum library quickly rarely almost never late early small bright
quiet missing broken ready asked sent found needs shows keeps opened moved explained improved
Alice Omar Chen Lisbon Nairobi Tuesday March café naïve 12 2024 3.5 (draft) "urgent" isn't e.g.,
""".split()
_FILLERS = {
    "#": string.digits,
    "@": string.ascii_uppercase,
    "?": string.ascii_lowercase,
    "%": "0123456789abcdef",
}


def schemas() -> dict[str, Any]:
    path = Path(__file__).with_name("json_schemas.yaml")
    found: dict[str, Any] = read_yaml(path.read_text(encoding="utf-8"))
    return found


def documents(schema: Any, count: int) -> list[str]:
    writer = _Writer(schema, Random(0))
    return [json.dumps(writer.value(schema, 0), ensure_ascii=False) for _ in range(count)]


class _Writer:
    def __init__(self, root: Any, rng: Random) -> None:
        self.root, self.rng = root, rng

    def value(self, schema: Any, depth: int) -> Any:
        rng = self.rng
        if reference := schema.get("$ref"):
            name = reference.removeprefix("#/$defs/")
            return self.value(self.root if reference == "#" else self.root["$defs"][name], depth)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self.value(rng.choice(options), depth)
        if parts := schema.get("allOf"):
            return {key: value for part in parts for key, value in self.value(part, depth).items()}
        if "const" in schema or "enum" in schema:
            return rng.choice(schema.get("enum") or [schema["const"]])
        kind = schema["type"] if isinstance(schema["type"], str) else rng.choice(schema["type"])
        if kind in ("integer", "number"):
            low = schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
            high = schema.get("maximum", 5000)
            return rng.randint(low, high) if kind == "integer" else round(rng.uniform(low, high), 2)
        if kind == "array":
            return self.array(schema, depth + 1)
        if kind == "object":
            return self.object(schema, depth + 1)
        return (
            self.string(schema)
            if kind == "string"
            else None
            if kind == "null"
            else rng.random() < 0.5
        )

    def array(self, schema: Any, depth: int) -> list[Any]:
        least = schema.get("minItems", int(depth < 3))
        most = min(schema.get("maxItems", 99), least + 3 * (depth < 5))
        items = schema.get("prefixItems") or [schema["items"]] * self.rng.randint(least, most)
        return [self.value(item, depth) for item in items]

    def object(self, schema: Any, depth: int) -> dict[str, Any]:
        members = {
            key: inner
            for key, inner in schema.get("properties", {}).items()
            if key in schema.get("required", ()) or self.rng.random() < 0.7
        }
        if rest := schema.get("additionalProperties"):
            members |= dict.fromkeys(self.rng.sample(_WORDS, 3), rest)
        return {key: self.value(inner, depth) for key, inner in members.items()}

    def string(self, schema: Any) -> str:
        rng = self.rng
        moment = datetime(2020, 1, 1) + timedelta(seconds=rng.randrange(200_000_000))
        first, second = rng.sample([w for w in _WORDS if re.fullmatch("[a-z]{4,}", w)], 2)
        formats = {
            "date": moment.date().isoformat(),
            "date-time": moment.isoformat() + "Z",
            "email": f"{first}@{second}.example.org",
            "uri": f"https://example.org/{first}?page={second}",
            "uuid": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
            "ipv4": f"192.0.2.{rng.randrange(256)}",
        }
        if "format" in schema:
            return formats[schema["format"]]
        if like := schema.get("x-like"):
            return re.sub(r"\\?.", lambda m: rng.choice(_FILLERS.get(m[0], m[0][-1])), like)
        words = rng.choices(_WORDS, k=rng.choice([1, 2, 3, 6, 12]))
        return " ".join(words)[: schema.get("maxLength")]
