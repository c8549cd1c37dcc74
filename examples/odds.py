"""A first pruner: sums of odd numbers. docs/first-pruner.md explains it."""

from chopchop import Constraint, Grammar, pruner

grammar = Grammar(r"""
    ?start: sum
    ?sum: lit | sum "+" lit -> add
    lit: INT
    %import common.INT
    %ignore " "
""")
Add, Lit = grammar.ast.Add, grammar.ast.Lit


@pruner
def odds(node):
    match node:
        case Lit(digits):
            return Lit(digits.matching("[0-9]*[13579]", why="every number must be odd"))
        case Add(left, right):
            return Add(odds(left), odds(right))


only_odds = Constraint(grammar, odds)


def all_odd(text):
    """The oracle."""
    return all(int(number) % 2 for number in text.split("+"))
