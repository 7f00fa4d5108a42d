"""A text as the reader sees it: plain words, with typing mistakes mended."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import chain

from chinwag.reading.english import NEGATING_WORDS, NUMBERS

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f])"
_NOT = r"[nN]['’][tT]\b"
_WORD = re.compile(
    rf"['’][sS]\b|({_NOT}|\d+(?:,\d{{3}}\b)*(?:\.\d+)?|[A-Za-z]{{1,6}}?(?={_NOT})|{_LETTER}+|[{_UNSPACED}£$€%+&/★.,;:!?—])"
)
_SAME = {"n't": "not", "n’t": "not", "&": "and", "—": ","}
# Each ending, with the shortest stem that it is taken off.
_ENDINGS = {"s": 3, "es": 4, "er": 4, "ly": 5}
_SHORTEST_TYPO = 5
_SHORTEST_JUMBLE = 8
_LONGEST_TYPO = 30
_MOST_REMEMBERED = 200_000

Span = tuple[int, int]


def _plain(word: str) -> str:
    if word[0].isdigit():
        word = word.replace(",", "")
        return word.rstrip("0").rstrip(".") if "." in word else word
    word = word.casefold()
    if word.isascii() or word in _SAME:
        return _SAME.get(word, word)
    return "".join(letter for letter in unicodedata.normalize("NFKD", word) if not unicodedata.combining(letter))


def plain_words(text: str) -> list[str]:
    """Lower case and without accents. Hyphens and brackets only separate; other punctuation is a word."""
    return [plain for word in _WORD.findall(text) if word and (plain := _plain(word))]


def number(word: str) -> float | None:
    word = NUMBERS.get(word, word)
    return float(word) if word[:1].isdecimal() else None


def _shortenings(word: str) -> set[str]:
    return {word, *(word[:cut] + word[cut + 1 :] for cut in range(1, len(word)))}


def _skeleton(word: str) -> str:
    """What is left of "restaurant" and "restaraunt" alike: the first letter and the consonants, none doubled."""
    return word[0] + re.sub(r"(.)\1+", r"\1", re.sub("[aeiou]", "", word[1:]))


def is_typo(word: str, other: str) -> bool:
    """Whether one letter after the first was added, dropped, changed or moved."""
    if word[0] != other[0] or min(len(word), len(other)) < _SHORTEST_TYPO - 1 or not word.isalpha():
        return False
    if len(word) != len(other):
        return min(word, other, key=len) in _shortenings(max(word, other, key=len))
    changed = sum(ours != theirs for ours, theirs in zip(word, other, strict=True))
    return len(word) >= _SHORTEST_TYPO and (changed <= 1 or (changed == 2 and sorted(word) == sorted(other)))


class Speller(dict[str, tuple[str, ...]]):
    """Maps what stands between two spaces to its words. A word near one of `wanted` becomes it, unless `ordinary`."""

    def __init__(self, wanted: Collection[str], ordinary: Collection[str], short_for: Mapping[str, str]) -> None:
        self._wanted, self._ordinary = frozenset(wanted), frozenset(ordinary)
        self._short_for = short_for
        self.spans = lru_cache(1)(lambda text: list(self._spans(text)))
        self._near: dict[str, list[str]] = defaultdict(list)
        # "Newer" must not become "never".
        for word in sorted(self._wanted - NEGATING_WORDS):
            if _SHORTEST_TYPO <= len(word) <= _LONGEST_TYPO and word.isalpha():
                for short in _shortenings(word):
                    self._near[short].append(word)
        self._by_skeleton = {_skeleton(word): word for word in sorted(self._wanted) if len(word) >= _SHORTEST_JUMBLE}

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        words = self[chunk] = tuple(chain.from_iterable(map(self._mended, plain_words(chunk))))
        return words

    def _mended(self, word: str) -> tuple[str, ...]:
        if word in self._short_for:
            return (self._short_for[word],)
        if word in self._wanted or word in self._ordinary or not _SHORTEST_TYPO - 1 <= len(word) <= _LONGEST_TYPO:
            return (word,)
        for ending, shortest in _ENDINGS.items():
            if len(stem := word.removesuffix(ending)) >= shortest and stem in self._wanted:
                return (stem,)
        if len(word) >= _SHORTEST_TYPO:
            near = [other for short in _shortenings(word) for other in self._near.get(short, ())]
            if typos := [other for other in near if is_typo(word, other)]:
                return (min(typos, key=lambda other: (-len(other), other)),)
        jumbled = self._by_skeleton.get(_skeleton(word)) if len(word) >= _SHORTEST_JUMBLE else None
        if jumbled and ((Counter(word) - Counter(jumbled)) + (Counter(jumbled) - Counter(word))).total() <= 2:
            return (jumbled,)
        halves = ((word[:cut], word[cut:]) for cut in range(3, len(word) - 3))
        return next((pair for pair in halves if self._wanted.issuperset(pair)), (word,))

    def words(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self.__getitem__, text.split())))

    def _spans(self, text: str) -> Iterator[Span]:
        """Where each of `words(text)` stands."""
        for found in _WORD.finditer(text):
            if found[1] and (plain := _plain(found[1])):
                yield from [found.span()] * len(self._mended(plain))
