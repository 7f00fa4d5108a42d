"""What a row took for granted where it was said, and this conversation does not supply.

The ranker learns from rivals on other topics, so it forgives the wrong film or player, and a "he" who is nobody.
Each doubt is an amount to take off its logit. The words are English: in other languages only names count.
"""

import re
from math import expm1

from chinwag.improv.mining import Triple
from chinwag.improv.ranker.wording import wording
from chinwag.metrics.blandness import STOCK_WORDS
from chinwag.text import stems

_STOCK = frozenset(stems(" ".join(STOCK_WORDS)))
# A capital that no full stop explains.
_NAME = re.compile(r"(?<=[\w,-] )[\"'“]?([A-Z][\w-]+)")
_HE, _SHE, _THEY, _IT = (
    re.compile(rf"\b(?:{words})\b", re.IGNORECASE)
    for words in ("he|him|his|himself", "she|hers?|herself", "they|them|theirs?", "its?|that one")
)
_INTRODUCED = re.compile(r"\b(?:my|your|our|an?) \w", re.IGNORECASE)
_PLURAL = re.compile(r"\w\w[^\Wsu]s\b|\b(?:people|children|men|women)\b")
# Two exchanges whose cosine is below this share a word, perhaps, but not a subject.
_SAME_SUBJECT = 0.42


def subject(text: str) -> frozenset[str]:
    """The stems that say what a text is about. "Oh, really?" has none."""
    return wording(text).stems - _STOCK


def doubt(query: str, first: str, row: Triple) -> float:
    """From the words alone. The ranker rewards shared words, so having no others counts against a row too."""
    now, then = f"{query}. {first}", f"{row.query}. {row.first}"
    known, own = wording(now).stems, wording(row.second).stems
    brought, presumed = (sum(not name <= known for name in _names(text)) for text in (row.second, then))
    return (
        1.2 * min(brought, 2)
        + 0.4 * min(presumed, 2)
        + 1.5 * (bool(own) and own <= known)
        + 4.0 * _points_at_nothing(now, then, row.second)
    )


def distance_doubt(cosine: float) -> float:
    """From the cosine of this exchange and the one in which the row was said."""
    return 12 * max(0, _SAME_SUBJECT - cosine)


def lowered(score: float, by: float) -> float:
    return score / (1 + (1 - score) * expm1(by))


def _names(text: str) -> set[frozenset[str]]:
    return {wording(name).stems for name in _NAME.findall(text)}


def _points_at_nothing(now: str, then: str, second: str) -> bool:
    """Whether `second` has a pronoun that stood for someone or something `then`, and has no one to stand for `now`."""
    for pronoun in (_HE, _SHE, _THEY, _IT):
        if not (found := pronoun.search(second)) or pronoun.search(now):
            continue
        before = second[: found.start()]
        if _INTRODUCED.search(before) or _NAME.search(before):
            continue
        if pronoun is _IT:
            is_there = bool(subject(now))
        elif pronoun is _THEY and (_NAME.search(now) or _PLURAL.search(f"{now} {before}")):
            is_there = True
        elif names := _names(then):
            is_there = any(name & subject(now) for name in names)
        else:
            is_there = not pronoun.search(then) and bool(subject(then) & subject(now))
        if not is_there:
            return True
    return False
