"""A lambda calculus with `let`, lists, records and inferred types, as one checker.

    let twice = fun f -> fun x -> (f (f x)) in
    let point = {x = 1, tags = [true]} in
    ((twice fun n -> ((add n) 1)) #x point)

`(f x)` applies a function, and `#x r` reads a field. No type is ever written. The checker is
algorithm M (Lee and Yi, 1998): it hands the wanted type down, so a fault is refused where it is.
"""

from chopchop import Constraint, Grammar
from chopchop.rules import Scheme, Scope, Substitution, Term, prefer, require, rule, through, word

SYNTAX = r"""
    ?start: INT                                  -> number
        | ("true" | "false")                     -> truth
        | NAME                                   -> variable
        | "fun" NAME "->" start                  -> function
        | "(" start start ")"                    -> apply
        | "let" NAME "=" start "in" start        -> let
        | "if" start "then" start "else" start   -> if
        | "[" [start ("," start)*] "]"           -> list
        | "{" [field ("," field)*] "}"           -> record
        | "#" NAME start                         -> select
    field: NAME "=" start
    NAME: /[a-z][a-z0-9_]*/
    INT: /[0-9]+/
    %ignore /[ \n]+/
"""
grammar = Grammar(SYNTAX, lexer="basic")
ast = grammar.ast

INT, BOOL, A = Term("Int"), Term("Bool"), Term(0)
LIST = Term("List", A)
LIBRARY = Scope(
    add=Term("Fun", INT, Term("Fun", INT, INT)),
    less=Term("Fun", INT, Term("Fun", INT, BOOL)),
    cons=Scheme(Term("Fun", A, Term("Fun", LIST, LIST)), (A,)),
    head=Scheme(Term("Fun", LIST, A), (A,)),
    tail=Scheme(Term("Fun", LIST, LIST), (A,)),
    empty=Scheme(Term("Fun", LIST, BOOL), (A,)),
)


@rule
def typed(node, scope, want, known):
    """What is known about the type variables, once `node` has the type `want`."""
    match node:
        case ast.Number():
            return known.unify(INT, want)
        case ast.Truth():
            return known.unify(BOOL, want)
        case ast.Variable(name):
            fitting = [each for each in scope if known.unifies(scope[each], want)]
            name = word(name, fitting, why=lambda x: f"no {x} has type {known.resolve(want)}")
            known, found = known.instantiate(scope[name])
            return known.unify(found, want)
        case ast.Function(name, body):
            known, parameter, result = known.fresh(2)
            known = known.unify(Term("Fun", parameter, result), want)
            return typed(body, scope.plus(word(name), parameter), result, known)
        case ast.Apply(function, argument):
            known, parameter = known.fresh()
            known = typed(function, scope, Term("Fun", parameter, want), known)
            return typed(argument, scope, parameter, known)
        case ast.Let(name, value, body):
            known, found = known.fresh()
            known = typed(value, scope, found, known)
            scheme = known.generalize(found, scope.values())
            return typed(body, scope.plus(word(name), scheme), want, known)
        case ast.If(test, yes, no):
            return typed(no, scope, want, typed(yes, scope, want, typed(test, scope, BOOL, known)))
        case ast.List(items):
            known, item = known.fresh()
            return through(items, typed.given(scope, item), known.unify(Term("List", item), want))
        case ast.Record(fields):
            require(type(known.resolve(want).name) is not str, "a record is not wanted here")
            state = through(fields, field.given(scope), (known, want, Scope()), all_written)
            return all_written(state)
        case ast.Select(name, record):
            known, others = known.fresh()
            return typed(record, scope, Term.record({word(name): want}, others), known)


@rule
def field(node, scope, state):
    """One field of a record of type `want`, in any order after those that are `written`."""
    (name, value), (known, want, written) = node.children, state
    shape = known.resolve(want)
    if missing := [label for label in shape.fields if label not in written]:
        prefer(name, lambda leaf: leaf.among(missing))
    is_open = shape.is_variable or shape.others
    label = word(name, None if is_open else missing, written, why="no such field is wanted")
    known, found, others = known.fresh(2)
    known = known.unify(Term.record({label: found}, others), want)
    return typed(value, scope, found, known), want, written.plus(label, found)


def all_written(state):
    known, want, written = state
    return known.unify(Term.record(written), want)


@rule
def program(node):
    """The type of a program."""
    known, result = Substitution().fresh()
    return typed(node, LIBRARY, result, known).resolve(result)


well_typed = Constraint(grammar, program.given())
