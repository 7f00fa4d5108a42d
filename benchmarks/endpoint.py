"""Requests a second against a loopback server that answers in 200 ms: Chinwag beside a bare aiohttp client.

Chinwag is timed over the whole call: prompts, journal, parsing, the filters that need no model, and the
output file. The bare client posts the same prompt and parses the JSON.
"""

import argparse
import asyncio
import itertools
import json
import statistics
import tempfile
import time

import aiohttp

import chinwag
from benchmarks import slow_server
from tests.server import completion, dialogue

FILTERS = "rules,seeded,duplicates"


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
    url = slow_server.start([completion(dialogue(number, turns=8)).body for number in range(args.n * 2)])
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
