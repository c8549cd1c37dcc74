"""Random queries and walks, with SQLite as the oracle. benchmarks/sql_fuzz.py runs many more."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.sql_fuzz import Subject, liked_tokens, spider
from benchmarks.sql_samples import Queries, mutated, random_schema
from chopchop import Vocabulary
from chopchop.pruners.sql import valid_query
from tests.pruners.sql.shop import SHOP

seeds = st.integers(0, 10**9)


@settings(max_examples=25)
@given(seeds)
def test_what_is_accepted_prepares(seed):
    random = Random(seed)
    subject = Subject(random_schema(random)[0], later_names=seed % 2 == 0)
    for _ in range(8):
        query = Queries(random, subject.schema).query(depth=1)
        for text in (query, mutated(random, query, subject.schema)):
            assert not (subject.error(text) and subject.constraint.accepts(text)), text


@settings(max_examples=20)
@given(seeds)
def test_a_prefix_is_realizable_by_the_definition_too(rules, seed):
    random = Random(seed)
    query = Queries(random, rules.schema).query(depth=1)
    prefix = query[: random.randrange(80)]
    assert rules.constraint.realizable(prefix) != rules.constraint.space(prefix).is_empty


@settings(max_examples=10)
@given(seeds)
def test_a_walk_on_words_finishes_and_prepares(seed):
    random = Random(seed)
    subject = Subject(random_schema(random)[0])
    words = subject.words(random)
    text, finished = subject.walk(words, liked_tokens(words, subject.schema), 25, 512, random)
    assert finished and subject.error(text) is None, text


@pytest.mark.parametrize("budget", [9, 12])
def test_the_masks_alone_end_a_walk_inside_its_budget(rules, budget):
    words = b"SELECT FROM users tags name tag t . , ( ) 0 1".split()
    tokens = [b" ", *words, *[b" " + word + b" " for word in words]]
    vocabulary = Vocabulary([*tokens, None], [len(tokens)])
    liked = liked_tokens(vocabulary, rules.schema)
    for seed in range(4):
        text, finished = rules.walk(vocabulary, liked, budget, budget, Random(seed))
        assert finished and rules.error(text) is None, text


def test_a_walk_on_a_models_tokens_finishes_and_prepares(tokenizer):
    subject, vocabulary = Subject(SHOP), Vocabulary.of(tokenizer)
    liked = liked_tokens(vocabulary, subject.schema)
    for seed in range(3):
        text, finished = subject.walk(vocabulary, liked, 20, 512, Random(seed))
        assert finished and subject.error(text) is None, text


def test_spiders_queries_are_accepted(data):
    databases = spider(data).values()
    assert sum(len(queries) for _, queries in databases) == 1034
    for ddl, queries in databases:
        constraint = valid_query(ddl)
        assert [query for query in set(queries) if not constraint.accepts(query)] == []
