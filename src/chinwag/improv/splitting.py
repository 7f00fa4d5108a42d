"""Cutting a chat message into a short first response and what follows it."""

import re
from functools import lru_cache

from chinwag.text import word_count

MOST_WORDS = 4
_MOST_CHARACTERS = 60

_EMOJI = "\U0001f1e6-\U0001faff\u2600-\u27bf\u2b50"
_FACE = (
    rf"(?:[{_EMOJI}][{_EMOJI}\ufe0f\u200d]*|(?:[:;=]['-]?(?:[()]+|[DPpOo/|*\]](?!\w))|</?3+|\^_*\^|-_+-|\b[xX]D)(?!\S))"
)
_FACES = rf"{_FACE}(?: ?{_FACE})*"
# The lookahead lets the search skip ordinary letters quickly.
_BREAK = re.compile(
    rf"(?=[.!?…。！？\n:;=<^xX{_EMOJI}-])(?:(?P<stop>[.!?…。！？]+(?: [.!?]+)*)[\"”’')]*(?: ?{_FACES})?|{_FACES}|\n)"
)
_ABBREVIATION = re.compile(
    r"(?:^|[\s(.])(?:(?i:dr|mr|mrs|ms|prof|st|mt|jr|sr|vs|lt|sgt|capt|gen|gov|sen|rev|vol|ep|pt|ft|feat|approx|dept)"
    r"|[A-HJ-Z])$|\.[A-Za-z]$|^\d{1,2}$"
)
_OPENED = re.compile(r"\(\w")
# People set these off with a comma as readily as with a full stop.
_INTERJECTION = re.compile(
    r"(?:oh,? )?(?:yes|yeah?|yep|yup|no|nope|nah|wow|sure|true|ok|okay|thanks|thank you|haha|lol|cool|nice|exactly"
    r"|definitely|absolutely|of course|me too|me neither|same here|i agree|agreed|i know|not really|sorry|hi|hello),"
    r"(?= \S+ \S+ \S)",
    re.IGNORECASE,
)


@lru_cache(2**14)
def is_short(response: str) -> bool:
    """Fewer than five words. A lone emoji is short, and an empty response is not."""
    return 0 < len(response.strip()) <= _MOST_CHARACTERS and word_count(response) <= MOST_WORDS


def first_sentence(text: str) -> str:
    """With its closing marks and emoticons."""
    for found in _BREAK.finditer(text):
        if _ends_sentence(text, found):
            return text[: found.end()]
    return text


def split(response: str) -> tuple[str, str] | None:
    """The short opening and the rest, or None if the response has no such opening."""
    first = first_sentence(response)
    if not (is_short(first) and len(first) < len(response)):
        if not (interjection := _INTERJECTION.match(response)):
            return None
        first = interjection[0]
    rest = response[len(first) :].strip()
    has_words = rest[:1].isalpha() or any(map(str.isalpha, _BREAK.sub("", rest)))
    return (first.strip(), rest) if has_words else None


def _ends_sentence(text: str, found: re.Match[str]) -> bool:
    before, mark, after = text[: found.start()], found[0], text[found.end() : found.end() + 2]
    if not before or before.isspace():
        return False
    # Inside a quotation or an aside, the sentence goes on.
    if mark != "\n" and ('"' in before or "(" in before):
        so_far = before + mark
        if so_far.count('"') % 2 or len(_OPENED.findall(so_far)) > so_far.count(")"):
            return False
    if mark != ".":
        in_link = "/" in before and "/" in before.rpartition(" ")[2]
        return not in_link and not after.startswith((",", ";"))
    if _ABBREVIATION.search(before[-8:]) or (after[1:].isdigit() and before.lower().endswith("no")):
        return False
    # With no space, "yes.They" is two sentences, and "3.5" and "imdb.com" are words.
    return not after or after[0].isspace() or (before[-1].islower() and after[0].isupper() and not after[1:].isupper())
