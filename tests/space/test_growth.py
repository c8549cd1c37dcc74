"""An argument that grows without bound is blamed on whoever grows it."""

from dataclasses import dataclass

import pytest

from chopchop import ChopChopError, Constraint, Grammar, Limits, pruner
from chopchop.rules import rule

INDEXES = Grammar('?start: NAME -> variable | start "[" start "]" -> index\nNAME: /[a-z]/')
Index = INDEXES.ast.Index


@dataclass(frozen=True)
class Array:
    element: object


def as_pruners(grow):
    @pruner
    def bystander(node, *values):
        return node

    @pruner
    def typed(node, want):
        return indexing(node, want) if isinstance(node, Index) else node

    @pruner
    def indexing(node, wanted):
        array, index = node.children
        return Index(
            relay(bystander(bystander(array, (wanted, 1)), (wanted, 2)), grow(wanted)), index
        )

    @pruner
    def relay(node, handed):
        return typed(node, handed)

    return lambda space: typed(space, "int")


def as_rules(grow):
    @rule
    def bystander(node, value):
        pass

    @rule
    def typed(node, want):
        if isinstance(node, Index):
            indexing(node, want)

    @rule
    def indexing(node, wanted):
        array = node.children[0]
        bystander(array, (wanted, 1))
        bystander(array, (wanted, 2))
        relay(array, grow(wanted))

    @rule
    def relay(node, handed):
        typed(node, handed)

    return typed.given("int")


@pytest.mark.parametrize(("made", "kind"), [(as_pruners, "pruner"), (as_rules, "rule")])
@pytest.mark.parametrize(
    ("grow", "limits", "ending"),
    [
        (lambda want: want + "[]", Limits(demands=200), r"'int\[\]\[\]'.*Limits\.demands"),
        (lambda want: want + want, Limits(text_bytes=10_000), r"Limits\.text_bytes"),
        (Array, Limits(), r"Array\(element='int'\).*nested too deeply"),
    ],
)
def test_the_grower_is_named(made, kind, grow, limits, ending):
    with pytest.raises(ChopChopError, match=f"{kind} `indexing`.*{ending}") as caught:
        Constraint(INDEXES, made(grow), limits=limits).realizable("a[")
    assert "`handed`" in str(caught.value) and "bystander" not in str(caught.value)
