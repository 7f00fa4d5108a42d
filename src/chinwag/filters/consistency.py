"""Contradictions: between a speaker's turns, between a turn and the persona, and within a persona.

Three steps, each dearer and on fewer pairs: the form of the two statements, how alike they are in
meaning, and an NLI model. A conversation's score is its worst pair's, so length adds nothing to it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from chinwag.filters.claims import Claim, claims, possible_clash
from chinwag.filters.sample import Finding, Sample, quoted
from chinwag.filters.substance import personas_of
from chinwag.models.encoders import embed, inference
from chinwag.models.shelf import Shelf

_ALIKE = 0.3
# A persona meets every turn, and its sentences were not written about the same things.
_ALIKE_TO_PERSONA = 0.4
# A speaker who denies their own earlier words is clear enough in one direction, and with ten times the doubt.
_PLAIN_FORMS = ("denial", "fact")
_LENIENCE = 10

Said = tuple[int | None, Claim]
"""A claim and its turn, or None for a persona's."""


@dataclass
class _Pair:
    sample: int
    speaker: str
    turns: list[int]
    texts: tuple[str, str]
    form: str


def self_contradiction(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    pairs = [
        pair
        for number, sample in enumerate(samples)
        for speaker, said in _by_speaker(sample).items()
        for pair in _clashing(number, speaker, ((a, b) for a, b in combinations(said, 2) if a[0] != b[0]))
    ]
    return _judge(shelf, threshold, samples, pairs, "{} says {}, then {}")


def persona_contradiction(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    pairs = [
        pair
        for number, sample in enumerate(samples)
        for speaker, persona in _personas(sample).items()
        for pair in _clashing(number, speaker, product(persona, _by_speaker(sample).get(speaker, [])))
    ]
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
    personas = personas_of(sample.conversation)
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
    if pairs:
        first, second = (embed(shelf["embedder"], [pair.texts[side] for pair in pairs]) for side in (0, 1))
        likeness = (first * second).sum(axis=1)
        pairs = [pair for pair, alike in zip(pairs, likeness, strict=True) if alike > _least_likeness(pair)]
    if not pairs:
        return findings
    scored, doubtful = [], []
    for pair, score in zip(pairs, inference(shelf["nli"], [p.texts for p in pairs], "contradiction"), strict=True):
        if len(pair.turns) == 2 and pair.form in _PLAIN_FORMS:
            if score > threshold**_LENIENCE:
                scored.append((score, pair))
        elif score > threshold:
            doubtful.append((score, pair))
    # A true contradiction holds both ways round. Many of the model's false alarms do not.
    backwards = inference(shelf["nli"], [(pair.texts[1], pair.texts[0]) for _, pair in doubtful], "contradiction")
    scored += [
        (min(score, back), pair) for (score, pair), back in zip(doubtful, backwards, strict=True) if back > threshold
    ]
    for score, pair in sorted(scored, key=lambda entry: entry[0]):
        text = reason.format(pair.speaker, *map(quoted, pair.texts))
        findings[pair.sample] = samples[pair.sample].finding(text, *pair.turns, score=round(float(score), 4))
    return findings


def _least_likeness(pair: _Pair) -> float:
    return _ALIKE_TO_PERSONA if len(pair.turns) < 2 and pair.form.endswith("denial") else _ALIKE
