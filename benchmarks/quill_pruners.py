"""Quill as hand-written pruners: the baseline for the one checker of examples/quill.py."""

from pathlib import Path
from typing import NamedTuple

from chopchop import Cons, Constraint, Grammar, Nil, done, pruner, refuse, union

grammar = Grammar.open(Path(__file__).parent.parent / "examples/quill.lark", lexer="basic")
ast = grammar.ast


class Scope(NamedTuple):
    records: tuple = ()  # (name, ((field, type), ...))
    choices: tuple = ()  # (name, ((case, type or None), ...))
    functions: tuple = ()  # (name, (((None, type of a parameter), ...), type of the result))
    variables: tuple = ()  # (name, type)

    def plus(self, table, *entries):
        return self._replace(**{table: tuple(dict((*getattr(self, table), *entries)).items())})

    def with_function(self, name, parameters, result):
        unnamed = tuple((None, its_type) for _, its_type in pairs(parameters))
        return self.plus("functions", (name.text, (unnamed, result.text)))


def pairs(chain):
    return tuple(tuple(leaf and leaf.text for leaf in member.children) for member in chain)


def named(leaf, names, what):
    return leaf.among(names, why=lambda text: f"{text} is not {what}")


@pruner
def typed(node, scope, want):
    """The expressions of type `want`."""
    match node, want:
        case (ast.Number(), "Int") | (ast.Truth(), "Bool"):
            return node
        case (ast.Arithmetic(), "Int") | (ast.Compare(), "Bool"):
            return node.map(lambda side: typed(side, scope, "Int"))
        case ast.Variable(name), _:
            names = [variable for variable, its_type in scope.variables if its_type == want]
            return ast.Variable(named(name, names, f"a variable of type {want}"))
        case ast.If(test, yes, no), _:
            yes, no = typed(yes, scope, want), typed(no, scope, want)
            return ast.If(typed(test, scope, "Bool"), yes, no)
        case ast.Call(name, given), _:
            return union(*[
                ast.Call(named(name, [f], f"a function to {want}"), each(given, scope, slots))
                for f, (slots, result) in scope.functions if result == want
            ])  # fmt: skip
        case ast.Build(name, given), _ if fields := dict(scope.records).get(want):
            return ast.Build(named(name, [want], want), each(given, scope, fields))
        case ast.Get(record, field), _:
            return union(*[
                ast.Get(typed(record, scope, r), named(field, [f], f"a field of type {want}"))
                for r, fields in scope.records for f, its_type in fields if its_type == want
            ])  # fmt: skip
        case ast.Pick(name, load), _ if cases := dict(scope.choices).get(want):
            return union(*[
                ast.Pick(named(name, [case], f"a case of {want}"), typed(load, scope, carried))
                for case, carried in cases if (load is None) == (carried is None)
            ])  # fmt: skip
        case ast.Match(subject, given), _:
            return union(*[
                ast.Match(typed(subject, scope, choice), arms(given, scope, want, cases))
                for choice, cases in scope.choices
            ])  # fmt: skip
    return refuse(f"expected a value of type {want}")


@pruner
def each(node, scope, slots):
    """One value for each (label, type), in order: a call's arguments, or a record's fields."""
    match node, slots:
        case Nil(), ():
            return node
        case Cons(first, rest), ((None, want), *_):
            return Cons(typed(first, scope, want), each(rest, scope, slots[1:]))
        case Cons(first, rest), (_, *_):
            return Cons(each(first, scope, slots[:1]), each(rest, scope, slots[1:]))
        case ast.Init(name, value), [(field, want)]:
            return ast.Init(named(name, [field], "the next field"), typed(value, scope, want))
    return refuse("a value is missing" if slots else "no more values are taken")


@pruner
def arms(node, scope, want, left):
    """One arm for each case that is `left`, in any order."""
    match node, left:
        case Nil(), _:
            return refuse(f"the match lacks an arm for {left[0][0]}") if left else node
        case Cons(first, rest), _:
            return union(*[
                Cons(arms(first, scope, want, (case,)), arms(rest, scope, want, others))
                for case in left for others in [tuple(c for c in left if c != case)]
            ])  # fmt: skip
        case ast.Arm(name, variable, body), [(case, carried)]:
            name = named(name, [case], "a case that still needs an arm")
            if (variable is None) != (carried is None):
                return refuse(f"{case} carries {carried or 'nothing'}")
            if carried and not done(variable):
                return ast.Arm(name, variable, body)
            inside = scope.plus("variables", (done(variable).text, carried)) if carried else scope
            return ast.Arm(name, variable, typed(body, inside, want))


@pruner
def members(node, types, taken=()):
    """Fields, parameters or cases: new names, with known types."""
    match node:
        case Nil():
            return node
        case Cons(first, rest):
            if not (finished := done(first := members(first, types, taken))):
                return Cons(first, rest)
            return Cons(first, members(rest, types, (*taken, finished.children[0].text)))
    name, its_type = node.children
    name = name.excluding(taken, why="that name is taken")
    return type(node)(name, its_type and named(its_type, types, "a type"))


@pruner
def declaration(node, scope):
    types = ("Int", "Bool", *dict(scope.records), *dict(scope.choices))
    taken = dict(scope.functions) if isinstance(node, ast.Fun) else types
    name = node.children[0].excluding(taken, why="that name is taken")
    match node:
        case ast.Record(_, fields):
            return ast.Record(name, members(fields, types))
        case ast.Choice(_, cases):
            known = tuple(case for _, others in scope.choices for case, _ in others)
            return ast.Choice(name, members(cases, types, known))
        case ast.Fun(_, parameters, result, body):
            parameters, result = members(parameters, types), named(result, types, "a type")
            if done(name) and done(parameters) and done(result):
                inside = scope.with_function(done(name), done(parameters), done(result))
                inside = inside.plus("variables", *pairs(done(parameters)))
                body = typed(body, inside, done(result).text)
            return ast.Fun(name, parameters, result, body)


@pruner
def program(node, scope):
    """Each declaration is checked in the scope that those before it leave."""
    if not isinstance(node, Cons):
        return node.map(lambda child: program(child, scope))
    first, rest = declaration(node.children[0], scope), node.children[1]
    match done(first):
        case None:
            return Cons(first, rest)
        case ast.Record(name, fields):
            scope = scope.plus("records", (name.text, pairs(fields)))
        case ast.Choice(name, cases):
            scope = scope.plus("choices", (name.text, pairs(cases)))
        case ast.Fun(name, parameters, result):
            scope = scope.with_function(name, parameters, result)
    return Cons(first, program(rest, scope))


quill = Constraint(grammar, lambda space: program(space, Scope()))
