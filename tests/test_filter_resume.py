"""A stopped `filter` goes on without asking its models again, and never uses a verdict that no longer holds."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest

import chinwag
from chinwag import InputError
from chinwag.filters import relatedness
from chinwag.models.shelf import MINILM
from chinwag.models.store import locate
from tests.conftest import cli, load, talk

COUNT, BATCH = 300, 128
STOPPER = """
import os, pathlib
def stopper(conversation):
    if pathlib.Path(f"stop-{conversation.id}").exists():
        os.kill(os.getpid(), int(pathlib.Path(f"stop-{conversation.id}").read_text()))
"""


@pytest.fixture(autouse=True)
def judged(monkeypatch):
    """The ids that the model filter has been given."""
    topics = ["growing tomatoes", "mortgage interest rates"]
    texts = [("How are they?", f"My tomatoes have split{'!' * (n % 3)}") for n in range(COUNT)]
    chinwag.write([talk(*texts[n], id=n, seed={"topic": topics[n % 2], "n": n}) for n in range(COUNT)], "in.jsonl")
    seen, drift = [], relatedness.drift

    def watched(shelf, threshold, samples):
        seen.extend(sample.conversation.id for sample in samples)
        return drift(shelf, threshold, samples)

    monkeypatch.setattr(relatedness, "drift", watched)
    return seen


def outcome(name):
    rejects = [(c.id, c.rejected.filter, c.rejected.evidence["turns"]) for c in load(f"{name}.rejects.jsonl")]
    return load(f"{name}.jsonl"), rejects


def stop_in_the_second_batch(**options):
    with pytest.raises(InputError, match="ZeroDivisionError"):
        chinwag.filter("in.jsonl", filters=["drift", lambda c: bool(1 / (c.id - 200))], **options)


def test_the_same_command_finishes_after_a_kill(judged):
    victim = random.Random(0).randrange(BATCH, COUNT)
    Path("checks.py").write_text(STOPPER)
    Path(f"stop-{victim}").write_text(str(signal.SIGKILL.value))
    filters = "checks.py:stopper,drift"
    assert cli("filter", "in.jsonl", "-o", "kept.jsonl", "--filters", filters).returncode == -signal.SIGKILL
    assert not Path("kept.jsonl").exists()

    Path(f"stop-{victim}").unlink()
    chinwag.filter("in.jsonl", output="kept.jsonl", filters=filters)
    assert judged == list(range(victim // BATCH * BATCH, COUNT))
    assert {path.name for path in Path().iterdir()} == {"checks.py", "in.jsonl", "kept.jsonl", "kept.rejects.jsonl"}
    assert chinwag.filter("in.jsonl", output="whole.jsonl", filters="drift").accepted == COUNT // 2
    assert outcome("kept") == outcome("whole")


@pytest.mark.parametrize("output", ["kept.jsonl", None])
def test_only_an_edited_conversation_is_judged_again(judged, output):
    stop_in_the_second_batch(output=output)
    conversations = load("in.jsonl")
    conversations[1].seed["topic"] = "growing tomatoes"
    chinwag.write(conversations, "in.jsonl")
    judged.clear()
    assert chinwag.filter("in.jsonl", output=output, filters="drift").accepted == COUNT // 2 + 1
    assert judged == [1, *range(BATCH, COUNT)]


def test_another_threshold_is_judged_afresh():
    stop_in_the_second_batch(output="kept.jsonl")
    assert chinwag.filter("in.jsonl", output="kept.jsonl", filters="drift", thresholds={"drift": 1}).accepted == 0


def test_a_model_that_changed_in_place_is_asked_afresh(judged, monkeypatch):
    # The folder only gives the version: loading it would convert the model again.
    shutil.copytree(locate(MINILM).folder, "mine", copy_function=lambda _, copy: Path(copy).touch())
    monkeypatch.setattr("chinwag.models.encoders.locate", lambda name: locate(MINILM))
    options = {"output": "kept.jsonl", "models": {"embedder": str(Path("mine").resolve())}}
    stop_in_the_second_batch(**options)
    os.utime("mine/model.safetensors", (0, 0))
    judged.clear()
    chinwag.filter("in.jsonl", filters="drift", **options)
    assert judged == list(range(COUNT))


def test_a_run_that_judged_nothing_leaves_nothing():
    Path("in.jsonl").write_text("{broken\n")
    with pytest.raises(InputError, match="line 1"):
        chinwag.filter("in.jsonl", output="kept.jsonl", filters="drift")
    assert list(Path().iterdir()) == [Path("in.jsonl")]
