import json
from pathlib import Path

import pytest

import chinwag
from chinwag import InputError
from chinwag.formats.output import whole_file
from chinwag.formats.shards import read_shards, shard_files
from tests.conftest import cli, load, talk


@pytest.fixture
def shards():
    for name in ("b.jsonl.gz", "a.jsonl", "more/c.jsonl", "a.rejects.jsonl", ".cache/d.jsonl"):
        with whole_file(f"in/{name}") as file:
            file.write(json.dumps(talk("Is the shop open?", "Until nine.").to_dict()).encode())
    for name in ("README.md", "_SUCCESS", "a.jsonl.journal"):
        Path("in", name).write_text("not a shard")


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("in", ["a.jsonl", "b.jsonl.gz", "c.jsonl"]),
        ("in/*", ["a.jsonl", "b.jsonl.gz"]),
        ("in/**/*.jsonl", ["a.jsonl", "c.jsonl"]),
        ("in/*.rejects.jsonl", ["a.rejects.jsonl"]),
    ],
)
def test_which_files_are_shards(shards, given, names):
    assert [file.name for file in shard_files(given)] == names


def test_copies_in_other_shards_point_to_the_first(shards):
    assert cli("filter", "in/**", "-o", "out.jsonl", "--filters", "duplicates").returncode == 0
    [kept], rejects = load("out.jsonl"), load("out.rejects.jsonl")
    assert [reject.rejected.evidence["duplicate_of"] for reject in rejects] == [kept.id] * 2
    assert len({kept.id, *(reject.id for reject in rejects)}) == 3


def test_every_command_over_a_corpus_takes_shards(shards):
    assert list(chinwag.convert("in", "all.csv").values()) == [3]
    for figures in (
        chinwag.stats("in", reference="in/*", quick=True),
        chinwag.report("in", "a.html", reference="in/*", quick=True),
    ):
        assert (figures.conversations, figures.reference.conversations) == (3, 2)
    for command in (chinwag.convert, chinwag.report):
        with pytest.raises(InputError, match="already an input"):
            command("in", "in/a.jsonl")


def test_one_file_reads_as_it_does_alone():
    Path("chats[1].dat").write_text("speaker\ttext\nAlice\tHello.\nBob\tGood day.\n")
    assert list(read_shards("chats[1].dat", "tsv")) == list(chinwag.read("chats[1].dat", "tsv")) != []


def test_a_shard_is_never_the_output(shards):
    with pytest.raises(InputError, match="already an input"):
        chinwag.filter("in", output="in/a.jsonl", filters="rules")
    with pytest.raises(InputError, match="already an input"):
        chinwag.augment("in", strategy="last-turn", output="in/a.jsonl", overwrite=True, filters="rules")


def test_nothing_to_read():
    Path("empty").mkdir()
    for given, problem in (("empty", "holds no files"), ("*.csv", "matches no files"), ("x.csv", "does not exist")):
        with pytest.raises(InputError, match=problem):
            chinwag.filter(given)
