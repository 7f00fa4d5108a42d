"""Turning a record into what the network is trained on."""

from chinwag.private.cues import cues_of, stretches
from chinwag.private.network import Network
from chinwag.private.packing import Script
from chinwag.private.trees import Labelled


def script_of(network: Network, record: Labelled, longest: int) -> Script:
    """The limit is a setting, never the longest record's length."""
    kept: list[list[int]] = []
    room = longest
    for tokens in network.tokens(stretches(*record)):
        kept.append(tokens[:room])
        room -= len(tokens)
        if room < 0:
            break
    return Script(cues_of(record.tree), kept, room >= 0)
