"""Turns the recursion of GBNF rules into repetition, where it is all at one end of the rules.

`text ::= [^.] text | [^.]` becomes `[^.]* [^.]` (Arden's rule). That is one terminal, so the parser
has nothing to do at each character.
"""

from __future__ import annotations

from collections.abc import Iterator

from chopchop.formats.gbnf_reader import Counted, GbnfItem, RuleCall, Sequences
from chopchop.formats.nesting import Nested, unnested
from chopchop.syntax.graphs import components

_MOST_RULES = 12
"""Rules that call one another are solved if they are no more, since the result can be cubic."""

_Equation = dict[str | None, list[list[GbnfItem]]]
"""For each rule that comes last, or `None` for no rule, the sequences that may come before it."""


class _NotLinearError(Exception):
    pass


def without_linear_recursion(rules: dict[str, Sequences]) -> dict[str, Sequences]:
    solved = dict(rules)
    calls = {name: list(_calls(body)) for name, body in rules.items()}
    for names in components(calls):
        if len(names) <= _MOST_RULES and (len(names) > 1 or names[0] in calls[names[0]]):
            for direction in (1, -1):
                try:
                    solved.update(_System(names, direction).solution(rules))
                    break
                except _NotLinearError:
                    continue
    return solved


def _calls(item: GbnfItem) -> Iterator[str]:
    for inner in (todo := [item]):
        if isinstance(inner, RuleCall):
            yield inner.name
        elif isinstance(inner, Counted):
            todo.append(inner.item)
        elif isinstance(inner, Sequences):
            todo += [each for sequence in inner.sequences for each in sequence]


class _System:
    """Rules that call one another last, or first if `direction` is -1: then all is mirrored."""

    def __init__(self, names: list[str], direction: int) -> None:
        self._names, self._direction = names, direction
        self._rules: dict[str, Sequences] = {}

    def solution(self, rules: dict[str, Sequences]) -> dict[str, Sequences]:
        """Gaussian elimination. Each rule ends up calling only those after it in `names`."""
        equations = {name: unnested(self._equation(rules[name])) for name in self._names}
        for name in self._names:
            own = equations.pop(name)
            loop: list[GbnfItem] = []
            if name in own:
                loop.append(Counted(self._named(own.pop(name)), 0, None))
            ways: dict[str | None, list[GbnfItem]] = {
                last: [*loop, self._named(before)] for last, before in own.items()
            }
            if not ways:
                raise _NotLinearError  # The rule has no text, which no repetition can say.
            self._rules[name] = self._sequences(
                [[*way, RuleCall(last)] if last else way for last, way in ways.items()]
            )
            for other in equations.values():
                if name in other:
                    before = self._named(other.pop(name))
                    for last, way in ways.items():
                        other.setdefault(last, []).append([before, *way])
        return self._rules

    def _sequences(self, sequences: list[list[GbnfItem]]) -> Sequences:
        return Sequences([sequence[:: self._direction] for sequence in sequences])

    def _named(self, sequences: list[list[GbnfItem]]) -> RuleCall:
        """A rule of its own is translated once, however often it is used."""
        name = f"{self._names[0]} {len(self._rules)}"
        self._rules[name] = self._sequences(sequences)
        return RuleCall(name)

    def _equation(self, item: GbnfItem) -> Nested[_Equation]:
        equation: _Equation = {}
        match item:
            case RuleCall(name) if name in self._names:
                equation[name] = [[]]
            case Counted(inner, least, most) if most != 0:
                equation = yield self._equation(inner)
                if most != 1 and any(equation):
                    raise _NotLinearError
                if not least:
                    equation.setdefault(None, []).append([])
            case Counted():
                return {None: [[]]}
            case Sequences(sequences):
                for sequence in sequences:
                    *before, last = sequence[:: self._direction] or [Counted(item, 0, 0)]
                    for each in before:
                        if any((yield self._equation(each))):
                            raise _NotLinearError
                    for name, ways in (yield self._equation(last)).items():
                        way = [*before, self._sequences(ways)]
                        equation.setdefault(name, []).append(way)
        return equation if any(equation) else {None: [[item]]}
