"""An OpenAI-compatible server on loopback, whose behaviour each test scripts."""

import asyncio
import random
import re
import threading
import time

from aiohttp import web

THINGS = (
    "garden kitchen bicycle letter window market ticket teacher river coffee jacket station neighbour "
    "painting concert recipe ladder holiday umbrella library camera puzzle harbour blanket"
).split()
DOINGS = "found cleaned borrowed visited painted mended missed chose carried noticed sold wanted".split()
TIMES = "yesterday today recently earlier twice again finally happily".split()


def dialogue(number, speakers=("Alice", "Bob"), turns=6):
    """English that passes the rules, and differs for each number."""
    pick = random.Random(number).choice
    return "\n".join(
        f"{speakers[turn % len(speakers)]}: We {pick(DOINGS)} the {pick(THINGS)} {pick(TIMES)} and "
        f"{pick(DOINGS)} my {pick(THINGS)} near their {pick(THINGS)}."
        for turn in range(turns)
    )


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return web.json_response({"choices": [choice], "usage": {"prompt_tokens": 500, "completion_tokens": 100}})


def failure(status, message="no", headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def good(number, body):
    names = re.search(r"between (.+?) about", body["messages"][-1]["content"])
    return completion(dialogue(number, re.split(", | and ", names[1]) if names else ("Alice", "Bob")))


class Server:
    def __init__(self):
        self.respond = good
        self.delay = 0.0
        self.models = ["fake"]
        self.bodies, self.requests, self.times = [], [], []
        self.in_flight = self.peak = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    async def _start(self):
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_post("/v1/completions", self._complete)
        app.router.add_get("/v1/models", self._list)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _list(self, request):
        return web.json_response({"data": [{"id": name} for name in self.models]})

    async def _complete(self, request):
        body = await request.json()
        number = len(self.bodies)
        self.bodies.append(body)
        self.requests.append(request)
        self.times.append(time.monotonic())
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            await asyncio.sleep(self.delay)
            response = self.respond(number, body)
            return await response if asyncio.iscoroutine(response) else response
        finally:
            self.in_flight -= 1

    def stop(self):
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
