import pickle
from itertools import product
from random import Random

import pytest

from chopchop.rules import Refused, Scheme, Substitution, Term

INT = Term("Int")
START, X, Y = Substitution().fresh(2)


def random_term(random, depth):
    if depth == 0 or random.random() < 0.3:
        return random.choice([INT, X, Y])
    return Term("Pair", random_term(random, depth - 1), random_term(random, depth - 1))


def ground(term, values):
    return values.get(term) or Term(term.name, *[ground(each, values) for each in term.arguments])


def test_unification_finds_a_unifier_whenever_brute_force_does():
    random, terms = Random(0), [INT]
    for _ in range(2):
        terms = [INT, *(Term("Pair", *pair) for pair in product(terms, terms))]
    for _ in range(300):
        one, other = random_term(random, 2), random_term(random, 2)
        choices = [{X: x, Y: y} for x, y in product(terms, terms)]
        unifiers = [values for values in choices if ground(one, values) is ground(other, values)]
        if START.unifies(one, other):
            known = START.unify(one, other)
            assert (general := known.resolve(one)) is known.resolve(other)
            assert all(ground(general, values) is ground(one, values) for values in unifiers)
            assert pickle.loads(pickle.dumps(known)) == known
        else:
            assert not unifiers


def test_open_records_take_each_others_fields():
    known = START.unify(Term.record({"a": INT}, X), Term.record({"b": INT}, Y))
    assert repr(known.resolve(Term.record({"a": INT}, X))) == "{a: Int, b: Int, ..'t2}"
    with pytest.raises(Refused, match=r"expected \{a: Int\}, not \{a: Int, b: Int, ..'t2\}"):
        known.unify(Term.record({"a": INT}, X), Term.record({"a": INT}))


def test_a_scheme_is_new_at_each_use():
    scheme = START.generalize(Term("Pair", X, Y), [Y])
    assert scheme == Scheme(Term("Pair", X, Y), (X,))
    assert repr(START.instantiate(scheme)[1]) == "Pair('t2, 't1)"
    assert Substitution().instantiate(Scheme(X, (X,)))[1].is_variable


def test_terms_of_any_depth_and_with_shared_parts():
    one, other = X, INT
    for _ in range(3000):
        one, other = Term("Pair", one, one), Term("Pair", other, other)
    assert START.unify(one, other).resolve(one) is other and not START.unifies(X, one)
    assert len(repr(one)) < 300
