"""IBM Model 1: which words of a second response answer which words of the query and the first response."""

from collections.abc import Sequence

import numpy as np

from chinwag.improv.index import Ids
from chinwag.improv.mining import Triple
from chinwag.improv.ranker.descent import Weights
from chinwag.improv.ranker.wording import Vocabulary
from chinwag.models.network import Vectors

_ROUNDS = 3
_MOST_WORDS = 40
_MOST_LINKS = 10_000_000
# Each source word is taken to have been seen this many more times with ordinary words, so a rare one says little.
_SMOOTHING = 5
_LEAST_CHANCE = 0.0005


def _source(vocabulary: Vocabulary, query: str, first: str) -> Ids:
    """A word has another number in the first response than in the query. 0 is the empty word."""
    return np.unique(np.concatenate([[0], vocabulary(query)[-_MOST_WORDS:], vocabulary(first) + len(vocabulary)]))


def fit_translation(vocabulary: Vocabulary, triples: Sequence[Triple]) -> Weights:
    size = len(vocabulary)
    links, targets, choices = [np.empty(0, np.intp)], [np.empty(0, np.intp)], [0]
    room = _MOST_LINKS
    for query, first, second in triples:
        source, target = _source(vocabulary, query, first), np.unique(vocabulary(second)[:_MOST_WORDS])
        links.append((source * size + target[:, None]).ravel())
        targets.append(target)
        choices += [len(source)] * len(target)
        if (room := room - len(links[-1])) < 0:
            break
    pairs, pair_of_link = np.unique(np.concatenate(links), return_inverse=True)
    word_of_link = np.arange(len(choices)).repeat(choices)
    chances = np.ones(len(pairs))
    for _ in range(_ROUNDS):
        shares = chances[pair_of_link]
        counts = np.bincount(pair_of_link, shares / np.bincount(word_of_link, shares)[word_of_link])
        totals = np.bincount(pairs // size, counts, 2 * size) + _SMOOTHING
        chances = counts / totals[pairs // size]
    kept = chances > _LEAST_CHANCE
    sources, plain = pairs[kept] // size, np.bincount(np.concatenate(targets), minlength=size) + 0.1
    return {
        "starts": sources.searchsorted(np.arange(2 * size + 1)),
        "targets": (pairs[kept] % size).astype(np.int32),
        "chances": chances[kept].astype(np.float32),
        "unspent": (1 - np.bincount(sources, chances[kept], 2 * size)).astype(np.float32),
        "plain": (plain / plain.sum()).astype(np.float32),
    }


def translation_scores(weights: Weights, vocabulary: Vocabulary, query: str, first: str, seconds: list[Ids]) -> Vectors:
    """The mean, sum and peak of how much likelier each word is after this context than anywhere."""
    source = _source(vocabulary, query, first)
    spans = list(map(slice, weights["starts"][source].tolist(), weights["starts"][source + 1].tolist(), strict=True))
    targets, chances = (np.concatenate([weights[name][span] for span in spans]) for name in ("targets", "chances"))
    words = np.concatenate([second if len(second) else [0] for second in seconds])
    lengths = np.array([max(1, len(second)) for second in seconds])
    lifts = np.bincount(targets, chances, len(vocabulary))[words] / weights["plain"][words]
    gains = np.log(0.5 + 0.5 * (lifts + weights["unspent"][source].sum()) / len(source))
    starts = lengths.cumsum() - lengths
    sums = np.add.reduceat(gains, starts)
    return np.column_stack([sums / lengths, sums / 4, np.maximum.reduceat(gains, starts)]).astype(np.float32)
