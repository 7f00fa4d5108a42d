"""What the attempts of one run have in common."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

from chinwag.filters.sieve import Sieve
from chinwag.generation.materials import Materials
from chinwag.models.request import Sampling
from chinwag.records import Conversation
from chinwag.runs.asker import Asker

Seat = Literal["writer", "assistant", "judge"]

_ACCEPTED_KEPT = 5000


@dataclass
class Workshop:
    materials: Materials
    sieve: Sieve
    askers: dict[Seat, Asker]
    temperature: float | None
    """What suits the method on the embedded engine."""
    _shared: dict[Hashable, asyncio.Task[Any]] = field(default_factory=dict)
    _accepted: list[Conversation] = field(default_factory=list)
    _judged: int = 0
    _failure: Exception | None = None
    _milestones: dict[int, asyncio.Event] = field(default_factory=dict)

    def sampling(self, seat: Seat) -> Sampling:
        """The recipe's settings are for the main model. An endpoint is sent nothing that the user did not set."""
        recipe, asker = self.materials.recipe, self.askers[seat]
        if seat == "judge":
            return Sampling(recipe.max_tokens, 0 if asker.card.is_free else None)
        if asker is not self.askers["writer"]:
            return Sampling(recipe.max_tokens)
        usual = self.temperature if asker.card.is_free and seat == "writer" else None
        return Sampling(recipe.max_tokens, usual if recipe.temperature is None else recipe.temperature, recipe.top_p)

    async def once[T](self, key: Hashable, make: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._shared:
            self._shared[key] = asyncio.create_task(make())
        task: asyncio.Task[T] = self._shared[key]
        return task.result() if task.done() else await asyncio.shield(task)

    def judged(self, conversation: Conversation) -> None:
        if not conversation.rejected and len(self._accepted) < _ACCEPTED_KEPT:
            self._accepted.append(conversation)
        self._judged += 1
        if milestone := self._milestones.pop(self._judged, None):
            milestone.set()

    def give_up(self, cause: Exception) -> None:
        """No further attempt will be judged, so none may wait for that."""
        self._failure = cause
        for milestone in self._milestones.values():
            milestone.set()

    async def accepted_among_first(self, attempts: int) -> list[Conversation]:
        """Waits until they have been through the filters."""
        if self._judged < attempts and not self._failure:
            await self._milestones.setdefault(attempts, asyncio.Event()).wait()
        if self._judged < attempts and self._failure:
            raise self._failure
        return [conversation for conversation in self._accepted if conversation.meta["attempt"] < attempts]

    async def aclose(self) -> None:
        for task in self._shared.values():
            task.cancel()
        await asyncio.gather(*self._shared.values(), return_exceptions=True)
