"""The sum of the records' gradients, each cut to a length of at most 1, from one backward pass.

A linear layer's gradient for a record is the sum over its places of output gradient times input. Its length
follows from two small Gram matrices, so no record's gradient is ever built (Bu et al., 2023).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from chinwag.private.losses import Rivals, record_losses
from chinwag.private.network import Network
from chinwag.private.packing import Pack, Script, packs

TOKENS_A_PACK = {"cpu": 768, "mps": 4096, "cuda": 16384}
# Covers the rounding in a length, which is summed in single precision.
MARGIN = 1.001


def clipped_sum(network: Network, scripts: Sequence[Script], rivals: Rivals) -> list[Tensor]:
    """One tensor for each of the network's trained layers."""
    layers = network.trained_layers()
    sums = [torch.zeros_like(layer.weight) for layer in layers.values()]
    for pack in packs(scripts, network.start_token, TOKENS_A_PACK[network.device], network.device):
        if not _add(network, layers, pack, rivals, sums):
            # A NaN spreads along its row, even through a mask. Alone, only the record that causes it is lost.
            for script in pack.scripts:
                _add(network, layers, next(packs([script], network.start_token, 1, network.device)), rivals, sums)
    return sums


def _add(network: Network, layers: dict[str, nn.Linear], pack: Pack, rivals: Rivals, sums: list[Tensor]) -> bool:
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
    parts = list(zip([seen[layer][0] for layer in layers.values()], gradients, owners, strict=True))
    squares = torch.zeros(len(pack.scripts) + 1, device=network.device)
    for inputs, gradient, owner in parts:
        products = (inputs @ inputs.mT) * (gradient @ gradient.mT) * (owner[:, :, None] == owner[:, None, :])
        squares.index_add_(0, owner.flatten(), products.sum(-1).flatten())
    if not squares.isfinite().all():
        return False
    scales = 1 / (MARGIN * squares.clamp(min=0).sqrt()).clamp(min=1)
    scales[-1] = 0
    for total, (inputs, gradient, owner) in zip(sums, parts, strict=True):
        inputs, gradient, scale = inputs.flatten(0, 1), gradient.flatten(0, 1), scales[owner].reshape(-1, 1)
        if inputs.shape[1] < gradient.shape[1]:
            total.addmm_(gradient.T, inputs * scale)
        else:
            total.addmm_((gradient * scale).T, inputs)
    return True
