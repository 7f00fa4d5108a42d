"""How many requests an endpoint gets at once, and when."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_FIRST_WINDOW = 8
_GROWTH = 4


class Throttle:
    """A sliding window that grows fast until the server pushes back, then halves and creeps up again."""

    def __init__(self, ceiling: int, start_open: bool, timeout: float) -> None:
        self._ceiling = ceiling
        self._window = float(ceiling if start_open else min(ceiling, _FIRST_WINDOW))
        self._timeout = timeout
        self._in_flight = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._paused_until = 0.0
        self._last_cut: float | None = None

    @asynccontextmanager
    async def slot(self, urgent: bool = False) -> AsyncIterator[float]:
        """Wait for a turn, and give the time it began. Retries are urgent: results wait on them."""
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        (self._queue.appendleft if urgent else self._queue.append)(turn)
        self._admit()
        try:
            await turn
            yield time.monotonic()
        finally:
            if not turn.cancelled():
                self._in_flight -= 1
                self._admit()

    def succeeded(self, started: float) -> None:
        # A local server queues what it cannot serve, and time in its queue counts towards the timeout.
        latency = time.monotonic() - started
        if latency > self._timeout / 2:
            self.overloaded(started)
        elif latency < self._timeout / (2 * _GROWTH):
            step = _GROWTH - 1 if self._last_cut is None else 1 / self._window
            self._window = min(self._ceiling, self._window + step)

    def overloaded(self, started: float, pause: float = 0) -> None:
        """Halve the window, once for each wave of requests, and hold every worker for `pause` seconds."""
        now = time.monotonic()
        if self._last_cut is None or started > self._last_cut:
            self._window, self._last_cut = max(1, min(self._window, self._in_flight) / 2), now
        if pause and now + pause > self._paused_until:
            self._paused_until = now + pause
            asyncio.get_running_loop().call_later(pause, self._resume, self._paused_until)

    def _resume(self, deadline: float) -> None:
        if deadline == self._paused_until:
            self._paused_until = 0.0
            self._admit()

    def _admit(self) -> None:
        while self._queue and not self._paused_until and self._in_flight < int(self._window):
            if not (turn := self._queue.popleft()).cancelled():
                self._in_flight += 1
                turn.set_result(None)
