"""Narrowing what the index found to the few that the ranker's encoder has time for."""

from collections.abc import Iterable, Iterator, Sequence

from chinwag.improv.doubts import doubt, subject
from chinwag.improv.index import key_of
from chinwag.improv.mining import Triple
from chinwag.improv.ranker.features import Features
from chinwag.improv.ranker.wording import wording
from chinwag.improv.stance import stance

_MOST_FINALISTS = 3
# The encoder's time goes by the longest text, times their number.
_MOST_WORDS = 33
_HOPELESS = -0.1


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
    return max(features.vocabulary.rarities(subject(text) - wording(context).stems), default=0)


def context_fit(features: Features, query: str, first: str, row: Triple) -> float:
    """From 0 to 1: how like the present exchange is the one in which the row was said."""
    now, then = wording(query).tokens, wording(row.query).tokens
    same_words = len(now & then) / (len(now | then) or 1)
    if same_words == 1 and (stance(first) or key_of(first)) == (stance(row.first) or key_of(row.first)):
        return 1.0
    return 0.6 * features.likeness(f"{query} {first}", f"{row.query} {row.first}") + 0.4 * same_words


def by_promise(features: Features, query: str, first: str, rows: Sequence[Triple], all_rows: bool) -> list[Triple]:
    """Unless `all_rows`, those with more against them than for them are left out: they next to never win.

    The weights are near a least-squares fit to the final score, with a leaning to short rows, which cost less.
    """
    if not rows:
        return []
    matches = features.responses([row.second for row in rows]) @ features.contexts([(query, first)])[0]
    promise = {}
    for row, match in zip(rows, matches.tolist(), strict=True):
        evidence = (
            0.45 * match
            + 3.5 * context_fit(features, query, first, row)
            + 1.5 * features.likeness(query, row.second)
            - 0.4 * doubt(query, first, row)
        )
        if all_rows or evidence > _HOPELESS:
            promise[row] = (
                evidence
                - 0.02 * len(wording(row.second).words)
                - 0.6 * strays(features, f"{query} {first}", row.second)
                - 0.3 * (row.second[0].islower() and first[:1].isupper() and not first.endswith(","))
            )
    return sorted(promise, key=promise.__getitem__, reverse=True)


def heats(rows: Iterable[Triple]) -> Iterator[list[Triple]]:
    """The rows in order, a few at a time."""
    heat: list[Triple] = []
    for row in rows:
        longest = max(len(wording(some.second).words) for some in (*heat, row))
        if len(heat) == _MOST_FINALISTS or (len(heat) > 1 and longest * (len(heat) + 1) > _MOST_WORDS):
            yield heat
            heat = []
        heat.append(row)
    if heat:
        yield heat
