"""The `Name: words` script that a model writes: the pattern it is held to, and its parser."""

import re
from collections.abc import Collection
from functools import lru_cache

from chinwag.formats.transcript import split_line
from chinwag.records import Turn

# No brackets or asterisks, which open placeholders and stage directions. A colon only inside a time of day.
_WORDS = r"[^\n :\[\](){}<>*_#\"]([^\n:\[\](){}<>*_#]|[0-9]:[0-9])*"
_FULL_STOP = r"[.!。！।]"
# No digit first, which would open a numbered list.
_SENTENCE = r"[^\n 0-9:.!?。！？\[\](){}<>*_#\"]([^\n:.!?。！？\[\](){}<>*_#]|[0-9][:.][0-9])*"
_FINISHED = re.compile(r"[^\w\s,;:-][\"'”’)*]*$")
# A pattern takes the stop in "Dr." for the end of a sentence, which may be the last that it allows.
_CUT_AT_A_TITLE = re.compile(r"(?<=[.!?]) [^.!?]*\b(?:Dr|Mr|Mrs|Ms|St)\.$")
_ASIDE = re.compile(r"[*_]*(?:\(.*\)|Note:.*|-{3,})[*_]*")
_QUOTED = re.compile(r'"([^"]*)"|“([^“”]*)”|「([^「」]*)」')


class Unparsable(Exception):
    """The reply is not a script."""


def escaped(text: str) -> str:
    """Not `re.escape`, whose escaped spaces the engines refuse."""
    return re.sub(r"([\\.^$|?*+()\[\]{}])", r"\\\1", text)


@lru_cache(256)
def turn_pattern(label: str, sentences: int, full_stop: bool = True) -> str:
    """One line of at most so many sentences, after its label if it has one."""
    opening = f"{escaped(label)}: " if label else ""
    if not full_stop:
        return opening + _WORDS
    # Kept plain: with alternatives that start alike, OpenVINO's matcher costs ten times the model's own work.
    return opening + f"({_SENTENCE}([.!?] |[。！？]))?" * (sentences - 1) + f"{_SENTENCE}[.!?。！？।]"


def parse_turn(text: str, own: Collection[str] = (), others: Collection[str] = ()) -> str:
    """The words of one turn: no label, no remarks to the asker, and none of the answers that a model imagines."""
    own, others = ({name.casefold() for name in names} for names in (own, others))
    lines = [(line.strip(), split_line(line)) for line in text.splitlines() if line.strip()]
    speakers = [turn.speaker.casefold() if turn else None for _, turn in lines]
    has_preface = len(lines) > 1 and lines[0][0].rstrip("*").endswith(":")
    start = next((place for place, speaker in enumerate(speakers) if speaker in own), int(has_preface))
    words: list[str] = []
    for (line, turn), speaker in zip(lines[start:], speakers[start:], strict=True):
        if speaker in others or (words and _ASIDE.fullmatch(line)):
            break
        words += filter(None, [turn.text if turn and speaker in own else line])
    if not (said := unquoted(" ".join(words))).strip():
        raise Unparsable("the reply has no words for the speaker whose turn it is")
    return _CUT_AT_A_TITLE.sub("", said)


@lru_cache(64)
def script_pattern(speakers: tuple[str, ...], least: int, most: int, full_stop: bool) -> str:
    """The first speaker opens, nobody speaks twice running, and the last turn is not a question."""
    lines = {name: f"{escaped(name)}: {_WORDS}" for name in speakers}
    ending = _FULL_STOP if full_stop else ""
    # With two speakers the order is fixed. With more, it is fixed until all have spoken.
    fixed = least if len(speakers) == 2 else min(least, len(speakers))
    opening = "\n".join(lines[speakers[turn % len(speakers)]] for turn in range(fixed))
    if len(speakers) > 2:
        return f"{opening}(\n({'|'.join(lines.values())})){{{least - fixed},{most - fixed}}}{ending}"
    rest = ""
    for turn in reversed(range(fixed, most)):
        rest = f"(\n{lines[speakers[turn % 2]]}{rest})?"
    return opening + rest + ending


def parse_script(text: str, speakers: list[str]) -> list[Turn]:
    """Drops a title or preface, and remarks after the last turn. Anything unlabelled between turns is an error."""
    names = {name.casefold(): name for name in speakers}
    lines = [(line, split_line(line)) for line in text.splitlines()]
    ours = [i for i, (_, turn) in enumerate(lines) if turn and turn.speaker.casefold() in names]
    if ours:
        # Strangers who speak right before or after the cast stay in, for the speakers filter to see.
        while ours[-1] + 1 < len(lines) and _is_speech(lines[ours[-1] + 1][1]):
            ours.append(ours[-1] + 1)
        while ours[0] and _is_speech(lines[ours[0] - 1][1]):
            ours.insert(0, ours[0] - 1)
    else:
        ours = [i for i, (_, turn) in enumerate(lines) if _is_speech(turn)]
        if len(ours) < 2:
            raise Unparsable("the reply has no 'Name: words' lines")
    turns: list[Turn] = []
    for line, turn in lines[ours[0] : ours[-1] + 1]:
        if turn:
            turns.append(Turn(names.get(turn.speaker.casefold(), turn.speaker), unquoted(turn.text)))
        elif line.strip() and not turns[-1].text:
            turns[-1].text = unquoted(line.strip())
        elif line.strip():
            raise Unparsable(f"a line has no speaker: {line.strip()[:60]}")
    after = [line.strip() for line, _ in lines[ours[-1] + 1 :]]
    if not turns[-1].text:
        turns[-1].text = unquoted("".join(after[:1]))
    elif after and after[0].strip("`") and not _FINISHED.search(turns[-1].text):
        raise Unparsable(f"a line has no speaker: {after[0][:60]}")
    if not all(turn.text for turn in turns):
        raise Unparsable("a speaker says nothing")
    if len(turns) > 2 and turns[-1].text[-1].isalpha() and all(_FINISHED.search(turn.text) for turn in turns[:-1]):
        raise Unparsable("the last turn breaks off")
    return turns


def _is_speech(turn: Turn | None) -> bool:
    headings = ("title", "topic", "background", "setting", "scene", "note", "conversation", "context")
    return bool(turn and turn.text and turn.speaker.casefold() not in headings)


def unquoted(text: str) -> str:
    match = _QUOTED.fullmatch(text)
    return match[match.lastindex or 0] if match else text
