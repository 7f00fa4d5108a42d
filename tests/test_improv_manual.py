"""The examples of the two pages, as they stand there, but for the addresses of servers."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import chinwag
from chinwag.cli import app
from tests.conftest import load, talk
from tests.server import completion
from tests.test_manual import blocks, commands

SAD = "i am sad", "me too. i wanna hug u"


@pytest.fixture(autouse=True)
def _files():
    chinwag.write([talk(*SAD), talk(SAD[0], "me too")], "chats.jsonl")
    Path("forum.csv").write_text("id,reply_to,text\n1,,do you like cats\n2,1,yes. they are my world\n")
    Path("pairs.jsonl").write_text('{"query": "do you like cats", "second": "my kitten sleeps on me"}\n')
    Path("judged.csv").write_text("query,second,label\ni am sad,cheer up,1\ni am sad,the bus is red,0\n")


def run(words):
    result = CliRunner().invoke(app, words, input=f"{SAD[0]}\n", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_examples_of_building_run():
    for words in commands("docs/improv.md"):
        run(words)
    assert json.loads(Path("scored.jsonl").read_text())["score"] > 0.5
    names = {}
    exec(*blocks("docs/improv.md", "python"), names)
    assert (names["built"].triples, names["built"].labelled) == (1, 2)


def test_the_examples_of_replying_run(server, monkeypatch, capsys):
    """`serve` runs in test_improv_use.py."""
    chinwag.improv.build("chats.jsonl", "INDEX")
    monkeypatch.setenv("MY_KEY", "sk-mine")
    server.respond = lambda number, body: completion("Being sad is hard.")
    for words in commands("docs/improv-use.md"):
        if words[1] in ("reply", "chat"):
            elsewhere = ["--model-url", server.url] if "--model" in words else []
            second = "Being sad is hard." if elsewhere else "i wanna hug u"
            assert run([*words, *elsewhere, "--eagerness", "5"]) == f"me too. {second}\n"
        elif words[1] == "lengthen":
            run(words)
    assert load("longer.jsonl")[1].turns[1].text == SAD[1]
    exec(blocks("docs/improv-use.md", "python")[0], {})
    assert capsys.readouterr().out == f"{SAD[1]}\n"
