"""Linear layers in 8-bit integers, which a CPU multiplies two to four times as fast as float32.

A language model's activations have a few channels that are far larger than the rest, and one scale
for a row would round the rest away. So each block of channels is first mixed by a Hadamard matrix,
and the weights by the same one, which leaves their product as it was (QuaRot, Ashkboos et al.,
2024). Each token has a scale of its own, so the other rows of a batch do not affect its logits.
"""

import math
import platform
import warnings

import torch

from chopchop.errors import ChopChopError

_LARGEST_BLOCK = 64
_LARGEST_INPUT, _INPUT_ZERO = 127, 128
_LARGEST_WEIGHT = 63
"""AVX2 adds two products in 16 bits, and larger weights would overflow them."""


class Int8Linear(torch.nn.Module):
    """Computes what `layer` does, to about one part in fifty."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self._mixing = _hadamard(math.gcd(layer.in_features, _LARGEST_BLOCK))
        self._bias = None if layer.bias is None else layer.bias.detach().float()
        weight, scales = self._mixed(layer.weight.detach().float())
        zeros = torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch means to drop quantized tensors.
            whole = torch.quantize_per_channel(
                weight, scales[:, 0] / _LARGEST_WEIGHT, zeros, 0, torch.qint8
            )
        self._packed = torch.ops.quantized.linear_prepack(whole, None)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows, scales = self._mixed(input)
        product: torch.Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rows.div_(scales), 1 / _LARGEST_INPUT, _INPUT_ZERO, self._packed
        )
        product.mul_(scales)
        return product if self._bias is None else product.add_(self._bias)

    def _mixed(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows with their channels mixed, and the largest magnitude in each."""
        mixed = (rows.reshape(-1, len(self._mixing)) @ self._mixing).view(rows.shape)
        return mixed, mixed.abs().amax(-1, keepdim=True).clamp_min_(1e-12)


def _hadamard(size: int) -> torch.Tensor:
    """Sylvester's matrix for a power of two, scaled so that it is its own inverse."""
    matrix, step = torch.ones(1, 1), torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2)
    while len(matrix) < size:
        matrix = torch.kron(step, matrix)
    return matrix


def require_int8(device: torch.device) -> None:
    if device.type != "cpu" or platform.machine().lower() not in ("x86_64", "amd64"):
        raise ChopChopError('dtype="int8" needs an x86 CPU. Pass device="cpu", or another dtype.')
    if "fbgemm" not in torch.backends.quantized.supported_engines:
        raise ChopChopError(f'dtype="int8" needs FBGEMM, which torch {torch.__version__} lacks')


def quantize(network: torch.nn.Module) -> None:
    """Replaces the linear layers of a float32 network, in place."""
    for parent in list(network.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) is torch.nn.Linear:
                setattr(parent, name, Int8Linear(layer))
