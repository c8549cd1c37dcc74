"""Members that join, pause and leave, against transformers' own pass without any cache."""

import random
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

from chopchop.decoding import running_batch
from chopchop.decoding.backends import predictors
from chopchop.decoding.backends.predictors import BatchedPredictor, Network, PlainPredictor
from chopchop.decoding.running_batch import Cancelled, RunningBatch
from tests.decoding.backends.test_predictors import tiny, uncached


class Counting(Network):
    def forward(self, tokens, cache, **optional):
        self.fed.append((len(tokens), len(tokens[0])))
        return super().forward(tokens, cache, **optional)


def batch_of(kind, predictor):
    network = Counting(tiny(kind))
    network.fed = []
    network.can_batch()  # It learns what the model calls its cache.
    network.fed.clear()
    return network, RunningBatch(SimpleNamespace(predictor=lambda: predictor(network)))


@pytest.mark.parametrize(
    ("kind", "predictor"), [("mistral", BatchedPredictor), ("lfm2", PlainPredictor)]
)
def test_a_member_that_misses_passes_keeps_its_cache(kind, predictor):
    (network, batch), rng = batch_of(kind, predictor), random.Random(0)
    with ExitStack() as stack:
        members = [stack.enter_context(batch.joined(threading.Event())) for _ in range(3)]
        texts = [[rng.choices(range(3, 50), k=9 + row) for row in range(2)] for _ in members]
        for turn in [0, 1, 2, *rng.choices(range(3), k=12)]:
            texts[turn] = [[*tokens, rng.randrange(3, 50)] for tokens in texts[turn]]
            for tokens, logits in zip(texts[turn], members[turn](texts[turn]), strict=True):
                np.testing.assert_allclose(logits, uncached(network.module, tokens), atol=2e-3)
    assert {width for _, width in network.fed[-12:]} == {1}


def test_a_long_prompt_is_read_in_pieces_and_only_once(monkeypatch):
    monkeypatch.setattr(running_batch, "_PIECE", 16)
    network, batch = batch_of("llama", BatchedPredictor)
    prompt, cancelled = random.Random(0).choices(range(3, 50), k=40), threading.Event()
    for tokens in (prompt, [*prompt, 7, 8]):
        with batch.joined(cancelled) as predict:
            [logits] = predict([tokens])
        np.testing.assert_allclose(logits, uncached(network.module, tokens), atol=2e-3)
    assert [width for _, width in network.fed] == [16, 16, 8, 2]
    cancelled.set()
    with batch.joined(cancelled) as predict, pytest.raises(Cancelled):
        predict([prompt])


def test_short_texts_are_not_padded_to_a_long_one(monkeypatch):
    monkeypatch.setattr(predictors, "_PASS_IN_PADDING", 50)
    network, _ = batch_of("llama", BatchedPredictor)
    predict, texts = BatchedPredictor(network), [[3] * 40, [4, 5], [6, 7, 8]]
    predict(texts)
    logits = predict([[*tokens, 9] for tokens in texts])
    assert network.fed[-2:] == [(1, 1), (2, 1)]
    np.testing.assert_allclose(logits[1], uncached(network.module, [4, 5, 9]), atol=2e-3)
