"""Noised counts of the words that go with each label, which give stage 2 a head start.

DP-SGD has time for about one pass, and learns slowly what only a few hundred records show. A count uses every
record at once. It becomes an offset to the model's logits, and training learns what is left.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import torch
from torch import Tensor

from chinwag.private import histograms
from chinwag.private.cues import WIDTH, context_of, contexts, name_words
from chinwag.private.network import Network, Offsets
from chinwag.private.packing import Script
from chinwag.private.trees import BARE, SPOKEN, Node

_MOST_COMMON_TOKENS = 1500
_BOUND = 3.2
_ALL, _WEIGHT_OF_ALL = -1, 0.25
"""A context's total is counted beside its tokens, lightly, so that it takes little of a unit's length."""
_TRUST = 0.8
_SHARE_OF_A_NAME, _LEAST_REST = 0.03, 0.05
_TEXTS_DREAMED, _TOKENS_DREAMED = 48, 12


def common_tokens(units: Iterable[Sequence[Script]], vocabulary: int, deviation: float) -> list[int]:
    """The tokens whose noised count stands out, over the whole public vocabulary."""
    vectors = ({token: 1.0 for script in unit for tokens in script.tokens for token in tokens} for unit in units)
    counts = histograms.count(vectors, range(vocabulary), 1, deviation)
    ranked = sorted(counts, key=lambda token: -counts[token])[:_MOST_COMMON_TOKENS]
    return [token for token in ranked if counts[token] > 3 * deviation]


def offsets(
    units: Iterable[Sequence[Script]], network: Network, labels: Iterable[str], common: list[int], deviation: float
) -> Offsets:
    """`labels` and `common` must be public or released. The network must be untrained."""
    known = [(label, context) for label in sorted(labels) for context in contexts(label)]
    keys = list(product([context for _, context in known], [_ALL, *common]))
    counts = histograms.count(_vectors(units), keys, _BOUND, deviation)

    # From here on, only released figures are read.
    floor = _BOUND * deviation * math.sqrt(2 * math.log(len(keys)) - 4) if len(keys) > 8 else 0
    first, later = _usual_chances(network).tolist()
    found: Offsets = {}
    for label, context in known:
        kept = {token: counts[context, token] for token in common if counts[context, token] > floor}
        total = max(1, counts[context, _ALL] / _WEIGHT_OF_ALL, sum(kept.values()) + floor)
        shares = {token: count / total for token, count in kept.items()}
        # A label that is too rare to have counts still has a name: PAUSE_TIMER suggests "pause" and "timer".
        if not kept and Node.of(label).kind not in (*SPOKEN, BARE.kind) and (words := name_words([label])):
            shares = {tokens[0]: _SHARE_OF_A_NAME for tokens in network.tokens([f" {word}" for word in words])}
        rest = max(_LEAST_REST, 1 - sum(shares.values()))
        usual = first if context.startswith("first") else later
        found[context] = {it: round(_TRUST * math.log1p(share / rest / usual[it]), 3) for it, share in shares.items()}
    return {context: tokens for context, tokens in found.items() if tokens}


def _vectors(units: Iterable[Sequence[Script]]) -> Iterator[dict[tuple[str, int], float]]:
    for unit in units:
        counts: Counter[tuple[str, int]] = Counter()
        for script in unit:
            for cue, tokens in zip(script.cues, script.tokens, strict=False):
                for place, token in enumerate(tokens):
                    context = context_of(cue, not place)
                    counts.update([(context, token), (context, _ALL)])
        yield {key: count * (_WEIGHT_OF_ALL if key[1] == _ALL else 1) for key, count in counts.items()}


@torch.inference_mode()
def _usual_chances(network: Network) -> Tensor:
    """How often the pretrained model uses each token when left to itself: to begin a text, and later."""
    tokens, cache, chances = torch.full((_TEXTS_DREAMED, 1), network.start_token, device=network.device), None, []
    for _ in range(_TOKENS_DREAMED):
        read = network.read(tokens, torch.zeros(WIDTH, device=network.device), cache=cache, use_cache=True)
        chances.append((read.last_hidden_state[:, 0] @ network.vocabulary.T).float().softmax(-1))
        tokens, cache = torch.multinomial(chances[-1], 1), read.cache
    return torch.stack([chances[0].mean(0), torch.cat(chances[1:]).mean(0)]).clamp(min=1e-8)
