"""Choosing, from the beam, the text that says its meaning."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from chinwag.slots.generators.fitting import padded
from chinwag.slots.generators.generator import Generator
from chinwag.slots.generators.lexicon import END, Plan
from chinwag.slots.generators.networks import Reranker, as_set
from chinwag.slots.generators.search import Candidate, beam_search

# A surprise is the negative log of the reranker's belief that a text has, or lacks, a feature as it should.
# TGen counts disagreements instead, and so ranks an omission (one) above a wording that fits two values (two).
# Its weight is high enough that plain wording beats a likelier hint, such as "an average restaurant".
_SURPRISE_WEIGHT = 20.0
_DOUBT = 2.5
_SURPRISE_AT_A_LOST_VALUE = 30.0
# Every word costs probability, so the likeliest texts are terser than people's.
_REWARD_FOR_A_WORD = 0.3
_WIDER = 10
_MEANINGS_AT_ONCE = 256

Numbers = tuple[int, ...]


class Choice(NamedTuple):
    score: float
    words: list[int]
    doubts: list[str]
    """The features that the text seems to lack, or to have unasked."""


def choose(generator: Generator, plans: Sequence[Plan], beam: int, rerank: bool) -> list[Choice]:
    rerank = rerank and generator.description.system != "seq2seq"
    meanings = [generator.lexicon.number_plan(plan) for plan in plans]
    distinct = list(dict.fromkeys(meanings))
    choices: dict[Numbers, Choice] = {}
    for start in range(0, len(distinct), _MEANINGS_AT_ONCE):
        some = distinct[start : start + _MEANINGS_AT_ONCE]
        choices.update(zip(some, _best(generator, some, beam, rerank), strict=True))
    for meaning in distinct:
        if rerank and choices[meaning].doubts:
            choices[meaning] = max(choices[meaning], *_best(generator, [meaning], _WIDER * beam, rerank))
    return [choices[meaning] for meaning in meanings]


def _best(generator: Generator, meanings: list[Numbers], beam: int, rerank: bool) -> Iterable[Choice]:
    lexicon = generator.lexicon
    beams = [found if rerank else found[:1] for found in beam_search(generator.decoder, lexicon, meanings, beam)]
    sizes = [len(found) for found in beams]
    candidates = [candidate for found in beams for candidate in found]
    wanted = as_set(padded(meanings), len(lexicon.features)).repeat_interleave(torch.tensor(sizes), 0)
    surprises = torch.zeros_like(wanted)
    if generator.reranker:
        surprises = binary_cross_entropy_with_logits(_read(generator.reranker, candidates), wanted, reduction="none")
    for feature, words in lexicon.placeholders.items():
        lost = torch.tensor([set(words).isdisjoint(candidate.words) for candidate in candidates])
        surprises[:, feature] = _SURPRISE_AT_A_LOST_VALUE * lost * wanted[:, feature]
    for found, rows in zip(beams, surprises.split(sizes), strict=True):
        fluency = [log_probability + _REWARD_FOR_A_WORD * len(words) for words, log_probability in found]
        scores = torch.tensor(fluency) - _SURPRISE_WEIGHT * rows.sum(1)
        best = int(scores.argmax())
        doubts = [lexicon.features[feature] for feature in (rows[best] > _DOUBT).nonzero()]
        yield Choice(float(scores[best]), found[best].words, doubts)


@torch.inference_mode()
def _read(reranker: Reranker, candidates: Sequence[Candidate]) -> Tensor:
    # Texts of one length go together, so that padding cannot change how a text is read.
    by_length = defaultdict(list)
    for row, candidate in enumerate(candidates):
        by_length[len(candidate.words)].append(row)
    evidence = torch.empty(len(candidates), reranker.detect.out_features)
    for rows in by_length.values():
        evidence[rows] = reranker(torch.tensor([[*candidates[row].words, END] for row in rows]))
    return evidence
