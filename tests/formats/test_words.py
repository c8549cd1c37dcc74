import json
import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop import ChopChopError, Constraint, Vocabulary
from chopchop.formats import with_words

TEXTS = ["".join(p) for n in range(5) for p in product("aAé ", repeat=n)] + ["Éa", "a—a", "a字"]
words = st.lists(st.text("aé A", min_size=1, max_size=3), max_size=2)


@settings(max_examples=50)
@given(words, words, st.booleans(), st.booleans())
def test_word_lists_agree_with_re(include, exclude, ignore_case, whole_words):
    def mentions(text, word):
        edges = [r"\b" * (whole_words and end != " ") for end in (word[0], word[-1])]
        return bool(re.search(word.join(edges), text, re.I * ignore_case))

    def good(text):
        return all(mentions(text, w) for w in include) and not any(
            mentions(text, w) for w in exclude
        )

    try:
        constraint = with_words(
            include=include, exclude=exclude, ignore_case=ignore_case, whole_words=whole_words
        )
    except ChopChopError:
        assert not any(map(good, TEXTS))
        return
    assert list(filter(constraint.accepts, TEXTS)) == list(filter(good, TEXTS))
    for text in filter(constraint.realizable, TEXTS[:6]):
        assert good(constraint.complete(text))


def test_a_word_is_barred_in_every_tokenization():
    tokens = [b"c", b"a", b"t", b"ca", b"at", b"cat", b" cats", b"ts", None]
    matcher = with_words(exclude=["cat"]).matcher(Vocabulary(tokens, [8]), prefix="ca")
    allowed = [token for token, yes in zip(tokens, matcher.mask(), strict=True) if yes]
    assert allowed == [b"c", b"a", b"ca", b"at", None]


def test_words_combine_with_a_regex_and_with_choices():
    sentence = with_words(Constraint.from_regex(r"[a-z ]{0,40}\."), include=["tea", "green"])
    assert sentence.complete("a te") == "a tea green."
    assert not with_words(Constraint.from_choices(["cat", "dog"]), exclude=["at"]).realizable("c")


def test_words_combine_with_a_schema():
    schema = {"properties": {"note": {"type": "string"}}, "required": ["note"], "type": "object"}
    constraint = with_words(Constraint.from_json_schema(schema), include=["tea"], exclude=["milk"])
    assert not constraint.realizable('{"note":"milk')
    assert not constraint.accepts('{"note":"water"}')
    whole = constraint.complete("")
    assert "tea" in whole
    assert constraint.read_value(whole) == json.loads(whole)


def test_words_that_contradict_each_other_are_an_error():
    with pytest.raises(ChopChopError, match="'cats' must appear, but it holds 'cat'"):
        with_words(include=["cats"], exclude=["cat"])
    with pytest.raises(ChopChopError, match="collection of strings"):
        with_words(exclude="cat")


def test_in_json_an_escape_counts_as_its_character():
    strings = Constraint.from_json_schema({"type": "string"})
    no_cat = with_words(strings, exclude=["cat", "\U0001f63a"], whole_words=True)
    for text in (r'"\u0063at"', r'"a\ncat"', r'"\ud83d\ude3a"'):
        assert strings.accepts(text) and not no_cat.accepts(text), text
    assert no_cat.accepts(r'"\u0063ats \\u0063at \ud83d\ude3b"')
    quoting = with_words(strings, include=['"é"'])
    assert quoting.accepts(r'"\"\u00e9\""') and quoting.complete('"a') == r'"a\"é\""'


def test_owed_words_are_written_where_a_space_cannot_stand():
    for pattern, prefix in [("[a-z]+", "x"), ("[a-z]+(,[a-z]+)*;", "")]:
        both = with_words(Constraint.from_regex(pattern), include=["dog", "cat"])
        assert both.accepts(both.complete(prefix))
