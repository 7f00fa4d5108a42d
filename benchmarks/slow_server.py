"""An OpenAI-compatible server on loopback that answers in 200 ms, in a process of its own."""

import asyncio
import itertools
import multiprocessing
import socket

from aiohttp import web


def start(bodies):
    """Gives its address. It sends the bodies in turn."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    multiprocessing.Process(target=_serve, args=(listener, bodies), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


def _serve(listener, bodies):
    bodies = itertools.cycle(bodies)

    async def answer(request):
        await request.read()
        await asyncio.sleep(0.2)
        return web.Response(body=next(bodies), content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, backlog=4096, print=None)
