"""Exact and near duplicates."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash, RMinHashLSH

from chinwag.filters.sample import Finding, Sample

# 16 bands of 3 hashes put 98% of pairs with a similarity of 0.6 in a common bucket.
_HASHES, _BANDS = 48, 16
_SIMILARITY = 0.6
# Below this many phrases, one changed word is a different meaning: only exact copies count.
_FEWEST_PHRASES = 12
_MOST_COMPARED = 4


class CopyIndex:
    """Finds candidates by MinHash, then measures the Jaccard similarity of their two-word phrases."""

    def __init__(self) -> None:
        self._exact: dict[int, int] = {}
        self._buckets = RMinHashLSH(_SIMILARITY, _HASHES, _BANDS)
        self._ids: list[str | int] = []
        self._phrases: list[bytes] = []
        self._digests = np.empty((1024, _HASHES), np.uint16)

    def match(self, sample: Sample, remember: bool) -> tuple[str | int, float] | None:
        """The id of the closest copy and its similarity. With `remember`, a sample that has none is added."""
        wording = hash(
            tuple(" ".join(words) or turn.text for words, turn in zip(sample.words, sample.turns, strict=True))
        )
        if wording in self._exact:
            return self._ids[self._exact[wording]], 1.0
        phrases = set(chain.from_iterable(sample.phrases))
        hashes = np.fromiter(map(hash, phrases), np.int64, len(phrases)).astype(np.uint32)
        sketch = None
        if len(phrases) >= _FEWEST_PHRASES * sample.span:
            sketch = RMinHash(_HASHES, 0)
            sketch.update(list(phrases))
            digest = np.array(sketch.digest()).astype(np.uint16)
            if (candidates := self._buckets.query(sketch)) and (found := self._closest(candidates, digest, hashes)):
                return found
        if remember:
            number = self._exact[wording] = len(self._ids)
            self._ids.append(sample.conversation.id)
            self._phrases.append(hashes.tobytes())
            if number == len(self._digests):
                self._digests = np.concatenate([self._digests, self._digests])
            if sketch is not None:
                self._buckets.insert(number, sketch)
                self._digests[number] = digest
        return None

    def _closest(
        self, candidates: list[int], digest: NDArray[np.uint16], hashes: NDArray[np.uint32]
    ) -> tuple[str | int, float] | None:
        numbers = np.sort(candidates)
        agreement = (self._digests[numbers] == digest).mean(axis=1)
        ranked = np.argsort(-agreement, kind="stable")[:_MOST_COMPARED]
        best, best_similarity = 0, 0.0
        for number in numbers[ranked[agreement[ranked] > _SIMILARITY / 2]]:
            theirs = np.frombuffer(self._phrases[number], np.uint32)
            shared = len(set(hashes.tolist()).intersection(theirs.tolist()))
            similarity = shared / (len(hashes) + len(theirs) - shared)
            if similarity > best_similarity:
                best, best_similarity = number, similarity
        return (self._ids[best], round(best_similarity, 3)) if best_similarity >= _SIMILARITY else None


class Duplicates:
    """Keeps the first of each set of copies."""

    def __init__(self) -> None:
        self._index = CopyIndex()

    def __call__(self, sample: Sample) -> Finding | None:
        if (found := self._index.match(sample, remember=True)) is None:
            return None
        original, similarity = found
        kind = "duplicate" if similarity == 1 else "near duplicate"
        return sample.finding(f"{kind} of {original}", duplicate_of=original, score=similarity)
