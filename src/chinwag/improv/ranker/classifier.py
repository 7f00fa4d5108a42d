"""A small network that corrects a score, given features. With little to learn from, it corrects little."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chinwag.improv.index import Ids
from chinwag.improv.ranker.descent import Weights, descend, drawn
from chinwag.models.network import Vectors

_HIDDEN = 32
_EPOCHS = 12
_DROPPED = 0.1
# With this many examples, half of the correction is applied.
_HALF_TRUST = 300


def _network(weights: Weights, inputs: Any) -> Any:
    hidden = (inputs @ weights["hidden"] + weights["hidden_bias"]).clip(min=0)
    return (inputs @ weights["direct"] + hidden @ weights["out"])[..., 0] + weights["bias"]


def correction(weights: Weights, features: Vectors) -> Vectors:
    """To add to the logits that the classifier was fitted beside."""
    inputs = ((features - weights["mean"]) / weights["spread"]).clip(-5, 5)
    return np.asarray(weights["trust"] * _network(weights, inputs), np.float32)


def fit_classifier(
    features: Vectors, logits: Vectors, good: NDArray[np.bool], group: int, rng: np.random.Generator
) -> Weights:
    """If `group` is above 1, each run of that many rows is a true response and its rivals.

    Both classes weigh the same, so a score of a half is an even chance where half the candidates are good.
    """
    import torch
    from torch.nn import functional

    width = features.shape[1]
    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.02
    inputs = torch.tensor(((features - mean) / spread).clip(-5, 5)).view(-1, group, width)
    offsets, truth = (torch.tensor(column).float().view(-1, group) for column in (logits, good))
    balance = (0.5 / torch.where(truth > 0, good.mean(), 1 - good.mean())).float()

    def loss(weights: Weights, ids: Ids) -> Any:
        scores = offsets[ids] + _network(weights, functional.dropout(inputs[ids], _DROPPED))
        one_by_one = functional.binary_cross_entropy_with_logits(scores, truth[ids], balance[ids])
        return one_by_one - 0.5 * scores.log_softmax(1)[:, 0].mean()

    start = {"hidden": drawn(rng, width, _HIDDEN), "direct": drawn(rng, width, 1, 0), "out": drawn(rng, _HIDDEN, 1, 0)}
    start |= {"hidden_bias": np.zeros(_HIDDEN, np.float32), "bias": np.zeros(1, np.float32)}
    fitted = descend(start, loss, len(inputs), rng, epochs=_EPOCHS, batch=64, rate=0.005, decay=1.0)
    return fitted | {"mean": mean, "spread": spread, "trust": np.float32(len(inputs) / (len(inputs) + _HALF_TRUST))}
