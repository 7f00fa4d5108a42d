"""What speakers state, and how two statements could clash."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from chinwag.metrics.blandness import STOCK_WORDS
from chinwag.text import plainly_spaced, sentences, tokens

_QUESTION = re.compile(r"\?[\s!?\"')]*$|^(?:what|where|why|who|how|do you|are you|did you|have you|can you)\b")
_CLAUSE_END = re.compile(r",? (?:but|though|although) |, (?:so|and) (?=[iI]\b)|; ")
_OWN = re.compile(r"\b(?:i|im|my|mine|we|our)\b|^just \w+")
# Wishes, plans, guesses and requests, which a person may change, and remarks on the talk itself.
_UNCOMMITTED = re.compile(
    r"\b(?:will|ll|won t|would|wouldn|could|couldn|should|shouldn|if|maybe|may|might|must|want|need|let|going to|gonna"
    r"|please|i d|wish|hope|sorry|thought|guess|suppose|afraid|you|your|looking for|trying"
    r"|(?:not|t) (?:really |even |quite )?(?:know|sure|think|understand|mind|believe|remember|mean|care|wait))\b"
)
_HEDGE = re.compile(r"\b(?:you know|if you ask me|i d (?:have to )?say|would (?:have to )?be|thank you)\b")
_DENIAL = re.compile(
    r"\b(?:not(?! only| just)|t|never|dont|cannot|no \w+|none|neither|nothing"
    r"|hate|dislike|allergic|vegan|vegetarian|used to|only child|ve only|(?:terrible|bad) at)\b"
)
# A wish says what is not so, and a bare "No, I don't" denies what was asked. NLI models miss both.
_IMPLIED = [
    (
        re.compile(rf"\bI{wish} (?P<rest>(?!it\b|that\b|to\b)[^,.!?]+?)(?: one day| some ?day| though)?\W*$", re.I),
        denial,
    )
    for wish, denial in {
        r"(?: wish I had|(?:'d| would) love to (?:have|own)(?= an? (?:dog|cat|pet)| kids| children))": "I don't have",
        r"(?:'ve| have) always wanted to (?:visit|go to)": "I have never been to",
        r"(?:'d| would) (?:love|like) to (?:visit|go to|move to)(?=.* (?:one day|some ?day))": "I have never been to",
        r"(?:'ve| have) always wanted to": "I never",
    }.items()
]
_BARE_NO = re.compile(
    r"^(?:no|nope)[,.!]*(?: I (?:don't|do not|haven't|have not|am not))?(?: though| yet)?[.!]*$", re.I
)
_ASKED = re.compile(r"\b(do|have|are) you (?:ever )?([^,.!?]+)\?\s*$", re.I)
_DENIED = {"do": "I don't", "have": "I have never", "are": "I am not"}
_NUMBER = re.compile(r"\b(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten)\b")
_SLOTS = {
    name: re.compile(pattern)
    for name, pattern in {
        "job": r"\bi (?:\w+ )?(?:work (?:as|at|in|for)|teach)\b|\bmy job is\b|\bfor a living\b"
        r"|\bi a?m (?:unemployed|retired)\b|\bhave a job\b"
        r"|\bi a?m (?:\w+ )?an? (?!(?:\w+ )?(?:fan|bit|little|lover|person|mom|dad|mother|father|parent)\b)",
        "age": r"\bi (?:a?m|just turned) (?:only )?\d{1,2}(?: years? old|$| and\b)",
        "name": r"\bmy name (?:is|s)\b",
        "home": r"\bi (?:\w+ )?live (?:in|on|alone|with)\b",
        "origin": r"\bi (?:a?m (?:\w+ )?from|grew up in|was born in)\b",
        "partner": r"\bi a?m (?:\w+ )?(?:single|married|divorced)\b|\bmy (?:wife|husband)\b",
        "pets": r"\bi (?:have|own|ve(?: got)?) (?:\w+ ){1,3}(?:dog|cat|pet|puppy|puppies)s?\b",
        "children": r"\bi (?:have|ve(?: got)?) (?:\w+ ){1,3}(?:kids?|child|children|sons?|daughters?)\b",
        "siblings": r"\bi (?:have|ve(?: got)?) (?:\w+ ){1,3}(?:brother|sister|sibling)s?\b|\bonly child\b",
        "favourite": r"\bmy (?:\w+ )?favou?rite\b|\bis my favou?rite\b",
    }.items()
}


Form = Literal["denial", "loose denial", "other denial", "slot"]


@dataclass(frozen=True)
class Claim:
    text: str
    is_own: bool
    """Said of the speaker, and not of the world."""
    denies: bool
    slots: frozenset[str]
    subject: frozenset[str]
    """The stems of its content words."""
    numbers: frozenset[str]


@lru_cache(4096)
def claims(text: str, previous_turn: str = "") -> list[Claim]:
    found = []
    for position, sentence in enumerate(sentences(plainly_spaced(text))):
        if not position and _BARE_NO.match(sentence) and (asked := _ASKED.search(previous_turn[-200:])):
            sentence = f"{_DENIED[asked[1].lower()]} {asked[2].replace('your', 'my').strip()}."
        if _QUESTION.search(sentence.lower()):
            continue
        for clause in map(_spelt_out, _CLAUSE_END.split(sentence)):
            words = tokens(re.sub(r"(?i)^no,", "", clause))
            line = _HEDGE.sub("", " ".join(words))
            if len(words) < 3 or _UNCOMMITTED.search(line) or STOCK_WORDS.issuperset(words):
                continue
            content = _DENIAL.sub("", _NUMBER.sub("", line)).split()
            claim = Claim(
                clause,
                is_own=bool(_OWN.search(line)),
                denies=bool(_DENIAL.search(line)),
                slots=frozenset(name for name, pattern in _SLOTS.items() if pattern.search(line)),
                subject=frozenset(word.rstrip("s")[:5] for word in content if word not in STOCK_WORDS),
                numbers=frozenset(_NUMBER.findall(line)),
            )
            found.append(claim)
    return found


def _spelt_out(clause: str) -> str:
    return next(
        (f"{denial} {wish['rest']}." for pattern, denial in _IMPLIED if (wish := pattern.search(clause))), clause
    )


def possible_clash(first: Claim, second: Claim) -> Form | None:
    """The form of contradiction that two statements have, if any."""
    if first.denies and second.denies:
        return None
    opposed = first.denies != second.denies
    if first.is_own and second.is_own:
        if opposed:
            return "denial" if first.subject & second.subject or first.slots & second.slots else "loose denial"
        return "slot" if first.slots & second.slots else None
    if len(first.subject) > 1 and first.subject == second.subject:
        if opposed:
            return "denial"
        return "slot" if first.numbers and second.numbers and first.numbers != second.numbers else None
    return "other denial" if opposed else None
