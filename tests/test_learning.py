import random
import shutil
from pathlib import Path

import pytest

import chinwag
from benchmarks.slots import cleaned, write
from chinwag import InputError
from chinwag.meaning import Meaning, parse
from chinwag.meaning.notations import RNNLG
from tests.conftest import CORPORA, cli, needs_corpora

NAMES = [
    f"{first} {last}" for first in ("Rex", "Alder", "Heron", "Birch", "Otter") for last in ("Lodge", "Farm", "Hall")
]
WORDINGS = {
    "town": {town: [f"is in {town}", f"lies in {town}"] for town in ("Oakfield", "Marlow", "Denby")},
    "beds": {str(count): [f"has {count} beds", f"sleeps {count} guests"] for count in range(10, 40, 2)},
    "dogs": {"yes": ["does allow dogs", "welcomes pets"], "no": ["does not allow dogs", "bans pets"]},
    "breakfast": {"yes": ["feeds you in the morning"], "no": ["serves no meals"]},
}


def lodgings(count, noise):
    """Each text with its true meaning and the one it was given."""
    rng = random.Random(0)
    for _ in range(count):
        slots = sorted(rng.sample(list(WORDINGS), 2), key=list(WORDINGS).index)
        facts = [("name", rng.choice(NAMES)), *((slot, rng.choice(list(WORDINGS[slot]))) for slot in slots)]
        text = f"{facts[0][1]} {' and '.join(rng.choice(WORDINGS[slot][value]) for slot, value in facts[1:])}."
        given = list(facts)
        if rng.random() < noise / 2:
            given.pop(rng.randrange(3))
        elif rng.random() < noise / 2:
            slot = rng.choice([slot for slot in WORDINGS if slot not in slots])
            given.append((slot, rng.choice(list(WORDINGS[slot]))))
        yield RNNLG.write(Meaning.of(given, "inform")), text, Meaning.of(facts, "inform")


@pytest.fixture(scope="module")
def domain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    chinwag.slots.learn(write(folder / "noisy.csv", [row[:2] for row in lodgings(800, 0.3)]), folder / "domain")
    return folder / "domain"


def test_the_noise_it_learned_from_is_found(domain):
    rows = list(lodgings(800, 0.3))
    meanings, _ = cleaned([row[:2] for row in rows], domain=domain)
    assert sum(parse(mr) != true for mr, _, true in rows) > 180
    assert sum(ours != true for ours, (_, _, true) in zip(meanings, rows, strict=True)) <= 10


@pytest.mark.parametrize(
    ("mr", "text", "corrected"),
    [
        ("inform(name='Dogs Welcome Inn')", "Dogs Welcome Inn has 77 beds.", "inform(name='Dogs Welcome Inn';beds=77)"),
        (
            "inform(town=Denby)",
            "Quillon Manor is in Denby and bans pets.",
            "inform(name='Quillon Manor';town=Denby;dogs=no)",
        ),
        (
            "inform(name='Rex Hall';town=Zennor;beds=99)",
            "Rex Hall lies in Zennor.",
            "inform(name='Rex Hall';town=Zennor)",
        ),
    ],
)
def test_values_it_never_saw(domain, mr, text, corrected):
    assert cleaned([(mr, text)], domain=domain) == ([parse(corrected)], 0)


def test_a_person_can_teach_it_a_wording(domain):
    row = [("inform(name='Rex Hall')", "Rex Hall is never hound heaven.")]
    assert cleaned(row, domain=domain)[0] == [parse(row[0][0])]
    path = Path(shutil.copytree(domain, "mine"), "domain.toml")
    path.write_text(
        path.read_text().replace("[slots.dogs.values.yes]", '[slots.dogs.values.yes]\nsays = ["hound heaven"]')
    )
    assert cleaned(row, domain="mine")[0] == [parse("inform(name='Rex Hall';dogs=no)")]


def test_a_clean_corpus_is_not_corrected_with_the_readers_own_mistakes(domain):
    misread = ("inform(name='Rex Hall';dogs=no)", "Rex Hall is for humans only.")
    write("in.csv", [misread, *(row[:2] for row in lodgings(99, 0))])
    said = cli("slots", "clean", "in.csv", "-o", "out.csv", "--domain", domain).stderr
    assert "Corrected 0 of 100" in said
    assert "own mistakes" in said
    assert misread[1] in Path("out.review.csv").read_text()
    cues = Path(shutil.copytree(domain, "trusted"), "cues.toml")
    cues.write_text(cues.read_text().replace("mistakes = 0.05", "mistakes = 0"))
    assert chinwag.slots.clean("in.csv", domain="trusted").fixed == 1


def test_a_domain_learned_from_few_texts_is_trusted_less(domain):
    chinwag.slots.learn(write("few.csv", [row[:2] for row in lodgings(60, 0)]), "few")
    rows = [("inform(name='Rex Hall')", "Rex Hall is in Denby.")] * 6 + [row[:2] for row in lodgings(54, 0)]
    assert [cleaned(rows, domain=it)[1] for it in (domain, "few")] == [0, 6]


def test_a_number_with_another_unit_is_doubted_not_deleted():
    sizes = [8, 16, 32, 64] * 10
    chinwag.slots.learn(write("in.csv", [(f"disk[{size} gb]", f"It holds {size} gb.") for size in sizes]), "disks")
    assert cleaned([("disk[16 gb]", "It holds 16 gigs.")], domain="disks") == ([parse("disk[16 gb]")], 1)
    assert cleaned([("disk[16 gb]", "It holds a lot.")], domain="disks") == ([parse("")], 0)


def test_a_large_corpus_is_sampled_without_losing_its_rare_values(monkeypatch):
    monkeypatch.setattr("chinwag.reading.fitting.MOST_TEXTS", 20)
    rare = [(f"inform(name='{name}';dogs=ask)", f"{name} decides case by case.") for name in NAMES[:8]]
    chinwag.slots.learn(write("in.csv", [row[:2] for row in lodgings(1500, 0)] + rare), "domain")
    row = ("inform(name='Otter Hall')", "Otter Hall decides case by case.")
    assert cleaned([row], domain="domain")[0] == [parse("inform(name='Otter Hall';dogs=ask)")]


def test_a_domain_is_never_replaced_and_a_refusal_leaves_nothing(domain):
    with pytest.raises(InputError, match="already holds a domain"):
        chinwag.slots.learn(domain.parent / "noisy.csv", domain)
    result = cli("slots", "learn", write("few.csv", [row[:2] for row in lodgings(5, 0)]), "-o", "new")
    assert (result.returncode, "at least 20" in result.stderr) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["few.csv"]


@needs_corpora
def test_a_learned_reader_leaves_a_real_test_set_mostly_alone():
    chinwag.slots.learn(CORPORA / "rnnlg/hotel/train.json.gz", "hotel")
    result = chinwag.slots.clean(CORPORA / "rnnlg/hotel/test.json.gz", domain="hotel")
    assert result.fixed == 0 < result.doubtful <= 0.05 * result.after.references
