"""An ordinary type checker for Quill, as the oracle of quill.py.

It shares only the grammar: Lark parses, and types are inferred from the bottom up.
"""

from lark import Lark, LarkError

PARSER = Lark.open("quill.lark", rel_to=__file__, parser="lalr", lexer="basic")


class IllTyped(Exception):
    pass


def require(condition):
    if not condition:
        raise IllTyped


class Checker:
    def __init__(self):
        self.types = {"Int", "Bool"}
        self.records, self.cases, self.functions = {}, {}, {}

    def table(self, members):
        entries = [member.children for member in members if member is not None]
        require(all(kind is None or kind in self.types for _, kind in entries))
        require(len(dict(entries)) == len(entries))
        return dict(entries)

    def declare(self, tree):
        name, *rest = tree.children
        if tree.data == "fun":
            *parameters, result, body = rest
            variables = self.table(parameters)
            require(name not in self.functions and result in self.types)
            self.functions[name] = (list(variables.values()), result)
            require(self.infer(body, variables) == result)
            return
        require(name not in self.types)
        members = self.table(rest)
        if tree.data == "record":
            self.records[name] = members
        else:
            require(not members.keys() & self.cases.keys())
            self.cases |= {case: (name, carried) for case, carried in members.items()}
        self.types.add(name)

    def infer(self, tree, variables):
        def of(child):
            return None if child is None else self.infer(child, variables)

        match tree.data, tree.children:
            case "number", _:
                return "Int"
            case "truth", _:
                return "Bool"
            case "variable", [name]:
                return variables[name]
            case "arithmetic" | "compare", [left, right]:
                require(of(left) == of(right) == "Int")
                return "Int" if tree.data == "arithmetic" else "Bool"
            case "if", [test, yes, no]:
                require(of(test) == "Bool" and (result := of(yes)) == of(no))
                return result
            case "call", [name, *arguments]:
                parameters, result = self.functions[name]
                require([of(each) for each in arguments if each is not None] == parameters)
                return result
            case "build", [name, *inits]:
                given = [(init.children[0], of(init.children[1])) for init in inits]
                require(given == list(self.records[name].items()))
                return name
            case "pick", [name, load]:
                choice, carried = self.cases[name]
                require(of(load) == carried)
                return choice
            case "get", [record, field]:
                return self.records[of(record)][field]
            case "match", [subject, *arms]:
                return self.infer_match(of(subject), [arm.children for arm in arms], variables)

    def infer_match(self, choice, arms, variables):
        cases = [case for case, (owner, _) in self.cases.items() if owner == choice]
        require(sorted(cases) == sorted(case for case, _, _ in arms))
        results = set()
        for case, variable, body in arms:
            carried = self.cases[case][1]
            require((variable is None) == (carried is None))
            results.add(self.infer(body, {**variables, variable: carried}))
        require(len(results) == 1)
        return results.pop()


def is_well_typed(text):
    checker = Checker()
    try:
        for declaration in PARSER.parse(text).children:
            checker.declare(declaration)
    except (LarkError, IllTyped, KeyError):  # A KeyError is a name that is not declared.
        return False
    return True
