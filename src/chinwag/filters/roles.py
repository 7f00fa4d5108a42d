"""Rules on who is speaking."""

import re
from functools import lru_cache

from chinwag.filters.sample import Finding, Sample, quoted

_SERVED = frozenset({"user", "human", "customer", "client", "caller", "seeker"})
_SERVING = frozenset({"assistant", "agent", "support", "bot", "supporter", "gpt"})
_OFFERS_SERVICE = re.compile(
    r"(?:^|[.!,] )(?:(?:how (?:can|may) I (?:help|assist)|what can I (?:help you with|do for you))(?: you)?"
    r"(?: with)?(?: today)? ?\?|is there anything else (?:that )?I can (?:help|assist)"
    r"|thank you for (?:contacting|calling|reaching out to) (?:us|our))",
    re.IGNORECASE,
)
_ASKS_FOR_SERVICE = re.compile(
    r"(?:^|[.!,] )(?:I(?: would|['’]d) like (?:a refund|to (?:return|cancel) my)|where is my (?:order|package|refund)"
    r"|my (?:order|package|parcel) (?:hasn['’]t|has not|never) (?:arrived|come))",
    re.IGNORECASE,
)
# Neither pattern can match without one of its words, which are much quicker to look for.
_OFFER_WORDS = frozenset({"can", "may", "contacting", "calling", "reaching"})
_ASKING_WORDS = frozenset({"my", "refund"})
_NOT_PEOPLE = frozenset(
    "narrator narration scene caption voiceover conscience mind brain heart soul "
    "dog puppy cat kitten horse cow pig sheep goat hamster parrot fish mouse squirrel spider animal pet "
    "tree plant flower wind ocean mountain car door table chair mirror clock lamp book sign "
    "television tv radio fridge refrigerator toaster cake pizza doll statue ghost monster".split()
)


@lru_cache(1024)
def _addressing(name: str) -> re.Pattern[str]:
    name = re.escape(name)
    greeted = rf"\b(?i:hi|hey|hello|thanks|thank you|bye|sorry|okay|well|oh),? {name} ?[,.!?]"
    return re.compile(rf"{greeted}|(?<!\bme)(?<!\bis), {name} ?[.!?]|^{name} ?, (?i:you|can you|do you|did you|I)\b")


def role_swap(sample: Sample) -> Finding | None:
    for index, (turn, words) in enumerate(zip(sample.turns, sample.words, strict=True)):
        name = turn.speaker
        role = name.lower()
        if role in _SERVED:
            pattern, cues, longest = _OFFERS_SERVICE, _OFFER_WORDS, 60
        elif role in _SERVING:
            pattern, cues, longest = _ASKS_FOR_SERVICE, _ASKING_WORDS, 40
        else:
            if len(name) > 1 and name in turn.text and (match := _addressing(name).search(turn.text)):
                return sample.finding(f"{name} speaks to {name}: {quoted(turn.text)}", index)
            continue
        # A user who pastes a letter or a chat for the assistant to work on is not playing its part.
        if cues.isdisjoint(words) or len(words) >= longest or '"' in turn.text:
            continue
        if match := pattern.search(turn.text):
            return sample.finding(f"the {name} takes the other side's part: {quoted(match[0].lstrip('.!, '))}", index)
    return None


@lru_cache(1024)
def is_a_thing(speaker: str) -> bool:
    """By the last word, so that "Dog owner" is a person and "Sam's dog" is not."""
    words = re.findall(r"[a-z]+", speaker.lower())
    return bool(words) and (words[-1] in _NOT_PEOPLE or words[0] in ("imaginary", "inner"))


def not_a_person(sample: Sample) -> Finding | None:
    cast = sample.conversation.seed.get("speakers")
    for index, turn in enumerate(sample.turns):
        if is_a_thing(turn.speaker) and not (isinstance(cast, list) and turn.speaker in cast):
            return sample.finding(f"the speaker {quoted(turn.speaker)} is not a person", index)
    return None
