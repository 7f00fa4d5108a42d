"""A domain made ready for matching: every phrase that the reader knows, and what it does."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from chinwag.errors import InputError
from chinwag.formats.tables import column_key
from chinwag.reading import english
from chinwag.reading.claims import Claim, Strength, claim
from chinwag.reading.domain import Domain, Slot, Value
from chinwag.reading.patterns import Matcher
from chinwag.reading.words import Speller, plain_words

Role = Literal["ignored", "negation", "prefix", "retraction", "introduction"]
_UNKNOWN_SLOT = Slot()
_ARTICLES = ("the",)


class _Label(NamedTuple):
    kind: Role | Literal["phrase", "copy"]
    slot: str = ""
    value: str | None = None
    """None for a shape, whose value is whatever it matched."""
    strength: Strength = Strength.SAYS


@dataclass(frozen=True, slots=True)
class Sense:
    """What some words do: make claims, spell out a value, or play a role for their neighbours."""

    claims: tuple[Claim, ...] = ()
    copies: tuple[Claim, ...] = ()
    """One for each slot that the value could fill. A shape's has no values."""
    role: Role | None = None
    introduces: str = ""


Match = tuple[int, int, Sense]


class Lexicon:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._weighed = domain.cues.listed if domain.cues else {}
        stops = [*domain.stops, *(english.BREAKS - {"?"}), *english.NEGATING_WORDS, *english.CONTINUE_NEGATION]
        self._matcher: Matcher[_Label, Sense] = Matcher(domain.lists, stops, self._sense)
        self.scan = self._matcher.scan
        for pattern, label in self._patterns():
            self._matcher.add(pattern, label)
        self._spellings: dict[str, dict[tuple[str, ...], str]] = {name: {} for name in domain.slots}
        for name, slot in domain.slots.items():
            cued = domain.cues.values.get(name, {}) if domain.cues else {}
            for value in [*slot.copied, *slot.values, *cued]:
                self._spellings[name].setdefault(tuple(plain_words(value)), value)
            for value in slot.copied:
                self._add_copy(name, value)
            for value, said in slot.values.items():
                if (said.says or said.suggests or said.hints) and (listed := self._listed(name, value)) != value:
                    raise InputError(f"the slot '{name}' spells '{value}' as '{listed}' elsewhere. Use one spelling.")
        for name, slot in domain.slots.items():
            for value in (value for lender in slot.borrows for value in domain.slots[lender].copied):
                if (words := tuple(plain_words(value))) not in self._spellings[name]:
                    self._spellings[name][words] = value
                    self._add_copy(name, value)
        self.ordinary = frozenset(plain_words(domain.ordinary))
        self.endings = frozenset(word for slot in domain.slots.values() for word in slot.endings)
        self.speller = Speller(
            self._matcher.vocabulary, self.ordinary | english.BREAKS | english.NUMBERS.keys(), domain.abbreviations
        )
        copied = {value for slot in domain.slots.values() for value in slot.copied}
        self.values_with = Counter(word for value in copied for word in set(plain_words(value)))
        """How many copied values hold each word."""
        self._names = {_squashed(name): name for name in domain.slots}
        self.negated = cache(self._negated)
        self.listed = lru_cache(2**16)(self._listed)
        self.slot_name = lru_cache(2**12)(self._slot_name)

    def _slot_name(self, written: str) -> str:
        """`customer_rating` is `customer rating`."""
        return written if written in self.domain.slots else self._names.get(_squashed(written), written)

    def slot(self, name: str) -> Slot:
        return self.domain.slots.get(name) or _UNKNOWN_SLOT

    def items(self, slot: str, value: str) -> list[str]:
        mark = self.slot(slot).separator.strip()
        return [item.strip() for item in value.split(mark)] if mark else [value]

    def _listed(self, slot: str, value: str) -> str | None:
        """The domain's spelling of a value, if it has the value."""
        return self._spellings.get(slot, {}).get(tuple(plain_words(value)))

    def _patterns(self) -> Iterator[tuple[str, _Label]]:
        roles: dict[Role, Iterable[str]] = {
            "ignored": [*self.domain.ignored, *english.FALSE_NEGATIONS],
            "negation": english.NEGATIONS,
            "prefix": sorted(english.NEGATING_PREFIXES),
            "retraction": english.RETRACTIONS,
        }
        yield from ((pattern, _Label(role)) for role, patterns in roles.items() for pattern in patterns)
        for name, slot in self.domain.slots.items():
            yield from ((pattern, _Label("introduction", name)) for pattern in slot.after)
            yield from ((pattern, _Label("copy", name)) for pattern in slot.shapes)
            for text, value in slot.values.items():
                is_name = slot.open and name not in self._weighed
                said = Strength.EXACT if value.exact else Strength.SAYS
                tiers = {Strength.HINTS: value.hints, Strength.SUGGESTS: value.suggests, said: value.says}
                for strength, patterns in tiers.items():
                    label = _Label("copy" if is_name else "phrase", name, text, strength)
                    yield from ((pattern, label) for pattern in patterns)

    def _add_copy(self, slot: str, value: str) -> None:
        words = [self.domain.abbreviations.get(word, word) for word in plain_words(value)]
        self._matcher.add_words(words, _Label("copy", slot, value))
        if len(words) == 2 and (sign := next((word for word in words if word in english.CURRENCIES), None)):
            amount = words[words[0] == sign]
            for said in ((sign, amount), *((amount, unit) for unit in (sign, *english.CURRENCIES[sign]))):
                self._matcher.add_words(said, _Label("copy", slot, value))
        if words[1:] and words[0] in _ARTICLES:
            # "Portland Arms" is still the name, while "mill" may be just a mill.
            self._matcher.add_words(
                words[1:], _Label("copy", slot, value, Strength.SAYS if words[2:] else Strength.HINTS)
            )

    def _sense(self, labels: list[_Label]) -> Sense:
        if any(label.kind == "ignored" for label in labels):
            return Sense(role="ignored")
        if phrases := [label for label in labels if label.kind == "phrase"]:
            slots = dict.fromkeys(label.slot for label in phrases)
            return Sense(tuple(self._claim([label for label in phrases if label.slot == slot]) for slot in slots))
        copies: dict[str, Claim] = {}
        for label in sorted(labels, key=lambda label: (label.value is None, -label.strength)):
            if label.kind == "copy":
                values = () if label.value is None else (label.value,)
                copies.setdefault(label.slot, claim(label.slot, values, label.strength))
        if copies:
            return Sense(copies=tuple(copies.values()))
        role = labels[0].kind
        assert role != "phrase" and role != "copy"
        return Sense(role=role, introduces=labels[0].slot)

    def _value(self, slot: str, value: str) -> Value:
        return self.slot(slot).values.get(value) or Value()

    def _widened(self, slot: str, values: list[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*values, *(other for value in values for other in self._value(slot, value).also)]))

    def _claim(self, labels: list[_Label]) -> Claim:
        labels = sorted(labels, key=lambda label: -label.strength)
        slot = labels[0].slot
        return claim(slot, self._widened(slot, [label.value or "" for label in labels]), labels[0].strength)

    def _negated(self, stated: Claim) -> Claim:
        opposites = self._value(stated.slot, stated.values[0]).negated if stated.values else []
        if not opposites:
            return claim(stated.slot, (), Strength.HINTS)
        # With several opposites the words rule a value out, and only lean towards the first.
        strength = min(stated.strength, Strength.SUGGESTS) if opposites[1:] else stated.strength
        return claim(stated.slot, self._widened(stated.slot, opposites), strength)


def _squashed(name: str) -> str:
    return column_key(name).replace("_", "")
