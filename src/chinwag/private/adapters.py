"""Low-rank adapters (Hu et al., 2022) that touch each wide tensor once, in the body's own precision."""

from torch import Tensor, nn
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

RANK, SCALE = 8, 2


class _Factor(nn.Linear):
    """Its weight is kept in single precision. Adding to `onto` does not change its gradient."""

    def forward(self, input: Tensor, onto: Tensor | None = None) -> Tensor:
        weight = self.weight.to(input.dtype)
        if onto is None:
            return linear(input, weight)
        return onto.flatten(0, -2).addmm(input.flatten(0, -2), weight.T).view_as(onto)


class _Adapted(nn.Module):
    def __init__(self, frozen: nn.Module, inputs: int, outputs: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down, self.up = _Factor(inputs, RANK, bias=False), _Factor(RANK, outputs, bias=False)

    def forward(self, states: Tensor) -> Tensor:
        adapted: Tensor = self.up(SCALE * self.down(states), onto=self.frozen(states))
        return adapted


def adapt(body: nn.Module) -> None:
    """Give each of its linear layers an adapter."""
    for name, layer in list(body.named_modules()):
        if isinstance(layer, nn.Linear):
            body.set_submodule(name, _Adapted(layer, layer.in_features, layer.out_features))
        elif isinstance(layer, Conv1D):
            body.set_submodule(name, _Adapted(layer, layer.nx, layer.nf))
