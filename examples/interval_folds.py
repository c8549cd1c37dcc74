"""Three properties of exact numbers. Intervals stand for the values of what is not yet written."""

from chopchop import Cons, Constraint, Grammar, Interval, Leaves, Nil, fold

arithmetic = Grammar(r"""
    ?start: product | start "+" product -> add | start "-" product -> sub
    ?product: atom | product "*" atom -> mul | product "/" atom -> div
    ?atom: INT | "(" start ")"
    INT: /0|[1-9][0-9]*/
    %ignore " "
""")


@fold(arithmetic, domain=Interval, leaves={"INT": Leaves.numbers()})
def value(node):
    match node:
        case arithmetic.ast.Add(left, right):
            return left + right
        case arithmetic.ast.Sub(left, right):
            return left - right
        case arithmetic.ast.Mul(left, right):
            return left * right
        case arithmetic.ast.Div(left, right):
            return left / right  # A ZeroDivisionError refuses the node.


percentage = Constraint(arithmetic, value.where(Interval(0, 100), why="the result is 0 to 100"))
defined = Constraint(arithmetic, value.where())


lists = Grammar(r"""
    start: "[" [DECIMAL ("," DECIMAL)*] "]"
    DECIMAL: /[0-9]+(\.[0-9]+)?/
    %ignore " "
""")


@fold(lists, domain=Interval, leaves={"DECIMAL": Leaves.numbers()})
def total(node):
    match node:
        case lists.ast.Start(numbers):
            return numbers
        case Nil():
            return 0
        case Cons(first, rest):
            return first + rest


distribution = Constraint(lists, total.where(Interval(1), why="the numbers must sum to 1"))
