import os
import subprocess
import sys
from pathlib import Path

import pytest

import chinwag
import chinwag.models  # Switches telemetry off before any test imports a model library.
from chinwag import Conversation, Turn
from chinwag.generation.materials import DATA
from tests.private_data import tiny_model as tiny_model
from tests.scripted import plays_along
from tests.server import Server

CORPORA = Path(__file__).parents[2] / "shared" / "data"
EXAMPLES = DATA / "examples.jsonl"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = [sys.executable, "-m", "chinwag"]
NO_MODELS = "rules,seeded,duplicates"

needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="the public corpora are not beside the checkout")

# Two engines that each take every core slow each other badly, so the workers divide the cores.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) % workers :: workers] or cores)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        # The workers share it, so that each model is converted once.
        patch.setenv("CHINWAG_CACHE", str((base.parent if worker else base) / "cache"))
        for variable in ("OPENAI_API_KEY", "CHINWAG_API_KEY"):
            patch.delenv(variable, raising=False)
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHINWAG_LEDGER", str(tmp_path / "ledger" / "ledger.sqlite"))


@pytest.fixture
def server():
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def generate(server):
    """`chinwag.generate` against the scripted server, writing out.jsonl."""

    def generate(method="places", **options):
        defaults = {"base_url": server.url, "model": "fake", "output": "out.jsonl", "filters": NO_MODELS}
        return chinwag.generate(method, **defaults | options)

    return generate


def cli(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def load(path):
    return list(chinwag.read(path))


def talk(*texts, speakers=("Alice", "Bob"), **fields):
    return Conversation([Turn(speakers[i % len(speakers)], text) for i, text in enumerate(texts)], **fields)


def said(conversation):
    return [(turn.speaker, turn.text) for turn in conversation.turns]


def rejections(conversations, **options):
    """Each conversation's rejection, or None, from `chinwag.filter`."""
    for number, conversation in enumerate(conversations):
        conversation.id = conversation.id or str(number)
    chinwag.write(conversations, "in.jsonl")
    chinwag.filter("in.jsonl", rejects="rejects.jsonl", **options)
    found = {conversation.id: conversation.rejected for conversation in load("rejects.jsonl")}
    return [found.get(conversation.id) for conversation in conversations]


@pytest.fixture
def scripted(server, monkeypatch):
    """The server plays along with every method, and answers the questions that local models would."""
    monkeypatch.setattr("chinwag.generation.checks.has_extra", lambda extra: False)
    server.respond = plays_along
    return server
