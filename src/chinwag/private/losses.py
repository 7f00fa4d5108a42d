"""Each record's loss, with the output layer estimated from a few thousand tokens in place of all."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from chinwag.private.network import Network
from chinwag.private.packing import ENDS, NOTHING, Pack

_DRAWN = 1536
# Tokenizers number their tokens roughly by frequency, which serves as a public guess at the tail.
_FLAT_UP_TO = 1000


@dataclass
class Rivals:
    """The tokens that a target competes with, and the logarithm of how many each stands for."""

    tokens: Tensor
    weights: Tensor
    """For each of the network's contexts, with its offsets added."""
    vectors: Tensor


def draw_rivals(network: Network, common: list[int]) -> Rivals:
    """All of `common`, which must be public or released, and a weighted draw from the rest."""
    chances = 1 / (torch.arange(len(network.vocabulary)) + _FLAT_UP_TO)
    common = [*common, *network.offsets.any(0).nonzero()[:, 0].tolist()]
    chances[common] = 0
    chances = (chances * (_DRAWN / chances.sum())).nan_to_num().clamp(max=1)
    chances[common] = 1
    tokens = (torch.rand_like(chances) < chances).nonzero()[:, 0].to(network.device)
    weights = network.offsets[:, tokens] - chances.to(network.device)[tokens].log()
    return Rivals(tokens, weights, network.vocabulary[tokens].float())


def record_losses(network: Network, pack: Pack, rivals: Rivals) -> Tensor:
    """A sum over the record's own decisions. It is divided by nothing, so no record bears on another's."""
    mask = pack.attention_mask(network.vocabulary.dtype)
    cues, head_cues = pack.cue_features[pack.cues], pack.cue_features[pack.head_cues]
    read = network.read(pack.tokens, cues, position_ids=pack.positions, attention_mask=mask, use_cache=False)
    rows = torch.arange(len(pack.tokens), device=network.device)[:, None]
    gates, states = network.decide(read.last_hidden_state[rows, pack.head_places], head_cues)
    is_token = pack.targets >= 0
    states, targets = states[is_token], pack.targets[is_token]
    contexts = network.offset_rows(pack.cue_keys)[pack.head_cues[is_token]]
    own = (states * network.vocabulary[targets]).sum(-1) + network.offsets[contexts, targets]
    weights = rivals.weights[contexts].masked_fill_(rivals.tokens == targets[:, None], -1e30)
    others = torch.addmm(weights, states, rivals.vectors.T)
    losses = binary_cross_entropy_with_logits(gates, (pack.targets == ENDS).float(), reduction="none")
    losses = (losses * (pack.targets != NOTHING)).index_put(
        (is_token,), own.logaddexp(others.logsumexp(-1)) - own, True
    )
    totals = torch.zeros(len(pack.scripts) + 1, device=network.device)
    return totals.index_add(0, pack.head_owners.flatten(), losses.flatten())[:-1]
