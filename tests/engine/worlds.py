"""Random grammars and pruners, with a brute-force account of them that shares no code with ours.

A tree here is a digit string, `None`, or `(alias, *children)`. A pruner is a table: in each state,
a constructor has alternatives that give each child a state. A row may also watch one child, or the
node itself, and drop alternatives once it is finished, which keeps the law of waiting.
"""

from dataclasses import dataclass
from itertools import product

from hypothesis import strategies as st

from chopchop import EMPTY, Grammar, Leaf, done, pruner, union

LONGEST = 4
ALPHABET = "ab01"
STATES = range(3)
DIGITS = [{"0"}, {"1"}, {"0", "1"}, {"0", "1"}, set()]


@dataclass
class World:
    rules: list
    """(head, symbols, alias). Without an alias the one child is the tree. `[D]` may be absent."""

    @property
    def source(self):
        lines = ['D: "0" | "1"']
        for head in dict.fromkeys(head for head, _, _ in self.rules):
            options = [
                " ".join(f'"{s}"' if s in "ab" else s for s in symbols)
                + (f" -> {alias}" * bool(alias))
                for h, symbols, alias in self.rules
                if h == head
            ]
            lines.append(f"?{head}: " + "\n | ".join(options))
        return "\n".join(lines)

    def grammar(self):
        return Grammar(self.source, start="x")

    def parses(self):
        """Every (text, tree) up to `LONGEST`, or `None` if there are too many to list."""
        found = {s: {(s, ())} for s in "ab"} | {head: set() for head in "xyz"}
        found["D"] = {(digit, (digit,)) for digit in "01"}
        found["[D]"] = found["D"] | {("", (None,))}
        for _ in range(16):
            size = sum(map(len, found.values()))
            for head, symbols, alias in self.rules:
                partial = {("", ())}
                for symbol in symbols:
                    pairs = product(partial, found[symbol])
                    partial = {(a + b, x + y) for (a, x), (b, y) in pairs if len(a + b) <= LONGEST}
                    if len(partial) > 400:
                        return None
                found[head] |= {(text, ((alias, *c),) if alias else c) for text, c in partial}
            if size == sum(map(len, found.values())):
                return {(text, tree) for text, (tree,) in found["x"]}
        return None


@st.composite
def worlds(draw):
    heads = "xyz"[: draw(st.integers(1, 3))]
    symbols = st.lists(st.sampled_from([*heads, *heads, "a", "b", "D", "D"]), max_size=3)
    rules = []
    for head in heads:
        base = draw(st.sampled_from([("D",), ("a",), (), ("b", "[D]")]))
        for body in dict.fromkeys([base, *map(tuple, draw(st.lists(symbols, max_size=3)))]):
            width = sum(symbol not in "ab" for symbol in body)
            inline = width == 1 and "[D]" not in body and draw(st.booleans())
            rules.append((head, body, None if inline else f"{draw(st.sampled_from('pq'))}{width}"))
    return World(rules)


@dataclass
class Table:
    rows: dict
    """(state, alias) to (alternatives, watched, the alternatives kept for each parity)."""
    digits: list

    def holds(self, tree, state=0):
        if tree is None:
            return True
        if isinstance(tree, str):
            return tree in self.digits[state]
        alternatives, watched, kept = self.rows[state, tree[0]]
        subject = tree if watched == "self" else None if watched is None else tree[1 + watched]
        if subject is not None:
            alternatives = kept[repr(subject).count("'1'") % 2]
        return any(all(map(self.holds, tree[1:], states)) for states in alternatives)

    def as_pruner(self):
        @pruner
        def table(node, state):
            if isinstance(node, Leaf):
                return node.among(self.digits[state])
            alternatives, watched, kept = self.rows[state, type(node).__name__.lower()]
            if watched is not None:
                subject = done(node if watched == "self" else node.children[watched])
                if subject is not None:
                    alternatives = kept[repr(subject).count("'1'") % 2]
            options = [type(node)(*map(table, node.children, states)) for states in alternatives]
            return union(*options) if options else EMPTY

        return lambda space: table(space, 0)


@st.composite
def tables(draw, waits):
    rng = draw(st.randoms(use_true_random=True))
    rows = {}
    for state, letter, width in product(STATES, "pq", range(4)):
        count = rng.choice([0, 1, 1, 1, 1, 2, 2, 3])
        alternatives = [tuple(rng.choices(STATES, k=width)) for _ in range(count)]
        watched = rng.choice([None, "self", *range(width), *range(width)]) if waits else None
        kept = [[a for a in alternatives if rng.random() < 0.75] for _ in range(2)]
        rows[state, f"{letter}{width}"] = (alternatives, watched, kept)
    return Table(rows, rng.choices(DIGITS, k=len(STATES)))


def texts(longest=LONGEST):
    return ["".join(t) for n in range(longest + 1) for t in product(ALPHABET, repeat=n)]
