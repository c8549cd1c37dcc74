"""Random texts: derived from a grammar, walked through a constraint, or changed a little."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from chopchop import Constraint, Grammar, Limits, Vocabulary
from chopchop.automata.states import State
from chopchop.automata.texts import ALL_BYTES, ANYTHING
from chopchop.smallest import smallest
from chopchop.syntax.rules import Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.spelling import Speller, representatives

_TEXTS_OF_A_TERMINAL = 4
"""In the vocabulary of a walk."""
_TRIES = 20
"""Random texts that are drawn before giving up on finding one that the grammar accepts."""
_PHRASE = 4
"""The size of the derivation that a change puts into a text."""


def pieces(text: str) -> list[str]:
    """Words, numbers, runs of white space, and single other characters."""
    return re.findall(r"\w+|\s+|.", text, re.DOTALL)


class TextSampler:
    """Draws texts that the grammar alone accepts."""

    def __init__(self, grammar: Grammar) -> None:
        self.syntax = Constraint(grammar)
        self.terminals = [terminal for terminal in grammar.tables.terminals if terminal.cost]
        self._start, self._lexer = grammar.tables.start, grammar.tables.lexer()
        self._layout = grammar.tables.layout
        self._speller, self._free = Speller(self._lexer, Limits()), State(ANYTHING, {})
        self._nonterminals = [s for s in grammar.tables.symbols if isinstance(s, Nonterminal)]
        self._nonterminals.remove(grammar.tables.root)
        self._endings = _ending_rules(self._nonterminals)
        literals = (terminal.literal or "" for terminal in self.terminals)
        self.signs = [literal for literal in literals if re.fullmatch(r"[^\w\s]+", literal)]
        self._builders: dict[str, list[Rule]] = defaultdict(list)
        """For the name of each constructor, the rules that build it."""
        for rule in (rule for head in self._nonterminals for rule in head.rules):
            if rule.shape:
                self._builders[rule.shape[0].__name__].append(rule)

    def text(self, random: Random, size: int) -> str | None:
        """`None` if no derivation's lexemes could be kept apart."""
        for _ in range(_TRIES):
            lexemes = self._lexemes([self._start], random, random.randint(1, size))
            blanks = [" ", ""] if random.random() < 0.8 else ["", " "]
            for separator in (*blanks, *map(bytes.decode, self._speller.separators)):
                if self.syntax.accepts(text := self._joined(lexemes, separator)):
                    return text
        return None

    def _joined(self, lexemes: list[str], separator: str) -> str:
        """Where indentation counts, nothing may be added to it."""
        if self._layout is None:
            return separator.join(lexemes)
        return "".join(word if word[0] == "\n" else word + separator for word in lexemes)

    def changed(
        self, text: str, others: Sequence[str], random: Random, names: Iterable[str] = ()
    ) -> str | None:
        """`text`, with a few pieces replaced by a new phrase, or by a part of one of `others`.

        If some of `names` are constructors, the phrase is often one of those.
        """
        parts = pieces(text)
        rules = [rule for name in sorted(names) for rule in self._builders.get(name, ())]
        is_aimed = bool(rules) and random.random() < 0.5
        for _ in range(_TRIES):
            start = random.randint(0, len(parts))
            stop = start + random.choice([0, 1, 1, 1, 2, 3, random.randint(0, len(parts))])
            match random.randrange(4):
                case _ if is_aimed:
                    phrase = self._lexemes(random.choice(rules).symbols, random, 0, parts)
                    new = random.choice([" ", ""]).join(phrase)
                case 0:
                    phrase = self._lexemes([random.choice(self._nonterminals)], random, _PHRASE)
                    new = random.choice([" ", ""]).join(phrase)
                case 1:
                    new = self.lexeme(random.choice(self.terminals), random) if parts else ""
                case _:
                    donor = random.choice([parts, pieces(random.choice(others))])
                    cut = random.randint(0, len(donor))
                    new = "".join(donor[cut : cut + random.choice([0, 1, 1, 2, 3, 5, 9])])
            result = "".join([*parts[:start], new, *parts[stop:]])
            if result != text and self.syntax.accepts(result):
                return result
        return None

    def lexeme(self, terminal: Terminal, random: Random) -> str:
        """Mostly short and plain, so that names meet again and numbers stay in range."""
        if terminal.literal is not None:
            return terminal.literal
        speller, free, text = self._speller, self._free, b""
        places = [p for p in self._lexer.origins(terminal) if speller.fits(p, terminal, free)]
        place = random.choice(places)
        for _ in range(random.choice([1, 1, 1, 2, 2, 3, 4, 8])):
            moves = [
                (byte, after)
                for byte in representatives(ALL_BYTES, ALL_BYTES)
                if (after := place.step(byte)) and speller.fits(after, terminal, free)
            ]
            if not moves:
                break
            plain = [move for move in moves if 32 <= move[0] < 127] or moves
            byte, place = random.choice(random.choice([plain[:4], plain, plain, plain, moves]))
            text += bytes([byte])
        return (text + (speller.rest(place, terminal, free) or b"")).decode()

    def _is_text_of(self, terminal: Terminal, word: str) -> bool:
        place = next(iter(self._lexer.origins(terminal)), None)
        for byte in word.encode():
            place = place and place.step(byte)
        return place is not None and place.ends_as(terminal)

    def _lexemes(
        self, symbols: Sequence[Symbol], random: Random, size: int, words: Sequence[str] = ()
    ) -> list[str]:
        """A derivation of about `size` rules, which tends to use `words` and its own again."""
        lexemes: list[str] = []
        used: dict[Terminal, list[str]] = defaultdict(list)
        for terminal in self.terminals if words else ():
            if terminal.literal is None:
                used[terminal] = [w for w in dict.fromkeys(words) if self._is_text_of(terminal, w)]
        todo = [(symbol, size) for symbol in reversed(symbols)]
        layout, depth = self._layout, 0
        while todo:
            symbol, size = todo.pop()
            if layout and symbol in (layout.line_break, layout.indent, layout.dedent):
                depth += (symbol is layout.indent) - (symbol is layout.dedent)
                if symbol is not layout.line_break and lexemes and lexemes[-1][0] == "\n":
                    lexemes.pop()
                lexemes.append("\n" + "  " * depth)
                continue
            if isinstance(symbol, Terminal):
                again = used[symbol] and random.random() < 0.5
                lexemes.append(
                    random.choice(used[symbol]) if again else self.lexeme(symbol, random)
                )
                used[symbol].append(lexemes[-1])
                continue
            rule = random.choice(symbol.flat) if size > 0 else self._endings[symbol]
            if size > 3 and not _inner(rule):
                rule = random.choice(symbol.flat)
            share = (size - 1) // max(1, len(_inner(rule)) - random.randrange(2))
            todo += [(inner, share) for inner in reversed(rule.symbols)]
        return lexemes


def _inner(rule: Rule) -> list[Nonterminal]:
    return [symbol for symbol in rule.symbols if isinstance(symbol, Nonterminal)]


def _ending_rules(nonterminals: list[Nonterminal]) -> dict[Nonterminal, Rule]:
    """For each nonterminal, the first rule of its shortest derivation."""
    ways = [(head, _inner(rule), rule) for head in nonterminals for rule in head.flat]

    def built(rule: Rule, parts: list[tuple[int, Rule]]) -> tuple[int, Rule]:
        return 1 + sum(size for size, _ in parts), rule

    return {head: rule for head, (_, rule) in smallest(ways, built).items()}


class MaskWalker:
    """Walks through a constraint's masks, over a vocabulary of lexemes and single bytes."""

    def __init__(
        self, constraint: Constraint, sampler: TextSampler, words: Iterable[str] = ()
    ) -> None:
        weights = {bytes([byte]): 0.02 if 32 <= byte < 127 else 0.0002 for byte in range(256)}
        random = Random(0)
        groups = [
            {sampler.lexeme(terminal, random) for _ in range(_TEXTS_OF_A_TERMINAL)}
            for terminal in sampler.terminals
        ]
        for group in (*groups, set(words)):
            for word in sorted(group):
                for token in (word.encode(), b" " + word.encode()):
                    weights[token] = weights.get(token, 0) + 1 / len(group)
        self._constraint = constraint
        self._vocabulary = Vocabulary([*weights, None], [len(weights)])
        self._weights = np.array([*weights.values(), 0])

    def prefix(
        self, random: Random, size: int, watch: Callable[[], object] = lambda: None, start: str = ""
    ) -> str | None:
        """A realizable prefix that begins with `start`, if any. `watch` is called at each step."""
        if not self._constraint.realizable(start):
            return None
        matcher, text = self._constraint.matcher(self._vocabulary, prefix=start), start
        for _ in range(random.randint(0, size)):
            watch()
            weights = self._weights * matcher.mask()
            if not weights.any():
                break
            allowed = np.flatnonzero(weights).tolist()
            matcher.advance(random.choices(allowed, weights[allowed].tolist())[0])
            with suppress(UnicodeDecodeError):
                text = matcher.text.decode()
        return text
