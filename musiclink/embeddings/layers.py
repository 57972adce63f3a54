"""Quicker linear layers, where a transformer spends nearly all its time.

They call oneDNN through the operators that torch's own compiler uses. Everything between them stays in float32.
"""

import platform
from collections.abc import Callable
from functools import partial

import torch
from torch import nn

from musiclink.embeddings.devices import has_bfloat16

# What oneDNN lays the weights out for. Any number of rows works.
USUAL_ROWS = 512
# Without VNNI, two products are summed in 16 bits, which weights of more than 7 bits would overflow.
LARGEST_WEIGHT, LARGEST_INPUT, INPUT_ZERO = 63, 127, 128
TINY = 1e-12


class PackedLinear(nn.Module):
    """On weights laid out once. Torch's default, MKL, multiplies at under half this speed on AMD's AVX-512."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), USUAL_ROWS)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        inputs = states.to(self.weight.dtype)
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "").float()


class Int8Linear(nn.Module):
    """Each token has its own scale. One scale for a batch is set by a few outliers, and doubles the error."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        self.scales = weight.abs().amax(1).clamp_min(TINY) / LARGEST_WEIGHT
        self.zeros = torch.zeros(layer.out_features, dtype=torch.long)
        whole = (weight / self.scales[:, None]).round().to(torch.int8)
        self.weight = torch.ops.onednn.qlinear_prepack(whole, [USUAL_ROWS, layer.in_features])
        self.bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        largest = torch.maximum(states.amax(-1, keepdim=True), -states.amin(-1, keepdim=True)).clamp_min(TINY)
        inputs = (states * (LARGEST_INPUT / largest)).add_(INPUT_ZERO + 0.5).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            inputs, 1.0, INPUT_ZERO, self.weight, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, products, largest / LARGEST_INPUT, out=products)


def speed_up(network: nn.Module, device: torch.device, fast: bool) -> nn.Module:
    """Readies the network for inference alone, in place."""
    network.to(device).eval()
    if device.type == "cuda":
        return network.bfloat16() if fast and has_bfloat16(device) else network
    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        return network
    quicker: Callable[[nn.Linear], nn.Module] = partial(PackedLinear, dtype=torch.bfloat16 if fast else torch.float32)
    if fast and not has_bfloat16(device):
        quicker = Int8Linear
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, quicker(layer))
    return network
