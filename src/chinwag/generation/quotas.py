"""Shares that hold among the accepted conversations, and not only among the attempts."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

from chinwag.runs.journal import Journal


def apportioned(shares: Sequence[float]) -> Iterator[int]:
    """Positions in `shares`, so that at any point each has come up within one of its due (Balinski and Young)."""
    parts = [share / sum(shares) for share in shares]
    queue = sorted((1 / part, position, 0) for position, part in enumerate(parts) if part)
    for total in count(1):
        ahead = []
        while not _has_room(queue[0][2], parts[queue[0][1]], total):
            ahead.append(heapq.heappop(queue))
        _, position, given = heapq.heappop(queue)
        for entry in (*ahead, ((given + 2) / parts[position], position, given + 1)):
            heapq.heappush(queue, entry)
        yield position


def _has_room(given: int, part: float, total: int) -> bool:
    return given < part * total - 1e-9


def crossed(firsts: Iterator[int], shares: Sequence[float]) -> Iterator[tuple[int, int]]:
    """Pair each of `firsts` with a position in `shares`, keeping to the shares overall and then for each first."""
    parts = [share / sum(shares) for share in shares]
    overall: Counter[int] = Counter()
    pairs: Counter[tuple[int, int]] = Counter()
    for total, first in zip(count(1), firsts):
        has_room = [second for second, part in enumerate(parts) if _has_room(overall[second], part, total)]
        second = min(
            has_room, key=lambda second: (pairs[first, second] + overall[second] / total + 0.5) / parts[second]
        )
        overall[second] += 1
        pairs[first, second] += 1
        yield first, second


class Places:
    """Which place in the output each attempt is for. A rejected attempt's place goes to the back of the queue.

    A run that is extended fills the places of its earlier sizes first, so that it repeats what it wrote then.
    """

    def __init__(self, journal: Journal, run: str, wanted: int) -> None:
        sizes = [*(size for size in journal.fact(f"sizes {run}") or [] if size < wanted), wanted]
        self.remember = partial(journal.note, f"sizes {run}", sizes)
        """To be called once the output is written."""
        self._sizes = iter(sizes)
        self._size = next(self._sizes)
        self._queue = list(range(self._size))
        self._filled = 0

    def __getitem__(self, attempt: int) -> int:
        return self._queue[attempt]

    @property
    def open(self) -> int:
        return self._size - self._filled

    def settle(self, attempt: int, accepted: bool) -> None:
        if not accepted:
            self._queue.append(self._queue[attempt])
            return
        self._filled += 1
        if not self.open:
            self._size = next(self._sizes, self._size)
            self._queue += range(self._filled, self._size)
