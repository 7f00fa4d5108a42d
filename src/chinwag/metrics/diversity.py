"""How varied the wording is."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from chinwag.text import ngrams, ngrams_of_each

Words = Sequence[str]

_MTLD_THRESHOLD = 0.72
_BLEU_ORDER = 4


def distinct(turns: Iterable[Words], size: int) -> float | None:
    """Distinct-n (Li et al., 2016): the share of n-grams that are different."""
    counts = Counter(ngrams_of_each(turns, size))
    return len(counts) / counts.total() if counts else None


def mtld(words: Words) -> float:
    """McCarthy and Jarvis (2010): the mean run of words before the type-token ratio falls to 0.72, both ways."""
    return (_mean_run(words) + _mean_run(words[::-1])) / 2


def _mean_run(words: Words) -> float:
    runs, length = 0.0, 0
    seen: set[str] = set()
    for word in words:
        seen.add(word)
        length += 1
        if len(seen) <= _MTLD_THRESHOLD * length:
            runs, length, seen = runs + 1, 0, set()
    if length:
        runs += (1 - len(seen) / length) / (1 - _MTLD_THRESHOLD)
    return len(words) / (runs or 1)


def self_bleu(texts: Sequence[Words]) -> float | None:
    """Mean BLEU-4 of each text against all the others (Zhu et al., 2018). Lower is more varied."""
    if len(texts) < 2:
        return None
    log_precisions = [0.0] * len(texts)
    for size in range(1, _BLEU_ORDER + 1):
        counts = [Counter(ngrams(words, size)) for words in texts]
        # An n-gram's two highest counts give its highest count in the others, without comparing pairs.
        highest: dict[str, list[int]] = {}
        for grams in counts:
            for gram, count in grams.items():
                highest[gram] = sorted([*highest.get(gram, [0, 0]), count])[1:]
        for index, grams in enumerate(counts):
            matched = sum(min(count, highest[gram][count != highest[gram][1]]) for gram, count in grams.items())
            log_precisions[index] += math.log((matched or 0.1) / max(1, grams.total())) / _BLEU_ORDER
    lengths = Counter(map(len, texts))
    scores = []
    for words, log_precision in zip(texts, log_precisions, strict=True):
        others = (length for length, count in lengths.items() if count > (length == len(words)))
        nearest = min(others, key=lambda length: (abs(length - len(words)), length))
        scores.append(math.exp(log_precision + min(0, 1 - nearest / len(words))) if words else 0)
    return sum(scores) / len(scores)
