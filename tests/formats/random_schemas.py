"""Random schemas and values over a small alphabet, so that they often bear on each other."""

import json
import random

from jsonschema import Draft202012Validator

from chopchop import ChopChopError, Constraint, Vocabulary

KEYS = ["a", "b", "c", "ab"]
SCALARS = [None, True, False, 0, 1, 2, -1, 3, 6, 10, 0.5, 2.5, "", "a", "b", "ab", "ba", "abc", "é"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
PATTERNS = ["^a", "b$", "^[ab]+$", "c", "^.$", r"^\w*$", "^(ab)*$"]
PIECES = [*'{}[],:"-.0125e abc\\', "true", "null", "false", '":', '","', "é", "\\u00", "61", '"}']
VOCABULARY = Vocabulary([piece.encode() for piece in PIECES] + [None], [len(PIECES)])


def random_value(rng, depth=2):
    kind = rng.random()
    if depth == 0 or kind < 0.35:
        return rng.choice(SCALARS)
    if kind < 0.65:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {key: random_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}


def random_schema(rng, depth=3, nested=False):
    if rng.random() < 0.08:
        return rng.random() < 0.7
    if nested and rng.random() < 0.06:
        return {"$ref": "#"}

    def child():
        return random_schema(rng, depth - 1, True)

    def same():
        return random_schema(rng, depth - 1, nested)

    def count():
        return rng.randrange(4)

    def keys():
        return rng.sample(KEYS, rng.randrange(1, 3))

    def number():
        return rng.choice([0, 1, 2, -1, 2.5, 6])

    def branches():
        return [same() for _ in range(rng.randrange(1, 4))]

    plain = {
        "type": lambda: rng.sample(TYPES, rng.randrange(1, 3)),
        "const": lambda: random_value(rng),
        "enum": lambda: [random_value(rng, 1) for _ in range(3)],
        "multipleOf": lambda: rng.choice([2, 3, 0.5]),
        "pattern": lambda: rng.choice(PATTERNS),
        "uniqueItems": lambda: True,
        "required": keys,
        "dependentRequired": lambda: {key: keys() for key in keys()},
        **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], number),
        **{m + noun: count for m in ("min", "max") for noun in ("Length", "Items", "Properties")},
    }
    compound = {
        "properties": lambda: {key: child() for key in keys()},
        "patternProperties": lambda: {rng.choice(PATTERNS): child()},
        "dependentSchemas": lambda: {rng.choice(KEYS): same()},
        "prefixItems": lambda: [child() for _ in range(rng.randrange(1, 3))],
        **dict.fromkeys(["items", "contains", "additionalProperties", "propertyNames"], child),
        **dict.fromkeys(["unevaluatedItems", "unevaluatedProperties"], child),
        **dict.fromkeys(["allOf", "anyOf", "oneOf"], branches),
        **dict.fromkeys(["not", "if"], same),
    }
    makers = plain | compound if depth else plain
    schema = {name: makers[name]() for name in rng.sample(list(makers), rng.randrange(1, 5))}
    if "if" in schema:
        schema |= {"then": same(), "else": same()}
    if "contains" in schema and rng.random() < 0.5:
        schema[rng.choice(["minContains", "maxContains"])] = count()
    if rng.random() < 0.3:
        schema["type"] = rng.choice(["array", "object"])
    return schema


def strict_loads(text):
    def no_key_twice(pairs):
        assert len(dict(pairs)) == len(pairs), text
        return dict(pairs)

    return json.loads(text, object_pairs_hook=no_key_twice)


def walk(constraint, rng, steps=25):
    """Random allowed tokens. It yields each text on the way."""
    matcher = constraint.matcher(VOCABULARY)
    for _ in range(steps):
        allowed = [t for t in matcher.mask().nonzero()[0].tolist() if t < len(PIECES)]
        if not (allowed := [t for t in allowed if PIECES[t] != " "]):
            break
        matcher.advance(rng.choice(allowed))
        yield matcher.text.decode()


def check_against_jsonschema(seed):
    rng = random.Random(seed)
    schema = random_schema(rng)
    validator = Draft202012Validator(schema)
    values = [random_value(rng) for _ in range(25)]
    ordered = seed % 4 == 0
    try:
        constraint = Constraint.from_json_schema(schema, ordered=ordered)
    except ChopChopError as error:
        assert "no value" in str(error), schema
        assert not any(map(validator.is_valid, values)), schema
        return
    for value in values:
        text = json.dumps(value, ensure_ascii=rng.random() < 0.5)
        accepted, valid = constraint.accepts(text), validator.is_valid(value)
        # The dialects disagree on whether é is in \w, and order is narrower by design.
        narrower = ordered or (r"\\w" in json.dumps(schema) and "é" in str(value))
        assert accepted == valid or (valid and narrower), (schema, text)
    for _ in range(2):
        for prefix in ["", *walk(constraint, rng)][::3]:
            whole = constraint.complete(prefix)
            assert whole is not None, (schema, prefix)
            value = strict_loads(whole)
            overflows = "Infinity" in json.dumps(value)  # The oracle cannot divide those.
            assert overflows or validator.is_valid(value), (schema, whole)
