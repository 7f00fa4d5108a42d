"""A pretrained encoder's vectors, and what this corpus teaches about which go together."""

from collections.abc import Sequence

import numpy as np

from chinwag.improv.mining import ending
from chinwag.improv.ranker.descent import Weights
from chinwag.models.encoders import unit
from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf
from chinwag.text import plainly_spaced, sentences

_LONG_QUERY, _SHORTEST_CLOSE = 140, 30
_LONGEST_SECOND = 400
# Added to each direction's variance, so that faint directions are not blown up.
_RIDGE = 0.0015
_DIRECTIONS = 96
_REMEMBERED = 12_000
_SHARPNESS = 15
_AT_ONCE = 512


def query_vectors(shelf: Shelf, queries: Sequence[str]) -> Vectors:
    """The close of a long query counts twice, since that is what gets answered."""
    whole = [plainly_spaced(ending(query)) for query in queries]
    vectors = shelf.minilm([*whole, *map(_close, whole)])
    return unit(vectors[: len(whole)] + 0.7 * vectors[len(whole) :])


def _close(query: str) -> str:
    parts = sentences(query) if len(query) > _LONG_QUERY else [query]
    closes = (" ".join(parts[start:]) for start in reversed(range(len(parts))))
    return next((close for close in closes if len(close) >= _SHORTEST_CLOSE), query)


def second_vectors(shelf: Shelf, seconds: Sequence[str]) -> Vectors:
    return shelf.minilm([plainly_spaced(second[:_LONGEST_SECOND]) for second in seconds])


def fit_meanings(queries: Vectors, seconds: Vectors) -> Weights:
    """Canonical correlation analysis. It has a closed form, and overfits far less than a network does here."""
    count = len(queries)
    both = np.vstack([queries, seconds])
    centre = both.sum(axis=0) / (2 * count)
    variances, axes = np.linalg.eigh((both - centre).T @ (both - centre) / (2 * count))
    whitening = axes / np.sqrt(variances + _RIDGE)
    shared = ((queries - centre) @ whitening).T @ ((seconds - centre) @ whitening) / count
    left, strengths, right = np.linalg.svd(shared)
    likeness, mutual = np.linalg.eigh(shared + shared.T)
    # A small corpus has fewer directions to give, and a smaller file.
    kept = min(_DIRECTIONS, 1 + count // 20)
    return {
        "centre": centre,
        "query": (whitening @ left * strengths)[:, :kept],
        "second": (whitening @ right.T * strengths)[:, :kept],
        "mutual": (whitening @ mutual * np.sqrt(likeness.clip(min=0)))[:, -kept:],
        "axes": axes[:, -kept:],
        "queries": unit((queries[:_REMEMBERED] - centre) @ axes[:, -kept:]),
        "seconds": unit((seconds[:_REMEMBERED] - centre) @ axes[:, -kept:]),
    }


def projections(weights: Weights, side: str, vectors: Vectors) -> list[Vectors]:
    """`side` is `query` or `second`. The first projection is for what follows what, the other for like topics."""
    return [unit((vectors - weights["centre"]) @ weights[name]) for name in (side, "mutual")]


def recollections(weights: Weights, side: str, vectors: Vectors) -> tuple[Vectors, Vectors, Vectors]:
    """The vectors along the corpus's main axes, what the texts most like each went with, and how alike the nearest is."""
    own, other = ("queries", "seconds") if side == "query" else ("seconds", "queries")
    placed = unit((vectors - weights["centre"]) @ weights["axes"])
    partners, nearest = [], []
    for start in range(0, len(placed), _AT_ONCE):
        likeness = placed[start : start + _AT_ONCE] @ weights[own].T
        nearest.append(likeness.max(axis=1))
        partners.append(np.exp(_SHARPNESS * (likeness - nearest[-1][:, None])) @ weights[other])
    return placed, unit(np.vstack(partners)), np.concatenate(nearest)
