"""Fern has indentation, pairs, options, and functions that may be called before they are defined.

    def main(n: int) -> int:
        let a, b = (n, some(true))
        match b:
            some c:
                return twice(a) + 1
            none:
                return 0
    def twice(n: int) -> int:
        if n < 1:
            return 0
        else:
            return n + n

The first call of a function that is still to come fixes its signature, so it must stand where the
wanted type is known. The function is then a debt, which its definition pays.
"""

from collections import namedtuple

from lark.indenter import PythonIndenter

from chopchop import Cons, Constraint, Grammar
from chopchop.rules import (
    Debts,
    Scope,
    SuchThat,
    expect,
    fits,
    lookup,
    prefer,
    require,
    rule,
    through,
    word,
)

grammar = Grammar(
    r"""
start: function+
function: "def" NAME "(" [param ("," param)*] ")" "->" type ":" block
param: NAME ":" type
?type: "int" -> int_type | "bool" -> bool_type | type "?" -> option_type
    | "(" type "," type ")" -> pair_type
block: _NEWLINE _INDENT let* last _DEDENT
?let: "let" NAME "=" expr _NEWLINE -> let
    | "let" NAME "," NAME "=" expr _NEWLINE -> unpack
?last: "return" expr _NEWLINE -> give
    | "if" expr ":" block "else" ":" block -> branch
    | "match" expr ":" _NEWLINE _INDENT "some" NAME ":" block "none" ":" block _DEDENT -> match
?expr: sum | sum "<" sum -> less
?sum: atom | sum "+" atom -> add
?atom: INT -> number | ("true" | "false") -> truth | NAME -> variable
    | NAME "(" [expr ("," expr)*] ")" -> call
    | "(" expr "," expr ")" -> pair | "(" expr ")"
    | "some" "(" expr ")" -> some | "none" -> nothing
NAME: /[a-z][a-z0-9_]*/
INT: /[0-9]+/
_NEWLINE: (/\r?\n[\t ]*/)+
%ignore " "
%declare _INDENT _DEDENT
""",
    lexer="basic",
    postlex=PythonIndenter(),
)
ast = grammar.ast

# A type is "int", "bool", ("option", a) or ("pair", a, b). A signature is (parameters, result).
State = namedtuple("State", "functions debts")


def shaped(type_, shape):
    return type_[0] == shape


def giving(signature, want):
    return fits(signature[1], want)


def parts(want, shape, count):
    """What is wanted of the parts of a pair or an option."""
    if want is None or want == SuchThat(shaped, shape):
        return (None,) * count
    require(isinstance(want, tuple) and want[0] == shape, f"expected {want}, not this {shape}")
    return want[1:]


@rule
def type_of(node, want=None):
    match node:
        case ast.IntType():
            return expect("int", want)
        case ast.BoolType():
            return expect("bool", want)
        case ast.OptionType(inner):
            return "option", type_of(inner, *parts(want, "option", 1))
        case ast.PairType(a, b):
            wants = parts(want, "pair", 2)
            return "pair", type_of(a, wants[0]), type_of(b, wants[1])


@rule
def typed(node, scope, state, want):
    """The type of an expression, and the state after the calls in it."""
    match node:
        case ast.Number():
            return expect("int", want), state
        case ast.Truth():
            return expect("bool", want), state
        case ast.Variable(name):
            return lookup(name, scope, want), state
        case ast.Add(a, b) | ast.Less(a, b):
            result = expect("int" if isinstance(node, ast.Add) else "bool", want)
            _, state = typed(a, scope, state, "int")
            return result, typed(b, scope, state, "int")[1]
        case ast.Pair(a, b):
            wants = parts(want, "pair", 2)
            first, state = typed(a, scope, state, wants[0])
            second, state = typed(b, scope, state, wants[1])
            return ("pair", first, second), state
        case ast.Some(a):
            inner, state = typed(a, scope, state, *parts(want, "option", 1))
            return ("option", inner), state
        case ast.Nothing():
            require(parts(want, "option", 1)[0], "the type of none is not known here")
            return want, state
        case ast.Call(name, given):
            if want is None or isinstance(want, SuchThat):
                signature = lookup(name, state.functions, SuchThat(giving, want))
            else:
                wrong = [f for f in state.functions if not giving(state.functions[f], want)]
                name = word(name, excluding=wrong, why="that function gives another type")
                if name not in state.functions:
                    types, state = arguments(given, scope, state, None)
                    known = state.functions.get(name, (types, want))
                    require(known == (types, want), "the function was called with other types")
                    return want, State(state.functions.plus(name, known), state.debts.owe(name))
                signature = state.functions[name]
            return signature[1], arguments(given, scope, state, signature[0])[1]


@rule
def arguments(node, scope, state, wants):
    """The types of a call's arguments. `wants` is `None` in the call that fixes them."""
    if wants is not None:
        require(isinstance(node, Cons) == bool(wants), "wrong number of arguments")
    if not isinstance(node, Cons):
        return (), state
    first, state = typed(node.children[0], scope, state, wants and wants[0])
    rest, state = arguments(node.children[1], scope, state, wants and wants[1:])
    return (first, *rest), state


@rule
def let(node, both):
    scope, state = both
    match node:
        case ast.Let(name, value):
            type_, state = typed(value, scope, state, None)
            return scope.plus(word(name), type_), state
        case ast.Unpack(a, b, value):
            (_, first, second), state = typed(value, scope, state, SuchThat(shaped, "pair"))
            return scope.plus(word(a), first).plus(word(b), second), state


@rule
def block(node, scope, state, want):
    scope, state = through(node.children[0], let, (scope, state))
    return last(node.children[1], scope, state, want)


@rule
def last(node, scope, state, want):
    match node:
        case ast.Give(value):
            return typed(value, scope, state, want)[1]
        case ast.Branch(test, yes, no):
            _, state = typed(test, scope, state, "bool")
            return block(no, scope, block(yes, scope, state, want), want)
        case ast.Match(subject, name, some, none):
            (_, inner), state = typed(subject, scope, state, SuchThat(shaped, "option"))
            return block(none, scope, block(some, scope.plus(word(name), inner), state, want), want)


@rule
def param(node, both):
    before, wants = both
    require(wants != (), "it was called with fewer arguments")
    name = word(node.children[0], excluding=dict(before), why="that name is taken")
    type_ = type_of(node.children[1], wants and wants[0])
    return (*before, (name, type_)), wants and wants[1:]


def none_left(both):
    require(not both[1], "it was called with more arguments")


@rule
def named(node, name):
    word(node.children[0], among=[name])


@rule
def function(node, state):
    name, params, result, body = node.children
    if state.debts:  # Without this hint, the search for an ending has to guess the name.
        prefer(node, named.given(state.debts.first))
    defined = [f for f in state.functions if f not in state.debts]
    name = word(name, excluding=defined, why="that function is defined twice")
    wants, want = state.functions.get(name, (None, None))
    params, _ = through(params, param, ((), wants), none_left)
    signature = tuple(type_ for _, type_ in params), type_of(result, want)
    state = State(state.functions.plus(name, signature), state.debts.pay(name))
    return block(body, Scope(params), state, signature[1])


def all_defined(state):
    state.debts.settle(lambda name: f"{name} is called, and never defined")


@rule
def program(node):
    through(node.children[0], function, State(Scope(), Debts()), all_defined)


fern = Constraint(grammar, program.given())
