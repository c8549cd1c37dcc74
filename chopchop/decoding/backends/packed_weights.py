"""Weights in oneDNN's own layout, which makes a CPU's passes over a few rows cheaper.

For each product with more than one row, MKL first copies the weights into such a layout. With
float32 and two to sixteen rows, that copy takes a quarter or more of the product's time. With
bfloat16 and AMX, packing makes a pass over 64 rows about one and a half times as fast.
"""

import platform
from contextlib import suppress

import torch

from chopchop.decoding.backends.predictors import Network

_USUAL_ROWS = 64


class _PackedLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not input.numel():  # An expert that no token has chosen.
            return input.new_empty(*input.shape[:-1], self.out_features)
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            input, self.weight, self.bias, "none", [], ""
        )
        return product


@torch.no_grad()
def pack_weights(network: Network) -> bool:
    """Packs the linear layers in place, where that is known to help, and says whether it did.

    The network can then no longer be trained, moved or saved. The operators are those of torch's
    compiler, and are not documented, so the layers are put back unless the logits stay the same.
    """
    module = network.module
    is_plain = module.device.type == "cpu" and module.dtype in (torch.float32, torch.bfloat16)
    if not (is_plain and platform.machine().lower() in ("x86_64", "amd64")):
        return False
    probe, layers = (
        [[3, 4, 5]],
        [each for each in module.modules() if type(each) is torch.nn.Linear],
    )
    before, _ = network.forward(probe, None)
    with suppress(Exception):
        for layer in layers:
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _USUAL_ROWS)
            layer.weight, layer.__class__ = torch.nn.Parameter(packed, False), _PackedLinear
        after, _ = network.forward(probe, None)
        if network.agree(after, before):
            return True
    for layer in layers:
        weight = torch.nn.Parameter(layer.weight.to_dense(), False)
        layer.weight, layer.__class__ = weight, torch.nn.Linear
    return False
