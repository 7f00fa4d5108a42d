"""Finding the texts that share a query's rarer words."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from chinwag.text import stems


class Index:
    """TF-IDF with cosine ranking, in memory."""

    def __init__(self, texts: Iterable[str]) -> None:
        counts = [Counter(stems(text)) for text in texts]
        self._size = len(counts)
        spread = Counter(stem for counted in counts for stem in counted)
        self._rarity = {stem: math.log(1 + self._size / found) for stem, found in spread.items()}
        self._postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for position, counted in enumerate(counts):
            weights = {stem: (1 + math.log(count)) * self._rarity[stem] for stem, count in counted.items()}
            length = math.hypot(*weights.values())
            for stem, weight in weights.items():
                self._postings[stem].append((position, weight / length))

    def best(self, query: str, count: int) -> list[int]:
        """Positions, best first. Texts that match nothing fill up the count."""
        scores = dict.fromkeys(range(min(count, self._size)), 0.0)
        for stem in dict.fromkeys(stems(query)):
            for position, weight in self._postings.get(stem, ()):
                scores[position] = scores.get(position, 0) + weight * self._rarity[stem]
        return heapq.nlargest(count, scores, key=scores.__getitem__)
