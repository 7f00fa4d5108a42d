"""What a short response commits its speaker to. English only: in other languages every stance is unknown."""

import re
from functools import lru_cache

from chinwag.text import tokens

# The first that matches decides.
_STANCES = {
    name: re.compile(rf"\b(?:{pattern})\b")
    for name, pattern in {
        "surprise": r"wow|whoa|no way|no kidding|omg|didn t know|did not know|never knew|crazy|interesting"
        r"|^(?:oh )?really$",
        "unsure": r"not sure|don t know|do not know|no idea|dunno|maybe|hm+|not certain|good question",
        "sorry": r"sorry|too bad|oh no|sad|a shame",
        "thanks": r"thanks?",
        "no": r"no(?! doubt| problem)|nope|nah|(?<!why )not|never|neither|t|dont|disagree",
        "yes": r"yes|yeah?|yep|yup|sure|definitely|absolutely|of course|exactly|true|right|agreed?|indeed|totally"
        r"|no doubt|me too|same|i know|^i (?:\w+ )?(?:do|did|have|am|was)(?: too)?$|^so (?:do|did|am|have) i",
        "hello": r"hi|hello|hey|good (?:morning|evening|afternoon)",
        "goodbye": r"bye|goodbye|see you|good night|take care",
        "laughter": r"lol|(?:ha)+h?|funny|hilarious",
        "approval": r"^(?:oh |that s |that is |sounds |very |how |so |really )*"
        r"(?:cool|nice|great|good|awesome|ok|okay)$",
    }.items()
}
_ASKED = re.compile(r"\b(do|did|have|are|can|were|would) you (?:ever )?([^,.!?]+)[?\s]*$", re.IGNORECASE)
_OWN = {"are": "am", "were": "was"}


@lru_cache(2**14)
def stance(response: str) -> str | None:
    words = " ".join(tokens(response))
    return next((name for name, pattern in _STANCES.items() if pattern.search(words)), None)


def spelt_out(query: str, first: str) -> str:
    """What "No." means after "Do you like cats?" is "I do not like cats."."""
    if stance(first) not in ("yes", "no") or not (asked := _ASKED.search(query[-200:])):
        return first
    verb, rest = asked[1].lower(), re.sub(r"\byour\b", "my", asked[2].strip())
    return f"I {_OWN.get(verb, verb)} {'not ' if stance(first) == 'no' else ''}{rest}."
