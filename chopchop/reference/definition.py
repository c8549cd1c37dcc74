"""The definition of pruning: a forest, narrowed from the root, with emptiness as a least fixpoint.

Its cost grows with the text. It is what `Constraint.space` shows, what `explain` reads reasons
from, and the oracle of the demand engine.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import product, tee
from math import prod
from typing import Any

from chopchop.automata.states import State
from chopchop.automata.texts import ANYTHING
from chopchop.reference.chart import Chart, Forest, Lexeme, Pack, Part
from chopchop.space.demands import NOTHING, Demand
from chopchop.space.narrowings import Narrowing
from chopchop.space.nodes import Join, Leaf, LeafReason, Reason, Root, Space, Tree, Union
from chopchop.space.solver import inhabited
from chopchop.space.store import Outcome, Store
from chopchop.space.visit import WHOLE
from chopchop.syntax.lexer import LexerState
from chopchop.syntax.rules import IGNORED, Nonterminal, Terminal
from chopchop.syntax.spelling import Speller
from chopchop.syntax.tables import GrammarTables


def definition(tables: GrammarTables, store: Store) -> tuple[Chart, Pruning]:
    """An empty chart for a grammar, and the pruning of that chart's forests."""
    lexer = tables.lexer()
    chart = Chart(tables.root, lexer, tables.terminals, store.limits)
    return chart, Pruning(store, Speller(lexer, store.limits))


class Pruned(Union):
    """The trees of `part` that survive `demand`. Its alternatives are found lazily."""

    __slots__ = ("_found", "demand", "part", "pruning", "reasons")

    def __init__(self, pruning: Pruning, part: Part, demand: Demand) -> None:
        self.pruning, self.part, self.demand = pruning, part, demand
        self.reasons: list[Reason] = []
        self._found: tuple[Space, ...] | None = None

    @property
    def alternatives(self) -> tuple[Space, ...]:
        if self._found is None:
            with self.pruning.store.lock:
                self._found = tuple(self.pruning.alternatives(self))
        return self._found

    @property
    def is_empty(self) -> bool:
        with self.pruning.store.lock:
            return not self.pruning.inhabited(self)

    def trees(self) -> Iterator[Tree]:
        """The finished trees in this space, roughly from small to large. There may be no last."""
        return self.pruning.trees(self)

    def kept_reason(self, why: LeafReason) -> LeafReason:
        return None

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        store = self.pruning.store
        demand = store.demands.meet(self.demand, store.demands.call(narrowing, arguments))
        return self.pruning.of(self.part, demand)

    def finished_tree(self) -> Tree | None:
        return None

    def __repr__(self) -> str:
        return f"<space of {'a text' if isinstance(self.part, Forest) else self.part}>"


class OpenLeaf(Leaf):
    """The texts of a terminal that start with what is `written`, and meet the `restrictions`."""

    __slots__ = ("_part", "pruning", "restrictions", "written")

    def __init__(self, pruning: Pruning, part: Lexeme | Terminal, restrictions: Demand) -> None:
        super().__init__((part.terminal if isinstance(part, Lexeme) else part).name)
        self.pruning, self._part, self.restrictions = pruning, part, restrictions
        self.written = part.text if isinstance(part, Lexeme) else b""

    def texts(self) -> Iterator[bytes]:
        speller, part = self.pruning.speller, self._part
        state = self.pruning.store.demands.automaton(self.restrictions).run(self.written)
        if state and isinstance(part, Terminal):
            yield from speller.whole_texts(part, state)
        elif state and isinstance(part, Lexeme) and part.lexer_state:
            yield from (
                part.text + rest for rest in speller.rests(part.lexer_state, part.terminal, state)
            )
        elif state and state.accepting:
            yield self.written

    @property
    def is_empty(self) -> bool:
        return next(self.texts(), None) is None

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        return self.pruning.of(self._part, self.restrictions).narrowed_by(narrowing, arguments)


class Pruning:
    """Makes the pruned space of each part of a forest under each demand, once.

    A grammar's forest is cyclic, as in `sum: sum "+" lit`. Pruning the inner `sum` under the same
    demand as the outer one gives the same object, so the pruned space is cyclic too, and finite.
    """

    def __init__(self, store: Store, speller: Speller) -> None:
        self.store, self.speller = store, speller
        self._spaces: dict[Part, dict[Demand, Pruned]] = defaultdict(dict)
        self._verdicts: dict[Pruned, bool] = {}
        self._parses: dict[Part, dict[Tree, None]] = defaultdict(dict)
        self._parts: dict[Tree, Forest | Lexeme] = {}

    def of(self, part: Part, demand: Demand = NOTHING) -> Pruned:
        spaces = self._spaces[part]
        if demand not in spaces:
            if len(spaces) > self.store.limits.demands:
                raise self.store.demands.too_many(spaces)
            spaces[demand] = Pruned(self, part, demand)
        return spaces[demand]

    def followers(self, lexer_state: LexerState) -> int:
        """The terminals that can come next if the lexeme in `lexer_state` is ignored text."""
        speller = self.speller
        if not speller.fits(lexer_state, IGNORED, State(ANYTHING, {})):
            return 0
        return ~speller.lexer.picky | speller.followers(lexer_state)

    def alternatives(self, space: Pruned) -> Iterator[Space]:
        """One step of pruning: a node for each rule of the part and each answer of the pruners."""
        part, demand, store = space.part, space.demand, self.store
        if isinstance(part, Lexeme | Terminal):
            terminal = part.terminal if isinstance(part, Lexeme) else part
            whole = None
            if isinstance(part, Lexeme) and not part.lexer_state:
                whole = store.leaf(terminal.name, part.text)
            outcome = store.outcome(demand, store.partial(terminal.name), whole)
            space.reasons += outcome.reasons
            for wants in outcome.alternatives:
                survives = whole and store.meets(whole, wants)
                yield whole if whole and survives else OpenLeaf(self, part, wants[0])
            return
        for pack in _packs(part):
            if pack.rule.shape is None:
                yield self.of(pack.parts[0], demand)
                continue
            constructor = pack.rule.shape[0]
            finished = isinstance(part, Forest) and part.finished
            for parts, outcome in self._outcomes(pack, demand, finished):
                space.reasons += outcome.reasons
                for wants in outcome.alternatives:
                    pairs = zip(pack.rule.placed(parts), wants, strict=True)
                    children = [child and self.of(child, want) for child, want in pairs]
                    yield children[0] if constructor is Root else constructor(*children)

    def _outcomes(
        self, pack: Pack, demand: Demand, finished: bool
    ) -> Iterator[tuple[tuple[Part, ...], Outcome]]:
        """The pruners' answers for one use of a rule, each with the children that it holds for.

        There is one answer, unless `done` asks about finished children. Then there is one for each
        way to parse them.
        """
        rule, parts, count = pack
        assert rule.shape is not None
        outcome = self.store.outcome(demand, self.store.partial(rule.shape))
        askable = (2 << len(rule.placed(parts[:count]))) - 2 | (WHOLE if finished else 0)
        if not outcome.waiting & askable:
            yield parts, outcome
            return
        for trees in self._choices([self._parses_of(part) for part in parts[:count]]):
            node = self.store.partial(rule.shape, trees)
            whole = self.store.finished(node) if finished else None
            chosen = tuple(self._parts[tree] for tree in trees)
            yield chosen + parts[count:], self.store.outcome(demand, node, whole)

    def _choices(self, parses: Sequence[dict[Tree, None]]) -> Iterator[tuple[Tree, ...]]:
        self._count_parses(prod(map(len, parses)))
        return product(*parses)

    def _count_parses(self, count: int) -> None:
        if count > self.store.limits.parses:
            raise self.store.limits.exceeded("parses", "parses of one part of the text")

    def _parses_of(self, root: Part) -> dict[Tree, None]:
        """Every tree of a finished part. A cyclic forest is passed over until nothing is added."""
        order, cyclic = _children_first(root, self._parses)
        grown = True
        while grown:
            grown = False
            for part in order:
                before = len(self._parses[part])
                self._add_parses(part)
                self._count_parses(len(self._parses[part]))
                grown |= cyclic and len(self._parses[part]) > before
        return self._parses[root]

    def _add_parses(self, part: Part) -> None:
        found = self._parses[part]
        if isinstance(part, Lexeme):
            found[leaf := self.store.leaf(part.terminal.name, part.text)] = None
            self._parts[leaf] = part
            return
        for rule, parts, count in _packs(part):
            for trees in self._choices([self._parses[child] for child in parts]):
                tree = (
                    self.store.join(rule.shape[0], rule.placed(trees)) if rule.shape else trees[0]
                )
                found[tree] = None
                if tree not in self._parts:
                    single = self._parts[tree] = Forest(finished=True)
                    single.packs[Pack(rule, tuple(self._parts[t] for t in trees), count)] = None
                    self._parses[single][tree] = None

    def inhabited(self, space: Pruned) -> bool:
        if space not in self._verdicts:
            inhabited(space, _ways, self._verdicts, lambda opened: None)
        return self._verdicts[space]

    def trees(self, root: Pruned) -> Iterator[Tree]:
        """Enumerates a space breadth first.

        An entry of the queue holds the nodes chosen so far, in preorder, and the spaces from which
        the rest must still be chosen.
        """
        seen = set()
        queue: deque[tuple[tuple[Any, ...], tuple[Any, ...]]] = deque([((), (root,))])
        fruitless = 0
        while queue:
            chosen, todo = queue.popleft()
            fruitless += 1
            if fruitless > self.store.limits.work:
                raise self.store.limits.exceeded("work", "steps in looking for the next tree")
            with self.store.lock:
                if todo:
                    queue += [
                        (chosen + more, rest + todo[1:]) for more, rest in self._steps(todo[0])
                    ]
                    continue
                tree = self._built(chosen)
                wrapped = isinstance(root.part, Forest) and _is_root(root.part)
                subject = self.store.join(Root, (tree,)) if wrapped else tree
                if tree in seen or not self.store.survives(subject, root.demand):
                    continue
            seen.add(tree)
            fruitless = 0
            yield tree

    def _steps(self, space: Any) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
        """Each way to take one step into a space: the nodes it adds, and the spaces it opens."""
        if isinstance(space, Pruned):
            yield from (((), (option,)) for option in space.alternatives if not option.is_empty)
        elif isinstance(space, OpenLeaf):
            yield (), ((space.terminal, tee(space.texts(), 1)[0]),)
        elif isinstance(space, tuple):
            terminal, texts = space[0], copy(space[1])
            if (text := next(texts, None)) is not None:
                yield (self.store.leaf(terminal, text),), ()
                yield (), ((terminal, texts),)
        else:
            yield (space,), space.children if isinstance(space, Join) else ()

    def _built(self, preorder: tuple[Any, ...]) -> Tree:
        stack: list[Any] = []
        for node in reversed(preorder):
            if isinstance(node, Join):
                node = self.store.join(type(node), tuple(stack.pop() for _ in node.children))
            stack.append(node)
        tree: Tree = stack.pop()
        return tree


def _is_root(forest: Forest) -> bool:
    return any(rule.shape and rule.shape[0] is Root for rule, _, _ in forest.packs)


def _packs(part: Part) -> list[Pack]:
    if isinstance(part, Nonterminal):
        return [Pack(rule, tuple(s for _, s in rule.children_from[0]), 0) for rule in part.flat]
    return list(part.packs) if isinstance(part, Forest) else []


def _ways(space: Pruned) -> Iterator[Sequence[Pruned]]:
    """For the solver: each way to have a member, as the spaces that must then have one too."""
    for option in space.alternatives:
        if isinstance(option, Pruned):
            yield (option,)
        elif isinstance(option, Join):
            yield [child for child in option.children if child is not None]
        elif not option.is_empty:
            yield ()


def _children_first(root: Part, known: dict[Part, dict[Tree, None]]) -> tuple[list[Part], bool]:
    """The parts under `root` without known parses, and whether they hold a cycle."""
    closed: dict[Part, None] = {}
    opened = set()
    cyclic = False
    todo = [(root, False)]
    while todo:
        part, leaving = todo.pop()
        if leaving:
            closed[part] = None
        elif part in opened:
            cyclic |= part not in closed
        elif not known.get(part):
            opened.add(part)
            todo.append((part, True))
            todo += [(child, False) for pack in _packs(part) for child in pack.parts]
    return list(closed), cyclic
