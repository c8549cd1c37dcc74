"""Linear layers in bfloat16 that are fast on a CPU, at the cost of a second copy of the weights."""

from contextlib import suppress

import torch


def has_fast_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, and slower than float32."""
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())


def speed_up(network: torch.nn.Module) -> None:
    faster = _Reordered if has_fast_bfloat16() else _Widened
    with suppress(AttributeError, RuntimeError):  # oneDNN's operators are private, and optional.
        for module in list(network.modules()):
            for name, layer in module.named_children():
                if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.bfloat16:
                    setattr(module, name, faster(layer).eval())


class _Faster(torch.nn.Linear):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, bias=False, device="meta")
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.is_inference_mode_enabled() and input.is_cpu and input.dtype == torch.bfloat16:
            rows = self._product(input.reshape(-1, self.in_features))
            return rows.reshape(*input.shape[:-1], self.out_features)
        return super().forward(input)

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


class _Reordered(_Faster):
    """Keeps its weight in oneDNN's layout, which torch would rebuild at each call."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__(layer)
        self._reordered = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 16)

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        # A single row takes another kernel, which rounds differently from a batch's.
        padded = rows.repeat(2, 1) if len(rows) == 1 else rows
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            padded, self._reordered, self.bias, "none", [], ""
        )
        return output[: len(rows)]


class _Widened(_Faster):
    """Multiplies in float32 and rounds the result, as the bfloat16 kernels do."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__(layer)
        self._wide = layer.weight.detach().float()

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        bias = None if self.bias is None else self.bias.float()
        return torch.nn.functional.linear(rows.float(), self._wide, bias).bfloat16()
