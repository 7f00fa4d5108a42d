"""A dual encoder over bags of n-grams (Henderson et al., 2017): one tower for the context, one for the response."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any
from zlib import crc32

import numpy as np

from chinwag.improv.index import Ids
from chinwag.improv.mining import Triple
from chinwag.improv.ranker.descent import Weights, descend, drawn
from chinwag.improv.ranker.wording import wording
from chinwag.models.network import Vectors

_WIDTH = 64
_MOST_GRAMS = 60_000
_MOST_WORDS = 40
_CLOSING_WORDS = 12
_DROPPED = 0.3

Bag = list[str]
Bags = tuple[Ids, Ids]
"""The table's rows for several bags, and how many each has."""


def _grams(place: str, words: list[str]) -> Bag:
    return [f"{place} {word}" for word in words] + [f"{place} {a} {b}" for a, b in pairwise(["^", *words, "$"])]


def context_bag(query: str, first: str) -> Bag:
    """Plain words have one row in both towers, so a word matches itself from the start."""
    words = wording(query).words[-_MOST_WORDS:]
    return [*words, *_grams("query", words[-_CLOSING_WORDS:]), *_grams("first", wording(first).words[:_MOST_WORDS])]


def response_bag(second: str) -> Bag:
    words = wording(second).words[:_MOST_WORDS]
    pairs = (f"second {a} {b}" for a, b in pairwise(["^", *words, "$"]))
    return [*words, *pairs, *(f"opening {word}" for word in words[:3]), f"opening {' '.join(words[:3])}"]


def _hashed(bags: Iterable[Bag]) -> Bags:
    hashes, sizes = array("q"), []
    for bag in bags:
        hashes.extend(map(crc32, map(str.encode, bag)))
        sizes.append(len(bag))
    return np.array(hashes, np.intp), np.array(sizes, np.intp)


def _known(grams: Ids, bags: Bags) -> Bags:
    """From hashes to rows. Unknown n-grams share row 0."""
    rows = grams.searchsorted(bags[0], "right") - 1
    return rows * (grams[rows] == bags[0]), bags[1]


def _tower(weights: Weights, side: str, sums: Any) -> Any:
    return sums + (sums @ weights[f"{side}_in"]).clip(min=0) @ weights[f"{side}_out"]


def encode(weights: Weights, side: str, bags: Sequence[Bag]) -> Vectors:
    """`side` is `context` or `response`. The dot product of the two is the match."""
    rows, sizes = _known(weights["grams"], _hashed(bags))
    sums = np.add.reduceat(weights["table"][rows], sizes.cumsum() - sizes)
    return np.asarray(_tower(weights, side, sums / np.sqrt(sizes, dtype=np.float32)[:, None]), np.float32)


def fit_matching(triples: Sequence[Triple], rng: np.random.Generator) -> Weights:
    import torch
    from torch.nn import functional

    # Some go without their query, so that the match with the first response alone means something too.
    contexts = (context_bag("" if first and rng.random() < 0.15 else query, first) for query, first, _ in triples)
    hashed = {"context": _hashed(contexts), "response": _hashed(response_bag(t.second) for t in triples)}
    hashes, counts = np.unique(np.concatenate([side[0] for side in hashed.values()]), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_GRAMS, (counts > 2).sum())]
    grams = np.union1d([0], hashes[commonest])
    sides = {side: _known(grams, bags) for side, bags in hashed.items()}
    bags = {side: np.split(rows, sizes.cumsum()) for side, (rows, sizes) in sides.items()}

    def tower(weights: Weights, side: str, ids: Ids) -> Any:
        sizes = sides[side][1][ids]
        rows, starts = torch.tensor(np.concatenate([bags[side][i] for i in ids])), torch.tensor(sizes.cumsum() - sizes)
        shares = functional.dropout(torch.tensor(sizes.repeat(sizes) ** -0.5).float(), _DROPPED)
        sums = functional.embedding_bag(
            rows, weights["table"], starts, mode="sum", sparse=True, per_sample_weights=shares
        )
        return _tower(weights, side, sums)

    def loss(weights: Weights, ids: Ids) -> Any:
        """The rest of the batch are the negatives."""
        scores, truth = tower(weights, "context", ids) @ tower(weights, "response", ids).T, torch.arange(len(ids))
        return functional.cross_entropy(scores, truth) + functional.cross_entropy(scores.T, truth)

    start = {"table": drawn(rng, len(grams), _WIDTH, 0.03)}
    for side in sides:
        start |= {f"{side}_in": drawn(rng, _WIDTH, 2 * _WIDTH), f"{side}_out": drawn(rng, 2 * _WIDTH, _WIDTH, 0.03)}
    epochs = 3 if len(triples) < 40_000 else 2
    return descend(start, loss, len(triples), rng, epochs=epochs, batch=256, rate=0.001) | {"grams": grams}
