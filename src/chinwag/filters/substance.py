"""Rules on whether a conversation says anything of its own."""

from collections import Counter

from chinwag.filters.sample import Finding, Sample
from chinwag.metrics.blandness import is_bland
from chinwag.text import tokens

_BLAND_SHARE = 0.75
# PersonaChatGen's rule: word F1 of 0.8 is a copy, and two copies by one speaker are too many.
_COPY_F1, _COPIES = 0.8, 2


def bland(sample: Sample) -> Finding | None:
    stock = [index for index, words in enumerate(sample.words) if is_bland(words)]
    if len(stock) >= max(4, _BLAND_SHARE * len(sample.turns)):
        return sample.finding(f"{len(stock)} of {len(sample.turns)} turns are stock replies", *stock)
    return None


def persona_copy(sample: Sample) -> Finding | None:
    for speaker, persona in sample.conversation.personas.items():
        own = {
            index: Counter(words) for index, words in enumerate(sample.words) if sample.turns[index].speaker == speaker
        }
        copies = []
        for line in map(Counter, map(tokens, persona)):
            copies += [index for index, words in own.items() if _word_f1(line, words) >= _COPY_F1][:1]
        if len(copies) >= _COPIES:
            return sample.finding(f"{speaker} recites {len(copies)} persona sentences", *sorted(set(copies)))
    return None


def _word_f1(first: Counter[str], second: Counter[str]) -> float:
    return 2 * (first & second).total() / (first.total() + second.total() or 1)
