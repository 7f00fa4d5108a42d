"""Low-rank adapters (Hu et al., 2022) that touch each wide tensor once, in the body's own precision."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

from chinwag.models.embedded.torch_engine import load_weights
from chinwag.models.store import Checkpoint

SCALE = 2


def training_dtype(device: str) -> str:
    """bfloat16 where the processor multiplies it natively. Elsewhere it is several times slower."""
    if device == "cpu":
        return "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"
    return "bfloat16" if device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False) else "float32"


def load_frozen(checkpoint: Checkpoint, device: str, dtype: str | None = None) -> Any:
    return load_weights(checkpoint, dtype or training_dtype(device)).requires_grad_(False).to(device)


class _Factor(nn.Linear):
    """Its weight is kept in single precision. Adding to `onto` does not change its gradient."""

    def forward(self, input: Tensor, onto: Tensor | None = None) -> Tensor:
        weight = self.weight.to(input.dtype)
        if onto is None:
            return linear(input, weight)
        return onto.flatten(0, -2).addmm(input.flatten(0, -2), weight.T).view_as(onto)


class _Adapted(nn.Module):
    def __init__(self, frozen: nn.Linear | Conv1D, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        outputs, inputs = self._matrix().shape
        self.down = _Factor(inputs, rank, bias=False, device=self.weight.device)
        self.up = _Factor(rank, outputs, bias=False, device=self.weight.device)
        nn.init.zeros_(self.up.weight)

    @property
    def weight(self) -> Tensor:
        """Some architectures ask a layer's weight for its type."""
        return self.frozen.weight

    @property
    def bias(self) -> Tensor | None:
        return self.frozen.bias

    def _matrix(self) -> Tensor:
        return self.weight.T if isinstance(self.frozen, Conv1D) else self.weight

    def forward(self, states: Tensor) -> Tensor:
        adapted: Tensor = self.up(SCALE * self.down(states), onto=self.frozen(states))
        return adapted

    @torch.no_grad()
    def merged(self) -> nn.Module:
        self._matrix().add_(SCALE * self.up.weight @ self.down.weight)
        return self.frozen


def adapt(body: nn.Module, rank: int) -> None:
    """Give each of its linear layers an adapter, which at first changes nothing."""
    for name, layer in list(body.named_modules()):
        # A router of experts may be a linear layer that gives more than its product.
        if isinstance(layer, nn.Linear | Conv1D) and not type(layer).__name__.endswith("Router"):
            body.set_submodule(name, _Adapted(layer, rank))


def merge(body: nn.Module) -> None:
    """Fold the adapters into their layers."""
    for name, layer in list(body.named_modules()):
        if isinstance(layer, _Adapted):
            body.set_submodule(name, layer.merged())
