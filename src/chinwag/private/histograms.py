"""Counts over private data, released with noise. No unit moves any of them by more than a set length."""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from scipy.special import ndtri

from chinwag.private import noise

MOST_KEYS = 8
"""How many keys one unit may put up for selection."""


def clipped_sum[Key: Hashable](vectors: Iterable[Mapping[Key, float]], bound: float) -> dict[Key, float]:
    total: dict[Key, float] = Counter()  # type: ignore[assignment]
    for vector in vectors:
        scale = bound / max(bound, math.hypot(*vector.values()))
        for key, weight in vector.items():
            total[key] += weight * scale
    return total


def count[Key: Hashable](
    vectors: Iterable[Mapping[Key, float]], keys: Sequence[Key], bound: float, deviation: float
) -> dict[Key, float]:
    """Every one of `keys`, which must be public or released already, gets noise: zeros too."""
    known = set(keys)
    total = clipped_sum(({key: n for key, n in vector.items() if key in known} for vector in vectors), bound)
    draws = noise.gaussian(len(keys), deviation * bound).tolist()
    return {key: total[key] + draw for key, draw in zip(keys, draws, strict=True)}


def threshold(deviation: float, delta: float) -> float:
    """The keys that one unit alone holds all stay under this, except with the chance `delta`."""
    return float(1 - deviation * ndtri(delta / MOST_KEYS)) if deviation else 0.0


def select[Key: Hashable](vectors: Iterable[Mapping[Key, float]], deviation: float, delta: float) -> dict[Key, float]:
    """The keys that many units hold, with noised counts. The keys themselves are private until they pass."""
    total = clipped_sum((dict(heapq.nlargest(MOST_KEYS, it.items(), key=lambda pair: pair[1])) for it in vectors), 1)
    least = threshold(deviation, delta)
    draws = noise.gaussian(len(total), deviation).tolist()
    noised = [(key, weight + draw) for (key, weight), draw in zip(total.items(), draws, strict=True)]
    # Sorted by what is released, since the order of first appearance is private.
    return dict(sorted([pair for pair in noised if pair[1] > least], key=lambda pair: (-pair[1], repr(pair[0]))))
