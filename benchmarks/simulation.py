"""Turns a second, turn by turn, against a loopback server that answers in 200 ms: Chinwag beside sdialog.

python -m benchmarks.simulation PYTHON

PYTHON is an interpreter that has sdialog, which needs an environment of its own. Both write conversations of
eight turns. Chinwag's time covers its journal, its rule filters and its output file. Neither time covers imports.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chinwag
from benchmarks import slow_server
from tests.scripted import sentence

TURNS, CONVERSATIONS, THREADS = 8, 512, 64


def body(number):
    choice = {"index": 0, "message": {"role": "assistant", "content": sentence(number)}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 200, "completion_tokens": 15, "total_tokens": 215}
    return json.dumps({"id": "1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage})


def ours(url, method, **options):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "out.jsonl")
        options |= {"n": CONVERSATIONS, "min_turns": TURNS, "max_turns": TURNS, "filters": "rules,seeded,duplicates"}
        started = time.perf_counter()
        chinwag.generate(method, output=output, base_url=url, model="m", **options)
        return CONVERSATIONS * TURNS / (time.perf_counter() - started)


def theirs(url, python):
    script = Path(__file__).with_name("sdialog_side.py")
    arguments = map(str, [python, script, url, CONVERSATIONS, TURNS, THREADS])
    return float(subprocess.run(list(arguments), stdout=subprocess.PIPE, text=True, check=True).stdout.split()[-1])


def main(python):
    url = slow_server.start([body(number).encode() for number in range(2 * TURNS * CONVERSATIONS)])
    personas = [{"persona": [sentence(-number)]} for number in range(1, 50)]
    clients = {
        "simulate": lambda: ours(url, "simulate"),
        "personachatgen": lambda: ours(url, "personachatgen", seeds=personas),
        f"simulate, {THREADS} at once": lambda: ours(url, "simulate", concurrency=THREADS),
    }
    for name, client in clients.items():
        print(f"{name}: {statistics.median(client() for _ in range(1 if 'once' in name else 3)):.0f} turns a second")
    print(f"sdialog, {THREADS} threads: {theirs(url, python):.0f} turns a second")


if __name__ == "__main__":
    main(sys.argv[1])
