"""A meaning in the domain's terms, and the search for values that the domain does not list."""

from collections.abc import Iterator

from chinwag.meaning import Fact
from chinwag.reading import english
from chinwag.reading.claims import Mention, Strength, claim
from chinwag.reading.lexicon import Lexicon
from chinwag.reading.words import is_typo

MASK = "\0"
"""Stands for a word of a name, so that no pattern reads it."""
_COMMON = 3


class Expected:
    def __init__(self, act: str, facts: tuple[Fact, ...], lexicon: Lexicon) -> None:
        self.act = act
        self.given: dict[str, tuple[str, ...]] = {}
        """Each slot's values, as written."""
        self.items: set[Fact] = set()
        self.unlisted: list[Fact] = []
        self._lexicon = lexicon
        for written, value in facts:
            slot = lexicon.slot_name(written)
            self.given[slot] = (*self.given.get(slot, ()), value)
            for item in lexicon.items(slot, value):
                listed = lexicon.listed(slot, item)
                self.items.add((slot, item if listed is None else listed))
                if listed is None:
                    self.unlisted.append((slot, item))

    def find_unlisted(self, words: list[str]) -> list[Mention]:
        """Find them word for word. Those of open slots are masked in `words`: "The Cheap Pub" says no price."""
        mentions = []
        for slot, value in sorted(self.unlisted, key=lambda fact: -len(fact[1])):
            wanted = self._lexicon.speller.words(value or slot)
            if wanted[2:] and wanted[0] == "the":
                del wanted[0]
            for start in list(_places(wanted, words)):
                mentions.append((start, start + len(wanted), claim(slot, (value,), Strength.SAYS)))
                if self._lexicon.slot(slot).open:
                    words[start : start + len(wanted)] = [MASK] * len(wanted)
        return mentions

    def find_partial(self, words: list[str], mentions: list[Mention], slot: str) -> Iterator[Mention]:
        """Names that are cut short or misspelled: half of the telling letters, and every number, must be there."""
        taken = {at: found for start, end, found in mentions if found.is_firm for at in range(start, end)}
        named = {at for at, found in taken.items() if self._lexicon.slot(found.slot).open}
        free = [(position, word) for position, word in enumerate(words) if position not in taken]
        for value in sorted(value for name, value in self.items if name == slot):
            if any(found.slot == slot and value in found.values for _, _, found in mentions):
                continue
            parts = [word for word in self._lexicon.speller.words(value) if word not in english.BREAKS | {"the"}]
            if whole := [start for start in _places(parts, words) if start not in named]:
                # It stood in a pattern's gap: "they rate Cotto highly".
                yield whole[0], whole[0] + len(parts), claim(slot, (value,), Strength.HINTS)
                continue
            telling = [word for word in parts if self._lexicon.values_with[word] < _COMMON] or parts
            places = {part: at for part in telling for at, word in free if word == part or is_typo(word, part)}
            has_numbers = all(part in places for part in telling if part[0].isdigit())
            if places and has_numbers and 2 * len("".join(places)) >= len("".join(telling)):
                yield min(places.values()), max(places.values()) + 1, claim(slot, (value,), Strength.HINTS)


def _places(wanted: list[str], words: list[str]) -> Iterator[int]:
    for start in range(len(words) - len(wanted) + 1 if wanted else 0):
        if all(
            ours == theirs or is_typo(theirs, ours)
            for ours, theirs in zip(wanted, words[start : start + len(wanted)], strict=True)
        ):
            yield start
