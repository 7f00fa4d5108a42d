"""Personal data in a corpus. A bot repeats it to strangers, so more counts than in the `personal-data` filter."""

import re

from chinwag.filters.personal_data import kind_in

_MARKS = re.compile(r"[@/\d]")
_MARKED = re.compile(
    # Handles, links, any long number (an account, a passport), and street addresses.
    r"(?<!\w)(?:@|/?u/)\w\w|\w@\w+\.\w|://|\.\w\w+/|\d{7}|\d{3}[ .-]\d{2,4}[ .-]\d{4}|\b\d{3}-\d{4}\b"
    r"|\b\d{1,5} (?:(?!the\b|an?\b|on\b|in\b|of\b)\w+ ){1,3}(?:street|st|avenue|ave|road|rd|lane|blvd|boulevard)\b"
    r"|\b\d{1,5} (?-i:(?:[A-Z]\w+ ){1,3}(?:Drive|Court|Place|Way|Terrace|Close))\b",
    re.IGNORECASE,
)
_TOLD = re.compile(
    r"\b(?:my (?:\w+ )?(?:name|username|password|address|e-?mail|number)(?: is|['’]s|:)|password(?: is|:))|\bwww\.",
    re.IGNORECASE,
)


def is_personal(text: str, query: str = "") -> bool:
    lower = text.lower()
    # These tests cost a fraction of the patterns, and nearly all chat fails them.
    if ("my " in lower or "password" in lower or "www." in lower) and _TOLD.search(text):
        return True
    return bool(_MARKS.search(text) and (_MARKED.search(text) or kind_in(text, query)))
