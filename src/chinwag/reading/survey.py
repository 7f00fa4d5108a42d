"""What counting alone shows of a corpus: its slots, which values texts spell out, and which words are ordinary."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations

from chinwag.formats.labelled import Row
from chinwag.reading.domain import DOMAIN_FORMAT, Domain, Slot, Value
from chinwag.reading.english import OPPOSITES, STATES
from chinwag.reading.words import Speller, plain_words

_SEPARATORS = (", ", "|")
_MANY_VALUES = 12
_SPELLED_OUT = 0.6
_SPELLED_OUT_OF_MANY = 0.25
_ORDINARY_SHARE = 0.4
_ENDING_SHARE = 0.03
_LEAST_ABBREVIATED = 3

Uses = list[tuple[str, str]]
"""A slot's values, each with its text as spaced plain words."""


def survey(rows: Sequence[Row]) -> Domain:
    uses: dict[str, Uses] = defaultdict(list)
    for row in rows:
        text = _spaced(row.text)
        for name, value in row.meaning.facts:
            uses[name].append((value, text))
    order = _ordered([slot for slot, _ in row.meaning.facts] for row in rows)
    slots = {name: _slot(uses[name]) for name in order}
    repeated = {
        slot for row in rows for slot, count in Counter(slot for slot, _ in row.meaning.facts).items() if count > 1
    }
    short_for = _abbreviations([use for name, slot in slots.items() if slot.copied for use in uses[name]])
    ordinary = _ordinary(rows, slots, short_for)
    for name, slot in slots.items():
        slot.several = name in repeated
        slot.borrows = [other for other in slots if other != name and _are_kin(slot, slots[other])]
        endings = Counter(words[-1] for value in slot.copied if (words := plain_words(value))[1:] and slot.open)
        least = max(2, _ENDING_SHARE * len(slot.copied))
        slot.endings = sorted(word for word, count in endings.items() if count >= least and word in ordinary)
    return Domain(
        DOMAIN_FORMAT,
        slots,
        ordinary="\n".join(textwrap.wrap(" ".join(sorted(ordinary)), 116)),
        abbreviations=short_for,
    )


def _spaced(text: str) -> str:
    return f" {' '.join(plain_words(text))} "


@cache
def _phrase(value: str) -> str:
    """With no space at its end, so that a plural counts."""
    return _spaced(value)[:-1]


def _spelled_share(uses: Uses) -> float:
    return sum(_phrase(value) in text for value, text in uses) / max(len(uses), 1)


def _separator(uses: Uses) -> str:
    """A value is a list if its parts also come apart from each other, and texts do not copy it whole."""
    for mark in _SEPARATORS:
        joined = [(value, text) for value, text in uses if mark in value]
        parts = Counter(part for value in {value for value, _ in uses} for part in value.split(mark))
        items = [(part, text) for value, text in joined for part in value.split(mark)]
        recur = sum(parts[part] > 1 for part, _ in items) > 0.8 * len(items)
        if joined and recur and _spelled_share(joined) < 0.8 * _spelled_share(items):
            return mark
    return ""


def _slot(uses: Uses) -> Slot:
    mark = _separator(uses)
    if mark:
        values = _ordered(value.split(mark) for value, _ in uses)
        uses = [(part, text) for value, text in uses for part in value.split(mark)]
    else:
        values = sorted({value for value, _ in uses})
    wordy = [value for value in values if value.casefold() not in STATES and plain_words(value)]
    is_many = len(wordy) >= _MANY_VALUES
    share = _spelled_share([use for use in uses if use[0].casefold() not in STATES])
    copied = wordy if share >= (_SPELLED_OUT_OF_MANY if is_many else _SPELLED_OUT) else []
    described = {
        value: Value(negated=[other for other in values if other.casefold() == OPPOSITES.get(value.casefold())])
        for value in sorted(set(values) - set(copied))
    }
    return Slot(
        copied, open=bool(copied) and is_many and not mark, separator=mark, shapes=_shapes(copied), values=described
    )


def _shapes(values: list[str]) -> list[str]:
    """Values that differ only in their numbers: "4 gb" and "8 gb" give "# gb"."""
    numbers: dict[str, list[str]] = defaultdict(list)
    for value in values:
        words = plain_words(value)
        if any(word[0].isdigit() for word in words) and "?" not in words:
            numbers[" ".join("#" if word[0].isdigit() else word for word in words)].append(words[0])
    lengths = {len(word) for word in numbers.get("#", ())}
    bare = "#" * min(lengths) if len(lengths) == 1 else "#"
    return sorted(re.sub("^#$", bare, shape) for shape, found in numbers.items() if len(found) > 1)


def _abbreviations(uses: Uses) -> dict[str, str]:
    """Words that end several values in the texts where longer ones do in the meanings, as "st" does "street"."""
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for value, text in uses:
        start, _, last = _phrase(value).rpartition(" ")
        if start and last.isalpha() and _phrase(value) not in text:
            short = text.partition(f"{start} ")[2].partition(" ")[0]
            letters = iter(last)
            if 1 < len(short) < len(last) and short[0] == last[0] and all(letter in letters for letter in short):
                values[short, last].add(value)
    return {short: last for (short, last), found in sorted(values.items()) if len(found) >= _LEAST_ABBREVIATED}


def _are_kin(slot: Slot, other: Slot) -> bool:
    """Whether two slots draw on one stock of names, as an area and a nearby place do."""
    shared = {value for value in {*slot.copied} & {*other.copied} if not value[0].isdigit()}
    return slot.open and other.open and len(shared) >= max(2, 0.2 * min(len(slot.copied), len(other.copied)))


def _ordinary(rows: Sequence[Row], slots: dict[str, Slot], short_for: dict[str, str]) -> set[str]:
    """Words that mostly stand in texts whose values do not account for them, even as a plural or a typo."""
    speller = Speller(
        {word for slot in slots.values() for value in slot.copied for word in plain_words(value)}, (), short_for
    )
    seen: Counter[str] = Counter()
    unexplained: Counter[str] = Counter()
    for row in rows:
        given = {word for _, value in row.meaning.facts for word in _phrase(value).split()}
        words = {word for word in plain_words(row.text) if word.isalpha()}
        seen.update(words)
        unexplained.update(word for word in words if word not in given and not given.issuperset(speller[word]))
    return {
        word
        for word, count in unexplained.items()
        if count >= _ORDINARY_SHARE * seen[word] and (count > 1 or speller[word] != (word,))
    }


def _ordered(sequences: Iterable[Sequence[str]]) -> list[str]:
    """One order that agrees with most of the sequences."""
    distinct = Counter(map(tuple, sequences))
    precedes: Counter[tuple[str, str]] = Counter()
    for sequence, count in distinct.items():
        precedes.update(dict.fromkeys(combinations(dict.fromkeys(sequence), 2), count))
    earlier: dict[str, dict[str, int]] = {item: {} for sequence in sorted(distinct) for item in sequence}
    for (first, second), count in precedes.items():
        if (margin := count - precedes[second, first]) > 0:
            earlier[second][first] = margin
    order = []
    while earlier:
        order.append(min(earlier, key=lambda item: sum(earlier[item].values())))
        del earlier[order[-1]]
        for others in earlier.values():
            others.pop(order[-1], None)
    return order
