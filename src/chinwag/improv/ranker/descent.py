"""Gradient descent for the ranker's small networks."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chinwag.improv.index import Ids

Weights = dict[str, Any]
"""NumPy arrays, or PyTorch tensors during training. A network is written once, with operators that both have."""


def drawn(rng: np.random.Generator, inputs: int, outputs: int, spread: float | None = None) -> NDArray[np.float32]:
    return rng.normal(0, inputs**-0.5 if spread is None else spread, (inputs, outputs)).astype(np.float32)


def descend(
    weights: Weights,
    loss: Callable[[Weights, Ids], Any],
    count: int,
    rng: np.random.Generator,
    *,
    epochs: int,
    batch: int,
    rate: float,
    decay: float = 0.0,
) -> Weights:
    """Minimise `loss` over batches of `count` examples. A weight called `table` has sparse gradients."""
    import torch

    tensors = {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}
    dense = torch.optim.AdamW([t for name, t in tensors.items() if name != "table"], rate, weight_decay=decay)
    optimisers: list[torch.optim.Optimizer] = [dense]
    if "table" in tensors:
        optimisers.append(torch.optim.Adagrad([tensors["table"]], 50 * rate, initial_accumulator_value=1e-5))
    steps = [
        ids for _ in range(epochs * bool(count)) for ids in np.array_split(rng.permutation(count), -(-count // batch))
    ]
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse invariant checks")
        torch.manual_seed(int(rng.integers(2**31)))
        for step, ids in enumerate(steps):
            dense.param_groups[0]["lr"] = rate * (1 - step / len(steps))
            loss(tensors, ids).backward()
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}
