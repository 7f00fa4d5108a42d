"""Requests a second against a loopback server that answers in 200 ms: Chinwag beside a bare aiohttp client.

Chinwag is timed over the whole call: prompts, journal, parsing, the filters that need no model, and the
output file. The bare client posts the same prompt and parses the JSON.
"""

import argparse
import asyncio
import itertools
import json
import multiprocessing
import socket
import statistics
import tempfile
import time

import aiohttp
from aiohttp import web

import chinwag
from tests.server import completion, dialogue

FILTERS = "rules,seeded,duplicates"


def serve(listener, count):
    bodies = itertools.cycle([completion(dialogue(number, turns=8)).body for number in range(count * 2)])

    async def answer(request):
        await request.read()
        await asyncio.sleep(0.2)
        return web.Response(body=next(bodies), content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, backlog=4096, print=None)


async def bare(url, messages, count, in_flight):
    numbers = iter(range(count))

    async def worker(session):
        for _ in numbers:
            async with session.post(f"{url}/chat/completions", json={"model": "m", "messages": messages}) as response:
                json.loads(await response.read())

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(worker(session) for _ in range(in_flight)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=3000)
    parser.add_argument("--in-flight", type=int, default=1000)
    args = parser.parse_args()
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    multiprocessing.Process(target=serve, args=(listener, args.n), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        outputs = (f"{folder}/{number}.jsonl" for number in itertools.count())
        common = {"base_url": url, "model": "m", "filters": FILTERS}
        prompt = chinwag.preview(output=next(outputs), **common).prompts[0]
        messages = [{"role": message.role, "content": message.content} for message in prompt]
        clients = {
            "bare aiohttp": lambda: asyncio.run(bare(url, messages, args.n, args.in_flight)),
            "chinwag": lambda: chinwag.generate(n=args.n, output=next(outputs), concurrency=args.in_flight, **common),
            "chinwag, adaptive": lambda: chinwag.generate(n=args.n, output=next(outputs), **common),
        }
        rates = {name: [] for name in clients}
        for _, (name, client) in itertools.product(range(3), clients.items()):
            started = time.perf_counter()
            client()
            rates[name].append(args.n / (time.perf_counter() - started))
    for name, runs in rates.items():
        share = statistics.median(runs) / statistics.median(rates["bare aiohttp"])
        print(f"{name:18} {statistics.median(runs):6.0f} a second ({min(runs):.0f} to {max(runs):.0f}), {share:.0%}")


if __name__ == "__main__":
    main()
