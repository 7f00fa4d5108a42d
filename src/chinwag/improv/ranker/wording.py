"""A text's words and manner, as the ranker's models see them."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from math import log1p

import numpy as np

from chinwag.improv.index import Ids
from chinwag.improv.ranker.descent import Weights
from chinwag.models.network import Vectors
from chinwag.text import stems, tokens

_VOCABULARY = 20_000
_MARK = re.compile(r"([?!.,])[?!.,]*")
# Two responses by one person are typed alike.
_HABITS = [
    re.compile(pattern)
    for pattern in (
        *(r"^\W*[a-z]", r"\bi\b", r"\bI\b", r"!", r"\.\.", r" [.,!?]", r"[’“]", r"'", r",", r"[!?]{2}"),
        *(r"\w$", r",$", r"[a-z] [A-Z][a-z]", r"\d", r"(?i)\b(?:dont|thats|im|didnt|ive|cant)\b"),
    )
]
_WORD_KINDS = [
    frozenset(words.split())
    for words in (
        *("lol haha ha", "he him his", "she her", "they them their", "it its", "you your", "no not never nope t"),
        *("was were did", "would will", "yes yeah yep sure", "too also either", "?"),
    )
]


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def words(self) -> list[str]:
        """With the marks that end clauses."""
        parts = _MARK.split(self.text)
        return [word for n, part in enumerate(parts) for word in ([part] if n % 2 else tokens(part))]

    @cached_property
    def tokens(self) -> frozenset[str]:
        return frozenset(tokens(self.text))

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(stems(self.text))

    @cached_property
    def grammar(self) -> Vectors:
        """Person, tense, polarity, and whether it asks."""
        kinds = [not kind.isdisjoint(self.words) for kind in _WORD_KINDS]
        return np.array([*kinds, self.words[-1:] == ["?"]], np.float32)

    @cached_property
    def manner(self) -> Vectors:
        """Its grammar, and how it is typed. A query's typing is another person's, and misleads."""
        habits = [bool(pattern.search(self.text)) for pattern in _HABITS]
        return np.array([*self.grammar, *habits, log1p(len(self.text)) / 2], np.float32)


wording = lru_cache(2**15)(Wording)


def fit_vocabulary(texts: Iterable[str]) -> Weights:
    counts = Counter(word for text in texts for word in set(wording(text).words))
    kept = [(word, count) for word, count in counts.items() if count > 1 and len(word) < 20]
    kept = sorted(kept, key=lambda entry: (-entry[1], entry[0]))[:_VOCABULARY]
    return {"words": np.array([word for word, _ in kept], str), "counts": np.array([n for _, n in kept], np.int64)}


class Vocabulary:
    """Numbers words from the commonest, which is 1. An unknown word is 0."""

    def __init__(self, weights: Weights) -> None:
        words, counts = weights["words"].tolist(), weights["counts"].tolist()
        self._numbers = {word: number for number, word in enumerate(words, 1)}
        stem_counts: Counter[str] = Counter()
        for word, count in zip(words, counts, strict=True):
            for stem in stems(word):
                stem_counts[stem] += count
        scale = log1p(2 * (max(counts, default=0) + 100))
        self._rarities = {stem: 1 - log1p(count) / scale for stem, count in stem_counts.items()}

    def __len__(self) -> int:
        return len(self._numbers) + 1

    def __call__(self, text: str) -> Ids:
        return np.array([self._numbers.get(word, 0) for word in wording(text).words], np.intp)

    def rarities(self, some_stems: Iterable[str]) -> list[float]:
        """From 0 for the commonest word to 1 for an unknown one."""
        return [self._rarities.get(stem, 1.0) for stem in sorted(some_stems)]
