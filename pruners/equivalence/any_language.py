"""A user's own language: its trees as terms, and a pruner that runs the automaton."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from typing import Any

from chopchop import ChopChopError, Grammar, Join, Leaf, Space, Union, pruner, refuse, union
from chopchop.pruners.equivalence.automaton import Automaton, Node
from chopchop.pruners.equivalence.terms import Language, Operand, Terms, Variable, quoted

# Lower case, so that no constructor of a grammar has these names.
_SORT, _LEAF, _ABSENT = "tree", "leaf", "absent"
_EGGLOG_SORTS = frozenset(
    {"BigInt", "BigRat", "Map", "MultiSet", "Pair", "PyObject", "Rational", "Set", "String"}
    | {"Unit", "UnstableFn", "Vec"}
)
_LONGEST_QUOTE = 200

Shape = tuple[type[Join], int]


class AnyLanguage(Language):
    """A constructor keeps its name. An operand that is always a leaf is a String."""

    sort = _SORT

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        operands: dict[Shape, list[bool]] = {}
        for join in _joins(grammar.space):
            is_text = operands.setdefault(_shape(join), [True] * len(join.children))
            for index, child in enumerate(join.children):
                is_text[index] &= all(isinstance(each, Leaf) for each in _alternatives(child))
        shapes = Counter(constructor for constructor, _ in operands)
        self.names: dict[Shape, str] = {}
        constructors: dict[str, tuple[str, ...]] = {_LEAF: ("String", "String"), _ABSENT: ()}
        for (constructor, arity), is_text in operands.items():
            name = constructor.__name__ + (f"/{arity}" if shapes[constructor] > 1 else "")
            while name in _EGGLOG_SORTS or name in constructors:
                name += "_"
            self.names[constructor, arity] = name
            constructors[name] = tuple("String" if each else _SORT for each in is_text)
        self.constructors = constructors
        self._spines: dict[str, list[type[Join]]] = {}

    def term(self, tree: Space, terms: Terms, variables: Set[str] = frozenset()) -> Operand:
        order: list[Any] = [tree]
        for node in order:
            order += node.children if isinstance(node, Join) else ()
        found: dict[int, Operand] = {}
        for node in reversed(order):
            if variable := self._variable(node, variables):
                found[id(node)] = variable
            elif node is None:
                found[id(node)] = terms.add(_ABSENT)
            elif isinstance(node, Leaf):
                found[id(node)] = terms.add(_LEAF, quoted(node.terminal), quoted(node.text))
            else:
                name = self.names[_shape(node)]
                operands = [
                    found[id(child)] if sort == _SORT else _text(child.text, variables)
                    for child, sort in zip(node.children, self.constructors[name], strict=True)
                ]
                found[id(node)] = terms.add(name, *operands)
        return found[id(tree)]

    def sides(self, left: Space, right: Space) -> tuple[Space, Space]:
        """Both sides were parsed as programs, so `start: formula` has wrapped them."""
        wrappers = self._spine("a")
        while (
            isinstance(left, Join)
            and isinstance(right, Join)
            and _shape(left) == _shape(right) == (type(left), 1)
            and (type(left) in wrappers or type(left).__name__ == "Start")
            and self.constructors[self.names[_shape(left)]] == (_SORT,)
        ):
            left, right = left.children[0], right.children[0]
        return left, right

    def _variable(self, node: Any, variables: Set[str]) -> Variable | None:
        """A tree is a variable if it is what the variable's name parses to, as `Var("a")` is."""
        wrappers = []
        while variables and isinstance(node, Join) and len(node.children) == 1:
            wrappers.append(type(node))
            node = node.children[0]
        if not isinstance(node, Leaf) or node.text not in variables:
            return None
        if wrappers and self._spine(node.text)[-len(wrappers) :] != wrappers:
            return None
        return Variable(node.text)

    def _spine(self, name: str) -> list[type[Join]]:
        """The constructors above the leaf, in the program that is only that name."""
        if name not in self._spines:
            spine = self._spines[name] = []
            try:
                node = self.grammar.parse(name)
            except ChopChopError:
                return spine
            while isinstance(node, Join) and len(node.children) == 1:
                spine.append(type(node))
                node = node.children[0]
        return self._spines[name]


def _text(text: str, variables: Set[str]) -> Operand:
    return Variable(text, is_text=True) if text in variables else quoted(text)


def _shape(join: Join) -> Shape:
    return type(join), len(join.children)


def _alternatives(space: Space | None) -> Iterator[Space | None]:
    todo, seen = [space], {space}
    for each in todo:
        if isinstance(each, Union):
            todo += [option for option in each.alternatives if option not in seen]
            seen.update(each.alternatives)
        else:
            yield each


def _joins(space: Space) -> Iterator[Join]:
    todo, seen = [space], {space}
    for each in todo:
        if isinstance(each, Join):
            yield each
        for part in getattr(each, "alternatives" if isinstance(each, Union) else "children", ()):
            if part not in seen:
                seen.add(part)
                todo.append(part)


class Classes:
    """The automaton, indexed as the pruner reads it."""

    def __init__(self, automaton: Automaton, language: AnyLanguage) -> None:
        self.automaton, self.names = automaton, language.names
        self._nodes = defaultdict(list)
        for nodes in automaton.nodes:
            for node in nodes:
                self._nodes[node.constructor, node.state].append(node)

    def nodes(self, constructor: str, state: int) -> list[Node]:
        return self._nodes.get((constructor, state), [])

    def why(self, text: str, state: int) -> str:
        return (
            f"{text} cannot be right here in a program equal to the reference. "
            f"One tree that could be is {self._example(state)}"
        )

    def _example(self, state: int) -> str:
        text = ""
        todo: list[int | str] = [state]
        while todo and len(text) < _LONGEST_QUOTE:
            if isinstance(piece := todo.pop(), str):
                text += piece
                continue
            node = self.automaton.smallest[piece]
            name, operands = node.constructor, node.operands
            if name in (_LEAF, _ABSENT):
                text += repr(operands[1] if operands else None)
                continue
            parts = [each if isinstance(each, int) else repr(each) for each in operands]
            todo += [")", *[each for part in reversed(parts) for each in (part, ", ")][:-1]]
            text += f"{name.partition('/')[0].rstrip('_')}("
        return f"{text}..." if todo else text


@pruner
def member(node: Join | Leaf, classes: Classes, state: int) -> Space:
    """A tree is in a class that has a node with its constructor and its children's classes."""
    if isinstance(node, Leaf):
        leaves = (each.operands for each in classes.nodes(_LEAF, state))
        texts = {str(text) for terminal, text in leaves if terminal == node.terminal}
        return node.among(texts, why=lambda text: classes.why(repr(text), state))

    def narrowed(child: Any, operand: int | str) -> Any:
        if isinstance(operand, str):
            return child.among({operand}, why=lambda text: classes.why(repr(text), state))
        return member(child, classes, operand)

    alternatives = [
        type(node)(*map(narrowed, node.children, move.operands))
        for move in classes.nodes(classes.names[_shape(node)], state)
        if all(
            child is not None or (isinstance(operand, int) and classes.nodes(_ABSENT, operand))
            for child, operand in zip(node.children, move.operands, strict=True)
        )
    ]
    if not alternatives:
        return refuse(lambda: classes.why(f"{type(node).__name__}(...)", state))
    return union(*alternatives)  # type: ignore[no-any-return]
