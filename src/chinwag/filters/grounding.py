"""Facts that an assistant states, and that its reference documents do not hold."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from chinwag.filters.sample import Finding, Sample, quoted
from chinwag.formats.chat import choose_assistant
from chinwag.metrics.blandness import STOCK_WORDS
from chinwag.reading.english import NUMBERS
from chinwag.search import Index
from chinwag.text import sentences, stems, tokens

if TYPE_CHECKING:
    from chinwag.models.shelf import Shelf

_DIGITS = {word: digits for word, digits in NUMBERS.items() if word not in ("zero", "one")}
_SPECIFIC = re.compile(
    r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|io|gov|edu|co|example)\b"
    rf"|\d+(?:[.,:]\d+)*|\b(?:{'|'.join(_DIGITS)})\b",
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"(?m)^[ *#-]*(?:step )?\d{1,2}[.):](?!\d)(?=\W*\w)", re.IGNORECASE)
# Courtesies, offers, requests and admissions of not knowing, which state nothing about the world.
_NO_CLAIM = re.compile(
    r"\?\W*$|\b(?:sorry to|sorry (?:about|for)|apolog|thank|welcome[.!]|glad|happy to|hope|understand"
    r"|let (?:me|us) know|have an? \w+ (?:day|time|one|trip|ride|weekend)|enjoy|anything else"
    r"|any (?:other|more|further) |feel free|good luck|^happy \w+(?: \w+)?!"
    r"|(?:unable|not able|(?:not|\w+n't) have the ability) to (?:assist|help|answer|access|check|look)"
    r"|(?:please|could you) (?:tell|give|send me|provide|share)|(?:not|\w+n't) (?:sure|know|certain|say|mention|specif)"
    r"|(?:no|\w+n't have|not have) (?:\w+ ){0,2}(?:information|details))",
    re.IGNORECASE,
)
# What the customer may not know is no admission, and a claim can follow it.
_THEIR_DOUBT = re.compile(r"\bif you(?:'re| are| do)? ?(?:not|n't|have no)\b[^,]*,", re.IGNORECASE)
_LEAD_IN = re.compile(r"^(?:(?:yes|no|sure|unfortunately|(?:I.m )?(?:sorry|afraid)|but|however)\b\W+)+", re.IGNORECASE)
_PASSAGES_COMPARED = 2
# A sentence with less than this share of words from nowhere is a retelling, unless a passage contradicts it.
_NOVEL = 0.4
_CONTRADICTED = 0.95
# Words that any retelling may bring, since they name no fact.
_LINKING_WORDS = (
    "please unfortunately sorry afraid however currently help need bring take put come go get give back able allowed"
    " without since less long least until during according policy note remember make recommend suggest simply instead"
)
_STOCK_STEMS = frozenset(stems(" ".join([*STOCK_WORDS, _LINKING_WORDS])))


def _answers(sample: Sample) -> Iterator[tuple[int, list[str]]]:
    """Each turn of the assistant, and what it had been told by then."""
    assistant = choose_assistant(sample.conversation, None)
    turns = sample.conversation.turns
    for index, position in enumerate(sample.positions):
        if turns[position].speaker == assistant:
            yield index, [turn.text for turn in turns[:position] if turn.speaker != assistant]


def _specifics(text: str) -> dict[str, str]:
    """Numbers and addresses, by a form in which "ten", "10" and "10.00" agree."""
    found = _SPECIFIC.findall(_LIST_NUMBER.sub("", text))
    return {re.sub(r"[.:]00$|,(?=\d{3})|^www\.", "", _DIGITS.get(each.lower(), each.lower())): each for each in found}


class InventedFacts:
    """Rejects a number or an address that neither the documents nor the conversation gave the assistant."""

    def __init__(self, passages: Sequence[str]) -> None:
        self._known = {form for passage in passages for form in _specifics(passage)}

    def __call__(self, sample: Sample) -> Finding | None:
        for index, told in _answers(sample):
            stated = _specifics(sample.texts[index])
            if invented := [form for form in stated if form not in self._known]:
                given = _specifics("\n".join(told))
                if form := next((form for form in invented if form not in given), None):
                    return sample.finding(f"{quoted(stated[form])} is not in the documents", index)
        return None


class Unsupported:
    """Asks the NLI model whether the closest passages bear out each sentence that states something."""

    def __init__(self, shelf: Shelf, threshold: float, passages: Sequence[str]) -> None:
        self._shelf = shelf
        self._threshold = threshold
        self._passages = passages
        self._index = Index(passages)
        self._vocabulary = {stem for passage in passages for stem in stems(passage)} | _STOCK_STEMS

    def __call__(self, samples: Sequence[Sample]) -> list[Finding | None]:
        return list(map(self._finding, samples))

    def _finding(self, sample: Sample) -> Finding | None:
        for index, told in _answers(sample):
            for sentence in sentences(sample.texts[index]):
                if not self.is_borne_out(sentence) and (problem := self._problem(sentence, told)):
                    return sample.finding(f"the documents {problem} {quoted(sentence, 90)}", index)
        return None

    def is_borne_out(self, sentence: str) -> bool:
        """Whether it states nothing, quotes a passage or follows from one. The filter lets some others pass too."""
        from chinwag.models.encoders import inference

        if set(stems(sentence)) <= _STOCK_STEMS or _NO_CLAIM.search(_THEIR_DOUBT.sub("", sentence.replace("’", "'"))):
            return True
        pairs = self._pairs(sentence)
        if any(" ".join(tokens(sentence)) in " ".join(tokens(passage)) for passage, _ in pairs):
            return True
        return bool(inference(self._shelf["nli"], pairs, "entailment").max() >= self._threshold)

    def _pairs(self, sentence: str) -> list[tuple[str, str]]:
        closest = self._index.best(sentence, _PASSAGES_COMPARED)
        return [(self._passages[place], _LEAD_IN.sub("", sentence)) for place in closest]

    def _problem(self, sentence: str, told: list[str]) -> str | None:
        from chinwag.models.encoders import inference

        content = set(stems(sentence)) - _STOCK_STEMS
        if inference(self._shelf["nli"], self._pairs(sentence)[:1], "contradiction")[0] >= _CONTRADICTED:
            return "contradict"
        # The words must be in the passages that it is about. Those of the user's question prove nothing.
        is_confirmation = sentence.startswith("Yes")
        said = set() if is_confirmation else {stem for text in told[-1:] for stem in stems(text)}
        novel = content - self._vocabulary - said
        is_new = len(content) > 1 and len(novel) >= _NOVEL * len(content)
        return "do not say" if is_new or (novel and is_confirmation) else None
