import pickle
from random import Random

import pytest

from chopchop import ChopChopError, Constraint, Grammar
from chopchop.rules import Scope, SuchThat, expect, fits, lookup, rule, word


def random_entries(random, count):
    names = ("".join(random.choices("abé", k=random.randint(1, 6))) for _ in range(count))
    return [(name, random.randrange(4)) for name in names]


def above(value, least):
    return value > least


@pytest.mark.parametrize("count", [0, 3, 40, 400])
def test_a_scope_agrees_with_a_dict(count):
    random, scope, table = Random(count), Scope(), {}
    for name, value in random_entries(random, count):
        if random.random() < 0.2:
            scope = scope.minus(name)
            table.pop(name, None)
        else:
            scope, table[name] = scope.plus(name, value), value
        want = random.choice([None, 1, frozenset({0, 3}), SuchThat(above, 1)])
        assert scope.of_type(want) == Scope({k: v for k, v in table.items() if fits(v, want)})
    assert list(scope.items()) == sorted(table.items()) and len(scope) == len(table)
    shuffled = Scope(random.sample(list(table.items()), len(table)))
    assert scope == shuffled == pickle.loads(pickle.dumps(scope)) and hash(scope) == hash(shuffled)
    assert scope != scope.plus("z", 1) != scope.plus("z", True)
    for prefix in ("", "a", "éb", "bab", "z"):
        assert list(scope.starting_with(prefix)) == sorted(k for k in table if k.startswith(prefix))


@pytest.mark.parametrize("count", [0, 5, 300])
def test_the_names_of_a_scope_narrow_a_leaf(count):
    grammar, random = Grammar("?start: NAME\nNAME: /[abé]+/"), Random(count)
    scope = Scope(random_entries(random, count))
    known = Constraint(grammar, rule(lambda leaf: lookup(leaf, scope, 1)).given())
    new = Constraint(grammar, rule(lambda leaf: word(leaf, excluding=scope)).given())
    fitting = [name for name, value in scope.items() if value == 1]
    for text, _ in random_entries(random, 200):
        assert known.accepts(text) == (text in fitting) and new.accepts(text) == (text not in scope)
        starts = [name for name in fitting if name.startswith(text)]
        assert known.complete(text) in (starts or [None])


def test_names_in_order_make_no_deep_tree():
    scope = Scope((f"name{index:05}", index) for index in range(3000))
    assert list(scope.of_type(2999)) == ["name02999"]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Scope()["x"], "^x is not declared$"),
        (lambda: Scope().plus("x", []), "unhashable value for 'x'"),
        (lambda: Scope().plus(1, 1), "is a string"),
        (lambda: expect("Text", frozenset({"Int", "Bool"})), "type Bool or Int, not Text"),
    ],
)
def test_errors(act, message):
    with pytest.raises(ChopChopError, match=message):
        act()
