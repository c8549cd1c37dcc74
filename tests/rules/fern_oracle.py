"""A plain checker for examples/fern.py, which reads every signature before any body."""

from examples.fern import grammar


class IllTyped(Exception):
    pass


def need(condition):
    if not condition:
        raise IllTyped


def written(node):
    kind = type(node).__name__.removesuffix("Type").lower()
    return (kind, *map(written, node.children)) if node.children else kind


class TwoPasses:
    def __init__(self, functions):
        self.met = set()
        self.signatures = {
            name.text: ([written(each.children[1]) for each in parameters], written(result))
            for name, parameters, result, _ in functions
        }
        need(len(self.signatures) == len(functions))

    def expression(self, node, scope, want=None):
        kind, parts = type(node).__name__, node.children
        if kind in ("Add", "Less"):
            for side in parts:
                self.expression(side, scope, "int")
        if kind in ("Pair", "Some"):
            shape = "pair" if kind == "Pair" else "option"
            need(want is None or want[0] == shape)
            inner = [self.expression(e, scope, want and want[i]) for i, e in enumerate(parts, 1)]
            found = (shape, *inner)
        elif kind == "Nothing":
            need(want and want[0] == "option")
            found = want
        elif kind == "Variable":
            need(found := scope.get(parts[0].text))
        elif kind == "Call":
            name, arguments = parts[0].text, list(parts[1])
            need(name in self.signatures and (want or name in self.met))
            (parameters, found), is_known = self.signatures[name], name in self.met
            need(len(arguments) == len(parameters))
            for argument, type_ in zip(arguments, parameters, strict=True):
                need(self.expression(argument, scope, type_ if is_known else None) == type_)
            self.met.add(name)
        else:
            found = "int" if kind in ("Number", "Add") else "bool"
        need(want in (None, found))
        return found

    def block(self, node, scope, want):
        for *names, value in (each.children for each in node.children[0]):
            found = self.expression(value, scope)
            need(len(names) == 1 or found[0] == "pair")
            types = [found] if len(names) == 1 else found[1:]
            scope = scope | {name.text: type_ for name, type_ in zip(names, types, strict=True)}
        kind, (first, *rest) = type(last := node.children[1]).__name__, last.children
        found = self.expression(first, scope, {"Give": want, "Branch": "bool"}.get(kind))
        if kind == "Match":
            need(found[0] == "option")
            self.block(rest[1], scope | {rest[0].text: found[1]}, want)
        for block in rest[2:] if kind == "Match" else rest:
            self.block(block, scope, want)


def is_well_typed(text):
    functions = [each.children for each in grammar.parse(text).children[0]]
    try:
        checker = TwoPasses(functions)
        for name, parameters, result, body in functions:
            checker.met.add(name.text)
            scope = {each.children[0].text: written(each.children[1]) for each in parameters}
            need(len(scope) == len(list(parameters)))
            checker.block(body, scope, written(result))
    except IllTyped:
        return False
    return True
