"""One pass over a corpus: exact counts, and an even sample for the costlier measures."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from chinwag.metrics.blandness import is_bland
from chinwag.records import BACKSTAGE, Conversation
from chinwag.text import tokens, word_count

SAMPLE = 1000
_OPENING_WORDS = 4


@dataclass
class Profile:
    conversations: int = 0
    turn_counts: Counter[int] = field(default_factory=Counter)
    turn_lengths: Counter[int] = field(default_factory=Counter)
    openings: Counter[str] = field(default_factory=Counter)
    vocabulary: set[str] = field(default_factory=set)
    bland_turns: int = 0
    _sample: list[tuple[int, Conversation]] = field(default_factory=list)
    _dice: random.Random = field(default_factory=lambda: random.Random(0))

    @classmethod
    def of(cls, conversations: Iterable[Conversation]) -> Self:
        profile = cls()
        for conversation in conversations:
            profile.add(conversation)
        return profile

    def add(self, conversation: Conversation) -> None:
        texts = spoken(conversation)
        words = list(map(tokens, texts))
        self.turn_counts[len(texts)] += 1
        self.turn_lengths.update(map(word_count, texts))
        self.vocabulary.update(*words)
        self.bland_turns += sum(map(is_bland, words))
        if words:
            self.openings[" ".join(words[0][:_OPENING_WORDS])] += 1
        if len(self._sample) < SAMPLE:
            self._sample.append((self.conversations, conversation))
        elif (place := self._dice.randrange(self.conversations + 1)) < SAMPLE:
            self._sample[place] = (self.conversations, conversation)
        self.conversations += 1

    def sample(self, size: int = SAMPLE) -> list[tuple[int, Conversation]]:
        """Conversations with their positions, in an order whose every prefix is an even sample too."""
        return random.Random(0).sample(self._sample, len(self._sample))[:size]


def spoken(conversation: Conversation) -> list[str]:
    return [turn.text for turn in conversation.turns if turn.speaker not in BACKSTAGE and turn.text]
