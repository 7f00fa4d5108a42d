"""The cues that a learned domain weighs. Each is a string that a person can read in `cues.toml`."""

from collections.abc import Iterable, Iterator, Sequence

from chinwag.reading import english
from chinwag.reading.expected import MASK
from chinwag.reading.lexicon import Lexicon, Match
from chinwag.reading.words import Span

ALWAYS = "(always)"
_PAIR_REACH = 6
_AROUND_REACH = 4
_SENTENCE_ENDS = frozenset(".!?")
_PAIR_BREAKS = _SENTENCE_ENDS | {"but", ";"}
_NEGATING = english.NEGATING_WORDS | english.NEGATING_PREFIXES
_LONGEST_NAME = 8


def _general(word: str) -> str:
    return "#" if word[0].isdigit() else "<name>" if word == MASK else "not" if word in _NEGATING else word


def _constant(act: str) -> list[str]:
    return [ALWAYS, f"(act {act})"] if act else [ALWAYS]


def text_cues(words: Sequence[str], copies: Iterable[tuple[int, int, str]], act: str) -> dict[str, Span]:
    """Words and pairs of words, with where they stand. Copied values become `<slot>`, so that no name is a cue."""
    placed: list[tuple[str, int, int] | None] = [(_general(word), at, at + 1) for at, word in enumerate(words)]
    for start, end, slot in copies:
        placed[start:end] = [(f"<{slot}>", start, end), *[None] * (end - start - 1)]
    units = list(filter(None, placed))
    cues = dict.fromkeys(_constant(act), (0, 0))
    for index, (word, start, end) in enumerate(units):
        cues[word] = start, end
        for distance, (other, _, stop) in enumerate(units[index + 1 : index + 1 + _PAIR_REACH]):
            if not distance:
                cues[f"{word} {other}"] = start, stop
            if other in _PAIR_BREAKS or word in _PAIR_BREAKS:
                break
            cues[f"{word} … {other}"] = start, stop
    return cues


def _context(words: Sequence[str], start: int, end: int, act: str) -> list[str]:
    before = ["(start)", *map(_general, words[max(0, start - _AROUND_REACH) : start])][-_AROUND_REACH:]
    after = [*map(_general, words[end : end + _AROUND_REACH]), "(end)"][:_AROUND_REACH]
    return [
        *_constant(act),
        *(f"{' '.join(before[-size:])} _" for size in (1, 2, 3)),
        *(f"_ {' '.join(after[:size])}" for size in (1, 2)),
        *(f"{word} … _" for word in before),
        *(f"_ … {word}" for word in after),
    ]


def listed_cues(words: Sequence[str], start: int, end: int, act: str) -> list[str]:
    """For a value that the domain lists, which `_` stands for."""
    return [*_context(words, start, end, act), f"_ = {' '.join(words[start:end])}"]


def unlisted_cues(words: Sequence[str], start: int, end: int, act: str) -> list[str]:
    """For words that may be a new value."""
    shape = " ".join("#" * len(word) if word[0].isdigit() else "x" for word in words[start:end])
    ends = [f"_ starts {_general(words[start])}", f"_ ends {_general(words[end - 1])}"] if end - start > 1 else []
    return [*_context(words, start, end, act), f"_ like {shape}", *ends]


def strange_runs(words: Sequence[str], matches: Sequence[Match], lexicon: Lexicon) -> list[Span]:
    """Runs of words that are not ordinary and that no listed value accounts for: where a new name may stand.

    A listed name may stand beside the new one or be part of it, so runs come both without and with those.
    """
    copies = [(start, end) for start, end, sense in matches if sense.copies]
    known = {at for start, end in copies for at in range(start, end)}
    phrases = {at for start, end in copies if end - start > 1 for at in range(start, end)}
    runs = dict.fromkeys(run for barred in (phrases, set()) for run in _runs(words, barred, lexicon))
    unknown = {at for at, word in enumerate(words) if at not in known and word not in lexicon.endings}
    return [(start, end) for start, end in runs if end - start <= _LONGEST_NAME and unknown & {*range(start, end)}]


def _runs(words: Sequence[str], barred: set[int], lexicon: Lexicon) -> Iterator[Span]:
    start = None
    for at, word in enumerate([*words, "."]):
        is_strange = word[0].isalnum() and word not in lexicon.ordinary and at not in barred
        if is_strange and start is None:
            start = at
        elif start is not None and not is_strange and word not in lexicon.endings:
            yield start, at
            start = None
