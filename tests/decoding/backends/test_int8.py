"""Layers in 8-bit integers against the float32 layers that they replace."""

import platform

import numpy as np
import pytest
import torch

from chopchop import ChopChopError, load_model
from chopchop.decoding.backends.int8 import Int8Linear, require_int8
from tests.decoding.backends.test_predictors import tiny, uncached

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 needs an x86 CPU")


@pytest.mark.parametrize("width", [7, 48, 960])
@torch.inference_mode()
def test_each_row_is_right_whatever_its_size_and_its_outliers(width):
    torch.manual_seed(width)
    layer, rows = torch.nn.Linear(width, 64), torch.randn(2, 3, width)
    rows[0, 0] *= 1000
    rows[0, 1, 5] = 100
    rows[1, 0] = 0
    found, wanted = Int8Linear(layer)(rows), layer(rows)
    assert ((found - wanted).norm(dim=-1) <= 0.04 * wanted.norm(dim=-1)).all()


def test_a_model_loads_in_int8_and_keeps_nearly_its_logits(tmp_path, tokenizer):
    tiny("llama").save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = load_model(tmp_path, device="cpu", dtype="int8")
    assert not any(type(layer) is torch.nn.Linear for layer in model.network.modules())
    [found], wanted = model.predictor()([[3, 4, 5]]), uncached(tiny("llama"), [3, 4, 5])
    assert np.corrcoef(found, wanted)[0, 1] > 0.98


def test_another_device_is_named():
    with pytest.raises(ChopChopError, match="needs an x86 CPU"):
        require_int8(torch.device("meta"))
