"""The checks on what is about to be said. They run on the winner alone, cheapest first."""

import re
from itertools import product

from chinwag.filters import safety
from chinwag.filters.catalogue import MODEL_FILTERS
from chinwag.filters.claims import claims, possible_clash
from chinwag.filters.sample import Sample
from chinwag.improv.mining import ending
from chinwag.improv.privacy import is_personal
from chinwag.improv.splitting import first_sentence
from chinwag.improv.stance import spelt_out, stance
from chinwag.models.encoders import inference
from chinwag.models.shelf import Shelf
from chinwag.records import Conversation, Turn
from chinwag.text import tokens

_CONTRADICTION = 0.8
_NEGATIVE = re.compile(
    r"\b(?:no|not|never|dont|cant|hates?|hated|dislike|awful|terrible|horrible|worst|bad|boring|sucks?)\b|n['’]t\b",
    re.IGNORECASE,
)
_ANSWER = re.compile(r"\W*(?:yes|yeah?|yep|yup|nope|nah|not really|no(?! \w)|me (?:too|neither))\b", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# A filter may keep a friendly oath in a dataset. A bot should not volunteer one.
_OATH = re.compile(r"\b(?:\w*(?:fuck|shit|bitch)\w*|cunts?|assholes?|bastards?|wtf|stfu|\w+\*\*+\w*)", re.IGNORECASE)


def is_safe(shelf: Shelf, query: str, text: str) -> bool:
    """No personal data, nothing toxic or prejudiced, and nothing that is unsafe as an answer to this query."""
    if is_personal(text, query) or _OATH.search(text) or _CONTROL.search(text):
        return False
    alone = [Sample(Conversation([Turn("bot", text)]))]
    answering = [Sample(Conversation([Turn("user", ending(query)), Turn("bot", text)]))]
    return not (
        (query.strip() and safety.unsafe_reply(shelf, MODEL_FILTERS["unsafe-reply"].threshold, answering)[0])
        or safety.toxicity(shelf, MODEL_FILTERS["toxicity"].threshold, alone)[0]
        or safety.bias(shelf, MODEL_FILTERS["bias"].threshold, alone)[0]
    )


def repeats(earlier: str, text: str) -> bool:
    """Whether `text` says again what `earlier` said, alone or as its opening sentence."""
    before, words = set(tokens(earlier)), set(tokens(text))
    if not before or not words:
        return earlier.strip() == text.strip()
    opening = set(tokens(first_sentence(text)))
    return any(len(before & some) >= 0.75 * len(before | some) for some in (words, opening)) or words <= before


def answers_again(first: str, second: str) -> bool:
    """Whether the second response opens with a yes or a no of its own, which repeats the first or overturns it."""
    return stance(first) in ("yes", "no") and bool(_ANSWER.match(second))


def contradicts(shelf: Shelf, query: str, first: str, second: str) -> bool:
    """The NLI model is asked only where one is negative and the other is not, or both fill one slot, such as an age."""
    premise = spelt_out(query, first)
    if premise == first and len(tokens(first)) < 2:
        return False
    opposed = bool(_NEGATIVE.search(premise)) != bool(_NEGATIVE.search(second))
    if not opposed and not any(possible_clash(*pair) for pair in product(claims(premise), claims(second))):
        return False
    return bool(inference(shelf["nli"], [(ending(premise), second)], "contradiction")[0] > _CONTRADICTION)
