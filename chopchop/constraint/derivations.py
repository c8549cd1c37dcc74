"""How a finished tree is derived: by which rules, from which lexemes, and so from which text.

A *derivation* is a finished part of the reference chart, of which only the first pack counts. A
tree from `Grammar.parse` remembers its own. For any other tree, a shortest one is found.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from chopchop.automata.states import State
from chopchop.automata.texts import ANYTHING, Words
from chopchop.errors import ChopChopError
from chopchop.limits import Limits
from chopchop.reference.chart import Forest, Lexeme, Pack, Part
from chopchop.space.nodes import Cons, Join, Leaf, Nil, Tree
from chopchop.space.splicing import Segment, built_by
from chopchop.space.store import Store
from chopchop.syntax.rules import Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.spelling import Speller
from chopchop.syntax.tables import GrammarTables
from chopchop.witness.plans import PlannedLexeme
from chopchop.witness.writing import written_out


class TreeOrigin(NamedTuple):
    """A derivation of a tree, with the text that was parsed if there was one."""

    derivation: Part
    text: bytes | None


def first_pack(forest: Forest) -> Pack:
    """It was made of forests that were there before, so following first packs comes to an end."""
    return next(iter(forest.packs))


def bottom_up(root: Part) -> Iterator[Part]:
    """Each part of a derivation after its own parts, from left to right."""
    todo = [(root, False)]
    while todo:
        part, is_ready = todo.pop()
        if is_ready or not isinstance(part, Forest):
            yield part
        else:
            todo += [(part, True), *[(inner, False) for inner in reversed(first_pack(part).parts)]]


def parsed_tree(root: Part, text: bytes, store: Store) -> Tree:
    """The tree of a derivation. Each subtree gets the `origin` of its first place in the text."""
    stack: list[Tree] = []
    for part in bottom_up(root):
        if isinstance(part, Lexeme):
            tree = store.leaf(part.terminal.name, part.text)
        else:
            assert isinstance(part, Forest)
            rule, parts, _ = first_pack(part)
            trees = tuple([stack.pop() for _ in parts][::-1])
            tree = store.join(rule.shape[0], rule.placed(trees)) if rule.shape else trees[0]
        if not hasattr(tree, "origin"):
            tree.origin = TreeOrigin(part, text)
        stack.append(tree)
    if isinstance(stack[0], Cons | Nil):  # A start rule's chain stands for the brackets too.
        stack[0].origin = TreeOrigin(root, text)
    return stack[0]


_Way = tuple[int, tuple[Part, ...]]
"""The bytes of punctuation in some parts, and those parts."""


class Deriver:
    """Finds derivations of a grammar's trees, and writes them out."""

    def __init__(self, tables: GrammarTables, limits: Limits) -> None:
        self._tables, self._limits = tables, limits
        self._terminals = {terminal.name: terminal for terminal in tables.terminals}
        self._building: dict[type[Join], list[Rule]] = defaultdict(list)
        self._passing: dict[Symbol, list[Rule]] = defaultdict(list)
        """The rules whose tree is that of one of their symbols, such as `?atom: "(" sum ")"`."""
        for head in tables.symbols:
            for rule in head.rules if isinstance(head, Nonterminal) else ():
                if rule.shape:
                    self._building[built_by(rule.shape[0])].append(rule)
                else:
                    self._passing[rule.children_from[0][0][1]].append(rule)

    def origin(self, tree: Tree) -> TreeOrigin:
        if not isinstance(tree, Join | Leaf) or tree.store is None:
            raise ChopChopError(
                f"expected a finished tree, from `parse` or `done`, not {tree!r:.60}"
            )
        if hasattr(tree, "origin"):
            origin: TreeOrigin = tree.origin
            return origin
        found: dict[Tree | None, dict[Symbol, _Way]] = {None: {}}
        todo = [tree]
        while todo:
            children = node.children if isinstance(node := todo[-1], Join) else ()
            if missing := [child for child in children if child not in found]:
                todo += missing
            elif todo.pop() not in found:
                found[node] = self._as_each_symbol(node, [found[child] for child in children])
        if not found[tree]:
            raise ChopChopError(f"{tree!r:.60} is not a tree of this grammar")
        return TreeOrigin(next(iter(found[tree].values()))[1][0], None)

    def _as_each_symbol(self, node: Tree, children: list[dict[Symbol, _Way]]) -> dict[Symbol, _Way]:
        """The node's shortest derivation from each symbol that has one, the shortest first."""
        queue: list[tuple[int, int, Symbol, Part]] = []
        order = count()

        def offer(rule: Rule, way: _Way) -> None:
            heappush(queue, (way[0] + _punctuation(rule), next(order), rule.head, _by(rule, way)))

        if isinstance(node, Leaf) and (terminal := self._terminals.get(node.terminal)):
            queue.append((0, next(order), terminal, Lexeme(terminal, node.text.encode())))
        for rule in self._building[type(node)] if isinstance(node, Join) else ():
            ways = _matches(rule, node.children, children, 0)  # type: ignore[attr-defined]
            if len(children) in ways:
                offer(rule, ways[len(children)])
        found: dict[Symbol, _Way] = {}
        while queue:
            cost, _, symbol, part = heappop(queue)
            if symbol not in found:
                found[symbol] = (cost, (part,))
                for rule in self._passing[symbol]:
                    offer(rule, found[symbol])
        return found

    def text(self, tree: Tree) -> str:
        derivation, text = self.origin(tree)
        if isinstance(derivation, Lexeme):
            return derivation.text.decode()
        assert isinstance(derivation, Forest)
        if text is not None:
            return text[derivation.start : derivation.stop].decode()
        speller, layout = Speller(self._tables.lexer(), self._limits), self._tables.layout
        if not (lexemes := list(_planned(derivation, speller))):
            return ""
        context = layout.fragment if layout else None
        if (text := written_out(lexemes, speller, context, b"", True)) is None:
            raise ChopChopError(f"the lexemes of {tree!r:.60} cannot be written apart")
        return text.decode()


def _punctuation(rule: Rule) -> int:
    return sum(s.cost for s, slot in zip(rule.symbols, rule.slots, strict=True) if slot is None)


def _by(rule: Rule, way: _Way) -> Forest:
    forest = Forest(finished=True)
    forest.packs[Pack(rule, way[1], len(way[1]))] = None
    return forest


def _matches(
    rule: Rule, trees: tuple[Tree | None, ...], found: list[dict[Symbol, _Way]], start: int
) -> dict[int, _Way]:
    """How the rule's children can be `trees[start:stop]`, for each `stop`."""
    assert rule.shape is not None
    symbols = dict(rule.children_from[0])
    ways: dict[int, _Way] = {start: (0, ())}
    for slot in range(len(rule.shape[1])):
        before, ways = ways, {}
        for index, (cost, parts) in before.items():
            for stop, (more, part) in _steps(symbols.get(slot), trees, found, index):
                ways.setdefault(stop, (cost + more, parts + part))
    return ways


def _steps(
    symbol: Symbol | None, trees: tuple[Tree | None, ...], found: list[dict[Symbol, _Way]], at: int
) -> Iterator[tuple[int, _Way]]:
    """The ways for one child of a rule to be the trees from `at` on. A segment may be several."""
    if at < len(trees) and symbol is None and trees[at] is None:
        yield at + 1, (0, ())
    elif at < len(trees) and symbol in found[at]:
        yield at + 1, found[at][symbol]
    elif isinstance(symbol, Nonterminal):
        for rule in symbol.rules:
            if rule.shape is None or built_by(rule.shape[0]) is not Segment:
                break
            for stop, way in _matches(rule, trees, found, at).items():
                yield stop, (way[0] + _punctuation(rule), (_by(rule, way),))


def _planned(root: Part, speller: Speller) -> Iterator[PlannedLexeme]:
    """The lexemes of a derivation. What the tree does not keep gets its shortest text."""
    todo = [root]
    while todo:
        match todo.pop():
            case Lexeme(terminal, text):
                yield PlannedLexeme(terminal, text, State(Words((text,)), {}), None)
            case Terminal() as terminal:
                state = State(ANYTHING, {})
                literal = (terminal.literal or "").encode()
                text = literal or next(speller.whole_texts(terminal, state))
                yield PlannedLexeme(terminal, text, state, None)
            case Nonterminal() as unkept:
                todo += reversed(unkept.flat[0].symbols)
            case Forest() as forest:
                rule, parts, _ = first_pack(forest)
                kept = list(parts)
                for symbol, slot in reversed(list(zip(rule.symbols, rule.slots, strict=True))):
                    todo.append(symbol if slot is None else kept.pop())
