import pytest

from chopchop import Cons, Constraint, Grammar, Nil, done, hint, pruner, refuse
from tests.constraint.test_matcher import vocabulary_of

WORDS = Grammar('start: (WORD ";")*\nWORD: /[a-z]+/')


def owing(hinted):
    @pruner
    def pays(node):
        match node:
            case Nil():
                return refuse("sesame is missing")
            case Cons(first, rest):
                if (word := done(first)) is None:
                    return hinted(first, rest, node)
                return node if word.text == "sesame" else Cons(first, pays(rest))
        return node.map(pays)

    return Constraint(WORDS, pays)


@pytest.mark.parametrize(
    "hinted",
    [
        lambda first, rest, node: hint(Cons(first.among(["sesame"]), rest), node),
        lambda first, rest, node: Cons(hint(lambda: first.among(["sesame"]), first), rest),
    ],
)
def test_a_hint_steers_every_search_even_inside_an_open_rule(hinted):
    constraint, letters = owing(hinted), vocabulary_of([*"abemsx;"])
    assert constraint.complete("ab;se") == "ab;sesame;"
    for max_tokens in (None, 12):
        matcher = constraint.matcher(letters, max_tokens, prefix="x;")
        assert letters.text(matcher.witness()) == b"sesame;"
        matcher.advance(4)
        assert letters.text(matcher.witness()) == b"esame;"
        matcher.rollback()
        assert letters.text(matcher.witness()) == b"sesame;"


def test_checks_and_masks_never_look_at_a_hint():
    constraint = owing(lambda first, rest, node: hint(lambda: 1 / 0, node))
    assert constraint.accepts("a;sesame;") and constraint.explain("a;").reason
    assert constraint.matcher(vocabulary_of(["a"])).mask()[0]
    with pytest.raises(ZeroDivisionError):
        constraint.complete("a;")


def test_a_hint_outside_its_space_lets_nothing_in():
    @pruner
    def only_b(node):
        if isinstance(node, Cons):
            first, rest = node.children
            return Cons(hint(first.among(["a"]), first.among(["b"])), only_b(rest))
        return node.map(only_b)

    matcher = Constraint(WORDS, only_b).matcher(vocabulary_of([*"ab;"]), max_tokens=9)
    assert matcher.best([3, 2, 1, 0], 4) == [1, 3]
