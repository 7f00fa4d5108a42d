"""Narrowing what the index found to the few that the ranker's encoder has time for."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from chinwag.improv.index import key_of
from chinwag.improv.mining import Triple
from chinwag.improv.ranker.features import Features
from chinwag.improv.ranker.wording import wording
from chinwag.improv.stance import stance

_MOST_FINALISTS = 5
# The encoder's time goes by the longest text, times their number.
_MOST_WORDS = 60


def may_follow(features: Features, first: str, row: Triple) -> bool:
    """Whether the row's own first response is near enough to this one for its second to carry over."""
    if key_of(first) == key_of(row.first):
        return True
    if stance(first) or stance(row.first):
        return stance(first) == stance(row.first) and not strays(features, first, row.first) > 0.45
    return features.likeness(first, row.first) > 0.3 or not (strays(features, first, row.first) > 0.3)


def strays(features: Features, context: str, text: str) -> float:
    """How rare the rarest word is that `text` brings in."""
    return max(features.vocabulary.rarities(wording(text).stems - wording(context).stems), default=0)


def context_fit(features: Features, query: str, first: str, row: Triple) -> float:
    """From 0 to 1: how like the present exchange is the one in which the row was said."""
    now, then = (set(wording(text).words) for text in (query, row.query))
    same_words = len(now & then) / (len(now | then) or 1)
    return 0.6 * features.likeness(f"{query} {first}", f"{row.query} {row.first}") + 0.4 * same_words


def by_promise(features: Features, query: str, first: str, rows: Sequence[Triple]) -> list[Triple]:
    if not rows:
        return []
    matches = features.responses([row.second for row in rows]) @ features.contexts([(query, first)])[0]
    promise = [
        0.25 * match
        + 4 * context_fit(features, query, first, row)
        + features.likeness(query, row.second)
        + 0.3 * (key_of(first) == key_of(row.first))
        - 0.02 * len(wording(row.second).words)
        for row, match in zip(rows, matches, strict=True)
    ]
    return [rows[place] for place in np.argsort(promise, kind="stable")[::-1]]


def heats(rows: Iterable[Triple]) -> Iterator[list[Triple]]:
    """The rows in order, a few at a time."""
    heat: list[Triple] = []
    for row in rows:
        longest = max(len(wording(some.second).words) for some in (*heat, row))
        if len(heat) == _MOST_FINALISTS or (len(heat) > 2 and longest * (len(heat) + 1) > _MOST_WORDS):
            yield heat
            heat = []
        heat.append(row)
    if heat:
        yield heat
