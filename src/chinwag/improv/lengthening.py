"""Lengthening the too-short turns of a dataset."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Unpack

from chinwag.errors import InputError
from chinwag.files import StrPath, check_distinct
from chinwag.formats.reading import read
from chinwag.formats.writing import Writer
from chinwag.improv.replying import CandidateOptions, Replied, Replier, is_prose
from chinwag.improv.splitting import is_short
from chinwag.improv.trigger import is_question, reason_to_wait
from chinwag.records import BACKSTAGE, Conversation, Turn
from chinwag.text import sentences

# The text of a turn with one of these has a twin, or a purpose, that would not grow with it.
_FIXED_BY = ("tool_calls", "function_call", "content_parts", "refusal", "improv")
_TRIES = 3


@dataclass
class Lengthened:
    conversations: int = 0
    short_turns: int = 0
    """Those that could take an addition."""
    lengthened: int = 0


def lengthen(
    index: StrPath,
    file: StrPath,
    output: StrPath | None = None,
    *,
    speaker: str | None = None,
    from_format: str | None = None,
    to_format: str | None = None,
    assistant: str | None = None,
    watch: Callable[[Lengthened], None] | None = None,
    **options: Unpack[CandidateOptions],
) -> Lengthened:
    """Write every conversation of `file`, with a second response added to the short turns where one fits.

    `watch` is handed the result at the start, to read from another thread as it fills.
    """
    check_distinct([file], [output])
    conversations, result = read(file, from_format), Lengthened()
    if watch:
        watch(result)
    options["seed"] = options.get("seed") or 0
    speakers: set[str] = set()
    with Writer(output, to_format, assistant) as writer, Replier(index, **options) as replier:
        for conversation in conversations:
            _lengthen(conversation, speaker, replier, result)
            writer.add(conversation)
            result.conversations += 1
            if speaker is not None and speaker not in speakers:
                speakers.update(conversation.speakers)
        if speaker is not None and speaker not in speakers:
            raise InputError(f"{file} has no speaker '{speaker}'. It has: {', '.join(sorted(speakers)[:10])}.")
    return result


def _lengthen(conversation: Conversation, speaker: str | None, replier: Replier, result: Lengthened) -> None:
    turns = [turn for turn in conversation.turns if turn.speaker not in BACKSTAGE]
    # A turn answers what was really said before it, not what was added to that.
    queries = [turn.text for turn in turns]
    for query, before, turn, after in zip(queries, turns, turns[1:], [*turns[2:], None], strict=False):
        stands_alone = before.speaker != turn.speaker and (after is None or after.speaker != turn.speaker)
        if speaker not in (None, turn.speaker) or not stands_alone or not _is_open(turn):
            continue
        if not is_short(turn.text) or reason_to_wait("", turn.text):
            continue
        result.short_turns += 1
        said = [other.text for other in turns if other is not turn]
        if replied := _fitting(replier, query, turn.text, said, may_ask=after is None):
            turn.text = replied.text
            turn.extra["improv"] = {"first": replied.first, "second": replied.second, "score": replied.score}
            result.lengthened += 1


def _is_open(turn: Turn) -> bool:
    return turn.meaning is None and not any(map(turn.extra.get, _FIXED_BY)) and is_prose(turn.text)


def _fitting(replier: Replier, query: str, first: str, said: list[str], may_ask: bool) -> Replied | None:
    """The next turn is already written, and would leave an added question unanswered."""
    for _ in range(_TRIES):
        replied = replier.continuation(query, first, said)
        if replied.second is None:
            break
        if may_ask or not any(map(is_question, sentences(replied.second))):
            return replied
        said = [*said, replied.second]
    return None
