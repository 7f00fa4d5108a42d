"""A feed-forward neural language model (Bengio et al., 2003), which tells a sentence from a jumble."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chinwag.improv.index import Ids
from chinwag.improv.ranker.descent import Weights, descend, drawn
from chinwag.models.network import Vectors

_WINDOW, _WIDTH, _HIDDEN = 3, 32, 64
_MOST_WORDS = 1500
_MOST_WINDOWS = 300_000
_WINDOWS_AT_ONCE = 4096


def _windows(sentences: Sequence[Ids], size: int) -> Ids:
    """Each word after those before it. Rare words become 0, and the last number marks both ends."""
    edge = np.full(_WINDOW, size - 1)
    stream = np.concatenate([edge, *(part for ids in sentences for part in (ids * (ids < size - 1), edge))])
    windows = np.lib.stride_tricks.sliding_window_view(np.append(stream, size - 1), _WINDOW + 1)
    lengths = np.array(list(map(len, sentences)), np.intp)
    # Of the windows that end in the padding, only the first is wanted: it predicts the end of the sentence.
    wanted = np.arange((lengths + 1).sum()) + (np.arange(len(lengths)) * (_WINDOW - 1)).repeat(lengths + 1)
    return np.asarray(windows[wanted])


def _logits(weights: Weights, windows: Any) -> Any:
    before = weights["words"][windows[:, :-1]].reshape(len(windows), -1)
    return (before @ weights["hidden"]).clip(min=0) @ weights["out"] + weights["bias"]


def fit_fluency(sentences: Sequence[Ids], vocabulary_size: int, rng: np.random.Generator) -> Weights:
    import torch

    size = min(vocabulary_size, _MOST_WORDS) + 1
    windows = torch.tensor(_windows(sentences, size)[:_MOST_WINDOWS])

    def loss(weights: Weights, ids: Ids) -> Any:
        return torch.nn.functional.cross_entropy(_logits(weights, windows[ids]), windows[ids, -1])

    counts = np.bincount(windows[:, -1].numpy(), minlength=size) + 1
    start = {
        "words": drawn(rng, size, _WIDTH, 0.3),
        "hidden": drawn(rng, _WINDOW * _WIDTH, _HIDDEN),
        "out": drawn(rng, _HIDDEN, size, 0.02),
        "bias": np.log(counts / counts.sum()).astype(np.float32),
    }
    return descend(start, loss, len(windows), rng, epochs=1, batch=512, rate=0.01)


def fluency_scores(weights: Weights, sentences: Sequence[Ids]) -> Vectors:
    """The mean log-probability of a word, and how far that is above what the word's frequency alone gives."""
    windows, parts = _windows(sentences, len(weights["bias"])), []
    for start in range(0, len(windows), _WINDOWS_AT_ONCE):
        some = windows[start : start + _WINDOWS_AT_ONCE]
        logits = _logits(weights, some)
        parts.append(logits[np.arange(len(some)), some[:, -1]] - np.log(np.exp(logits).sum(axis=1)))
    chances = np.concatenate(parts)
    lengths = np.array([len(ids) + 1 for ids in sentences])
    both = np.column_stack([chances, chances - weights["bias"][windows[:, -1]]])
    return np.asarray(np.add.reduceat(both, lengths.cumsum() - lengths) / lengths[:, None], np.float32)
