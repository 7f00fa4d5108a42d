"""Rules on conversations that go round in circles."""

import re
from collections.abc import Iterable
from functools import lru_cache

from chinwag.filters.sample import Finding, Sample, quoted
from chinwag.text import ngrams, tokens, tokens_per_word

_LONG_TURN = 6
_LOOP_WORDS = 12
# Neither a loop nor a turn that is said again in other words can repeat fewer phrases.
_FEWEST_REPEATS = 8
_ECHO = 0.55
_FAREWELL_WORDS = frozenset({"bye", "goodbye", "goodnight", "night", "later", "see", "soon", "care", "too"})
# Every goodbye has one of these.
_GOODBYE_WORDS = _FAREWELL_WORDS - {"too"} | {"have", "talking", "chatting"}
_GOODBYE = (
    r"bye|goodbye|good ?night|see (?:you|ya)|take care|(?:talk|speak|chat|catch) (?:to |with )?(?:you )?(?:soon|later)"
    r"|have a (?:\w+ ){1,4}(?:day|night|evening|weekend|one)|(?:nice|great|good) (?:talking|chatting)"
)
_FAREWELL = re.compile(rf"\b(?:{_GOODBYE})\b")
_COURTESY = re.compile(r"\b(?:you too|thanks|thank you|welcome|same to you|will do|likewise)\b")
_FAREWELL_TURN = 14
_GOODBYE_LOOP = 5


def repetition(sample: Sample) -> Finding | None:
    """Short echoes ("Yes." "Seven pounds?") and reading details back are how people talk, and pass."""
    span, lines = sample.span, list(map(" ".join, sample.words))
    if sample.repeated_phrases < _FEWEST_REPEATS and len(set(lines)) == len(lines):
        return None
    said: dict[str, set[str]] = {}
    copies: dict[str, list[int]] = {}
    for index, (turn, words, phrases) in enumerate(zip(sample.turns, sample.words, sample.phrases, strict=True)):
        distinct = set(phrases)
        if len(words) >= _LOOP_WORDS * span and len(distinct) * 3 < len(phrases) and _is_prose(turn.text):
            return sample.finding(f"a turn loops: {quoted(turn.text)}", index)
        same = copies.setdefault(lines[index] or turn.text, [])
        same.append(index)
        if len(same) > 1 and turn.text and _is_stuck(sample, same):
            return sample.finding(f"{quoted(turn.text)} is said {len(same)} times", *same)
        earlier = said.setdefault(turn.speaker, set())
        if len(words) >= 10 * span and len(distinct - earlier) * 8 <= len(distinct):
            source = max(range(index), key=lambda other: len(distinct.intersection(sample.phrases[other])))
            if not _was_asked_again(sample, source, index):
                return sample.finding(f"{turn.speaker} says again what they have said", source, index)
        earlier |= distinct
    return None


def echoes(text: str, earlier: Iterable[str]) -> bool:
    """Whether a text is mostly, or opens just like, one of the earlier ones. Stricter than the rule above."""
    opening, phrases = _gist(text)
    return len(phrases) >= 3 and any(
        opening == its_opening or len(phrases & its_phrases) >= _ECHO * len(phrases)
        for its_opening, its_phrases in map(_gist, earlier)
    )


@lru_cache(2**14)
def _gist(text: str) -> tuple[list[str], set[str]]:
    words, span = tokens(text), tokens_per_word(text)
    return words[: _LONG_TURN * span], set(ngrams(words, 2 * span))


def _is_prose(text: str) -> bool:
    return "```" not in text and "|" not in text


def _is_stuck(sample: Sample, copies: list[int]) -> bool:
    if len(sample.words[copies[-1]]) >= _LONG_TURN * sample.span:
        return len(copies) > 2 or not _was_asked_again(sample, copies[-2], copies[-1])
    # The same short turn three times in a row, or four times with only short turns between.
    if len(copies) >= 3 and copies[-1] - copies[-3] == 2:
        return True
    if len(copies) < 4 or copies[-1] - copies[-4] > 6:
        return False
    return len({" ".join(words) for words in sample.words[copies[-4] : copies[-1]]}) <= 2


def _was_asked_again(sample: Sample, first: int, second: int) -> bool:
    if second - first == 1:
        return sample.turns[second].text.endswith("?") and not sample.turns[first].text.endswith("?")
    between = sample.words[second - 1]
    asks = not {"pardon", "repeat", "again", "what", "sorry"}.isdisjoint(between)
    return second - first == 2 and asks and len(between) < 10 and "?" in sample.turns[second - 1].text


def goodbye_loop(sample: Sample) -> Finding | None:
    if len(sample.turns) < _GOODBYE_LOOP - 1 or _FAREWELL_WORDS.isdisjoint(sample.vocabulary):
        return None
    run: list[int] = []
    goodbyes = 0
    for index, words in enumerate(sample.words):
        if not run and _GOODBYE_WORDS.isdisjoint(words):
            continue
        line = " ".join(words) if len(words) <= _FAREWELL_TURN else ""
        is_goodbye = bool(_FAREWELL.search(line))
        if not is_goodbye and not (run and len(words) <= 6 and _COURTESY.search(line)):
            run, goodbyes = [], 0
            continue
        run.append(index)
        goodbyes += is_goodbye
        if goodbyes >= _GOODBYE_LOOP - 1 or len(run) >= _GOODBYE_LOOP:
            return sample.finding(f"{len(run)} turns in a row say goodbye", *run)
    return None
