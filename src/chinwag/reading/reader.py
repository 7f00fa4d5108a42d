"""The reader: what a text says, set against what its meaning claims."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Self

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.meaning import Meaning
from chinwag.reading.changes import Change, Kind, compare
from chinwag.reading.claims import Claim, Mention
from chinwag.reading.domain import DOMAIN_FILE, Domain, domain_folder, load_domain
from chinwag.reading.english import NUMBERS
from chinwag.reading.expected import Expected
from chinwag.reading.lexicon import Lexicon
from chinwag.reading.mentions import mentions
from chinwag.reading.words import Span, plain_words

_REMEMBERED = 2**16


@dataclass(slots=True)
class Finding:
    kind: Kind
    slot: str
    given: str | None
    """The meaning's value."""
    read: str | None
    """The text's value."""
    words: list[str]
    """The words that prove it. A missing value has some only if the text denies it."""
    spans: list[Span]
    doubt: str

    @property
    def fact(self) -> str:
        value = f"{self.given} → {self.read}" if self.kind == "wrong" else self.read or self.given or ""
        return f"{self.slot}[{value}]"

    def __str__(self) -> str:
        proof = ", ".join(f'"{words}"' for words in self.words)
        return f"{self.kind} {self.fact}" + f": {proof}" * bool(proof) + f" ({self.doubt})" * bool(self.doubt)


@dataclass(slots=True)
class Reading:
    text: str
    mentions: list[Mention]
    changes: tuple[Change, ...]


class Reader:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self.lexicon = Lexicon(domain)
        self.mistakes = domain.cues.mistakes if domain.cues else 0
        self._weigher = None
        if domain.cues:
            from chinwag.reading.cues import Weigher

            self._weigher = Weigher(domain.cues, self.lexicon)
        self._open = [name for name, slot in domain.slots.items() if slot.open]
        self._expected = lru_cache(_REMEMBERED)(partial(Expected, lexicon=self.lexicon))
        self._compare = lru_cache(_REMEMBERED)(partial(compare, self.lexicon))

    def __reduce__(self) -> tuple[type[Self], tuple[Domain]]:
        """Its caches cannot be pickled, so a cluster's worker builds it again from the domain."""
        return type(self), (self._domain,)

    @classmethod
    def load(cls, domain: StrPath = "e2e") -> Self:
        """A built-in domain's name, or a folder."""
        folder = domain_folder(domain)
        loaded = load_domain(folder)
        try:
            return cls(loaded)
        except InputError as error:
            raise InputError(f"{folder / DOMAIN_FILE}: {error}") from None

    def read(self, text: str, meaning: Meaning) -> Reading:
        """The meaning settles what the words leave open, and names values that the domain does not list."""
        expected = self._expected(meaning.label, meaning.facts)
        words = self.lexicon.speller.words(text)
        found = expected.find_unlisted(words) if expected.unlisted else []
        matches = self.lexicon.scan(words)
        if self._weigher:
            weighed, matches = self._weigher.weigh(text, words, matches, found, expected)
            found += weighed
        found += mentions(text, words, matches, expected, self.lexicon)
        changes = self._changes(expected, found)
        if changes and (lost := [c.slot for c in changes if c.given and c.slot in self._open]):
            found += [mention for slot in dict.fromkeys(lost) for mention in expected.find_partial(words, found, slot)]
            changes = self._changes(expected, found)
        if changes and self._weigher:
            changes = tuple(self._doubted(change, words, found) for change in changes)
        return Reading(text, found, changes)

    def _doubted(self, change: Change, words: list[str], found: list[Mention]) -> Change:
        """Cues are not learned for numbers, so "4 gigs" must not cost a meaning its "4 gb"."""
        if change.kind != "missing" or change.doubt or not self.lexicon.slot(change.slot).copied:
            return change
        parts = plain_words(change.given or "")
        numbers = {part for part in parts if part[0].isdigit()}
        if not numbers or len(parts) == 1 or parts[0].isalpha():
            return change
        taken = {at for start, end, stated in found if stated.is_firm for at in range(start, end)}
        if numbers <= {NUMBERS.get(word, word) for at, word in enumerate(words) if at not in taken}:
            return change._replace(doubt="the text has its number, among other words")
        return change

    def _changes(self, expected: Expected, found: list[Mention]) -> tuple[Change, ...]:
        given = expected.given
        claims: dict[str, tuple[Claim, ...]] = dict.fromkeys(given, ())
        for _, _, stated in found:
            claims[stated.slot] = claims.get(stated.slot, ()) + (stated,)  # noqa: RUF005  (twice as fast)
        changes: tuple[Change, ...] = ()
        for slot, stated_here in claims.items():
            changes += self._compare(slot, given.get(slot, ()), stated_here)
        return changes

    def findings(self, text: str, meaning: Meaning) -> list[Finding]:
        return self.explain(self.read(text, meaning))

    def explain(self, reading: Reading) -> list[Finding]:
        findings = []
        located = self.locate(reading) if reading.changes else []
        for kind, slot, given, read, doubt in reading.changes:
            items = set(self.lexicon.items(slot, read)) if read is not None else set()
            if given is not None:
                items -= set(self.lexicon.items(slot, given))
            spans = [
                span
                for span, found in located
                if found.slot == slot and (items.intersection(found.values) if items else not found.values)
            ]
            spans = sorted(set(spans))
            findings.append(Finding(kind, slot, given, read, [reading.text[a:b] for a, b in spans], spans, doubt))
        return findings

    def locate(self, reading: Reading) -> list[tuple[Span, Claim]]:
        """Each claim, with the characters that make it."""
        spans = self.lexicon.speller.spans(reading.text)
        return [
            ((spans[start][0], spans[min(end, len(spans)) - 1][1]), found)
            for start, end, found in reading.mentions
            if start < end
        ]
