"""Records laid end to end in rows, so that almost nothing is padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from chinwag.private.cues import WIDTH, Cue, features

ENDS, NOTHING = -1, -2
"""Targets beside the tokens: the stretch ends here; this place is padding."""
_NARROWEST = 32


class Script(NamedTuple):
    """One record: each stretch's cue and tokens."""

    cues: Sequence[Cue]
    tokens: Sequence[Sequence[int]]
    is_whole: bool = True
    """False if it was cut at the limit, so that its last stretch has no end."""

    @property
    def length(self) -> int:
        return 1 + sum(map(len, self.tokens))


@dataclass
class Pack:
    """The body has a place for each token, and the head for each decision. An owner is a position in `scripts`."""

    scripts: list[Script]
    tokens: Tensor
    positions: Tensor
    cues: Tensor
    owners: Tensor
    head_places: Tensor
    head_cues: Tensor
    """Positions in `cue_keys` and `cue_features`, as `cues` are."""
    head_owners: Tensor
    targets: Tensor
    cue_keys: list[tuple[Cue, bool]]
    cue_features: Tensor

    def attention_mask(self, dtype: torch.dtype) -> Tensor:
        """A record sees its own past, and nothing of its neighbours."""
        seen = (self.owners[:, :, None] == self.owners[:, None, :]).tril()
        return torch.zeros_like(seen, dtype=dtype).masked_fill(~seen, -torch.inf)[:, None]


def packs(scripts: Sequence[Script], start_token: int, tokens_a_pack: int, device: str) -> Iterator[Pack]:
    by_length: dict[int, list[Script]] = {}
    for script in scripts:
        by_length.setdefault(script.length, []).append(script)
    while by_length:
        width = max(_NARROWEST, *by_length)
        rows = [row for _ in range(max(1, tokens_a_pack // width)) if (row := _fill_row(by_length, width))]
        yield _pack(rows, start_token, device)


def _fill_row(by_length: dict[int, list[Script]], room: int) -> list[Script]:
    row = []
    while fitting := [length for length in by_length if length <= room]:
        # The longest, unless that leaves a gap which no record fills.
        length = max([it for it in fitting if it == room or room - it >= min(fitting)] or fitting)
        row.append(by_length[length].pop())
        if not by_length[length]:
            del by_length[length]
        room -= length
    return row


def _pack(rows: list[list[Script]], start_token: int, device: str) -> Pack:
    scripts: list[Script] = []
    table: dict[tuple[Cue, bool], int] = {}
    body: list[list[tuple[int, int, int, int]]] = [[] for _ in rows]
    head: list[list[tuple[int, int, int, int]]] = [[] for _ in rows]
    for row, read, decided in zip(rows, body, head, strict=True):
        for script in row:
            owner, first = len(scripts), len(read)
            scripts.append(script)
            read.append((start_token, 0, table.setdefault((script.cues[0], True), len(table)), owner))
            for cue, tokens in zip(script.cues, script.tokens, strict=False):
                fresh, begun = (table.setdefault((cue, is_fresh), len(table)) for is_fresh in (True, False))
                for place, target in enumerate([*tokens, ENDS]):
                    decided.append((len(read) - 1, begun if place else fresh, owner, target))
                    if target != ENDS:
                        read.append((target, len(read) - first, begun, owner))
            if not script.is_whole:
                decided.pop()
    cues = torch.from_numpy(np.array([features(*key) for key in table]).reshape(-1, WIDTH)).to(device)
    padded_body = _padded(body, (start_token, 0, 0, len(scripts)), device)
    return Pack(scripts, *padded_body, *_padded(head, (0, 0, len(scripts), NOTHING), device), list(table), cues)


def _padded(
    rows: Sequence[Sequence[tuple[int, ...]]], padding: tuple[int, ...], device: str
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    width = max(map(len, rows))
    table = torch.tensor([[*row, *[padding] * (width - len(row))] for row in rows], device=device)
    return table[..., 0], table[..., 1], table[..., 2], table[..., 3]
