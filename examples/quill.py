"""Quill as one checker, which is also its constraint. docs/tutorial.md builds it step by step."""

from collections import namedtuple
from pathlib import Path

from chopchop import Cons, Constraint, Grammar
from chopchop.rules import Scope, SuchThat, expect, fits, lookup, require, rule, through, word

grammar = Grammar.open(Path(__file__).with_name("quill.lark"), lexer="basic")
ast = grammar.ast


class Type(namedtuple("Type", "name fields cases", defaults=[(), ()])):
    def __hash__(self):  # The members are (name, type) pairs, whose types can be deep.
        return hash((self.name, *dict(self.fields or self.cases)))

    def __repr__(self):
        return self.name


INT, BOOL = Type("Int"), Type("Bool")
Names = namedtuple("Names", "types cases functions variables", defaults=[Scope()] * 3)


def record_with(type_, want):
    return any(fits(its_type, want) for _, its_type in type_.fields)


def choice(type_):
    return bool(type_.cases)


def giving(entry, want, is_bare=False):
    return fits(entry[1], want) and (entry[0] is None) == is_bare  # (what it takes, its result)


@rule
def typed(node, names, want):
    match node:
        case ast.Number() | ast.Truth():
            return expect(INT if isinstance(node, ast.Number) else BOOL, want)
        case ast.Arithmetic(left, right) | ast.Compare(left, right):
            result = expect(INT if isinstance(node, ast.Arithmetic) else BOOL, want)
            typed(left, names, INT)
            typed(right, names, INT)
        case ast.Variable(name):
            return lookup(name, names.variables, want)
        case ast.If(test, yes, no):
            typed(test, names, BOOL)
            return typed(no, names, typed(yes, names, want))
        case ast.Call(name, given):
            parameters, result = lookup(name, names.functions, SuchThat(giving, want))
            values(given, names, parameters, labelled=False)
        case ast.Build(name, given):
            result = lookup(name, names.types.of_type(SuchThat(record_with, None)), want)
            values(given, names, result.fields, labelled=True)
        case ast.Pick(name, load):
            carried, result = lookup(name, names.cases, SuchThat(giving, want, load is None))
            if carried:
                typed(load, names, carried)
        case ast.Get(record, name):
            owner = SuchThat(record_with, want)
            require(names.types.of_type(owner), "no record has a field of the wanted type")
            return lookup(name, Scope(typed(record, names, owner).fields), want)
        case ast.Match(subject, arms):
            left = typed(subject, names, SuchThat(choice)).cases
            _, result = through(arms, arm.given(names), (left, want), no_case_left)
    return result


@rule
def values(node, names, slots, labelled):
    """One value for each (name, type) in order: a call's arguments, or a record's fields."""
    require(isinstance(node, Cons) == bool(slots), "a value is missing" if slots else "too many")
    if slots:
        first, rest = node.children
        if labelled:
            init(first, names, *slots[0])
        else:
            typed(first, names, slots[0][1])
        values(rest, names, slots[1:], labelled)


@rule
def init(node, names, field, want):
    word(node.children[0], among=[field], why=f"the next field is {field}")
    typed(node.children[1], names, want)


@rule
def arm(node, names, state):
    (name, variable, body), (left, want) = node.children, state
    fitting = [case for case, carried in left if (variable is None) == (carried is None)]
    case = word(name, among=fitting, why=lambda text: f"no such arm for {text} is needed")
    if variable is not None:
        names = names._replace(variables=names.variables.plus(word(variable), dict(left)[case]))
    return tuple(pair for pair in left if pair[0] != case), typed(body, names, want)


def no_case_left(state):
    require(not state[0], lambda: f"the match lacks an arm for {state[0][0][0]}")


@rule
def member(node, types, taken, before):
    word(node.children[0], excluding=taken, why="that name is taken")
    name = word(node.children[0], excluding=dict(before), why="that name is taken")
    return *before, (name, lookup(node.children[1], types))


@rule
def declaration(node, names):
    (name, members, *rest), (types, cases, functions, _) = node.children, names
    is_function, is_choice = isinstance(node, ast.Fun), isinstance(node, ast.Choice)
    name = word(name, excluding=functions if is_function else types, why="that name is taken")
    members = through(members, member.given(types, cases if is_choice else ()), ())
    if is_function:
        functions = functions.plus(name, (members, result := lookup(rest[0], types)))
        typed(rest[1], Names(types, cases, functions, Scope(members)), result)
        return Names(types, cases, functions)
    new = Type(name, cases=members) if is_choice else Type(name, fields=members)
    for case, carried in new.cases:
        cases = cases.plus(case, (carried, new))
    return Names(types.plus(name, new), cases, functions)


@rule
def program(node):
    through(node.children[0], declaration, Names(Scope(Int=INT, Bool=BOOL)))


quill = Constraint(grammar, program.given())
