"""Caps on tokens and money."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from chinwag.errors import RunStopped
from chinwag.models.request import Reply, Request

# Fewer than any tokeniser gives for prose, so that a guess at a text's tokens errs high.
_BYTES_A_TOKEN = 2.5


class BudgetSpent(RunStopped):
    """No further request fits under a cap."""


@dataclass
class Budget:
    """Counts journalled replies too: a cap is on the run, however often it is resumed."""

    max_tokens: int | None = None
    max_cost: float | None = None
    price_in: float | None = None
    price_out: float | None = None
    prompt_tokens: int = 0
    new_tokens: int = 0
    cost: float | None = None
    _held_tokens: int = 0
    _held_cost: float = 0
    _waiters: asyncio.Lock = field(default_factory=asyncio.Lock)
    _released: asyncio.Event = field(default_factory=asyncio.Event)

    def _price(self, prompt_tokens: int, new_tokens: int) -> float | None:
        if self.price_in is None and self.price_out is None:
            return None
        return (prompt_tokens * (self.price_in or 0) + new_tokens * (self.price_out or 0)) / 1e6

    def charge(self, request: Request, reply: Reply) -> int:
        """Add what a reply used, estimated if the server did not say. Returns its new tokens."""
        if reply.finish == "error":
            return 0
        prompt_tokens = reply.prompt_tokens or _guess_prompt(request)
        new_tokens = reply.new_tokens or int(len(reply.text.encode()) / _BYTES_A_TOKEN)
        self.prompt_tokens += prompt_tokens
        self.new_tokens += new_tokens
        cost = self._price(prompt_tokens, new_tokens) if reply.cost is None else reply.cost
        if cost is not None:
            self.cost = (self.cost or 0) + cost
        return new_tokens

    @asynccontextmanager
    async def holding(self, request: Request, limit: int) -> AsyncIterator[None]:
        """Set aside the most that a request can use, so that those in flight cannot pass a cap together."""
        if self.max_tokens is None and self.max_cost is None:
            yield
            return
        prompt_tokens = _guess_prompt(request)
        tokens, cost = prompt_tokens + limit, self._price(prompt_tokens, limit) or 0
        async with self._waiters:
            while cap := self._cap_in_the_way(tokens, cost):
                if not self._held_tokens:
                    raise BudgetSpent(f"Another request could pass {cap}. Raise it to go on.")
                self._released.clear()
                await self._released.wait()
            self._held_tokens += tokens
            self._held_cost += cost
        try:
            yield
        finally:
            self._held_tokens -= tokens
            self._held_cost -= cost
            self._released.set()

    def _cap_in_the_way(self, tokens: int, cost: float) -> str | None:
        used = self.prompt_tokens + self.new_tokens + self._held_tokens
        if self.max_tokens is not None and used + tokens > self.max_tokens:
            return f"--max-total-tokens {self.max_tokens}"
        if self.max_cost is not None and (self.cost or 0) + self._held_cost + cost > self.max_cost:
            return f"--max-cost {self.max_cost:g}"
        return None


def _guess_prompt(request: Request) -> int:
    return sum(int(len(message.content.encode()) / _BYTES_A_TOKEN) + 8 for message in request.messages)
