"""Filters on how texts relate in meaning: turn to turn, conversation to seed, conversation to conversation."""

from collections.abc import Sequence

import numpy as np

from chinwag.filters.sample import Finding, Sample
from chinwag.metrics.coherence import turn_coherence
from chinwag.models.encoders import embed
from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf

_SEED_FIELDS = ("topic", "background", "situation")


def incoherent(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    """By the mean, since people too change the subject now and then. The weakest turns are the evidence."""
    findings: list[Finding | None] = []
    for sample, scores in zip(samples, turn_coherence(shelf, [sample.texts for sample in samples]), strict=True):
        if len(scores) and (mean := float(scores.mean())) < threshold:
            weakest = sorted((np.argsort(scores)[:2] + 1).tolist())
            findings.append(sample.finding("the turns do not follow from each other", *weakest, score=round(mean, 3)))
        else:
            findings.append(None)
    return findings


def drift(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    """Rejects a conversation whose second half has nothing to do with its seed."""
    seeds = [" ".join(str(s.conversation.seed.get(field) or "") for field in _SEED_FIELDS).strip() for s in samples]
    halves = [len(sample.turns) // 2 for sample in samples]
    endings = shelf.conversations([sample.texts[half:] for sample, half in zip(samples, halves, strict=True)])
    scores = (embed(shelf["embedder"], seeds) * endings).sum(axis=1).tolist()
    return [
        sample.finding("drifts off its seed", *range(half, len(sample.turns)), score=round(score, 3))
        if seed and score < threshold
        else None
        for sample, seed, half, score in zip(samples, seeds, halves, scores, strict=True)
    ]


class SemanticDuplicates:
    """Keeps the first of the conversations that say the same thing in other words."""

    def __init__(self, shelf: Shelf, threshold: float) -> None:
        self._shelf = shelf
        self._threshold = threshold
        self._ids: list[str | int] = []
        self._kept: Vectors | None = None

    def __call__(self, samples: Sequence[Sample]) -> list[Finding | None]:
        vectors = self._shelf.conversations([sample.texts for sample in samples])
        old = len(self._ids)
        if self._kept is None or len(self._kept) < old + len(samples):
            self._kept = np.resize(
                vectors if self._kept is None else self._kept, (2 * (old + len(samples)), vectors.shape[1])
            )
        findings: list[Finding | None] = []
        for sample, vector, to_old in zip(samples, vectors, vectors @ self._kept[:old].T, strict=True):
            similarities = np.concatenate([to_old, self._kept[old : len(self._ids)] @ vector])
            if len(similarities) and (score := float(similarities.max())) >= self._threshold:
                original = self._ids[int(similarities.argmax())]
                findings.append(
                    sample.finding(f"says the same as {original}", duplicate_of=original, score=round(score, 3))
                )
            else:
                self._kept[len(self._ids)] = vector
                self._ids.append(sample.conversation.id)
                findings.append(None)
        return findings
