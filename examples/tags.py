"""A model invents some tags, then tags each item with its own inventions and nothing else.

Run it with `python examples/tags.py [MODEL]`.
"""

import json
import sys

from chopchop import Constraint, generate
from chopchop.formats import drawn_from, unique

ITEMS = ["apple", "hammer", "carrot", "saw"]


def array(items, least, most):
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def record(**properties):
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


tag = {"type": "string", "pattern": "^[a-z]{3,12}$"}
item = record(name={"enum": ITEMS}, tags=array(tag, 1, 2))
schema = record(tags=array(tag, 2, 3), items=array(item, len(ITEMS), len(ITEMS)))

tagged = Constraint.from_json_schema(schema).such_that(
    unique("/tags/*"),
    unique("/items/*/name"),
    unique("/items/*/tags/*", within="/items/*"),
    drawn_from("/items/*/tags/*", "/tags/*"),
)

if __name__ == "__main__":
    model = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-360M-Instruct"
    prompt = (
        f"Invent two or three categories for these items, then tag each item: {', '.join(ITEMS)}. "
        'Answer in JSON, as {"tags": [...], "items": [{"name": ..., "tags": [...]}]}.'
    )
    result = generate(model, prompt, tagged, max_tokens=200, temperature=0)
    print(json.dumps(result.value, indent=2))
