"""Rules from particular methods' papers."""

from collections import Counter
from itertools import groupby
from statistics import fmean

from chinwag.filters.sample import Finding, Sample

# AugESC
_LOPSIDED, _LONGEST_RUN = 2.5, 3
_FEWEST_TURNS, _LONGEST_TURN = 11, 80
_MEAN_WORDS = {"seeker": (6, 40), "supporter": (8, 40)}
# SODA
_EVENT_FOUND = 0.5


def balance(sample: Sample) -> Finding | None:
    counts = Counter(turn.speaker for turn in sample.turns).most_common()
    if counts and counts[0][1] > _LOPSIDED * counts[-1][1]:
        return sample.finding(f"{counts[0][0]} has {counts[0][1]} turns, and {counts[-1][0]} {counts[-1][1]}")
    for speaker, run in groupby(range(len(sample.turns)), lambda index: sample.turns[index].speaker):
        if len(turns := list(run)) > _LONGEST_RUN:
            return sample.finding(f"{speaker} has {len(turns)} turns in a row", *turns)
    return None


def length(sample: Sample, most_turns: int | None) -> Finding | None:
    if len(sample.turns) < _FEWEST_TURNS <= (most_turns or _FEWEST_TURNS):
        return sample.finding(f"{len(sample.turns)} turns, fewer than {_FEWEST_TURNS}")
    sizes = [len(words) / sample.span for words in sample.words]
    if long := [index for index, size in enumerate(sizes) if size > _LONGEST_TURN]:
        return sample.finding(f"a turn has more than {_LONGEST_TURN} words", *long)
    for speaker in sample.conversation.speakers:
        mean = fmean(size for size, turn in zip(sizes, sample.turns, strict=True) if turn.speaker == speaker)
        least, most = _MEAN_WORDS.get(speaker, _MEAN_WORDS["seeker"])
        if not least <= mean <= most:
            return sample.finding(f"{speaker}'s turns average {mean:.0f} words, outside {least} to {most}")
    return None


def commonsense(sample: Sample) -> Finding | None:
    """By the score that `soda` gave the narrative."""
    scores = sample.conversation.meta.get("commonsense")
    if isinstance(scores, dict) and isinstance(score := scores.get("event"), float | int) and score < _EVENT_FOUND:
        return sample.finding("the triple's event is not in the narrative", score=score)
    return None
