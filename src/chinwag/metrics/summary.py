"""A corpus's figures, for the four qualities of open-domain dialogue."""

import logging
import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from chinwag.errors import has_extra
from chinwag.languages import is_foreign_to_english
from chinwag.metrics import diversity
from chinwag.metrics.blandness import STOCK_WORDS
from chinwag.metrics.coherence import turn_coherence
from chinwag.metrics.mauve import mauve
from chinwag.metrics.profile import Profile, spoken
from chinwag.metrics.topics import effective_topics
from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf
from chinwag.text import passages, plainly_spaced, tokens

log = logging.getLogger(__name__)

# These measures move with the amount of text, so each sees a fixed amount.
_MODEL_SAMPLE = 300
_DISTINCT_TOKENS = 10_000
_BLEU_TURNS = 500
_MAUVE_TURNS, _FEWEST_MAUVE_TURNS = 1000, 50


def _figure(title: str, meaning: str, style: str = ".3f") -> Any:
    return field(default=None, metadata={"title": title, "meaning": meaning, "style": style})


@dataclass
class Stats:
    """A figure is None where it could not be measured, and `notes` says why."""

    conversations: int = _figure("Conversations", "How many there are", ",")
    turns: int = _figure("Turns", "Not counting system and tool turns", ",")
    turns_per_conversation: float | None = _figure("Turns a conversation", "The mean", ".1f")
    words_per_turn: float | None = _figure("Words a turn", "The mean", ".1f")
    vocabulary: int = _figure("Vocabulary", "Different words", ",")
    coherence: float | None = _figure("Coherence", "How surely a turn answers the one before, from 0 to 1")
    distinct_1: float | None = _figure("Distinct-1", "Share of words that differ, in 10,000")
    distinct_2: float | None = _figure("Distinct-2", "Share of word pairs that differ, in 10,000 words")
    distinct_3: float | None = _figure("Distinct-3", "Share of word triples that differ, in 10,000 words")
    mtld: float | None = _figure("MTLD", "Words before the wording gets repetitive; higher is more varied", ".1f")
    self_bleu: float | None = _figure("Self-BLEU", "How much turns resemble each other; lower is more varied")
    repeated_openings: float | None = _figure("Repeated openings", "Share that open with another's four words", ".1%")
    topic_spread: float | None = _figure(
        "Topic spread", "Effective number of topics, in up to 300 conversations", ".1f"
    )
    bland_turns: float | None = _figure("Bland turns", "Share of turns made of stock words alone", ".1%")
    specificity: float | None = _figure("Specificity", "Different words a turn that are not stock words", ".1f")
    vocabulary_overlap: float | None = _figure("Vocabulary overlap", "Share of the reference's words found here", ".1%")
    mauve: float | None = _figure("MAUVE", "Closeness of the turns to the reference's, from 0 to 1")
    common_openings: dict[str, int] = field(default_factory=dict)
    reference: Stats | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Row:
    title: str
    meaning: str
    values: list[str]


def as_rows(stats: Stats) -> list[Row]:
    """The figures that were measured, formatted, beside the reference's."""
    rows = []
    for name, spec in Stats.__dataclass_fields__.items():
        values = [getattr(corpus, name) for corpus in (stats, stats.reference) if corpus]
        if spec.metadata and any(value is not None for value in values):
            shown = ["" if value is None else format(value, spec.metadata["style"]) for value in values]
            rows.append(Row(spec.metadata["title"], spec.metadata["meaning"], shown))
    return rows


class Measurer:
    def __init__(self, shelf: Shelf | None, multilingual: bool) -> None:
        self._shelf = shelf if has_extra("local") else None
        self._multilingual = multilingual
        self._notes = []
        if shelf and not self._shelf:
            self._notes.append('Coherence, topics and MAUVE need local models: pip install ".[local]"')

    def compare(self, profile: Profile, reference: Profile | None) -> Stats:
        if self._shelf:
            log.info("Running the models on a sample, which can take a minute or two. --quick leaves them out.")
        stats = self._measure(profile)
        if reference:
            stats.reference = self._measure(reference)
            stats.vocabulary_overlap = _ratio(len(profile.vocabulary & reference.vocabulary), len(reference.vocabulary))
            stats.mauve = self._mauve(profile, reference)
        stats.notes = list(dict.fromkeys(self._notes))
        return stats

    def _measure(self, profile: Profile) -> Stats:
        turns = profile.turn_lengths.total()
        sample = [list(map(tokens, spoken(conversation))) for _, conversation in profile.sample()]
        shuffled = _shuffled([words for conversation in sample for words in conversation if words])
        fixed = shuffled[: int(np.searchsorted(np.cumsum([len(words) for words in shuffled]), _DISTINCT_TOKENS)) + 1]
        openings = Counter(" ".join(conversation[0][:4]) for conversation in sample if conversation)
        wholes = [whole for conversation in sample if (whole := [word for words in conversation for word in words])]
        stats = Stats(
            conversations=profile.conversations,
            turns=turns,
            turns_per_conversation=_ratio(turns, profile.conversations),
            words_per_turn=_ratio(sum(length * count for length, count in profile.turn_lengths.items()), turns),
            vocabulary=len(profile.vocabulary),
            distinct_1=diversity.distinct(fixed, 1),
            distinct_2=diversity.distinct(fixed, 2),
            distinct_3=diversity.distinct(fixed, 3),
            mtld=_ratio(sum(map(diversity.mtld, wholes)), len(wholes)),
            self_bleu=diversity.self_bleu(shuffled[:_BLEU_TURNS]),
            repeated_openings=_ratio(openings.total() - len(openings), openings.total()),
            bland_turns=_ratio(profile.bland_turns, turns),
            specificity=_ratio(sum(len(set(words) - STOCK_WORDS) for words in shuffled), len(shuffled)),
            common_openings={opening: count for opening, count in profile.openings.most_common(5) if count > 1},
        )
        if self._shelf and (readable := self.readable(profile)):
            scores = np.concatenate(turn_coherence(self._shelf, list(readable.values())))
            stats.coherence = _ratio(float(scores.sum()), len(scores))
            stats.topic_spread = effective_topics(self.vectors(readable))
        return stats

    def readable(self, profile: Profile) -> dict[int, list[str]]:
        """The turns of the sampled conversations that the models can judge, by position."""
        if not self._shelf:
            return {}
        sample = {position: turns for position, c in profile.sample(_MODEL_SAMPLE) if (turns := spoken(c))}
        english = {p: t for p, t in sample.items() if self._multilingual or not is_foreign_to_english("\n".join(t))}
        if skipped := len(sample) - len(english):
            self._notes.append(
                f"The models know only English, and skipped {skipped} of {len(sample)} sampled conversations."
            )
        return english

    def vectors(self, readable: dict[int, list[str]]) -> Vectors:
        assert self._shelf
        return self._shelf.conversations(list(readable.values()))

    def _mauve(self, *profiles: Profile) -> float | None:
        if not self._shelf:
            return None
        pools = [
            _shuffled([part for turns in self.readable(profile).values() for turn in turns for part in passages(turn)])
            for profile in profiles
        ]
        size = min(_MAUVE_TURNS, *map(len, pools))
        if size < _FEWEST_MAUVE_TURNS:
            self._notes.append(f"MAUVE needs at least {_FEWEST_MAUVE_TURNS} turns in each corpus.")
            return None
        ours, theirs = (self._shelf["mauve"]([plainly_spaced(turn) for turn in islice(pool, size)]) for pool in pools)
        return mauve(ours, theirs)


def _shuffled(items: list[Any]) -> list[Any]:
    return random.Random(0).sample(items, len(items))


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None
