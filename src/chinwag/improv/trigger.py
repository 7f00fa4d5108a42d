"""When a short first response should be followed by a second."""

import re
from collections.abc import Sequence

from chinwag.text import word_count

# A message of the first length shows no effort, and one of the second all that can be shown.
_CURT_WORDS, _ENGAGED_WORDS = 2, 14
_FLOWING_WORDS = 40
# The latest message first.
_RECENCY = (1.0, 0.7, 0.5, 0.35)
_CHANCE_IF_ACTIVE, _CHANCE_IF_PASSIVE = 0.1, 1.0

# Each looks at the end of a message. "I think so" is finished, so "so" counts only after a pause.
_UNFINISHED = re.compile(
    r"""(?x)
    (?: \.\. | … | [,;，、：—–] | (?<![()]): | (?<!_)-
      | \b(?:and|but|or|because|cause|cuz|if|the|my)
      | (?:^|[,.!]\ |\bok(?:ay)?\ )(?:so|also|well|um+|plus)
      | (?:^|[,.!]\ |\b(?:no|oh|but)\ )(?:wait|hold\ on|hang\ on|listen|brb)[.!]*
      | \b(?:guess\ what|you\ know\ what|get\ this|(?:one\ more|another|here'?s\ the)\ thing
          |(?:one|just\ a|wait\ a|give\ me\ a)\ (?:sec|second|moment|minute)
          |let\ me\ (?:explain|finish|think)|(?:i'?m\ )not\ (?:done|finished)(?:\ yet)?
          |(?:tell|ask)\ you\ (?:something|a\ question)|i\ have\ a\ question)[.!?]*
      | [(\[]1/\d[)\]]
    )$"""
)
_FAREWELL = re.compile(
    r"\b(?:(?:good ?)?bye|good ?night|see (?:you|ya)(?: later| soon| tomorrow)?|got(?:ta| to) go)\W*$"
)


def reason_to_wait(query: str, first: str) -> str | None:
    """Why the next word is the user's, if it is."""
    ending = " ".join(query[-200:].casefold().replace("’", "'").split())
    if _UNFINISHED.search(ending) or word_count(query) >= _FLOWING_WORDS:
        return "the user has more to say"
    if _FAREWELL.search(ending):
        return "the user is leaving"
    # "Really?" is an exclamation, but "Which one?" waits for its answer.
    if is_question(first) and word_count(first) > 1:
        return "the first response asks the user something"
    return None


def chance(user_messages: Sequence[str]) -> float:
    """The probability of a second response, given what the user has said, oldest first."""
    recent = list(zip(_RECENCY, reversed(user_messages), strict=False))
    # One imagined middling message keeps a single "hi" from settling the matter.
    passivity = (0.5 + sum(weight * _passivity(text) for weight, text in recent)) / (
        1 + sum(weight for weight, _ in recent)
    )
    return _CHANCE_IF_ACTIVE + (_CHANCE_IF_PASSIVE - _CHANCE_IF_ACTIVE) * passivity


def is_question(text: str) -> bool:
    return bool(re.search(r"[?？؟]\W*$", text[-20:]))


def _passivity(message: str) -> float:
    brevity = (_ENGAGED_WORDS - word_count(message)) / (_ENGAGED_WORDS - _CURT_WORDS)
    # Whoever asks is steering, however briefly.
    return min(1.0, max(0.0, brevity)) * (0.5 if is_question(message) else 1.0)
