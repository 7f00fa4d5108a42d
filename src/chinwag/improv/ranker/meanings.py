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


def embedded(shelf: Shelf, queries: Sequence[str], seconds: Sequence[str]) -> tuple[Vectors, Vectors]:
    """The close of a long query counts twice, since that is what gets answered."""
    asked = [plainly_spaced(ending(query)) for query in queries]
    said = [plainly_spaced(second[:_LONGEST_SECOND]) for second in seconds]
    # A call has a fixed cost, so one is best, unless short responses would be padded to a long query's length.
    if len(asked) == 1 and len(asked[0]) > _LONG_QUERY * 0.6:
        shelf.minilm([asked[0], _close(asked[0])])
    whole, closes, responses = np.split(
        shelf.minilm([*asked, *map(_close, asked), *said]), [len(asked), 2 * len(asked)]
    )
    return unit(whole + 0.7 * closes), responses


def _close(query: str) -> str:
    parts = sentences(query) if len(query) > _LONG_QUERY else [query]
    closes = (" ".join(parts[start:]) for start in reversed(range(len(parts))))
    return next((close for close in closes if len(close) >= _SHORTEST_CLOSE), query)


def fit_meanings(queries: Vectors, seconds: Vectors) -> Weights:
    """Canonical correlation analysis. It has a closed form, and overfits far less than a network does here."""
    count = len(queries)
    both = np.vstack([queries, seconds])
    centre = (both.sum(axis=0) / (2 * count)).astype(np.float32)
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
    """Each vector on the corpus's main axes, what its neighbours went with, and how near the nearest is."""
    own, other = ("queries", "seconds") if side == "query" else ("seconds", "queries")
    placed = unit((vectors - weights["centre"]) @ weights["axes"])
    partners, nearest = [], []
    for start in range(0, len(placed), _AT_ONCE):
        likeness = placed[start : start + _AT_ONCE] @ weights[own].T
        nearest.append(likeness.max(axis=1))
        partners.append(np.exp(_SHARPNESS * (likeness - nearest[-1][:, None])) @ weights[other])
    return placed, unit(np.vstack(partners)), np.concatenate(nearest)
