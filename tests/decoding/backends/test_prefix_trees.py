"""The tree of shared prefixes against transformers' own forward pass, without any cache."""

import random

import numpy as np
import pytest

from chopchop.decoding.backends import prefix_trees
from chopchop.decoding.backends.hugging_face import TransformersModel
from chopchop.decoding.backends.prefix_trees import TreePredictor
from tests.decoding.backends.test_predictors import TINY, rounds, shapes_at, tiny, uncached


def sharing(kind, tokenizer):
    model = TransformersModel(tiny(kind), tokenizer)
    model.share_prefixes()
    return model


@pytest.mark.parametrize("kind", TINY)
def test_every_kind_of_model_keeps_its_logits(kind, tokenizer, monkeypatch):
    """The sizes are small, so that trees outgrow their room and are parted, and passes are cut."""
    for name, size in (("_MOST_FOREIGN_SLOTS", 12), ("_SPARE_SLOTS", 2), ("_TOKENS_IN_A_PASS", 23)):
        monkeypatch.setattr(prefix_trees, name, size)
    model, plain = sharing(kind, tokenizer), tiny(kind)
    predict = model.predictor()
    if kind != "gpt2":  # Whether it passes arguments on to its attention depends on the version.
        assert isinstance(predict, TreePredictor) == (kind in ("llama", "qwen3", "gpt_neox"))
    for batch in rounds(kind, 60 if kind == "llama" else 6):
        expected = [uncached(plain, tokens) for tokens in batch]
        np.testing.assert_allclose(predict(batch), expected, atol=5e-4)
    np.testing.assert_allclose(uncached(model.network, batch[0]), expected[0], atol=5e-4)


def test_a_shared_start_is_computed_once_and_a_kept_sequence_is_not_computed_again(tokenizer):
    model = sharing("llama", tokenizer)
    predict, passes = model.predictor(), shapes_at(model.network.get_input_embeddings())
    start = random.Random(0).choices(range(3, 50), k=40)
    predict([[*start, 3], [*start, 4], [*start, 4], [*start[:30], *[2] * 20]])
    predict.keep([[*start, 3]])
    predict([[1]])
    [logits] = predict([[*start, 3, 5]])
    assert passes == [(1, 41 + 1 + 20), (1, 1), (1, 1)]
    np.testing.assert_allclose(logits, uncached(tiny("llama"), [*start, 3, 5]), atol=5e-4)
