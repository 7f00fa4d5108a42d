"""The examples on the pages about slots and generators, run on small corpora."""

import csv
from itertools import product
from pathlib import Path

from benchmarks.slots import cleaned, write
from chinwag.cli import app
from chinwag.meaning import parse
from tests.test_manual import blocks, commands
from tests.test_slots import ADDED, MISSING, RIGHT, WRONG, table


def run(words):
    assert not app(words, standalone_mode=False)


def games():
    for name, genre, year in product(("Moss", "Dune Run", "Ferry"), ("puzzle", "role-playing"), range(2001, 2009)):
        yield f"inform(name[{name}], genres[{genre}], year[{year}])", f"{name} is a {genre} game from {year}."
    yield "inform(name[Moss], year[2003])", "Moss is an RPG from 2003."
    yield "inform(name[Ferry])", ""
    # Too few wrong rows would all be left to review.
    for name, year in product(("Moss", "Dune Run", "Ferry"), range(2001, 2009)):
        yield f"inform(name[{name}], genres[puzzle])", f"{name} is a puzzle game from {year}."


def test_the_slots_page(capsys):
    write("train.csv", [RIGHT, ADDED, MISSING, WRONG])
    write("test.csv", [RIGHT])
    write("games.csv", games())
    *first, reviewed = commands("docs/slots.md")
    for words in first:
        run(words)
    assert "adults only" in Path("train.html").read_text("utf-8")
    [doubted] = table("clean.review.csv")
    with Path("clean.review.csv").open("w", newline="") as sheet:
        csv.writer(sheet).writerows([doubted, (doubted | {"decision": "drop"}).values()])
    with Path("games/domain.toml").open("a") as domain:
        domain.write(blocks("docs/slots.md", "toml")[0])
    run(reviewed)
    assert table("clean.csv")[48]["mr"] == "inform(name[Moss], genres[role-playing], year[2003])"

    Path("clean.review.csv").unlink()
    capsys.readouterr()
    exec(blocks("docs/slots.md", "python")[0], {})
    assert "read='French'" in capsys.readouterr().out
    assert len(table("clean.csv")) == 3


def test_the_written_domain():
    Path("domain.toml").write_text(blocks("docs/slots.md", "toml")[1])
    texts = ["Rex Lodge does not allow pets.", "At Rex Lodge, dogs are very welcome.", "Rex Lodge has no hot dogs."]
    meanings = ["name[Rex Lodge], dogs[no]", "name[Rex Lodge], dogs[yes]", "name[Rex Lodge]"]
    assert cleaned([("name[Rex Lodge]", text) for text in texts], domain=".")[0] == list(map(parse, meanings))


def test_the_generators_page(capsys):
    names = "Cotto Zizzi Aromi Strada Giraffe Clowns Cocum Wildwood Alimentum Fitzbillies".split()
    rows = [
        (f"name[{name}], food[{food}]", f"{name} serves {food} food.")
        for name in names
        for food in ("French", "Indian")
    ]
    write("trainset.csv", [*rows, (f"{rows[0][0]}, eatType[pub]", rows[0][1])])
    write("testset_w_refs.csv", [("name[Bibimbap House]", "Bibimbap House is open.")])
    for words in commands("docs/generators.md"):
        run([*words, "--epochs", "30"] if words[1] == "train" else words)
    assert Path("said.txt").read_text().startswith("Bibimbap House ")
    assert "bleu" in capsys.readouterr().out
