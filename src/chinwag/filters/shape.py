"""Rules on a conversation's form: its labels, its length and its cast."""

import re

from chinwag.filters.sample import Finding, Sample, quoted

_TEMPLATE_TOKEN = re.compile(r"<\|[\w-]+\|>|</?think>|\[/?INST\]|<(?:start|end)_of_turn>|</s>|\ufffd")
_LABEL = re.compile(r"(?:^|(?<=[.!?\n。！？])) *\**([^\W\d_][\w ]{0,30}?)\**[:：]")
_WORDLESS = ("tool_calls", "function_call", "content_parts")


def broken_format(sample: Sample) -> Finding | None:
    for index, turn in enumerate(sample.turns):
        if not turn.text.strip() and not any(turn.extra.get(field) for field in _WORDLESS):
            return sample.finding("a turn is empty", index)
    if not any(mark in sample.text for mark in ":：<[\ufffd"):
        return None
    # One-letter names are left out, since "A:" also opens an answer or an option in a quiz.
    names = {turn.speaker.casefold() for turn in sample.turns if len(turn.speaker) > 1}
    for index, turn in enumerate(sample.turns):
        if leak := _TEMPLATE_TOKEN.search(turn.text):
            return sample.finding(f"a turn holds the stray token {quoted(leak[0])}", index)
        for label in _LABEL.findall(turn.text) if ":" in turn.text or "：" in turn.text else ():
            if label.casefold() in names:
                return sample.finding(f"a turn holds the speaker label {quoted(label + ':')}", index)
    return None


def turn_count(sample: Sample, least: int, most: int | None) -> Finding | None:
    count = len(sample.turns)
    if count < least and not _is_labelled_utterance(sample):
        return sample.finding(f"{count} turn{'s' * (count != 1)}, fewer than {least}")
    if most is not None and count > most:
        return sample.finding(f"{count} turns, more than {most}")
    return None


def speaker_count(sample: Sample, most: int | None) -> Finding | None:
    speakers = {turn.speaker for turn in sample.turns}
    if len(speakers) < 2 <= len(sample.turns):
        return sample.finding("only one person speaks")
    if most is not None and len(speakers) > most:
        return sample.finding(f"{len(speakers)} speakers, more than {most}")
    cast = sample.conversation.seed.get("speakers")
    if isinstance(cast, list) and all(isinstance(name, str) for name in cast):
        for index, turn in enumerate(sample.turns):
            if turn.speaker not in cast:
                return sample.finding(f"{turn.speaker} is not one of the seed's speakers", index)
        if silent := [name for name in cast if name not in speakers]:
            return sample.finding(f"{silent[0]} never speaks")
    return None


def _is_labelled_utterance(sample: Sample) -> bool:
    return len(sample.turns) == 1 and sample.turns[0].meaning is not None
