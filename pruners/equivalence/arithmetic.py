"""The paper's language: its grammar, its terms, its rules, and how its expressions are written."""

import re
from collections.abc import Callable, Iterable, Sequence, Set
from importlib.resources import files
from types import MappingProxyType
from typing import Any, TypeVar

from chopchop import Grammar, Space
from chopchop.printing import printed
from chopchop.pruners.equivalence.automaton import LONGEST_QUOTE, ENode
from chopchop.pruners.equivalence.terms import Operand, PatternVariable, TermLanguage, Terms, quoted

GRAMMAR = Grammar(
    files("chopchop.grammars").joinpath("arithmetic.lark").read_text("utf-8"), lexer="basic"
)
Let, Var, Num, Neg = GRAMMAR.ast.Let, GRAMMAR.ast.Var, GRAMMAR.ast.Num, GRAMMAR.ast.Neg

PAPER_RULES = """
a + b => b + a
a * b => b * a
(a + b) + c <=> a + (b + c)
(a * b) * c <=> a * (b * c)
-a <=> 0 - a
a - b => a + -b
a * (b + c) => a * b + a * c
a / b <=> a * (1 / b)
1 / (b * c) <=> (1 / b) * (1 / c)
pow (a - b) 2 => pow (b - a) 2
"""

# The arithmetic is in the conditions, where an overflow only fails to match. The last rule is the
# fold of n * 1, read backward: the one unfolding that adds no new integer.
FOLDING = """
(rewrite (Add (Num ?a) (Num ?b)) (Num ?c) :when ((= ?c (+ ?a ?b))))
(rewrite (Sub (Num ?a) (Num ?b)) (Num ?c) :when ((= ?c (- ?a ?b))))
(rewrite (Mul (Num ?a) (Num ?b)) (Num ?c) :when ((= ?c (* ?a ?b))))
(rule ((= ?n (Num _)) (= ?one (Num 1))) ((union ?n (Mul ?n ?one))))
"""

# What holds under any rules: how a negative integer is written, and the shorthands of egglog files.
NOTATION = """
(rewrite (Num ?a) (Neg (Num ?b)) :when ((< ?a 0) (= ?b (- 0 ?a))))
(birewrite (Pow ?a ?b) (App (App (Var "pow") ?a) ?b))
(birewrite (Sqrt ?a) (App (Var "sqrt") ?a))
"""

# How each operator is written, how tightly it binds, and how tightly its operands must.
_WRITING = MappingProxyType(
    {
        "Add": (0, (0, " + ", 1)),
        "Sub": (0, (0, " - ", 1)),
        "Mul": (1, (1, " * ", 2)),
        "Div": (1, (1, " / ", 2)),
        "App": (2, (2, " ", 4)),
        "Neg": (3, ("-", 3)),
    }
)
_NAME = re.compile("(?!(let|in)$)[A-Za-z_][A-Za-z0-9_]*")


def grammar() -> Grammar:
    """The grammar of the programs of `equivalent_to`: arithmetic with `let` and functions."""
    return GRAMMAR


class Arithmetic(TermLanguage):
    """The paper's language. A term has no `let`: each bound name is replaced by its value."""

    grammar = GRAMMAR
    sort = "Math"
    shorthands = MappingProxyType({name: f'(Var "{name}")' for name in ("pow", "sqrt")})
    constructors = MappingProxyType(
        {
            "Var": ("String",),
            "Num": ("i64",),
            "Numeral": ("String",),  # One that i64 cannot hold as it is written.
            **dict.fromkeys(("Neg", "Sqrt"), ("Math",)),
            **dict.fromkeys(("Add", "Sub", "Mul", "Div", "App", "Pow"), ("Math", "Math")),
        }
    )

    def term(self, tree: Space, terms: Terms, variables: Set[str] = frozenset()) -> Operand:
        scope: dict[str, Operand] = {name: PatternVariable(name) for name in variables}
        program: Any = tree
        while isinstance(program, Let):
            name, value, program = program.children
            scope[name.text] = _expression(value, terms, scope)
        return _expression(program, terms, scope)


def _expression(tree: Any, terms: Terms, scope: dict[str, Operand]) -> Operand:
    order = [tree]
    for node in order:
        if not isinstance(node, Var | Num):
            order += node.children
    found: dict[int, Operand] = {}
    for node in reversed(order):
        match node:
            case Var(name) if name.text in scope:
                found[id(node)] = scope[name.text]
            case Var(name):
                found[id(node)] = terms.add("Var", quoted(name.text))
            case Num(digits) if re.fullmatch("0|[1-9][0-9]{0,17}", digits.text):
                found[id(node)] = terms.add("Num", digits.text)
            case Num(digits):
                found[id(node)] = terms.add("Numeral", quoted(digits.text))
            case _:
                operands = [found[id(child)] for child in node.children]
                found[id(node)] = terms.add(type(node).__name__, *operands)
    return found[id(tree)]


def writable(nodes: Iterable[ENode]) -> Iterable[ENode]:
    """The nodes that a program can hold."""
    for node in nodes:
        match node.constructor, node.operands:
            case "Var", (str(name),) if _NAME.fullmatch(name):
                yield node
            case "Num" | "Numeral", (str(digits),) if re.fullmatch("[0-9]+", digits):
                yield ENode("Num", node.operands, node.state)
            case constructor, _ if constructor in _WRITING:
                yield node


Part = TypeVar("Part")


def written(root: Part, opened: Callable[[Part], str | tuple[str, Sequence[Part]]]) -> str:
    """The text of an expression, cut if long. `opened` gives a part's text, or its make-up."""

    def pieces(placed: tuple[Part, int]) -> list[str | tuple[Part, int]]:
        part, tightness_around = placed
        if isinstance(found := opened(part), str):
            return [found]
        (tightness, layout), parts = _WRITING[found[0]], iter(found[1])
        inside = [each if isinstance(each, str) else (next(parts), each) for each in layout]
        return ["(", *inside, ")"] if tightness < tightness_around else inside

    return printed((root, 0), pieces, LONGEST_QUOTE)
