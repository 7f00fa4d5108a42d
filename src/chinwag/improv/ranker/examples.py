"""The ranker's lessons, made with no labels: a true second response among random and hard negatives."""

from collections.abc import Sequence

import numpy as np

from chinwag.improv.index import Index, key_of
from chinwag.improv.mining import Triple

GROUP = 10
"""A true second response and its negatives."""
_BLOCK = 40
_MOST_ROWS = 120_000
_NEARBY = 12


def sample(index: Index, rng: np.random.Generator) -> list[Triple]:
    """Runs of neighbouring rows in random order. A run keeps a conversation on one side of any split."""
    size = min(_BLOCK, 1 + len(index) // 20)
    starts = rng.permutation(np.arange(0, len(index), size))[: _MOST_ROWS // size]
    blocks = (index.triples(np.arange(start, min(start + size, len(index)))) for start in starts)
    return [_as_lesson(triple, rng.random()) for block in blocks for triple in block]


def _as_lesson(triple: Triple, chance: float) -> Triple:
    """Bots may drop the closing mark of a first response, and a ranker may be given no first response at all."""
    query, first, second = triple
    if not second or (query and chance < 0.1):
        return Triple(query, "", f"{first} {second}".strip())
    return Triple(query, first.rstrip(".!?… ") or first, second) if chance > 0.65 else triple


def with_negatives(triples: Sequence[Triple], rng: np.random.Generator) -> list[Triple]:
    """`GROUP` rows for each triple, the true one first."""
    by_key: dict[str, list[str]] = {}
    by_kind: dict[bool, list[str]] = {}
    for _, first, second in triples:
        by_key.setdefault(key_of(first)[0], []).append(second)
        by_kind.setdefault(bool(first), []).append(second)
    rows = []
    for place, (query, first, second) in enumerate(triples):
        # Most replies have no short opening, and would drown out those that do.
        if not first and rng.random() * len(by_kind[False]) > max(len(by_kind.get(True, ())) / 2, len(triples) / 4):
            continue
        alike, same_key = by_kind[bool(first)], by_key[key_of(first)[0]]
        wrong = [same_key[rng.integers(len(same_key))], *(alike[n] for n in rng.integers(len(alike), size=2 * GROUP))]
        if (chance := rng.random()) < 0.06:
            wrong.insert(0, " ".join(rng.permutation(second.split())))
        elif chance < 0.12:
            wrong.insert(0, query or first)
        elif chance < 0.15:
            wrong.insert(0, first)
        elif chance < 0.25:
            # On the same topic, but not what follows here.
            wrong.insert(0, triples[(place + int(rng.integers(3, _NEARBY))) % len(triples)].second)
        wrong = [text for text in wrong if text and text != second]
        if len(wrong) >= GROUP - 1:
            rows += [Triple(query, first, text) for text in [second, *wrong[: GROUP - 1]]]
    return rows
