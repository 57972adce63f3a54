"""Quicker linear layers, where a transformer spends nearly all its time."""

import platform

import torch
from torch import nn

# What oneDNN lays the weights out for. Any number of rows works.
USUAL_ROWS = 512


class PackedLinear(nn.Module):
    """oneDNN's product, on weights laid out once. Torch's default, MKL, runs at under half its speed on AMD."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), USUAL_ROWS)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        inputs = states.to(self.weight.dtype)
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "").float()


def speed_up(network: nn.Module, device: str, fast: bool) -> nn.Module:
    """Readies the network for inference alone, in place."""
    network.to(device).eval()
    if device == "cuda":
        return network.bfloat16() if fast else network
    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        return network
    dtype = torch.bfloat16 if fast and torch.cpu._is_avx512_bf16_supported() else torch.float32
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, PackedLinear(layer, dtype))
    return network
