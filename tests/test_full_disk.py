"""A full disk or a kill leaves the old output, and the same command then finishes."""

import errno
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import chinwag
from chinwag.errors import InputError, RunStopped
from chinwag.formats import output
from chinwag.formats.output import whole_folder
from tests.conftest import COMMAND, load, talk
from tests.server import dialogue


@contextmanager
def room_for(size):
    """No file can grow past `size` bytes. Python ignores the signal, so the write fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        # An import would leave a cut .pyc file behind, and break every later one.
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture(autouse=True)
def _inputs():
    scripts = ([line.partition(": ")[2] for line in dialogue(number).splitlines()] for number in range(40))
    chinwag.write([talk(*texts) for texts in scripts], "in.jsonl")
    Path("in.csv").write_text("mr,ref\n" + "name[Cotto],Cotto is a pub by the river.\n" * 200)


JOBS = {
    **{
        name: lambda name=name: chinwag.convert("in.jsonl", name)
        for name in ("out.jsonl", "out.csv", "out.jsonl.gz", "out.jsonl.zip", "out.parquet")
    },
    "out.train.jsonl": lambda: chinwag.convert("in.jsonl", "out.jsonl", split=[98, 2]),
    "kept.jsonl": lambda: chinwag.filter("in.jsonl", output="kept.jsonl", rejects=os.devnull, filters="rules"),
    "clean.csv": lambda: chinwag.slots.clean("in.csv", "clean.csv", review="doubts.csv"),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_full_disk_changes_no_file(name):
    Path(name).write_text("old")
    before = files()
    place = tempfile.gettempdir() if name.endswith(".parquet") else Path(name).resolve()
    with pytest.raises((OSError, RunStopped), match=re.escape(f"no room to write to {place} (")), room_for(1500):
        JOBS[name]()
    assert files() == before
    JOBS[name]()
    assert Path(name).stat().st_size > 1500
    assert not list(Path().glob(".*"))


def test_parquet_explains_a_full_disk_under_the_output_itself(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(output._DraftFile, "write", refuse)
    with pytest.raises(OSError, match="No space left"):
        chinwag.write([talk(random.Random(0).randbytes(200_000).hex())], "out.parquet")
    assert files().keys() == {"in.jsonl", "in.csv"}


def test_generation_recovers_from_a_journal_that_could_not_be_started(server, generate):
    command = [*COMMAND, "generate", "places", "-n", "30", "-o", "out.jsonl", "--filters", "rules"]
    command += ["--base-url", server.url, "--model", "fake"]
    with room_for(2000):
        run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    message = run.communicate(timeout=120)[1]
    assert run.returncode == 1
    assert "Traceback" not in message
    assert "Run the same command to go on" in message
    assert not Path("out.jsonl").exists()
    generate(n=30, filters="rules")
    assert len(load("out.jsonl")) == 30


def fill(text):
    with whole_folder("model", ["weights"]) as draft:
        (draft / "weights").write_text(text)


KILLED = """
import os, pathlib, sys
from chinwag.formats import output
if sys.argv[1] == "between renames":
    output._exchange = lambda *_: False
    rename = pathlib.Path.rename
    pathlib.Path.rename = lambda *paths: (rename(*paths), os._exit(9))
with output.whole_folder("model", ["weights"]) as draft:
    (draft / "weights").write_text("half")
    if sys.argv[1] == "while filling":
        os._exit(9)
"""


@pytest.mark.parametrize("moment", ["while filling", "between renames"])
def test_the_next_run_clears_up_after_a_kill(moment):
    fill("old")
    assert subprocess.run([sys.executable, "-c", KILLED, moment], check=False).returncode == 9
    with whole_folder("model", ["weights"]) as draft:
        assert Path("model/weights").read_text() == "old"
        assert not list(draft.iterdir())
        (draft / "weights").write_text("new")
    assert Path("model/weights").read_text() == "new"
    assert not list(Path().glob(".*"))


def test_a_folder_is_replaced_in_one_step(monkeypatch):
    fill("old")
    Path("other").mkdir()
    if not output._exchange(Path("other"), Path("other")):
        pytest.skip("this file system cannot swap folders")
    monkeypatch.delattr(Path, "rename")
    fill("new")
    assert Path("model/weights").read_text() == "new"


def test_a_full_disk_keeps_the_old_folder():
    fill("old")
    with pytest.raises(OSError, match=r"no room to write to .*model"), room_for(10):
        fill("new" * 10)
    assert Path("model/weights").read_text() == "old"
    assert not list(Path().glob(".*"))


def test_two_runs_do_not_share_a_draft():
    with whole_folder("model", ["weights"]) as draft:
        (draft / "weights").write_text("first")
        with pytest.raises(InputError, match="Another run is writing"):
            fill("second")
    assert Path("model/weights").read_text() == "first"
