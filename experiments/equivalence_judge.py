"""Whether a whole program equals a reference, decided without the engine or the pruner.

Lark parses both programs. They are evaluated at random points of a prime field, and then put in
one e-graph under the paper's rules. Only the grammar's file is shared with the constraint.
"""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

import lark

from chopchop.errors import ChopChopError

# In a field this large, two different programs all but never agree at even one random point.
_PRIME = 2**61 - 1
_POINTS = 3
# The bounds on the judge's e-graph, for references on which the rules never saturate.
_ROUNDS = 12
_NODES = 5_000

# The paper's rules. Folding is a condition, so that an overflow only fails to match.
_RULES = """
(datatype Math (Num i64) (Var String) (Neg Math)
  (Add Math Math) (Sub Math Math) (Mul Math Math) (Div Math Math) (App Math Math))
(rewrite (Add a b) (Add b a))
(rewrite (Mul a b) (Mul b a))
(birewrite (Add (Add a b) c) (Add a (Add b c)))
(birewrite (Mul (Mul a b) c) (Mul a (Mul b c)))
(rewrite (Add (Num a) (Num b)) (Num c) :when ((= c (+ a b))))
(rewrite (Sub (Num a) (Num b)) (Num c) :when ((= c (- a b))))
(rewrite (Mul (Num a) (Num b)) (Num c) :when ((= c (* a b))))
(birewrite (Neg a) (Sub (Num 0) a))
(rewrite (Sub a b) (Add a (Neg b)))
(rewrite (Mul a (Add b c)) (Add (Mul a b) (Mul a c)))
(birewrite (Div a b) (Mul a (Div (Num 1) b)))
(birewrite (Div (Num 1) (Mul b c)) (Mul (Div (Num 1) b) (Div (Num 1) c)))
(rewrite (App (App (Var "pow") (Sub a b)) (Num 2)) (App (App (Var "pow") (Sub b a)) (Num 2)))
"""

Reason = Literal["equivalent", "not derived", "different value", "redefines a name", "syntax error"]


@dataclass(frozen=True, slots=True)
class Comparison:
    reason: Reason
    unused_binding: bool = False

    @property
    def equivalent(self) -> bool:
        """The paper's success: the rules make the two programs equal."""
        return self.reason == "equivalent"

    @property
    def same_value(self) -> bool:
        return self.reason in ("equivalent", "not derived")


@dataclass(frozen=True, slots=True)
class _FlatProgram:
    steps: list[tuple[str, str, list[int]]]
    """Operator, a leaf's text, and the earlier steps that are its operands. Dead code is gone."""
    free: set[str]
    bound: list[str]
    unused_binding: bool


class Judge:
    """Judges programs against one reference."""

    def __init__(self, reference: str) -> None:
        text = files("chopchop.grammars").joinpath("arithmetic.lark").read_text("utf-8")
        self._parser = lark.Lark(text, parser="lalr", lexer="basic")
        try:
            self._reference = _flatten(self._parser.parse(reference))
        except lark.UnexpectedInput as error:
            raise ChopChopError(f"the reference does not parse: {error}") from None
        self._values = _values(self._reference)

    def __call__(self, program: str) -> Comparison:
        try:
            flat = _flatten(self._parser.parse(program))
        except lark.UnexpectedInput:
            return Comparison("syntax error")
        reason: Reason
        if _values(flat) != self._values:
            reason = "different value"
        elif len(set(flat.bound) - self._reference.free) < len(flat.bound):
            reason = "redefines a name"
        else:
            reason = "equivalent" if _derivable(self._reference, flat) else "not derived"
        return Comparison(reason, flat.unused_binding)

    def same_value(self, program: str) -> bool:
        """Whether the program parses and has the reference's value. This builds no e-graph."""
        try:
            return _values(_flatten(self._parser.parse(program))) == self._values
        except lark.UnexpectedInput:
            return False


def _flatten(tree: lark.Tree[lark.Token]) -> _FlatProgram:
    steps: list[tuple[str, str, list[int]]] = []
    bindings: list[tuple[str, int]] = []
    scope: dict[str, int] = {}
    free: set[str] = set()

    def add(expression: lark.Tree[lark.Token]) -> None:
        place: dict[int, int] = {}
        for node in expression.iter_subtrees():
            operator, first = str(node.data).title(), node.children[0]
            if isinstance(first, lark.Tree):
                steps.append((operator, "", [place[id(child)] for child in node.children]))
            elif first in scope:
                steps.append(("Same", "", [scope[first]]))
            else:
                steps.append((operator, str(first), []))
                if operator == "Var":
                    free.add(str(first))
            place[id(node)] = len(steps) - 1

    while tree.data == "let":
        name, value, rest = tree.children
        assert isinstance(value, lark.Tree) and isinstance(rest, lark.Tree)
        add(value)
        scope[str(name)] = len(steps) - 1
        bindings.append((str(name), len(steps) - 1))
        tree = rest
    add(tree)

    live = {len(steps) - 1}
    for index in reversed(range(len(steps))):
        if index in live:
            live.update(steps[index][2])
    moved = {old: new for new, old in enumerate(sorted(live))}
    return _FlatProgram(
        [(*steps[old][:2], [moved[operand] for operand in steps[old][2]]) for old in moved],
        free,
        [name for name, _ in bindings],
        any(step not in live for _, step in bindings),
    )


def _values(program: _FlatProgram) -> list[int]:
    return [_evaluate(program, point) for point in range(_POINTS)]


def _evaluate(program: _FlatProgram, point: int) -> int:
    """Names and functions are random, except that `pow x 2` is x * x. 1 / 0 is 0."""

    def random(*key: object) -> int:
        return int.from_bytes(hashlib.sha256(repr((point, key)).encode()).digest()) % _PRIME

    power = random("pow")
    bases: dict[int, int] = {}
    values: list[int] = []
    for operator, text, operands in program.steps:
        match operator, [values[operand] for operand in operands]:
            case "Var", _:
                value = random(text)
            case "Num", _:
                value = 0
                for digit in text:
                    value = (value * 10 + int(digit)) % _PRIME
            case "Same", [a]:
                value = a
            case "Neg", [a]:
                value = -a
            case "Add", [a, b]:
                value = a + b
            case "Sub", [a, b]:
                value = a - b
            case "Mul", [a, b]:
                value = a * b
            case "Div", [a, b]:
                value = a * pow(b, _PRIME - 2, _PRIME)
            case "App", [function, 2] if function in bases:
                value = bases[function] ** 2
            case "App", [function, argument]:
                value = random(function, argument)
                if function == power:
                    bases[value] = argument
        values.append(value % _PRIME)
    return values[-1]


def _derivable(reference: _FlatProgram, program: _FlatProgram) -> bool:
    from egglog import bindings

    graph = bindings.EGraph()

    def run(text: str) -> list[object]:
        return list(graph.run_program(*graph.parse_program(text)))

    run(_RULES + _definition("reference", reference) + _definition("program", program))
    for _ in range(_ROUNDS):
        tables = graph.freeze().functions
        if tables["reference"].rows[0].output == tables["program"].rows[0].output:
            return True
        if sum(len(table.rows) for table in tables.values()) > _NODES:
            break
        run("(run 1)")
    return False


def _definition(name: str, program: _FlatProgram) -> str:
    actions = []
    for index, (operator, text, operands) in enumerate(program.steps):
        if operator == "Num" and len(text) <= 18:
            term = f"(Num {int(text)})"
        elif text:
            term = f'(Var "{text}")'
        elif operator == "Same":
            term = f"s{operands[0]}"
        else:
            term = f"({operator} {' '.join(f's{operand}' for operand in operands)})"
        actions.append(f"(let s{index} {term})")
    return f"""
        (constructor {name} () Math) (ruleset add-{name})
        (rule () ({" ".join(actions)} (union ({name}) s{len(actions) - 1})) :ruleset add-{name})
        (run add-{name} 1)
    """
