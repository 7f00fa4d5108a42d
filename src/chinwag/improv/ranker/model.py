"""The trained ranker, and its file."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from chinwag.improv.mining import Triple
from chinwag.improv.ranker.classifier import correction
from chinwag.improv.ranker.features import Columns, Features, Models
from chinwag.models.encoders import sigmoid
from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf

RANKER = "ranker.npz"
# Before any training, a cosine of 0.17 is an even chance. Everything learnt is a correction to that.
_EVEN_COSINE, _COSINE_WEIGHT = 0.17, 8
# Far from its corpus's topics, a ranker that trusts all it has learnt does worse than the cosine alone.
_TRUST_ABROAD = 0.3
# Half the precision halves the file, and the scores do not notice.
_HALVED = ("matching.table", "meanings.queries", "meanings.seconds")


def untrained_logits(columns: Columns) -> Vectors:
    return np.asarray(_COSINE_WEIGHT * (columns["cosine"][:, 0] - _EVEN_COSINE), np.float32)


def inputs(columns: Columns, groups: Collection[str]) -> Vectors:
    return np.hstack([columns[group] for group in groups])


def logits(models: Models, columns: Columns) -> Vectors:
    """The classifier learnt from the corpus, then the one learnt from labels, where there is one."""
    total = untrained_logits(columns)
    if learnt := models.get("classifier"):
        trust = np.interp(columns["familiarity"][:, 0], learnt["home"], [_TRUST_ABROAD, 1]).astype(np.float32)
        total += trust * correction(learnt, inputs(columns, learnt["groups"]))
    if taught := models.get("labelled"):
        total += correction(taught, inputs(columns, taught["groups"]))
    return total


class Ranker:
    def __init__(self, models: Models, shelf: Shelf) -> None:
        self.features = Features(models, shelf)

    def __call__(self, triples: Sequence[Triple]) -> list[float]:
        """The chance that each second response belongs, where half of them do."""
        return list(map(float, sigmoid(logits(self.features.models, self.features(triples))))) if triples else []


def write_models(models: Models, folder: Path) -> None:
    arrays = {f"{model}.{name}": array for model, weights in models.items() for name, array in weights.items()}
    np.savez(
        folder / RANKER, allow_pickle=False, **arrays | {name: arrays[name].astype(np.float16) for name in _HALVED}
    )


def read_models(folder: Path) -> Models:
    models: Models = {}
    with np.load(folder / RANKER, allow_pickle=False) as arrays:
        for key, array in arrays.items():
            model, _, name = key.partition(".")
            models.setdefault(model, {})[name] = array.astype(np.float32) if key in _HALVED else array
    return models
