"""A user's own language: its trees as egglog's terms."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import pairwise
from typing import Any

from chopchop import ChopChopError, Cons, Grammar, Group, Join, Leaf, Nil, Space, Union
from chopchop.pruners.equivalence.sources import GivenText
from chopchop.pruners.equivalence.terms import Operand, PatternVariable, TermLanguage, Terms, quoted
from chopchop.pruners.equivalence.worker import PIECES

# Lower case, so that no constructor of a grammar has these names.
_SORT, LEAF, ABSENT = "tree", "leaf", "absent"
_EGGLOG_SORTS = frozenset(
    {"BigInt", "BigRat", "Map", "MultiSet", "Pair", "PyObject", "Rational", "Set", "String"}
    | {"Unit", "UnstableFn", "Vec"}
)
_TERMINATORS = ('";"', '"."')

Signature = tuple[type[Join], int]
"""A constructor, and a number of children that it can have."""


class AnyLanguage(TermLanguage):
    """A constructor keeps its name. An operand that is always a leaf is a String.

    `grammar` is the user's, or one with the same texts if the user's trees lose an operator.
    """

    sort = _SORT

    def __init__(self, grammar: Grammar, binders: Mapping[str, Sequence[int]] | None) -> None:
        self.grammar = grammar.keeping_operators()
        self._regexes = self.grammar.terminals
        self._operands = _operands(self.grammar.space)
        known = {Cons, Nil, Group, *(shape.constructor for shape in self.grammar.shapes)}
        if any(constructor not in known for constructor, _ in self._operands):
            raise ChopChopError(
                "a rule of this grammar has too many optional items for each of its shapes to be "
                "a term. Give some of them rules of their own"
            )
        arities = Counter(constructor for constructor, _ in self._operands)
        self.names: dict[Signature, str] = {}
        constructors: dict[str, tuple[str, ...]] = {LEAF: ("String", "String"), ABSENT: ()}
        self.numeral_terminals = {n for n, regex in self._regexes.items() if _is_decimal(regex)}
        self.numerals: dict[str, set[int]] = {LEAF: {1}}
        """For each constructor, the operands that are always leaves of terminals for numerals."""
        for (constructor, arity), operands in self._operands.items():
            name = constructor.__name__ + (f"/{arity}" if arities[constructor] > 1 else "")
            while name in _EGGLOG_SORTS or name in constructors:
                name += "_"
            self.names[constructor, arity] = name
            terminals = [_terminals(options) for options in operands]
            constructors[name] = tuple("String" if each else _SORT for each in terminals)
            if numerals := {
                i for i, t in enumerate(terminals) if t and t <= self.numeral_terminals
            }:
                self.numerals[name] = numerals
        self.constructors = constructors
        self.numeric = {name: f"_int_{name}" for name in self.numerals}
        self.binders: dict[str, tuple[int, frozenset[int]]] = {}
        """For each binder, the operand that holds its names, and those in which they are bound."""
        self.holders: dict[str, tuple[int, ...]] = {}
        """For each constructor that stands between a binder and its names: where they are."""
        if binders is not None:
            self._declare(binders, grammar)
        self._spines: dict[str, list[type[Join]]] = {}
        self._mistakable = _mistakable(grammar, self._operands)
        self._operators: set[tuple[str, str]] = set()
        """The terminal and the text of each such operator in the terms so far."""

    def term(
        self,
        tree: Space,
        terms: Terms,
        variables: Set[str] = frozenset(),
        bound: Set[str] = frozenset(),
    ) -> Operand:
        """The `bound` variables stand for a name, and the others for any tree if they can."""
        found: dict[int, Operand] = {}
        for_trees = variables - bound
        for node in reversed(_nodes(tree)):
            if isinstance(node, Leaf) and node.terminal in self._mistakable:
                self._operators.add((quoted(node.terminal), quoted(node.text)))
            if variable := self._variable(node, for_trees):
                found[id(node)] = variable
            elif node is None:
                found[id(node)] = terms.add(ABSENT)
            elif isinstance(node, Leaf):
                found[id(node)] = terms.add(LEAF, quoted(node.terminal), self._text(node, bound))
            else:
                name = self.names[signature(node)]
                operands = [
                    found[id(child)] if sort == _SORT else self._text(child, variables)
                    for child, sort in zip(node.children, self.constructors[name], strict=True)
                ]
                found[id(node)] = terms.add(name, *operands)
        return found[id(tree)]

    def rule(self, sides: Sequence[Space], terms: Terms, variables: Set[str]) -> list[Operand]:
        left, right = sides
        while (
            isinstance(left, Join)
            and isinstance(right, Join)
            and signature(left) == signature(right)
            and self._only_wraps(left)
            and self._only_wraps(right)
        ):
            left, right = left.children[0], right.children[0]
        bound = {name for side in sides for name in self._bound_in(side)} & set(variables)
        return [self.term(side, terms, variables, bound) for side in (left, right)]

    def operator_leaves(self) -> list[str]:
        """The terms that `guard` compares with. egglog must hold them, or no guard would."""
        return [f"({LEAF} {terminal} {text})" for terminal, text in sorted(self._operators)]

    def guard(self, variables: Set[PatternVariable]) -> str:
        """Facts which say that no variable is an operator. Ask after the last call of `term`."""
        texts = sorted({text for _, text in self._operators})
        return " ".join(
            f"(!= {variable} {operator})"
            for variable in sorted(variables)
            for operator in (texts if variable.is_text else self.operator_leaves())
        )

    def check_terminals(self, source: GivenText) -> None:
        """Raises if an egglog text has a `(leaf "NAME" ...)` whose terminal the grammar lacks."""
        pieces = [piece for piece in PIECES.finditer(source.text) if piece[0][0] != ";"]
        for before, piece in pairwise(pieces):
            if before[0] == LEAF and piece[0][0] == '"' and piece[0][1:-1] not in self._regexes:
                known = ", ".join(sorted(self._regexes))
                raise source.error(piece.start(), f"{piece[0]} is no terminal. There are: {known}")

    def _only_wraps(self, node: Join) -> bool:
        """Whether the node is there only because a side of a rule was parsed as a whole program.

        A rule about `a + b` is not about the chain of `a` and `b`, which `a * b` has too.
        """
        if self.constructors[self.names[signature(node)]] != (_SORT,):
            return False
        if isinstance(node.children[0], Cons | Nil | Group):
            return False
        return type(node) in self._spine("a") or (
            type(node).__name__ == "Start"
            and all(
                shape.spelling[:1] == (0,) and set(shape.spelling[1:]) <= set(_TERMINATORS)
                for shape in self.grammar.shapes
                if shape.constructor is type(node) and len(shape.children) == 1
            )
        )

    def _text(self, leaf: Leaf, variables: Set[str]) -> Operand:
        if self._names_variable(leaf, variables):
            return PatternVariable(leaf.text, is_text=True)
        return quoted(leaf.text)

    def _names_variable(self, leaf: Leaf, variables: Set[str]) -> bool:
        """A keyword, such as the `x` of `2 x 3`, is no variable."""
        return leaf.text in variables and self._regexes[leaf.terminal] != leaf.text

    def _variable(self, node: Any, variables: Set[str]) -> PatternVariable | None:
        """A tree is a variable if it is what the variable's name parses to, as `Var("a")` is."""
        wrappers = []
        while variables and isinstance(node, Join) and len(node.children) == 1:
            wrappers.append(type(node))
            node = node.children[0]
        if not isinstance(node, Leaf) or not self._names_variable(node, variables):
            return None
        if wrappers and self._spine(node.text)[-len(wrappers) :] != wrappers:
            return None
        return PatternVariable(node.text)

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

    def _bound_in(self, tree: Space) -> Iterator[str]:
        todo = [
            node.children[self.binders[name][0]]
            for node in _nodes(tree)
            if isinstance(node, Join) and (name := self.names[signature(node)]) in self.binders
        ]
        for node in todo:
            if isinstance(node, Leaf):
                yield node.text
            elif node is not None:
                todo += [node.children[i] for i in self.holders[self.names[signature(node)]]]

    def _declare(self, binders: Mapping[str, Sequence[int]], original: Grammar) -> None:
        example = 'as in {"Let": (0, 2)}, where child 0 is a name that is bound in child 2'
        if not isinstance(binders, Mapping):
            raise ChopChopError(f"binders is a mapping, {example}")
        for key, children in binders.items():
            name = getattr(key, "__name__", str(key))
            getattr(original.ast, name)  # This raises the error for an unknown name.
            if not (
                isinstance(children, Sequence)
                and all(type(child) is int and child >= 0 for child in children)
                and len(set(children)) == len(children) >= 2
            ):
                raise ChopChopError(f"binders[{name!r}] must be different numbers, {example}")
            arities = _arities(original, name)
            if len(arities) != 1 or max(children) >= max(arities):
                shapes = [str(s) for s in original.shapes if s.constructor.__name__ == name]
                raise ChopChopError(
                    f"binders[{name!r}] is {children!r}, but a binder needs one number of "
                    f"children, and these count from 0. Its shapes: {'; '.join(shapes) or 'none'}"
                )
            if _arities(self.grammar, name) != arities:
                raise ChopChopError(
                    f"the binder {name} is written with punctuation that tells two trees apart, "
                    "there or elsewhere in the grammar. Give each such alternative its own alias"
                )
            binder = getattr(self.grammar.ast, name), max(arities)
            self.binders[self.names[binder]] = children[0], frozenset(children[1:])
            self._find_holders(binder, children[0])

    def _find_holders(self, binder: Signature, index: int) -> None:
        """The names are the child itself, each element of a chain, or a node's first child."""
        todo = list(self._operands[binder][index])
        seen = set(todo)
        for node in todo:
            if isinstance(node, Join):
                places = tuple(range(len(node.children)))[: 2 if isinstance(node, Cons) else 1]
                if self.names[signature(node)] in self.binders:
                    raise ChopChopError(
                        f"child {index} of the binder {binder[0].__name__} must hold its names, "
                        "but can be a whole expression"
                    )
                self.holders[self.names[signature(node)]] = places
                for place in places:
                    todo += (new := set(_alternatives(node.children[place])) - seen)
                    seen |= new


def signature(join: Join) -> Signature:
    return type(join), len(join.children)


def _arities(grammar: Grammar, name: str) -> set[int]:
    return {len(shape.children) for shape in grammar.shapes if shape.constructor.__name__ == name}


def _mistakable(original: Grammar, operands: dict[Signature, list[set[Space | None]]]) -> set[str]:
    """The operators that are kept where an operand can stand, as in `e: e e | "-" e`."""
    if original.keeping_operators() is original:
        return set()
    columns = [options for each in _operands(original.space).values() for options in each]
    users_own = {leaf.terminal for each in columns for leaf in each if isinstance(leaf, Leaf)}
    found: set[str] = set()
    for options in (options for each in operands.values() for options in each):
        kept = [o for o in options if isinstance(o, Leaf) and o.terminal not in users_own]
        if len(kept) < len(options):
            found.update(leaf.terminal for leaf in kept)
    return found


def _is_decimal(regex: str) -> bool:
    """Whether a terminal is for decimal numerals, and not for names or for another base."""

    def matches(*texts: str) -> bool:
        return any(re.fullmatch(regex, text) for text in texts)

    is_other_base = matches("f", "F", "1f", "1F") or (matches("11") and not matches("19", "99"))
    return matches(*"0123456789", "11", "111", "1111") and not is_other_base


def _terminals(options: Set[Space | None]) -> set[str]:
    """The terminals of an operand that is always a leaf. For any other, none."""
    leaves = [option for option in options if isinstance(option, Leaf)]
    return {leaf.terminal for leaf in leaves} if len(leaves) == len(options) else set()


def _nodes(tree: Space) -> list[Any]:
    """Every node of a finished tree, each before its children."""
    order: list[Any] = [tree]
    for node in order:
        order += node.children if isinstance(node, Join) else ()
    return order


def _alternatives(space: Space | None) -> Iterator[Space | None]:
    todo, seen = [space], {space}
    for each in todo:
        if isinstance(each, Union):
            todo += [option for option in each.alternatives if option not in seen]
            seen.update(each.alternatives)
        else:
            yield each


def _operands(space: Space) -> dict[Signature, list[set[Space | None]]]:
    """For each constructor in a space, the nodes that can be each of its children."""
    found: dict[Signature, dict[int, set[Space | None]]] = {}
    todo, seen = [space], {space}
    for each in todo:
        if isinstance(each, Join):
            operands = found.setdefault(signature(each), defaultdict(set))
            for index, child in enumerate(each.children):
                operands[index].update(_alternatives(child))
        for part in getattr(each, "alternatives" if isinstance(each, Union) else "children", ()):
            if part not in seen:
                seen.add(part)
                todo.append(part)
    return {key: list(operands.values()) for key, operands in found.items()}
