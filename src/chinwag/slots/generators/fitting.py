"""The training loop."""

import logging
import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from chinwag.slots.generators.networks import Decoder, Reranker

log = logging.getLogger(__name__)

BATCH = 64
_PEAK_RATE = 0.012


def padded(rows: Iterable[Sequence[int]]) -> Tensor:
    rows = list(rows)
    width = max(map(len, rows))
    return torch.from_numpy(np.array([[*row, *[0] * (width - len(row))] for row in rows]))


def fit(
    network: Decoder | Reranker, meanings: Sequence[Sequence[int]], texts: Sequence[Sequence[int]], epochs: int
) -> None:
    """The rate rises briefly and then falls to nothing, so the last epoch is the one to keep."""
    all_meanings, all_texts = padded(meanings), padded(texts)
    sizes, lengths = (torch.tensor([len(row) for row in rows]) for rows in (meanings, texts))
    batches = math.ceil(len(texts) / BATCH)
    optimizer = torch.optim.AdamW(network.parameters(), _PEAK_RATE, betas=(0.9, 0.98), weight_decay=0.03, fused=True)
    steps = epochs * batches
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.05 * steps + 1), 1 - step / steps)
    )
    network.train()
    for epoch in range(1, epochs + 1):
        # Texts of about one length share a batch, so that little of it is padding.
        order = (lengths + 3 * torch.rand(len(texts))).argsort().tensor_split(batches)
        total = 0.0
        for rows in (order[index] for index in torch.randperm(batches)):
            loss = network.loss(all_meanings[rows, : sizes[rows].max()], all_texts[rows, : lengths[rows].max()])
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0, foreach=True)
            optimizer.step()
            schedule.step()
            total += loss.item() / batches
        log.info("%s, epoch %d of %d: loss %.2f", type(network).__name__, epoch, epochs, total)
    network.eval()
