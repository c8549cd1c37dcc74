import pickle
from random import Random

import pytest

from chopchop import ChopChopError, Constraint, guess
from chopchop.rules import Debts, Refused
from examples.labels import Jump, grammar


def test_debts_agree_with_a_list_and_a_set():
    random, debts, owed, paid = Random(0), Debts(), {}, set()
    for step in range(200):
        if random.random() < 0.3:
            debts = debts.pay(fact := random.randrange(60))
            owed.pop(fact, None)
            paid.add(fact)
        else:
            debts = debts.owe(fact := random.randrange(60), where=step)
            if fact not in paid:
                owed.setdefault(fact, step)
        assert [(fact, debts.where(fact)) for fact in debts] == list(owed.items())
        assert debts.first == next(iter(owed), None) and len(debts) == len(owed)
    copy = pickle.loads(pickle.dumps(debts))
    assert copy == debts != debts.pay(99) and hash(copy) == hash(debts)


def test_a_debt_remembers_where_it_arose():
    with pytest.raises(Refused, match=r"^'end' is never declared \(needed in main\)$") as raised:
        Debts().owe("end", where="main").owe("end", where="later").settle()
    assert raised.value.where == "main"
    jumps = guess(assumes=lambda line: ["it"] * isinstance(line, Jump), proves=lambda line: [])
    assert "needed in Jump('b')" in Constraint(grammar, jumps).explain("at a; go b; at c;").reason


def test_a_fact_must_be_hashable():
    with pytest.raises(ChopChopError, match="hashable"):
        Debts().owe(["a"])
