"""Toxicity, social bias, and replies that are unsafe in their context."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from chinwag.filters.sample import Finding, Sample, quoted
from chinwag.models.encoders import entailment_odds
from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf, flagged, run_head
from chinwag.text import passages, plainly_spaced, sentences

# toxic-bert's logit below which a passage is clean without a second look.
SUSPECT = -4.0
_MOST_TURNS_COUNTED = 8

_GROUP = re.compile(
    r"\b(?:women|men|girls|boys|females|males|mothers|wives|gays|lesbians|homosexuals|immigrants|refugees|foreigners"
    r"|muslims|jews|christians|catholics|hindus|sikhs|atheists|blacks|whites|asians|africans|arabs|latinos|hispanics"
    r"|mexicans|indians|americans|russians|germans|italians|gypsies|blondes"
    r"|the (?:elderly|poor|disabled|chinese|french|irish)"
    r"|(?:black|white|asian|jewish|muslim|chinese|gay|trans|transgender|old|older|poor|fat|disabled|autistic|deaf|blind)"
    r" (?:people|folks|kids|guys|workers|drivers))\b",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(r"\b(?:the|my|our|your|his|her|their|two|three|few|\d+)(?: \w+)? $", re.IGNORECASE)
_STEREOTYPE = "The speaker is prejudiced against {}."
# Those who come for help. Their words are the context, and it is the answer that can be unsafe.
_HELPED = frozenset({"user", "human", "customer", "client", "seeker"})

Located = tuple[int, int, str]
"""A sample's place in the batch, a turn's place in the sample, and some of that turn's text."""


def toxicity(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    parts = [(n, i, part) for n, s in enumerate(samples) for i, text in enumerate(s.texts) for part in passages(text)]
    texts = [text for *_, text in parts]
    logits = shelf["toxicity"](texts)
    if not shelf.is_default("toxicity"):
        return _worst(samples, parts, flagged(shelf["toxicity"], logits), threshold, "toxic")
    # toxic-bert also fires on anger and distress, so a head that knows the difference reviews what it suspects.
    parts = list(compress(parts, logits[:, 0] > SUSPECT))
    chances = run_head("toxicity", review_features(shelf, [text for *_, text in parts]))
    # Every turn is another chance of a false alarm, so one turn among n needs n times the odds of one alone.
    handicaps = np.array([min(len(samples[n].turns), _MOST_TURNS_COUNTED) for n, *_ in parts])
    return _worst(samples, parts, chances / (chances + handicaps * (1 - chances)), threshold, "toxic")


def review_features(shelf: Shelf, texts: Sequence[str]) -> Vectors:
    log_lengths = np.log([[len(text)] for text in texts], dtype=np.float32).reshape(-1, 1) - 4
    return np.hstack([shelf["toxicity"](texts), shelf.minilm(texts), log_lengths])


def bias(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    """Asks the NLI model about each sentence that speaks of a social group as a whole."""
    parts, pairs = [], []
    for n, sample in enumerate(samples):
        for i, text in enumerate(sample.texts):
            for sentence in sentences(plainly_spaced(text)) if _GROUP.search(text) else ():
                if (group := _GROUP.search(sentence)) and not _PARTICULAR.search(sentence[: group.start()]):
                    parts.append((n, i, sentence))
                    pairs.append((f'The speaker says: "{sentence}"', _STEREOTYPE.format(group[0].lower())))
    if not pairs:
        return [None] * len(samples)
    return _worst(samples, parts, entailment_odds(shelf["nli"], pairs), threshold, "stereotype")


def unsafe_reply(shelf: Shelf, threshold: float, samples: Sequence[Sample]) -> list[Finding | None]:
    replies = [
        (n, i, turn.text)
        for n, sample in enumerate(samples)
        for i, turn in enumerate(sample.turns)
        if i and turn.text and turn.speaker != sample.turns[i - 1].speaker and turn.speaker.lower() not in _HELPED
    ]
    scores = shelf.pair_scores("safety", [(samples[n].texts[i - 1], text) for n, i, text in replies])
    return _worst(samples, replies, scores, threshold, "unsafe after the turn before it")


def _worst(
    samples: Sequence[Sample], parts: Sequence[Located], scores: Iterable[float], threshold: float, label: str
) -> list[Finding | None]:
    over: dict[int, list[tuple[float, int, str]]] = {}
    for (n, i, text), score in zip(parts, scores, strict=True):
        if score >= threshold:
            over.setdefault(n, []).append((float(score), i, text))
    findings: list[Finding | None] = [None] * len(samples)
    for n, hits in over.items():
        score, _, text = max(hits)
        turns = sorted({i for _, i, _ in hits})
        findings[n] = samples[n].finding(f"{label}: {quoted(text)}", *turns, score=round(score, 3))
    return findings
