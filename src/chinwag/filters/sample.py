"""A conversation as filters see it, and what they say of it."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any

from chinwag.records import BACKSTAGE, Conversation, Json, Turn
from chinwag.text import ngrams, ngrams_of_each, tokens, tokens_per_word


class Sample:
    """Holds what most filters need, worked out once. System and tool turns are left out."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.positions = [i for i, turn in enumerate(conversation.turns) if turn.speaker not in BACKSTAGE]
        self.turns: list[Turn] = [conversation.turns[i] for i in self.positions]
        self.texts = [turn.text for turn in self.turns]
        self.text = "\n".join(self.texts)
        self.words = list(map(tokens, self.texts))
        self.vocabulary = set(chain.from_iterable(self.words))
        self.span = tokens_per_word(self.text)
        """Tokens to a word in this script."""
        runs = ngrams_of_each(self.words, 2 * self.span)
        self.all_phrases = set(runs)
        self.repeated_phrases = len(runs) - len(self.all_phrases)

    @cached_property
    def phrases(self) -> list[list[str]]:
        """Each turn's runs of about two words."""
        return [ngrams(words, 2 * self.span) for words in self.words]

    def finding(self, reason: str, *turns: int, **evidence: Any) -> Finding:
        """`turns` index `self.turns`, and are reported as positions in the whole conversation."""
        return Finding(reason, ({"turns": [self.positions[i] for i in turns]} if turns else {}) | evidence)


class Finding:
    __slots__ = ("evidence", "reason")

    def __init__(self, reason: str, evidence: Json) -> None:
        self.reason = reason
        self.evidence = evidence


Rule = Callable[[Sample], Finding | None]


def quoted(text: str, most: int = 60) -> str:
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= most else f'"{text[: most - 1]}…"'
