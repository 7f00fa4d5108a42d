"""A run that is killed again and again, on a connection that keeps dropping, ends as an undisturbed one does."""

import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

import chinwag
from tests.conftest import COMMAND, cli, load, said, talk
from tests.scripted import plays_the_same
from tests.server import dialogue

JOBS = {
    "generate": "generate simulate -n 12 --filters rules",
    "augment": "augment in.jsonl --filters rules",
}


@pytest.mark.parametrize("job", JOBS)
def test_kills_and_dropped_connections_change_nothing(server, job, seed=0):
    scripts = ([line.partition(": ")[2] for line in dialogue(number).splitlines()] for number in range(20))
    chinwag.write([talk(*texts) for texts in scripts], "in.jsonl")
    given, dice = Path("in.jsonl").read_bytes(), random.Random(seed)
    command = [*JOBS[job].split(), "--base-url", server.url, "--model", "fake", "--concurrency", "4", "-o"]
    server.respond = plays_the_same
    assert cli(*command, "calm.jsonl").returncode == 0
    calm, needed = [said(each) for each in load("calm.jsonl")], len(server.bodies)

    dropped = set(dice.sample(range(needed, 2 * needed), 4))

    def now_and_then_hangs_up(number, body):
        if number in dropped:
            server.requests[number].transport.abort()
        return plays_the_same(number, body)

    server.respond, server.delay = now_and_then_hangs_up, 0.02
    for moment in sorted(dice.sample(range(needed + 1, 2 * needed), 3)):
        run = subprocess.Popen([*COMMAND, *command, "out.jsonl"], stderr=subprocess.PIPE, text=True)
        while len(server.bodies) < moment and run.poll() is None:
            time.sleep(0.002)
        run.send_signal(signal.SIGKILL)
        assert "Traceback" not in run.communicate()[1]
        assert not Path("out.jsonl").exists() or [said(each) for each in load("out.jsonl")] == calm

    assert cli(*command, "out.jsonl").returncode == 0
    assert [said(each) for each in load("out.jsonl")] == calm
    # Only what was in flight at a kill, or was dropped, is paid for twice.
    assert len(server.bodies) <= 2 * needed + 3 * 4 + len(dropped)
    assert Path("in.jsonl").read_bytes() == given
    assert not list(Path().glob(".*"))
