"""The sum of the records' gradients, each cut to a length of at most 1, from one backward pass.

A linear layer's gradient for a record is the sum over its places of output gradient times input. Its length
follows from two small Gram matrices, so no record's gradient is ever built (Bu et al., 2023).
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from chinwag.private.losses import Rivals, record_losses
from chinwag.private.network import Network
from chinwag.private.packing import Pack, Script, packs

TOKENS_A_PACK = {"cpu": 768, "mps": 4096, "cuda": 16384}
# Covers the rounding in a length, which is summed in single precision.
_MARGIN = 1.001
# One more record moves the others in their rows, and so changes their rounding: by 0.005 each, at the most measured.
_BFLOAT16_DRIFT = 0.015


def margin_for(network: Network, batch: float) -> float:
    """How far under 1 to clip, so that a record moves the sum of about `batch` others by no more than 1."""
    return math.hypot(_MARGIN, _BFLOAT16_DRIFT * batch**0.5 * (network.vocabulary.dtype == torch.bfloat16))


def clipped_sum(network: Network, scripts: Sequence[Script], rivals: Rivals, margin: float) -> list[Tensor]:
    """One tensor for each of the network's trained layers."""
    sums = [torch.zeros_like(layer.weight) for layer in network.trained_layers().values()]
    for pack in packs(scripts, network.start_token, TOKENS_A_PACK[network.device], network.device):
        if not _add(network, pack, rivals, margin, sums):
            # A NaN spreads along its row, even through a mask. Alone, only the record that causes it is lost.
            for script in pack.scripts:
                _add(network, next(packs([script], network.start_token, 1, network.device)), rivals, margin, sums)
    return sums


def _add(network: Network, pack: Pack, rivals: Rivals, margin: float, sums: list[Tensor]) -> bool:
    layers = network.trained_layers()
    seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        if layer in seen:
            raise RuntimeError("A trained layer ran twice in one pass, so its gradients cannot be clipped.")
        seen[layer] = inputs[0].detach(), output

    hooks = [layer.register_forward_hook(note) for layer in layers.values()]
    try:
        loss = record_losses(network, pack, rivals).sum()
    finally:
        for hook in hooks:
            hook.remove()
    gradients = torch.autograd.grad(loss, [seen[layer][1] for layer in layers.values()])
    owners = [pack.head_owners if name.startswith("head.") else pack.owners for name in layers]
    parts = list(zip([seen[layer][0] for layer in layers.values()], gradients, strict=True))
    squares = torch.zeros(len(pack.scripts) + 1, device=network.device)
    for (inputs, gradient), owner in zip(_widened(parts), owners, strict=True):
        products = (inputs @ inputs.mT) * (gradient @ gradient.mT) * (owner[:, :, None] == owner[:, None, :])
        squares.index_add_(0, owner.flatten(), products.sum(-1).flatten())
    if not squares.isfinite().all():
        return False
    scales = 1 / (margin * squares.clamp(min=0).sqrt()).clamp(min=1)
    scales[-1] = 0
    for total, (inputs, gradient), owner in zip(sums, _widened(parts), owners, strict=True):
        inputs, gradient, scale = inputs.flatten(0, 1), gradient.flatten(0, 1), scales[owner].reshape(-1, 1)
        if inputs.shape[1] < gradient.shape[1]:
            total.addmm_(gradient.T, inputs * scale)
        else:
            total.addmm_((gradient * scale).T, inputs)
    return True


def _widened(parts: list[tuple[Tensor, Tensor]]) -> Iterator[list[Tensor]]:
    """Each pair in single precision, valid until the next. Fresh memory for each would cost more than the sums."""
    room = torch.empty(2, max(it.numel() for pair in parts for it in pair), device=parts[0][0].device)
    for pair in parts:
        yield [
            it if it.dtype == torch.float32 else free[: it.numel()].view_as(it).copy_(it)
            for it, free in zip(pair, room, strict=True)
        ]
