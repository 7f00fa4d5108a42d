"""A kill or a full disk leaves nothing that looks whole, and the same command then finishes."""

import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import chinwag
from benchmarks.slots import write
from tests.conftest import COMMAND
from tests.test_full_disk import room_for
from tests.test_learning import lodgings

JOBS = {
    "learn": lambda: chinwag.slots.learn("in.csv", "out"),
    "train": lambda: chinwag.slots.train("in.csv", "out", system="seq2seq", epochs=1),
}


@pytest.fixture(autouse=True)
def _corpus():
    write("in.csv", [row[:2] for row in lodgings(200, 0)])


def names(pattern):
    return sorted(path.name for path in Path().glob(pattern))


@pytest.mark.parametrize("job", JOBS)
def test_a_kill(job):
    corpus = Path("in.csv").read_bytes()
    endless = ["--epochs", "100000"] * (job == "train")
    with subprocess.Popen([*COMMAND, "slots", job, "in.csv", "-o", "out", *endless], stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not names(".out*/new"):
            time.sleep(0.01)
        time.sleep(random.Random(job).uniform(0, 0.2))
        run.kill()
    assert (run.returncode != 0, names("[!.]*"), Path("in.csv").read_bytes()) == (True, ["in.csv"], corpus)
    JOBS[job]()
    assert names("*") == ["in.csv", "out"]


@pytest.mark.parametrize("job", JOBS)
def test_a_full_disk(job):
    with pytest.raises(OSError, match=r"no room to write to .*out"), room_for(500):
        JOBS[job]()
    assert names("*") == ["in.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_workers_end_with_a_killed_parent():
    program = (
        "import os, time; os.sched_getaffinity = lambda _: {0, 1}\n"
        "from chinwag.slots.sharing import shared_map\n"
        "shared_map(lambda n: n and print(os.getpid(), flush=True) or time.sleep(600), range(10_000))"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        try:
            # The pipe ends when the worker does.
            parent.communicate(timeout=60)
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
