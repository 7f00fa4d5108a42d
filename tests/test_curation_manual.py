"""The examples on the pages about formats, filters and measures."""

import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import chinwag
from chinwag.cli import app
from tests.conftest import EXAMPLES, load
from tests.server import completion
from tests.test_manual import ROOT, blocks, commands


@pytest.fixture(autouse=True)
def _inputs(monkeypatch):
    # As in the base install. The models have their own tests.
    monkeypatch.setattr("chinwag.errors.find_spec", lambda name: None)
    for name in ("chats.jsonl", "corpus.jsonl", "human.jsonl"):
        chinwag.write(load(EXAMPLES), name)


def run(words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_formats():
    examples = [example for example in load(EXAMPLES) if "Bob" in example.speakers]
    chinwag.write(examples, "chats.jsonl")
    [convert] = commands("docs/formats.md")
    run(convert)
    parts = [load(path) for path in Path().glob("*.*.jsonl")]
    assert (len(parts), sum(map(len, parts))) == (3, len(examples))

    [record] = blocks("docs/formats.md", "json")
    Path("record.json").write_text(record)
    assert [conversation.to_dict() for conversation in load("record.json")] == [json.loads(record)]


def test_filters(server):
    plain, judged = commands("docs/filters.md")
    run(plain)
    assert load("kept.jsonl") == load("corpus.jsonl")
    server.respond = lambda number, body: completion("Reason: it promises one.\nScore: 1")
    run([server.url if word == "URL" else word for word in judged])
    assert [reject.rejected.filter for reject in load("kept.rejects.jsonl")] == ["judge"] * len(load("corpus.jsonl"))


def test_measures():
    stats, report = commands("docs/metrics.md")
    assert re.search(r"Vocabulary overlap +100.0%", run(stats))
    run(report)
    assert "human.jsonl (reference)" in Path("report.html").read_text("utf-8")

    rows = re.findall(r"(?m)^\|[^|]*\|([^|]*)\|", (ROOT / "docs/metrics.md").read_text("utf-8"))
    assert set(re.findall(r"`([a-z]\w+)`", "".join(rows))) < json.loads(run([*stats, "--json"])).keys()
