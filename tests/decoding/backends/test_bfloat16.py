import pytest
import torch

from chopchop.decoding.backends import bfloat16


@pytest.mark.parametrize("has_instructions", {False, bfloat16.has_fast_bfloat16()})
def test_the_faster_layers_give_the_results_of_torch(has_instructions, monkeypatch):
    monkeypatch.setattr(bfloat16, "has_fast_bfloat16", lambda: has_instructions)
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.Linear(32, 8, bias=False))
    network, rows = network.bfloat16(), torch.randn(2, 3, 64).bfloat16()
    with torch.inference_mode():
        plain = network(rows)
        bfloat16.speed_up(network)
        assert type(network[0]) is not torch.nn.Linear
        torch.testing.assert_close(network(rows), plain, atol=0.01, rtol=0.02)
