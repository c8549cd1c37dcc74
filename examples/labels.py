"""Jumps to labels that may come later, with a guess; and a predicate beside it."""

from chopchop import Constraint, Grammar, guess, predicate, pruner, refuse

grammar = Grammar(r"""
    start: (line ";")*
    ?line: "at" NAME -> label | "go" NAME -> jump | "swap" NAME NAME -> swap
    NAME: /[a-z]+/
    %ignore " "
""", lexer="basic")  # fmt: skip
Label, Jump, Swap = grammar.ast.Label, grammar.ast.Jump, grammar.ast.Swap


@pruner
def label(line, wanted):
    match line:
        case Label(name):
            return Label(name.among([wanted]))
    return refuse("expected a label")


every_jump_lands = guess(
    assumes=lambda line: [line.children[0].text] if isinstance(line, Jump) else [],
    proves=lambda line: [line.children[0].text] if isinstance(line, Label) else [],
    proof=label,
    why=lambda name: f"there is no label {name}",
)


@predicate(Swap)
def swaps_two(swap):
    one, other = swap.children
    return one.text != other.text or refuse("a swap needs two different names")


program = Constraint(grammar, every_jump_lands) & Constraint(grammar, swaps_two)
