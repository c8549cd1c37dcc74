"""From a grammar as written to plain rules, with trees in Lark's shape and repetition as chains."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, product
from math import prod

from chopchop.space.nodes import Cons, Group, Join, Nil
from chopchop.space.splicing import Segment, Spliced
from chopchop.syntax.allowance import Allowance
from chopchop.syntax.constructors import constructor
from chopchop.syntax.drafts import (
    Entry,
    Expansion,
    RuleDraft,
    RuleDrafts,
    is_single,
    width,
)
from chopchop.syntax.ebnf import (
    LARK_UNROLLS,
    Definition,
    Expression,
    Maybe,
    Name,
    Options,
    Repetition,
    Series,
    names_in,
)
from chopchop.syntax.graphs import components
from chopchop.syntax.inlining import Inliner
from chopchop.syntax.rules import Nonterminal, Rule, Terminal

_SYMBOLS_PER_SQUARE = 200
"""A rule lists its later children at each position, so a long one also pays for its square."""
_MOST_SHAPES = 1024
"""A sequence with more combinations of options is split into segments: see `space.splicing`."""
_FEW_SHAPES, _MOST_SHARE = 16, 4
"""So is one with more than a few, if they would take over a quarter of the allowance left."""
_SEGMENT = "an optional part"
_CHEAPER_THAN_A_RULE = 4
"""An expansion that is only part of a rule costs less than the rule, by this factor."""


@dataclass(frozen=True, slots=True)
class _Separated:
    """`element (separator element)*`"""

    element: Expression
    separator: Expression


class Shaper:
    """Expands the groups, options and repetitions of a grammar, and makes its constructors.

    `call: NAME "(" [arg ("," arg)*] ")"` becomes `call: NAME "(" list ")"`, which builds
    `Call(name, chain)`, and rules for `list` that build the chain of `Cons` and `Nil`.
    """

    def __init__(
        self,
        definitions: dict[str, Definition],
        terminals: dict[str, Terminal],
        allowance: Allowance,
    ) -> None:
        self._definitions, self._terminals = definitions, terminals
        self._named = {name: Nonterminal(name) for name in definitions}
        self._made: dict[object, list[Expansion]] = {}
        self._lists: set[Entry] = set()
        """The chains of `x (separator x)*`."""
        self._optional_lists: set[Entry] = set()
        self._drafts: RuleDrafts = defaultdict(dict)
        self._inlined = _inlinable(definitions)
        self._allowance = allowance
        self._spliced: dict[tuple[type[Join], tuple[bool, ...]], type[Join]] = {}
        self._widest: dict[Nonterminal, int] = {}
        self.constructors: dict[str, type[Join]] = {}

    def rules_from(self, start: str) -> Nonterminal:
        for name in self._inlined:  # Inner ones first, which keeps the recursion shallow.
            self._expand(Name(name, is_terminal=False, kept=True))
        written = [
            (self._named[name], RuleDraft(expansion, alias or rule.label, collapses))
            for name, rule in self._definitions.items()
            if name not in self._inlined or name == start
            for expression, alias in rule.alternatives
            for collapses in [rule.inline_single and not alias]
            for expansion in self._expand(expression)
        ]
        transparent = list(self._drafts)
        transparent += [head for name, head in self._named.items() if name.startswith("_")]
        for head, draft in written:
            if head.name.startswith("_"):
                self._add(head, draft)
        inliner = Inliner(self._drafts, transparent, self._add)
        for head, draft in written:
            if draft.collapses and head.name == start and self._is_optional_list(start):
                self._add(head, draft._replace(passes_child_on=True))
            else:
                (inliner.split if draft.collapses else self._add)(head, draft)
        self._declare_constructors()
        for head, drafts in self._drafts.items():
            rules: dict[object, Rule] = {}
            for draft in drafts:
                rule = draft.rule(head, self._constructor(draft))
                rules.setdefault((rule.symbols, rule.slots, rule.shape), rule)
            head.rules = list(rules.values())
        return self._named[start]

    def _is_optional_list(self, name: str) -> bool:
        """Whether a rule is only punctuation around one `[x ("," x)*]`.

        As `?start`, its tree is the list's chain. No other rule could be mistaken for it, and
        Lark's own tree would be a list, an element or `None`, by the length.
        """
        [(expression, _), *others] = self._definitions[name].alternatives
        [expansion, *other_forms] = self._expand(expression)
        children = [entry for entry in expansion if entry.kept]
        is_one_child = not (others or other_forms) and len(children) == 1
        is_enclosed = is_one_child and not (expansion[0].kept or expansion[-1].kept)
        return is_enclosed and children[0] in self._optional_lists

    def _declare_constructors(self) -> None:
        arities = {camel_case(d.label): 0 for d in self._definitions.values()}
        for expansion, builds, *_ in chain(*self._drafts.values()):
            if isinstance(builds, str):
                label = camel_case(builds)
                arities[label] = max(arities.get(label, 0), self._most_children(expansion))
        for label, arity in arities.items():
            self.constructors.setdefault(label, constructor(label, arity))

    def _add(self, head: Nonterminal, draft: RuleDraft) -> None:
        self._drafts[head][draft] = None
        length = len(draft.expansion)
        self._spend(1 + length + length**2 // _SYMBOLS_PER_SQUARE)

    def _spend(self, symbols: int) -> None:
        self._allowance.spend(symbols, "the grammar's options and counted repetitions")

    def _expand(self, expression: Expression | _Separated) -> list[Expansion]:
        if (made := self._made.get(expression)) is None:
            made = self._made[expression] = list(dict.fromkeys(self._expansions(expression)))
        return made

    def _expansions(self, expression: Expression | _Separated) -> list[Expansion]:
        match expression:
            case Name(name, is_terminal=True, kept=kept):
                return [(Entry(self._terminals[name], kept),)]
            case Name(name) if name in self._inlined:
                bodies = tuple(body for body, _ in self._definitions[name].alternatives)
                return self._expand(Options(bodies))
            case Name(name):
                return [(Entry(self._named[name]),)]
            case Series(items):
                parts = [self._gathered(item) for item in self._with_lists(items)]
                if self._are_too_many(parts):
                    parts = [self._segment(part) for part in parts]
                self._spend(_symbols(parts) // _CHEAPER_THAN_A_RULE)
                return [tuple(chain(*choice)) for choice in product(*parts)]
            case Options(options):
                found = [expansion for option in options for expansion in self._expand(option)]
                self._spend(len(found) // _CHEAPER_THAN_A_RULE)
                return found
            case Maybe(body, placeholders):
                return self._optional(body, placeholders)
            case Repetition(body, least, most):
                return [(Entry(self._chain(body, least, most, ())),)]
            case _Separated(element, separator):
                [between] = self._gathered(separator)
                some = Entry(self._link(element, (), self._chain(element, 0, None, between)))
                self._lists.add(some)
                return [(some,)]

    def _are_too_many(self, parts: list[list[Expansion]]) -> bool:
        """Whether the combinations of `parts` are too many to be a rule each."""
        if sum(len(part) > 1 for part in parts) < 2:
            return False
        count = prod(map(len, parts))
        is_dear = count > _FEW_SHAPES and _symbols(parts) > self._allowance.left // _MOST_SHARE
        return count > _MOST_SHAPES or is_dear

    def _segment(self, options: list[Expansion]) -> list[Expansion]:
        if len(options) == 1:
            return options
        segment = Nonterminal(_SEGMENT)
        for expansion in options:
            self._add(segment, RuleDraft(expansion, Segment))
        return [(Entry(segment),)]

    def _constructor(self, draft: RuleDraft) -> type[Join] | None:
        builds = None if draft.passes_child_on else draft.builds
        made = self.constructors[camel_case(builds)] if isinstance(builds, str) else builds
        segments = tuple(self._is_segment(entry) for entry in draft.expansion if entry.kept)
        if made is None or not any(segments):
            return made
        if (made, segments) not in self._spliced:
            body = {"__slots__": (), "target": made, "segments": segments}
            self._spliced[made, segments] = type(made.__name__, (Spliced,), body)
        return self._spliced[made, segments]

    def _is_segment(self, entry: Entry) -> bool:
        if not (isinstance(entry.symbol, Nonterminal) and entry.symbol.name == _SEGMENT):
            return False
        return any(draft.builds is Segment for draft in self._drafts[entry.symbol])

    def _most_children(self, expansion: Expansion) -> int:
        total = 0
        for entry in expansion:
            if isinstance(entry.symbol, Nonterminal) and entry.kept and self._is_segment(entry):
                if entry.symbol not in self._widest:
                    options = [draft.expansion for draft in self._drafts[entry.symbol]]
                    self._widest[entry.symbol] = max(map(self._most_children, options))
                total += self._widest[entry.symbol]
            else:
                total += entry.kept
        return total

    def _optional(self, body: Expression, placeholders: bool) -> list[Expansion]:
        present = self._expand(body)
        ours, larks = (self._placeholders(body), _larks_nones(body)) if placeholders else (0, 0)
        if len(present) == len(present[0]) == 1 and present[0][0] in self._lists:
            if (key := ("optional", present[0], larks)) not in self._made:
                optional = Nonterminal("a list")
                self._add(optional, RuleDraft(present[0], None))
                self._add(optional, RuleDraft((Entry(None, False, True),) * larks, Nil))
                self._made[key] = [(Entry(optional),)]
                self._optional_lists.add(Entry(optional))
            return self._made[key]
        self._spend(larks)
        return [*present, tuple(Entry(None, n < ours, n < larks) for n in range(max(ours, larks)))]

    def _gathered(self, expression: Expression | _Separated) -> list[Expansion]:
        """Options with one child each, or none, become one symbol, lest the rules multiply."""
        expansions = self._expand(expression)
        single = all(map(is_single, expansions))
        if len(expansions) < 2 or not (single or not any(map(width, expansions))):
            return expansions
        if (key := ("gathered", expression)) not in self._made:
            group = Nonterminal("a group")
            for expansion in expansions:
                self._add(group, RuleDraft(expansion, None if single else Group))
            self._made[key] = [(Entry(group, single),)]
        return self._made[key]

    def _with_lists(self, items: tuple[Expression, ...]) -> list[Expression | _Separated]:
        """`items`, with each `x (separator x)*` as one."""
        found: list[Expression | _Separated] = []
        for item in items:
            found.append(item)
            match item:
                case Repetition(Series(repeated), 0, None):
                    for cut in range(1, len(repeated)):
                        if any(map(width, self._expand(repeated[cut - 1]))):
                            break
                        separator, element = Series(repeated[:cut]), repeated[cut:]
                        if tuple(found[-1 - len(element) : -1]) == element:
                            found[-1 - len(element) :] = [_Separated(Series(element), separator)]
                            break
        return found

    def _chain(
        self, element: Expression, least: int, most: int | None, before: Expansion
    ) -> Nonterminal:
        rest = Nonterminal("a repetition")
        self._add(rest, RuleDraft((), Nil))
        if most is None:
            self._link(element, before, rest, head=rest)
        for count in reversed(range(least if most is None else most)):
            rest = self._link(element, before, rest)
            if count >= least:
                self._add(rest, RuleDraft((), Nil))
        return rest

    def _link(
        self,
        element: Expression,
        before: Expansion,
        rest: Nonterminal,
        head: Nonterminal | None = None,
    ) -> Nonterminal:
        """A nonterminal for `Cons(element, rest)`."""
        head = head or Nonterminal("a repetition")
        if (key := ("heads", element)) not in self._made:
            heads = self._made[key] = [e for e in self._gathered(element) if width(e) == 1]
            if others := [e for e in self._expand(element) if width(e) != 1]:
                heads.append((Entry(group := Nonterminal("a group")),))
                for expansion in others:
                    self._add(group, RuleDraft(expansion, Group))
        for expansion in self._made[key]:
            self._add(head, RuleDraft((*before, *expansion, Entry(rest)), Cons))
        return head

    def _placeholders(self, expression: Expression | _Separated) -> int:
        """The `None`s that an absent `[expression]` leaves. A chain leaves one."""
        match expression:
            case Name():
                return _larks_nones(expression)
            case Series(items):
                return sum(map(self._placeholders, self._with_lists(items)))
            case Options(options):
                return max(map(self._placeholders, options))
            case Maybe(body):
                return self._placeholders(body)
        return 1


def _symbols(parts: list[list[Expansion]]) -> int:
    """The size of all the ways to take one expansion from each part."""
    count = prod(map(len, parts))
    return count + sum(count // len(part) * sum(map(len, part)) for part in parts)


def camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def _larks_nones(expression: Expression) -> int:
    """The `None`s that an absent `[expression]` leaves in Lark: none for a `_rule` or for `x+`."""
    match expression:
        case Name(name, is_terminal, kept):
            return int(kept and (is_terminal or not name.startswith("_")))
        case Series(items):
            return sum(map(_larks_nones, items))
        case Options(options):
            return max(map(_larks_nones, options))
        case Maybe(body):
            return _larks_nones(body)
        case Repetition(body, _, most):
            return most * _larks_nones(body) if most and most < LARK_UNROLLS else 0


def _inlinable(definitions: dict[str, Definition]) -> dict[str, None]:
    """The `_rule`s that do not lead back to themselves through `_rule`s alone, inner ones first."""
    uses: dict[str, list[str]] = {name: [] for name in definitions if name.startswith("_")}
    for name, used in uses.items():
        bodies = Options(tuple(body for body, _ in definitions[name].alternatives))
        used += [inner.name for inner in names_in(bodies) if inner.name in uses]
    return {name: None for name, *rest in components(uses) if not rest and name not in uses[name]}
