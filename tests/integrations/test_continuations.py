"""What every processor shares, driven as an engine drives it."""

import numpy as np
import pytest

from chopchop import ChopChopError, Constraint, Grammar, Objection, Vocabulary
from chopchop.decoding.strategies.truncation import Cutoffs
from chopchop.integrations.continuations import CappedVocabulary, Continuation
from chopchop.integrations.samplers import Best, Sampled, UnknownSampler

VOCABULARY = Vocabulary([None, b"1", b"2", b" ", b";"], [0])
NUMBER = Constraint(Grammar('start: /[12]+/ ";"?\n%ignore " "'))
SAMPLERS = [
    Best(),
    Best(4),
    Sampled(np.random.default_rng(0), 1, Cutoffs(), 1),
    Sampled(np.random.default_rng(0), 1, Cutoffs(4, 0.99), 1),
    UnknownSampler(),
]


def start(constraint, max_tokens=None):
    matcher = constraint.matcher(VOCABULARY, max_tokens)
    return Continuation.start(matcher, CappedVocabulary(VOCABULARY, 8, 8))


def is_even(text):
    return text.strip(" ;").endswith("2") or Objection("it is odd")


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_an_engine_that_stops_at_max_tokens_has_an_accepted_text_or_an_error(sampler):
    rng, checked, finished = np.random.default_rng(0), NUMBER.checked_by(is_even), 0
    for _ in range(30):
        state, tokens = start(checked, 3), []
        try:
            while len(tokens) < 3 and 0 not in tokens:
                tokens.append(int(rng.choice(state.narrowed(rng.normal(size=5), sampler))))
                state = state.after(tokens[-1:])
        except ChopChopError as error:
            assert "it is odd" in str(error)
        else:
            finished += 1
            assert checked.accepts(VOCABULARY.text([token for token in tokens if token]))
    assert finished >= 20


def test_a_refused_text_is_not_padded_with_white_space():
    odd = start(NUMBER.checked_by(is_even)).after([1])
    assert odd.narrowed(np.array([4.0, 1, 2, 0, 3]), Best()) == [2]
    with pytest.raises(ChopChopError, match="it is odd"):
        odd.after([4]).narrowed(np.zeros(5), UnknownSampler())


@pytest.mark.parametrize("max_tokens", [None, 2])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_banned_token_is_not_kept_while_another_is_allowed(sampler, max_tokens):
    scores = np.array([9, -np.inf, -50, -np.inf, 9])
    assert list(start(NUMBER, max_tokens).narrowed(scores, sampler)) == [2]
