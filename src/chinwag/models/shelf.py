"""The small models that filters and metrics use, by the role they play."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from chinwag.errors import InputError
from chinwag.models.encoders import Encoder, embed, encoder, sigmoid, softmax
from chinwag.models.network import Head, Vectors
from chinwag.text import passages

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROLES: dict[str, tuple[str | None, Head]] = {
    "toxicity": ("unitary/toxic-bert", "labels"),
    "nli": ("cross-encoder/nli-deberta-v3-base", "labels"),
    "embedder": (MINILM, "mean"),
    "mauve": ("openai-community/gpt2", "last"),
    # These two default to a head on MiniLM that ships with Chinwag.
    "coherence": (None, "labels"),
    "safety": (None, "labels"),
}
HEADS = Path(__file__).parent / "data"
_BENIGN = ("label_0", "neutral", "safe", "ok", "normal", "non", "not", "no_")


class Shelf:
    """Each model loads when it is first used."""

    def __init__(self, replacements: Mapping[str, str] | None = None, device: str = "auto") -> None:
        self._replacements = dict(replacements or {})
        if unknown := self._replacements.keys() - ROLES.keys():
            raise InputError(f"No model plays the role '{min(unknown)}'. The roles are: {', '.join(ROLES)}.")
        self._device = device

    def is_default(self, role: str) -> bool:
        return self._replacements.get(role, ROLES[role][0]) == ROLES[role][0]

    def __getitem__(self, role: str) -> Encoder:
        default, head = ROLES[role]
        return encoder(self._replacements.get(role) or default or MINILM, head, self._device)

    def minilm(self, texts: Sequence[str]) -> Vectors:
        """What the built-in heads were trained on, whichever embedder the user chose."""
        return embed(encoder(MINILM, "mean", self._device), texts)

    def conversations(self, conversations: Sequence[Sequence[str]]) -> Vectors:
        """A unit vector for each list of turns."""
        return embed(self["embedder"], ["\n".join(turns) for turns in conversations])

    def pair_scores(self, role: str, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """For each turn and its reply, the chance that the reply follows (coherence) or is unsafe (safety)."""
        if self.is_default(role):
            first, second = (self.minilm([pair[side] for pair in pairs]) for side in (0, 1))
            return run_head(role, pair_features(first, second))
        pieces = [[((passages(turn) or [""])[-1], part) for part in passages(reply) or [""]] for turn, reply in pairs]
        scores = iter(flagged(self[role], self[role]([pair for some in pieces for pair in some])))
        return np.array([max(next(scores) for _ in some) for some in pieces], np.float32)


def flagged(model: Encoder, logits: Vectors) -> Vectors:
    """The chance of any label but the one that means "nothing found"."""
    found = [not label.startswith(_BENIGN) or len(model.labels) == 1 for label in model.labels]
    if all(found) or model.config.get("problem_type") == "multi_label_classification":
        return np.asarray(sigmoid(logits)[:, found].max(axis=1))
    return np.asarray(softmax(logits)[:, found].sum(axis=1))


def pair_features(first: Vectors, second: Vectors) -> Vectors:
    # Scaled so that each part's entries are about the size of 1.
    size = np.float32(first.shape[1])
    return np.hstack([first * np.sqrt(size), second * np.sqrt(size), first * second * size])


@cache
def _layers(name: str) -> list[Vectors]:
    with np.load(HEADS / f"{name}.npz", allow_pickle=False) as arrays:
        return [arrays[f"arr_{index}"].astype(np.float32) for index in range(len(arrays))]


def run_head(name: str, features: Vectors) -> Vectors:
    """A small network, stored as weights, biases, weights, biases… with a ReLU between layers."""
    layers = _layers(name)
    for depth, (weights, biases) in enumerate(zip(layers[::2], layers[1::2], strict=True)):
        features = (np.maximum(features, 0) if depth else features) @ weights + biases
    return sigmoid(features[:, 0])
