"""A kill or a full disk leaves nothing that claims too much, and the same command then finishes."""

import math
import os
import random
import shutil
from pathlib import Path

import pytest

import chinwag
from chinwag import InputError
from chinwag.private import ledger
from tests.conftest import load
from tests.private_data import utterances, write_table
from tests.test_full_disk import room_for


@pytest.fixture
def run(tiny_model):
    write_table("logs.tsv", utterances(600))

    def run(epsilon=3, output="out.jsonl", steps=2, **options):
        options |= {"model": tiny_model, "steps": steps, "batch_size": 4}
        return chinwag.private.synthesize("logs.tsv", epsilon, 3, output, **options)

    return run


def states_during(work, monkeypatch, store):
    """A copy of the folder on either side of each rename: what a kill at that moment would leave."""
    states, replace = [], os.replace

    def watched(*paths):
        states.append(shutil.copytree(".", store / str(len(states))))
        replace(*paths)
        states.append(shutil.copytree(".", store / str(len(states))))

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", watched)
        work()
    return states


def test_a_killed_run_is_finished_by_the_same_command_for_no_more(run, monkeypatch, tmp_path_factory):
    states = states_during(lambda: run(steps=11), monkeypatch, tmp_path_factory.mktemp("states"))
    # From the first weights on, and before the run is marked as delivered.
    going = [state for state in states[:-1] if (state / "out.model/utterances.safetensors").exists()]
    for state in random.Random(0).sample(going, 2):
        for path in Path().iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(state, ".", dirs_exist_ok=True)
        run(steps=11)
        assert len(load("out.jsonl")) == 3
        assert Path("out.privacy.md").exists()
        assert [(it.runs, it.epsilon) for it in ledger.accounts()] == [(1, 3)]


def test_a_statement_never_stands_beside_another_models_utterances(run, monkeypatch, tmp_path_factory):
    run(math.inf)
    run(3, "safe.jsonl")
    with pytest.raises(OSError, match="no room"), room_for(3000):
        chinwag.private.sample("safe.model", 20, "out.jsonl")
    assert "NOT PRIVATE" in Path("out.privacy.md").read_text()

    store = tmp_path_factory.mktemp("states")
    for state in states_during(lambda: chinwag.private.sample("safe.model", 3, "out.jsonl"), monkeypatch, store):
        if (statement := state / "out.privacy.md").exists():
            is_exposed = load(state / "out.jsonl")[0].meta["privacy"] == "none"
            assert is_exposed == ("NOT PRIVATE" in statement.read_text())
    assert "ε = 3" in Path("out.privacy.md").read_text()
    with pytest.raises(InputError, match="already an input"):
        chinwag.private.sample("safe.model", 3, "logs.tsv")


def test_gaps_leaves_no_sheet_if_it_cannot_finish():
    write_table("train.tsv", utterances(20, ("SET_TIMER",)))
    write_table("asked.tsv", utterances(20))
    Path("gaps.html").mkdir()
    with pytest.raises(InputError, match="is a folder"):
        chinwag.private.gaps("asked.tsv", "train.tsv", "sheet.csv", report="gaps.html")
    assert not Path("sheet.csv").exists()
