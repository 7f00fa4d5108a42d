"""The examples of docs/private.md and docs/privacy.md, with a tiny model."""

import csv
from functools import partial
from pathlib import Path

from typer.testing import CliRunner

import chinwag
from chinwag.cli import app
from tests.conftest import load
from tests.private_data import replay_noise, utterances, write_table
from tests.test_manual import blocks, commands


def test_the_examples_run(tiny_model, monkeypatch, capsys):
    replay_noise(monkeypatch)
    monkeypatch.setattr("chinwag.private.parser._LEAST_STEPS", 40)
    write_table("logs.tsv", utterances(600))
    write_table("parser-data.tsv", utterances(60, ("SET_TIMER", "PLAY_MUSIC")))
    write_table("held-out.tsv", utterances(20, seed=1))
    smaller = {
        "synthesize": ["--model", tiny_model, "--steps", "2", "-n", "30", "--seed", "0"],
        "audit": ["--model", tiny_model, "--epsilon", "0.5", "--canaries", "100"],
        "evaluate": ["--quick"],
    }
    for words in commands("docs/private.md") + commands("docs/privacy.md"):
        if words[1] == "adapt":
            with Path("sheet.csv").open() as file:
                rows = [(row["text"], row["guess"]) for row in csv.DictReader(file)]
            with Path("sheet.csv").open("w") as file:
                csv.writer(file).writerows([("text", "meaning"), *rows])
        done = CliRunner().invoke(app, words + smaller.get(words[1], []), catch_exceptions=False)
        assert done.exit_code == 0, done.output
    assert len(load("synthetic.jsonl")) == 30
    assert [(it.epsilon, it.cap) for it in chinwag.private.budget()] == [(3, 6)]

    synthesize = partial(chinwag.private.synthesize, model=tiny_model, steps=2, overwrite=True)
    monkeypatch.setattr(chinwag.private, "synthesize", lambda *it, **named: synthesize(*it, **named | {"n": 3}))
    exec("".join(blocks("docs/private.md", "python")), {"chinwag": chinwag})
    printed = capsys.readouterr().out
    assert "ε = 6" in printed
    assert printed.splitlines()[-1].startswith("[IN:")
