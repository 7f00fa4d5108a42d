"""How well turns follow each other."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf


def turn_coherence(shelf: Shelf, conversations: Sequence[Sequence[str]]) -> list[Vectors]:
    """For each turn after the first, the chance that it answers the turn before and is not a random one."""
    pairs = [list(pairwise(turns)) for turns in conversations]
    scores = shelf.pair_scores("coherence", [pair for some in pairs for pair in some])
    return np.split(scores, np.cumsum([len(some) for some in pairs]))[:-1]
