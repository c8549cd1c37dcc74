"""Alternatives that differ in one property each, kept as one clause.

Denying ten branches of a `oneOf` in four ways each would otherwise make a million alternatives.
"""

from dataclasses import replace

from chopchop.formats.json_schema.rules import ALWAYS, NEVER, All, SchemaRule, equal
from chopchop.formats.json_schema.shapes import Clause, Objects


def folded(base: Objects, alternatives: list[Objects]) -> list[Objects]:
    """Fewer alternatives for the same objects. Each of those given is `base`, narrowed."""
    added = [(shape, _added(base, shape)) for shape in alternatives]
    simple = {
        shape: clauses[0]
        for shape, clauses in added
        if clauses and len(clauses) == 1 and shape.order == base.order
    }
    others = [(shape, clauses) for shape, clauses in added if shape not in simple]
    either = _either(*simple.values())
    if simple and len(others) == 1 and (clauses := others[0][1]):
        # An implication: a or (b and c) is (a or b) and (a or c).
        spread = [_either(either, clause) for clause in clauses]
        return [replace(_with(base, spread), order=others[0][0].order)]
    if len(simple) < 2:
        return alternatives
    return [_with(base, [either]), *(shape for shape, _ in others)]


def _with(base: Objects, clauses: list[Clause]) -> Objects:
    return replace(base, clauses=tuple(dict.fromkeys([*base.clauses, *clauses])))


def _either(*clauses: Clause) -> Clause:
    present = tuple(option for clause in clauses for option in clause.present)
    return Clause(present, frozenset().union(*(clause.absent for clause in clauses)))


def _added(base: Objects, shape: Objects) -> list[Clause] | None:
    """What `shape` says beyond `base`, if that can be said in clauses. `meet` only appends."""
    if any(
        getattr(base, n) != getattr(shape, n) for n in ("each", "needs", "least", "most", "unlike")
    ):
        return None
    rules: dict[str, tuple[SchemaRule, ...]] = dict.fromkeys(
        shape.required[len(base.required) :], ()
    )
    for name, rule in shape.named[len(base.named) :]:
        rules[name] = (*rules.get(name, ()), rule)
    clauses = list(shape.clauses[len(base.clauses) :])
    for name, each in rules.items():
        rule = All(each) if len(each) > 1 else each[0] if each else ALWAYS
        present = () if NEVER in each else ((equal(name), rule),)
        clauses.append(Clause(present, frozenset([name]).difference(shape.required)))
    return clauses
