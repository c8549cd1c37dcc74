import platform

import numpy as np
import pytest
import torch

from chopchop.decoding.backends.packed_weights import pack_weights
from chopchop.decoding.backends.predictors import BatchedPredictor, Network
from tests.decoding.backends.test_predictors import tiny, uncached


@pytest.mark.parametrize("reads_a_weight", [False, True])
def test_the_logits_stay_the_same(reads_a_weight):
    """A model that uses a layer's weight itself cannot run packed, and is put back."""
    network, plain = Network(tiny("gpt_neox")), tiny("gpt_neox")
    if reads_a_weight:
        head = network.module.get_output_embeddings()
        head.register_forward_pre_hook(lambda layer, _: torch.sum(layer.weight[0]) and None)
    can_pack = platform.machine() == "x86_64" and not reads_a_weight
    assert pack_weights(network) == can_pack
    predict, rows = BatchedPredictor(network), [[3, 4, 5], [6, 7]]
    for token in range(8, 48):
        logits = predict(rows := [[*row, token] for row in rows])
    np.testing.assert_allclose(logits, [uncached(plain, row) for row in rows], atol=2e-3)
