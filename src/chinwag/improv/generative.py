"""A language model that writes candidate second responses, for the ranker to choose among."""

import asyncio
import random
import threading
import tomllib
from collections.abc import Coroutine
from importlib.resources import files
from typing import Any

from chinwag.errors import RunStopped
from chinwag.models.request import Message, Model, Request, Sampling, shown
from chinwag.models.settings import ModelSettings, make_model
from chinwag.text import sentences, tokens

# The ranker needs candidates that differ.
_EMBEDDED_SAMPLING = Sampling(temperature=0.9)
_EXPECTED_TOKENS = 40
_LONGEST_QUERY = 1000


class CandidateWriter:
    """Keeps the model open on a loop of its own, so that it can be called from any thread, or from a notebook."""

    def __init__(self, settings: ModelSettings, count: int) -> None:
        self._settings = settings
        self._count = count
        self._prompt = tomllib.loads(files("chinwag.improv").joinpath("data/generative.toml").read_text("utf-8"))
        self._model: Model | None = None
        self._opening = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def candidates(self, query: str, first: str, rng: random.Random) -> list[str]:
        messages = self._messages(query[-_LONGEST_QUERY:], first)
        # Some endpoints refuse any sampling field, and their defaults are warm enough.
        sampling = Sampling() if self._settings.base_url else _EMBEDDED_SAMPLING
        requests = [
            Request(messages, sampling, rng.getrandbits(31), expected_tokens=_EXPECTED_TOKENS)
            for _ in range(self._count)
        ]
        written = (_continuation(text, first) for text in self._wait(self._write(requests)))
        return list(dict.fromkeys(filter(None, written)))

    def close(self) -> None:
        if not self._loop.is_closed():
            self._wait(self._close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _messages(self, query: str, first: str) -> list[Message]:
        request: str = self._prompt["request"]
        pairs = [(request.format(**example), example["second"]) for example in self._prompt["examples"]]
        return [*shown(self._prompt["system"], pairs), Message("user", request.format(query=query, first=first))]

    def _wait[T](self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _write(self, requests: list[Request]) -> list[str]:
        model = await self._open_model()
        try:
            replies = await asyncio.gather(*map(model.complete, requests))
        except RunStopped:
            # A model that has stopped stays stopped, but a proxy must outlive an outage.
            if self._model is model:
                self._model = None
                await model.aclose()
            raise
        if all(reply.finish == "error" for reply in replies):
            raise RunStopped(f"The model wrote no candidate: {replies[0].detail}")
        # A reply that ran on will do if a whole sentence is left after any echo of the first response.
        return [
            reply.text
            for reply in replies
            if reply.finish == "complete" or (reply.finish == "cut-off" and len(sentences(reply.text)) > 2)
        ]

    async def _open_model(self) -> Model:
        async with self._opening:
            if self._model is None:
                model = make_model(self._settings, usual_keys=False)
                try:
                    await model.open()
                except BaseException:
                    await model.aclose()
                    raise
                self._model = model
            return self._model

    async def _close(self) -> None:
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        if self._model:
            await self._model.aclose()


def _continuation(written: str, first: str) -> str:
    """The first new sentence: models like to quote their answer, and to say the first response again."""
    said = tokens(first)
    parts = (part.strip('"“” ') for part in sentences(written.removeprefix("You add:")))
    return next((part for part in parts if tokens(part) not in ([], said)), "")
