"""Cutting a chat message into a short first response and what follows it."""

import re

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
# People set these off with a comma as readily as with a full stop.
_INTERJECTION = re.compile(
    r"(?:oh,? )?(?:yes|yeah?|yep|yup|no|nope|nah|wow|sure|true|ok|okay|thanks|thank you|haha|lol|cool|nice|exactly"
    r"|definitely|absolutely|of course|me too|me neither|same here|i agree|agreed|i know|not really|sorry|hi|hello),"
    r"(?= \S+ \S+ \S)",
    re.IGNORECASE,
)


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
    return (first.strip(), rest) if any(map(str.isalpha, _BREAK.sub("", rest[:12]) + rest[12:])) else None


def _ends_sentence(text: str, found: re.Match[str]) -> bool:
    before, after = text[: found.start()], text[found.end() : found.end() + 2]
    so_far = text[: found.end()]
    if not before.strip() or (
        found[0] != "\n" and (so_far.count('"') % 2 or so_far.count("(") > so_far.count(")") + 1)
    ):
        return False
    if found["stop"] is None or found[0] != ".":
        return not after.startswith((",", ";")) and not (before[-1].isalnum() and "/" in before.rpartition(" ")[2])
    if _ABBREVIATION.search(before[-12:]) or (before.lower().endswith("no") and after[1:].isdigit()):
        return False
    # With no space, "yes.They" is two sentences, and "3.5" and "imdb.com" are words.
    return not after or after[0].isspace() or (before[-1].islower() and after[0].isupper() and not after[1:].isupper())
