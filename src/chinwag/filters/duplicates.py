"""Exact and near duplicates."""

from array import array
from collections import Counter

from rensa import RMinHash

from chinwag.filters.sample import Finding, Sample

_SIMILARITY = 0.6
# Two conversations with a similarity of 0.7 share one of 16 bands of 4 hashes 99% of the time.
_BANDS, _BAND = 16, 4
# Below this many phrases, one changed word is a different meaning: only exact copies count.
_FEWEST_PHRASES = 12
_MOST_COMPARED = 3


class CopyIndex:
    """Finds candidates by MinHash, then measures the Jaccard similarity of their two-word phrases.

    A band remembers only the latest conversation that had it, so that a look-up costs the same in a
    corpus where thousands share a greeting or a template.
    """

    def __init__(self) -> None:
        self._by_wording: dict[int, int] = {}
        self._by_band: dict[int, int] = {}
        self._ids: list[str | int] = []
        self._phrases: list[bytes] = []

    def match(self, sample: Sample, remember: bool) -> tuple[str | int, float] | None:
        """The id of the closest copy and its similarity. With `remember`, a sample that has none is added."""
        wording = _wording(sample)
        if wording in self._by_wording:
            return self._ids[self._by_wording[wording]], 1.0
        phrases = sample.all_phrases
        # Half of each hash is enough to tell one conversation's phrases from another's.
        hashes = array("i", array("q", list(map(hash, phrases))).tobytes())[::2]
        bands = _bands(phrases) if len(phrases) >= _FEWEST_PHRASES * sample.span else []
        if candidates := [number for number in map(self._by_band.get, bands) if number is not None]:
            mine = set(hashes)
            likeliest = Counter(candidates).most_common(_MOST_COMPARED)
            similarity, number = max((self._similarity(mine, number), number) for number, _ in likeliest)
            if similarity >= _SIMILARITY:
                return self._ids[number], round(similarity, 3)
        if remember:
            number = self._by_wording[wording] = len(self._ids)
            self._by_band.update(dict.fromkeys(bands, number))
            self._ids.append(sample.conversation.id)
            self._phrases.append(hashes.tobytes())
        return None

    def _similarity(self, mine: set[int], number: int) -> float:
        theirs = memoryview(self._phrases[number]).cast("i")
        shared = len(mine.intersection(theirs))
        return shared / (len(mine) + len(theirs) - shared)


def _bands(phrases: set[str]) -> list[int]:
    sketch = RMinHash(_BANDS * _BAND, 0)
    sketch.update(list(phrases))
    return list(map(hash, zip(*[iter(sketch.digest())] * _BAND, strict=True)))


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


class ExactDuplicates:
    """For conversations that are meant to share most of their turns."""

    def __init__(self) -> None:
        self._firsts: dict[int, str | int] = {}

    def __call__(self, sample: Sample) -> Finding | None:
        wording = _wording(sample)
        if (original := self._firsts.get(wording)) is not None:
            return sample.finding(f"duplicate of {original}", duplicate_of=original, score=1.0)
        self._firsts[wording] = sample.conversation.id
        return None


def _wording(sample: Sample) -> int:
    return hash((*map(tuple, sample.words), "" if sample.vocabulary else sample.text))
