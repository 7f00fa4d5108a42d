"""Asking a model through the journal and the budget."""

import time

from chinwag.models.request import Model, ModelCard, Reply, Request, Spoiled
from chinwag.records import fingerprint
from chinwag.runs.budget import Budget
from chinwag.runs.journal import Journal


class Asker:
    def __init__(self, model: Model, card: ModelCard, journal: Journal, budget: Budget) -> None:
        self.card = card
        self.budget = budget
        self.replayed = 0
        self.asked = 0
        self._model = model
        self._journal = journal
        self._fresh_tokens = 0
        self._started: float | None = None

    async def ask(self, request: Request, attempt: int = 0, spoiled: Spoiled | None = None) -> Reply:
        key = fingerprint([self.card.identity, attempt, request])
        reply = self._journal.find(key)
        # A reply that was given up on stands only while the filters would still give up on it.
        if reply and (reply.finish != "abandoned" or (spoiled and spoiled(reply.text))):
            self.budget.charge(request, reply)
            self.replayed += 1
            return reply
        limit = request.sampling.max_tokens or self.card.default_max_tokens or request.expected_tokens
        async with self.budget.holding(request, limit):
            self._started = self._started or time.monotonic()
            reply = await self._model.complete(request, spoiled)
            self._journal.record(key, attempt, reply)
            self._fresh_tokens += self.budget.charge(request, reply)
        self.asked += 1
        return reply

    @property
    def busy_seconds(self) -> float:
        """Since the first request that the journal could not answer."""
        return time.monotonic() - self._started if self._started else 0

    @property
    def tokens_a_second(self) -> float:
        return (self._fresh_tokens + self._model.tokens_underway) / (self.busy_seconds or 1)
