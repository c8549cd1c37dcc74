"""Algorithm J for the lambda calculus example: Lark's trees, mutable variables, and levels."""

from lark import Lark, LarkError

from examples.lambda_calculus import SYNTAX

PARSER = Lark(SYNTAX, parser="lalr", lexer="basic", maybe_placeholders=False)
GENERIC = float("inf")


class Mismatch(Exception):
    pass


class Unknown:
    def __init__(self, level):
        self.level, self.link = level, None


def find(type_):
    while isinstance(type_, Unknown) and type_.link:
        type_ = type_.link
    return type_


def unknowns(type_):
    if isinstance(type_ := find(type_), Unknown):
        return [type_]
    return [each for part in type_[1:] for each in unknowns(part)]


def without(row, label):
    """The type of a field, and the row of the others. A row is (".label", type, row) or ("{}",)."""
    if isinstance(row := find(row), Unknown):
        row.link = (label, Unknown(row.level), Unknown(row.level))
        return row.link[1:]
    if not row[0].startswith("."):
        raise Mismatch
    if row[0] == label:
        return row[1:]
    found, others = without(row[2], label)
    return found, (*row[:2], others)


def unify(one, other):
    one, other = find(one), find(other)
    if one is other:
        return
    if isinstance(other, Unknown):
        one, other = other, one
    if isinstance(one, Unknown):
        for each in unknowns(other):
            if each is one:
                raise Mismatch
            each.level = min(each.level, one.level)
        one.link = other
    elif one[0].startswith("."):
        found, others = without(other, one[0])
        unify(one[1], found)
        unify(one[2], others)
    elif one[0] != other[0]:
        raise Mismatch
    else:
        for pair in zip(one[1:], other[1:], strict=True):
            unify(*pair)


def instance(type_, level, copies):
    if isinstance(type_ := find(type_), Unknown):
        return copies.setdefault(type_, Unknown(level)) if type_.level == GENERIC else type_
    return (type_[0], *[instance(part, level, copies) for part in type_[1:]])


def infer(tree, names, level):
    def of(child):
        return infer(child, names, level)

    new = Unknown(level)
    match tree.data, tree.children:
        case "number" | "truth", _:
            return (str(tree.data),)
        case "variable", [name]:
            if name not in names:
                raise Mismatch
            return instance(names[name], level, {})
        case "function", [name, body]:
            return ("fun", new, infer(body, {**names, name: new}, level))
        case "apply", [function, argument]:
            unify(of(function), ("fun", of(argument), new))
        case "let", [name, value, body]:
            for each in unknowns(found := infer(value, names, level + 1)):
                each.level = GENERIC if each.level > level else each.level
            return infer(body, {**names, name: found}, level)
        case "if", [test, yes, no]:
            unify(of(test), ("truth",))
            unify(new, of(yes))
            unify(new, of(no))
        case "list", items:
            for item in items:
                unify(new, of(item))
            return ("list", new)
        case "record", fields:
            row = ("{}",)
            if len({field.children[0] for field in fields}) < len(fields):
                raise Mismatch
            for field in fields:
                row = (f".{field.children[0]}", of(field.children[1]), row)
            return ("record", row)
        case "select", [name, record]:
            unify(of(record), ("record", (f".{name}", new, Unknown(level))))
    return new


def is_well_typed(text):
    number, item = ("number",), Unknown(GENERIC)
    items = ("list", item)
    names = {
        "add": ("fun", number, ("fun", number, number)),
        "less": ("fun", number, ("fun", number, ("truth",))),
        "cons": ("fun", item, ("fun", items, items)),
        "head": ("fun", items, item),
        "tail": ("fun", items, items),
        "empty": ("fun", items, ("truth",)),
    }
    try:
        infer(PARSER.parse(text), names, 0)
    except (LarkError, Mismatch):
        return False
    return True
