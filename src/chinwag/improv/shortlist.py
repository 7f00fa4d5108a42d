"""Narrowing what the index found to the few that the ranker's encoder has time for."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from chinwag.improv.index import key_of
from chinwag.improv.mining import Triple
from chinwag.improv.ranker.features import Features
from chinwag.improv.ranker.wording import wording
from chinwag.improv.stance import stance
from chinwag.metrics.blandness import STOCK_WORDS
from chinwag.text import stems, tokens

_MOST_FINALISTS = 4
# The encoder's time goes by the longest text, times their number.
_MOST_WORDS = 56
_STOCK = frozenset(stems(" ".join(STOCK_WORDS)))
# A capital that no full stop explains.
_NAME = re.compile(r"(?<=[\w,] )[\"'“]?([A-Z][\w-]+)")


def may_follow(features: Features, first: str, row: Triple) -> bool:
    """Whether the row's own first response is near enough to this one for its second to carry over."""
    if row.first.endswith(",") and row.second.startswith("but ") and not first.endswith(","):
        return False
    if key_of(first) == key_of(row.first):
        return True
    if stance(first) or stance(row.first):
        return stance(first) == stance(row.first) and strays(features, first, row.first) <= 0.45
    return features.likeness(first, row.first) > 0.3 or strays(features, first, row.first) <= 0.3


def opposes(first: str, row: Triple) -> bool:
    return {stance(first), stance(row.first)} == {"yes", "no"}


def strays(features: Features, context: str, text: str) -> float:
    """How rare the rarest word is that `text` brings in, stock words aside."""
    return max(features.vocabulary.rarities(wording(text).stems - wording(context).stems - _STOCK), default=0)


def doubt(query: str, first: str, row: Triple) -> float:
    """To take off a logit. The ranker learns from rivals on other topics, so it forgives the wrong film or player.

    A name that the conversation has not had counts against a row, and so does one that the row was said about.
    It also rewards shared words, so having no others counts against a row too.
    """
    known = wording(f"{query} {first}").stems
    brought, presumed = (
        sum(not wording(name).stems <= known for name in set(_NAME.findall(text)))
        for text in (row.second, f"{row.query}. {row.first}")
    )
    adds_nothing = bool(wording(row.second).stems) and wording(row.second).stems <= known
    return 1.2 * min(brought, 2) + 0.4 * min(presumed, 2) + 1.5 * adds_nothing


def context_fit(features: Features, query: str, first: str, row: Triple) -> float:
    """From 0 to 1: how like the present exchange is the one in which the row was said."""
    now, then = (set(tokens(text)) for text in (query, row.query))
    same_words = len(now & then) / (len(now | then) or 1)
    if same_words == 1 and (stance(first) or key_of(first)) == (stance(row.first) or key_of(row.first)):
        return 1.0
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
        - 0.6 * doubt(query, first, row)
        - 1.5 * strays(features, f"{query} {first}", row.second)
        - 0.5 * (row.second[0].islower() and first[:1].isupper() and not first.endswith(","))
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
