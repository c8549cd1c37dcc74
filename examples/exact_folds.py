"""Three properties written from the bottom up. Their domains are finite, so none has a dead end."""

from itertools import product

from chopchop import Cons, Constraint, Grammar, Leaves, Nil, fold, refuse

arithmetic = Grammar(r"""
    ?start: product | start "+" product -> add | start "-" product -> sub
    ?product: atom | product "*" atom -> mul
    ?atom: INT | "(" start ")"
    %import common.INT
    %ignore " "
""")


@fold(arithmetic, domain={0, 1}, leaves={"INT": Leaves.remainders(2)})
def parity(node):
    match node:
        case arithmetic.ast.Add(left, right) | arithmetic.ast.Sub(left, right):
            return (left + right) % 2
        case arithmetic.ast.Mul(left, right):
            return left * right


odd = Constraint(arithmetic, parity.where({1}, why="the value must be odd"))


lists = Grammar(r"""
    start: "[" [INT ("," INT)*] "]"
    %import common.INT
    %ignore " "
""")


@fold(lists, domain=range(101), leaves={"INT": Leaves.integers(0, 100)})
def total(node):
    match node:
        case lists.ast.Start(numbers):
            return numbers
        case Nil():
            return 0
        case Cons(first, rest):
            return first + rest if first + rest <= 100 else refuse("the sum is over 100")


hundred = Constraint(lists, total.where({100}, why="the numbers must sum to 100"))


physics = Grammar(r"""
    ?start: product | start "+" product -> add
    ?product: atom | product "*" atom -> mul | product "/" atom -> div
    ?atom: NUMBER UNIT -> quantity | "(" start ")"
    NUMBER: /[0-9]+(\.[0-9]+)?/
    UNIT: /[a-z]+/
    %ignore " "
""")

# A dimension is a power of length and a power of time.
DIMENSIONS = set(product(range(-2, 3), repeat=2))
UNITS = Leaves.classes({(1, 0): ["m", "km"], (0, 1): ["s", "min", "h"]})


@fold(physics, domain=DIMENSIONS, leaves={"UNIT": UNITS})
def dimension(node):
    match node:
        case physics.ast.Quantity(_, unit):
            return unit
        case physics.ast.Add(left, right):
            return left if left == right else refuse("both sides of + must have one dimension")
        case physics.ast.Mul((length, time), (other_length, other_time)):
            powers = (length + other_length, time + other_time)
        case physics.ast.Div((length, time), (other_length, other_time)):
            powers = (length - other_length, time - other_time)
    return powers if powers in DIMENSIONS else refuse("a power may be at most 2")


speed = Constraint(physics, dimension.where({(1, -1)}, why="the result must be a speed"))
