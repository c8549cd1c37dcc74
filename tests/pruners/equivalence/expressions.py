"""Expressions as nested tuples, and the paper's rules on them, written apart from the pruner."""

import operator

from hypothesis import strategies as st

# References in the shapes that are hard: cycles through `* 1` and `+ 0`, and repeated parts.
REFERENCES = (
    "start + (end - start) * scale",
    "mass / 1000 * g * height",
    "sqrt (pow (x1 - x2) 2 + pow (y1 - y2) 2)",
    "(-b + sqrt (pow b 2 - 4 * a * c)) / (2 * a)",
    "total (keep odd xs) / count (keep odd xs)",
)
FOLDS = {"+": operator.add, "-": operator.sub, "*": operator.mul}

expressions = st.recursive(
    st.sampled_from(["a", "b", "c", "x1", 0, 1, 2, 3]),
    lambda inner: st.one_of(
        st.tuples(st.sampled_from("+-*/"), inner, inner),
        st.tuples(st.just("neg"), inner),
        st.tuples(st.just(" "), st.just("f"), inner),
        st.builds(lambda a, b: (" ", (" ", "pow", ("-", a, b)), 2), inner, inner),
    ),
    max_leaves=5,
).filter(lambda expression: isinstance(expression, tuple))


def text_of(expression):
    match expression:
        case ("neg", a):
            return f"(-{text_of(a)})"
        case (sign, a, b):
            return f"({text_of(a)}{sign}{text_of(b)})"
    return f"({expression})" if isinstance(expression, int) and expression < 0 else str(expression)


def rewrites_at_top(expression):
    match expression:
        case ("+" | "*" as sign, a, b):
            yield sign, b, a
            if isinstance(a, tuple) and a[0] == sign:
                yield sign, a[1], (sign, a[2], b)
            if isinstance(b, tuple) and b[0] == sign:
                yield sign, (sign, a, b[1]), b[2]
        case ("neg", a):
            yield "-", 0, a
        case ("-", a, b):
            yield "+", a, ("neg", b)
        case ("/", a, b):
            yield "*", a, ("/", 1, b)
        case (" ", (" ", "pow", ("-", a, b)), 2):
            yield " ", (" ", "pow", ("-", b, a)), 2
    match expression:
        case ("+" | "-" | "*" as sign, int(a), int(b)):
            yield FOLDS[sign](a, b)
        case ("-", 0, a):
            yield "neg", a
        case ("*", a, ("+", b, c)):
            yield "+", ("*", a, b), ("*", a, c)
        case ("*", a, ("/", 1, b)):
            yield "/", a, b
            if isinstance(a, tuple) and a[:2] == ("/", 1):
                yield "/", 1, ("*", a[2], b)
        case ("/", 1, ("*", b, c)):
            yield "*", ("/", 1, b), ("/", 1, c)


def changed_once(expression, change):
    """Each expression that comes of applying `change` in one place."""
    yield from change(expression)
    if isinstance(expression, tuple):
        for index in range(1, len(expression)):
            for part in changed_once(expression[index], change):
                yield (*expression[:index], part, *expression[index + 1 :])


def rewritten(expression, random, steps):
    for _ in range(steps):
        expression = random.choice([*changed_once(expression, rewrites_at_top)] or [expression])
    return expression


def with_bindings(expression, random):
    """A program in which random parts of the expression have names."""
    bindings = []

    def named(part):
        if isinstance(part, tuple):
            part = (part[0], *map(named, part[1:]))
        if random.random() > 0.3:
            return part
        bindings.append(f"let v{len(bindings)} = {text_of(part)} in ")
        return f"v{len(bindings) - 1}"

    result = text_of(named(expression))
    return "".join(bindings) + result
