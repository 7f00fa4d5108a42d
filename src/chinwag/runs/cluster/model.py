"""The embedded engine, with a copy on each worker."""

from dataclasses import replace
from typing import TYPE_CHECKING

from chinwag.errors import InputError
from chinwag.models.request import Model, ModelCard, Reply, Request, Spoiled

if TYPE_CHECKING:
    from chinwag.runs.cluster.crew import Crew


def on_workers(model: Model, crew: Crew | None) -> Model:
    """An endpoint stays here: one throttle then sees every request, and its key never travels."""
    return _Copies(model, crew) if crew and model.is_embedded else model


class _Copy:
    """Opens on first use, which a worker that was restarted in mid-run needs."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._card: ModelCard | None = None

    async def open(self) -> ModelCard:
        self._card = self._card or await self._model.open()
        return self._card

    async def complete(self, request: Request, spoiled: Spoiled | None) -> Reply:
        await self.open()
        return await self._model.complete(request, spoiled)


class _Copies:
    tokens_underway = 0
    is_embedded = False

    def __init__(self, model: Model, crew: Crew) -> None:
        self._copy = _Copy(model)
        self._crew = crew

    async def open(self) -> ModelCard:
        cards: list[ModelCard] = await self._crew.call_all(self._copy.open)
        if len({card.identity for card in cards}) > 1:
            raise InputError(f"The nodes differ in their files of {cards[0].name}, or in the device that runs it.")
        return replace(cards[0], window=sum(card.window for card in cards))

    async def complete(self, request: Request, spoiled: Spoiled | None = None) -> Reply:
        reply: Reply = await self._crew.call(self._copy.complete, request, spoiled)
        return reply

    async def aclose(self) -> None:
        """The copies end with their workers."""
