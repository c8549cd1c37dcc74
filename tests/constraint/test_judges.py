import itertools
import pickle
import threading

import pydantic
import pytest

from chopchop import ChopChopError, Constraint, Grammar, Objection, Texts, Vocabulary
from chopchop.formats import constraint_for, with_words

WORDS = Constraint(Grammar(r"start: /[abé\n]{1,4}/"))
LETTERS = Vocabulary([None, b"a", b"b"], [0])


def no_b(text):
    return "b" not in text or Objection("there is a b", text.index("b"))


def is_even(text):
    return len(text) % 2 == 0


class Recording:
    def __init__(self, judge):
        self.judge, self.texts = judge, []

    def __call__(self, text):
        self.texts.append(text)
        return self.judge(text)


def test_every_face_agrees_with_the_judges_on_every_text():
    checked = WORDS.checked_by(no_b).checked_by(is_even)
    for text in ("".join(t) for n in range(6) for t in itertools.product("ab", repeat=n)):
        right = text in ("aa", "aaaa")
        assert checked.accepts(text) == checked.accepts(text.encode()) == right
        assert (checked.explain(text) is None) == right
        if len(text) <= 4:
            matcher = checked.matcher(LETTERS, 4, prefix=text)
            assert matcher.is_complete == matcher.allows(0) == right
            assert matcher.mask()[0] == matcher.plain_mask()[0] == right
            assert (0 in matcher.best([3, 2, 1], 3)) == right
            found = checked.complete(text)
            assert found is None if "b" in text else found.startswith(text) and is_even(found)


def test_an_explanation_has_the_judges_reason_and_place():
    why = WORDS.checked_by(no_b).explain("a\néb")
    assert (why.reason, why.offset, why.line, why.column) == ("there is a b", 3, 2, 2)
    assert str(why) == "line 2, column 2: there is a b\n    éb\n     ^"
    assert WORDS.checked_by(no_b).explain("a\néb".encode()).offset == 4
    assert WORDS.checked_by(is_even).explain("a").reason == "the judge `is_even` refuses the text"
    assert WORDS.checked_by(lambda text: Objection("far", 99)).explain("a").offset == 1


def test_a_judge_is_asked_once_and_only_about_a_text_that_ends():
    checked = WORDS.checked_by(first := Recording(no_b)).checked_by(second := Recording(is_even))
    matcher = checked.matcher(LETTERS, 4)
    for _ in range(2):
        matcher.advance(matcher.best([0, 2, 1])[0])
    assert checked.realizable("b") and not checked.accepts("c") and first.texts == []
    matcher.advance(matcher.best([2, 1, 0])[0])
    assert checked.accepts("aa") and not checked.accepts("b") and checked.explain("b")
    assert (first.texts, second.texts) == (["aa", "b"], ["aa"])


def test_ending_a_refused_text_is_an_error_that_changes_nothing():
    matcher = WORDS.checked_by(is_even).matcher(LETTERS, prefix="a")
    with pytest.raises(ChopChopError, match="is_even"):
        matcher.advance(0)
    assert matcher.objection is not None and matcher.allows(1)


@pytest.mark.parametrize(
    "ask",
    [
        lambda c: c.accepts("a"),
        lambda c: c.explain("a"),
        lambda c: c.complete("a"),
        lambda c: c.matcher(LETTERS, prefix="a").is_complete,
        lambda c: c.matcher(LETTERS, prefix="a").mask(),
        lambda c: c.matcher(LETTERS, 3, prefix="a").best([2, 1, 0]),
        lambda c: c.matcher(LETTERS, prefix="a").advance(0),
    ],
)
def test_another_thread_can_use_the_constraint_while_the_judge_runs(ask):
    finished = []

    def judge(text):
        thread = threading.Thread(target=lambda: WORDS.accepts("b") and WORDS.complete("b"))
        thread.start()
        thread.join(10)
        finished.append(not thread.is_alive())
        return True

    ask(WORDS.checked_by(judge))
    assert finished == [True]


@pytest.mark.parametrize("answer", [None, 1, 0, "wrong", []])
def test_any_other_answer_is_an_error(answer):
    with pytest.raises(ChopChopError, match="True, False or an Objection"):
        WORDS.checked_by(lambda text: answer).accepts("a")


def test_mistakes_are_errors_and_the_judges_own_get_through():
    for mistake in (
        lambda: WORDS.checked_by("tsc"),
        lambda: Objection(3),
        lambda: Objection("not found", -1),
    ):
        with pytest.raises(ChopChopError):
            mistake()
    with pytest.raises(ValueError, match="invalid literal"):
        WORDS.checked_by(int).accepts("a")


def test_complete_finds_the_one_text_that_the_judge_passes():
    bits = Constraint(Grammar('start: BIT+\nBIT: "0" | "1"\n%ignore " "'))
    for wanted in ("1", "00", "11", "101"):
        assert bits.checked_by(wanted.__eq__).complete() == wanted
    assert bits.checked_by(lambda text: False).complete() is None


@pytest.mark.parametrize(
    "derive",
    [
        lambda c: c & WORDS,
        lambda c: WORDS & c,
        lambda c: c.within(Texts.anything()),
        lambda c: with_words(c, include=["a"]),
        lambda c: pickle.loads(pickle.dumps(c)),
    ],
)
def test_a_derived_constraint_keeps_its_judges(derive):
    derived = derive(WORDS.checked_by(no_b))
    assert derived.accepts("aa") and not derived.accepts("ab") and WORDS.accepts("ab")


class Even(pydantic.BaseModel):
    n: int

    @pydantic.field_validator("n")
    @classmethod
    def check(cls, n):
        if n % 2:
            raise ValueError("it is odd")
        return n


def test_a_types_validators_are_its_first_judge():
    checked = pickle.loads(pickle.dumps(constraint_for(Even).checked_by(is_even)))
    assert "it is odd" in checked.explain('{"n":1}').reason
    assert "is_even" in checked.explain('{"n":2}').reason
    assert checked.accepts('{"n":22}') and checked.read_value('{"n":22}') == Even(n=22)
    assert not (Constraint.from_json_schema({}) & constraint_for(Even)).accepts('{"n":1}')


def test_a_validators_objection_points_at_its_field():
    text = ' {"n": ["n", {"n": 2}], "é\\"": [{"n" : 4}, "]",\n{"n": 7}]}'
    why = constraint_for(dict[str, list[Even | str]]).explain(text)
    assert (why.offset, why.line) == (
        text.index("7"),
        2,
    ) and "n: Value error, it is odd" in why.reason
