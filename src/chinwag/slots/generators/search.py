"""Beam search, over many meanings at once."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import torch
from torch import Tensor

from chinwag.slots.generators.fitting import padded
from chinwag.slots.generators.lexicon import END, UNKNOWN, Lexicon
from chinwag.slots.generators.networks import Decoder, as_set

_ROWS_AT_ONCE = 512


class Candidate(NamedTuple):
    words: list[int]
    log_probability: float


def beam_search(
    decoder: Decoder, lexicon: Lexicon, meanings: Sequence[Sequence[int]], width: int
) -> Iterator[list[Candidate]]:
    """Each meaning's candidates, the likeliest first."""
    count = max(1, _ROWS_AT_ONCE // width)
    for start in range(0, len(meanings), count):
        yield from _search(decoder, lexicon, padded(meanings[start : start + count]), width)


def _barred_words(lexicon: Lexicon, meanings: Tensor) -> Tensor:
    """What could not be written out: the unknown word, and placeholders that the meaning does not fill."""
    present = as_set(meanings, len(lexicon.features))
    barred = torch.zeros(len(meanings), len(lexicon.words))
    barred[:, UNKNOWN] = -torch.inf
    for feature, words in lexicon.placeholders.items():
        barred[:, words] = present[:, feature, None].log()
    return barred


@torch.inference_mode()
def _search(decoder: Decoder, lexicon: Lexicon, meanings: Tensor, width: int) -> list[list[Candidate]]:
    count, size = len(meanings), len(lexicon.words)
    state = tuple(part.repeat_interleave(width, 0) for part in decoder.start(meanings))
    barred = _barred_words(lexicon, meanings)[:, None]
    scores = torch.full((count, width), -torch.inf)
    scores[:, 0] = 0
    written = torch.full((count * width, 1), END)
    ended = torch.zeros(count * width, dtype=torch.bool)
    # A finished text stays in the beam, and is padded at no cost.
    only_end = torch.eye(1, size).log()
    for step in range(lexicon.longest + 1):
        outputs, state = decoder.advance(state, written[:, -1:])
        choices = decoder.choose_word(outputs[:, 0]).log_softmax(1)
        choices[ended] = only_end
        if step == 0:
            choices[:, END] = -torch.inf
        elif step == lexicon.longest:
            choices += only_end
        scores, best = (scores[:, :, None] + choices.view(count, width, size) + barred).flatten(1).topk(width)
        parents = (best // size + width * torch.arange(count)[:, None]).flatten()
        written = torch.cat([written[parents], (best % size).view(-1, 1)], dim=1)
        state = tuple(part[parents] for part in state)
        ended = written[:, -1] == END
        if (ended | scores.flatten().isinf()).all():
            break
    texts = written[:, 1:].view(count, width, -1).tolist()
    return [
        [
            Candidate(list(takewhile(END.__ne__, words)), score)
            for words, score in zip(beam, beam_scores, strict=True)
            if score > -torch.inf
        ]
        for beam, beam_scores in zip(texts, scores.tolist(), strict=True)
    ]
