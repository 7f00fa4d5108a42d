"""Keeping a simulated assistant to its documents."""

import re
from itertools import takewhile

from chinwag.filters.grounding import Unsupported
from chinwag.filters.sample import Sample, quoted
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.checks import has_local_models, vectors
from chinwag.records import Conversation, Rejection, Turn
from chinwag.search import Index
from chinwag.text import sentences, word_count

# An assistant is shown all of the documents up to this many characters, and beyond it the passages nearest the goal.
_ALL_SHOWN, _PASSAGES_SHOWN = 6000, 8
_RELATED, _SHORTEST_ANSWER = 0.3, 5
_FILTER = "unsupported"
_MENTIONS_NOTES = re.compile(r"\b(?:the|my|this|these) notes?\b", re.IGNORECASE)
# After its headings, a passage of whole sentences: no list, table or markup.
_PROSE = re.compile(r"(?:[^\n:]*: )?([A-Z](?:(?!: |\n\W)[^|*#`\[])+[.!])")


async def nearest_passages(attempt: Attempt, passages: list[str]) -> list[str]:
    async def indexed(_: Attempt) -> Index:
        return Index(passages)

    if sum(map(len, passages)) <= _ALL_SHOWN:
        return passages
    index = await attempt.once("documents", indexed)
    return [passages[place] for place in sorted(index.best(attempt.seed["goal"], _PASSAGES_SHOWN))]


def passage_about(attempt: Attempt, message: str, passages: list[str]) -> str:
    """The closest, or nothing if none is close. Its best sentence counts as much as the whole, which blurs details."""
    asked = vectors(attempt, [message])[0]
    cosines = [vectors(attempt, [passage, *sentences(passage)]) @ asked for passage in passages]
    likeness, closest = max(zip([(whole + max(parts)) / 2 for whole, *parts in cosines], passages, strict=True))
    return closest if likeness >= _RELATED else ""


def _support_check(attempt: Attempt) -> Unsupported | None:
    check = attempt.workshop.sieve.model_checks.get(_FILTER)
    return check if isinstance(check, Unsupported) and has_local_models(attempt) else None


def check_support(attempt: Attempt, turns: list[Turn]) -> None:
    """Checked now, one turn is drawn again. Left to the end, the whole conversation would be lost."""
    if (check := _support_check(attempt)) and (finding := check([Sample(Conversation(turns))])[0]):
        raise Rejected.by(Rejection(_FILTER, finding.reason, finding.evidence), turns)


def held_to_documents(attempt: Attempt, before: list[Turn], turn: Turn, passage: str, is_farewell: bool) -> Turn:
    """Cut where it stops following from them. If that leaves no answer, the passage itself is one.

    A small model puts real words and figures on the wrong things, which the filter lets pass, and does so again
    when it is asked again.
    """
    if not (check := _support_check(attempt)):
        return turn
    said = sentences(turn.text)
    kept = " ".join(takewhile(lambda it: not _MENTIONS_NOTES.search(it) and check.is_borne_out(it), said))
    if kept == " ".join(said):
        return turn
    if word_count(kept) >= (2 if is_farewell else _SHORTEST_ANSWER):
        return Turn(turn.speaker, kept)
    prose = _PROSE.fullmatch(passage)
    if is_farewell or (passage and not prose):
        raise Rejected(_FILTER, f"the documents do not say {quoted(turn.text, 90)}")
    quotation = " ".join(prose[1].split()) if prose else ""
    if not quotation or quotation in (earlier.text for earlier in before):
        return Turn(turn.speaker, attempt.render("unknown"))
    return Turn(turn.speaker, quotation, extra={"quoted": True})
