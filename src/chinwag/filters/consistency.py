"""Contradictions: between a speaker's turns, between a turn and the persona, and within a persona.

Three steps, each dearer and on fewer pairs: the form of the two statements, how alike they are in
meaning, and two looks by an NLI model. A conversation's score is its worst pair's, so length adds nothing to it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from chinwag.filters.claims import Claim, Form, claims, possible_clash
from chinwag.filters.sample import Finding, Sample, quoted
from chinwag.models.encoders import embed, inference
from chinwag.models.shelf import Shelf

# The least cosine similarity at which a pair goes to the NLI model. The looser the form, the more it takes.
_ALIKE: dict[Form, float] = {"denial": 0.25, "loose denial": 0.25, "slot": 0.3, "other denial": 0.5}
# Someone who plays a persona talks about themselves throughout, which makes many more pairs to go wrong on.
# Theirs must be more alike, and may leave only this share of the usual doubt.
_PERSONA_MARGIN, _PERSONA_DOUBT = 0.1, 0.02
_SUBJECT = re.compile(r"\b(I(?:'m|'ve| am)?) ", re.IGNORECASE)

Said = tuple[int | None, Claim]
"""A claim and its turn, or None for a persona's."""


@dataclass
class _Pair:
    sample: int
    speaker: str
    turns: list[int]
    texts: tuple[str, str]
    form: Form


def self_contradiction(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    pairs = [
        pair
        for number, sample in enumerate(samples)
        for speaker, said in _by_speaker(sample).items()
        for pair in _clashing(number, speaker, ((a, b) for a, b in combinations(said, 2) if a[0] != b[0]))
    ]
    return _judge(shelf, threshold, samples, pairs, "{} says {}, then {}")


def persona_contradiction(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    pairs: list[_Pair] = []
    for number, sample in enumerate(samples):
        if personas := _personas(sample):
            said = _by_speaker(sample)
            for speaker, persona in personas.items():
                pairs += _clashing(number, speaker, product(persona, said.get(speaker, [])))
    return _judge(shelf, threshold, samples, pairs, "{}'s persona has {}, but they say {}")


def persona_conflict(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    pairs = [
        pair
        for number, sample in enumerate(samples)
        for speaker, persona in _personas(sample).items()
        for pair in _clashing(number, speaker, combinations(persona, 2))
    ]
    return _judge(shelf, threshold, samples, pairs, "{}'s persona has both {} and {}")


def _by_speaker(sample: Sample) -> dict[str, list[Said]]:
    said: dict[str, list[Said]] = {}
    for index, (turn, before) in enumerate(zip(sample.turns, ["", *sample.texts], strict=False)):
        said.setdefault(turn.speaker, []).extend((index, claim) for claim in claims(turn.text, before))
    return said


def _personas(sample: Sample) -> dict[str, list[Said]]:
    personas = sample.conversation.personas
    return {name: [(None, claim) for line in lines for claim in claims(line)] for name, lines in personas.items()}


def _clashing(sample: int, speaker: str, pairs: Iterable[tuple[Said, Said]]) -> Iterator[_Pair]:
    for (first_turn, first), (second_turn, second) in pairs:
        if form := possible_clash(first, second):
            turns = [turn for turn in (first_turn, second_turn) if turn is not None]
            yield _Pair(sample, speaker, turns, (first.text, second.text), form)


def _judge(
    shelf: Shelf, threshold: float, samples: Sequence[Sample], pairs: list[_Pair], reason: str
) -> list[Finding | None]:
    findings: list[Finding | None] = [None] * len(samples)
    personas = [sample.conversation.personas for sample in samples]

    def acts(pair: _Pair) -> bool:
        return bool(personas[pair.sample].get(pair.speaker))

    def is_sure(score: float, pair: _Pair) -> bool:
        return 1 - score < (1 - threshold) * (_PERSONA_DOUBT if acts(pair) else 1)

    if pairs:
        first, second = (embed(shelf["embedder"], [pair.texts[side] for pair in pairs]) for side in (0, 1))
        likeness = (first * second).sum(axis=1)
        pairs = [
            p for p, alike in zip(pairs, likeness, strict=True) if alike > _ALIKE[p.form] + _PERSONA_MARGIN * acts(p)
        ]
    if not pairs:
        return findings
    scores = inference(shelf["nli"], [pair.texts for pair in pairs], "contradiction")
    doubtful = [(score, pair) for score, pair in zip(scores, pairs, strict=True) if is_sure(score, pair)]
    second_looks = inference(shelf["nli"], [_put_another_way(pair) for _, pair in doubtful], "contradiction")
    scored = [(min(score, again), pair) for (score, pair), again in zip(doubtful, second_looks, strict=True)]
    for score, pair in sorted(scored, key=lambda entry: entry[0]):
        if is_sure(score, pair):
            text = reason.format(pair.speaker, *map(quoted, pair.texts))
            findings[pair.sample] = samples[pair.sample].finding(text, *pair.turns, score=round(float(score), 4))
    return findings


def _put_another_way(pair: _Pair) -> tuple[str, str]:
    """NLI models take two sentences to describe one event, so "I love steak" contradicts "I love bacon".

    "I also love bacon" ends that. Where a slot has room for one value, "also" would excuse a true clash,
    so the pair is reversed. A speaker's outright denial of their own words needs no second look.
    """
    first, second = pair.texts
    if pair.form == "slot":
        return second, first
    if pair.form == "denial" and len(pair.turns) == 2:
        return first, second
    added, found = _SUBJECT.subn(r"\1 also ", second, count=1)
    return first, added if found else f"Also, {second}"
