import csv
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chinwag
from benchmarks.slots import read_from_name
from chinwag import InputError
from chinwag.meaning import parse
from chinwag.reading.domain import BUILT_IN, Domain, Slot
from chinwag.reading.reader import Reader
from tests.conftest import CORPORA, needs_corpora

READER = Reader.load("e2e")


def findings(mr, text, reader=READER):
    return list(map(str, reader.findings(text, parse(mr))))


def test_hard_wordings_are_read_from_the_name_alone():
    """The sentences are model-written and model-labelled, and the domain was corrected against them."""
    with Path(__file__).with_name("hard_wordings.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 100
    assert [row["ref"] for row, right in zip(rows, read_from_name(rows), strict=True) if not right] == []


@pytest.mark.parametrize(
    ("mr", "text", "expected"),
    [
        ("priceRange[less than £20]", "Its price range is $20.", []),
        ("priceRange[less than £20]", "It is cheap.", []),
        ("priceRange[cheap]", "It is under £20.", ['wrong priceRange[cheap → less than £20]: "under £20"']),
        ("customer_rating[High]", "It has five stars.", []),
        ("customer rating[1 out of 5]", "It has an average customer rating of 1 out of 5.", []),
        ("area[riverside]", "It is not by the river.", ['missing area[riverside]: "not by the river"']),
        ("eatType[pub]", "It is not a very good pub.", []),
        ("eatType[pub]", "This restaurant is a pub.", []),
        ("familyFriendly[yes]", "It isn’t kid-friendly.", ['wrong familyFriendly[yes → no]: "n’t kid-friendly"']),
        ("name[Cotto]", "Cotto has charming garlic bread and priceless chili.", []),
        ("name[The Rice Boat]", "Near the river is The Rice Boat.", ['added area[riverside]: "Near the river"']),
        ("name[Fitzbillies], near[Crowne Plaza Hotel]", "Fitzbilies is by the Crown Plaza.", []),
        ("name[Low Price Pub], food[Thai]", "The Low Price Pub serves Thai food.", []),
        ("name[Zorba], near[Cheap Café]", "Zorba is open.", ["missing near[Cheap Café]"]),
        ("food[Korean]", "They serve kimchi.", ["missing food[Korean] (the domain has no words for this value)"]),
        (
            "eatType[pub]",
            "A pub and coffee shop.",
            ['added eatType[coffee shop]: "coffee shop" (the text gives two values)'],
        ),
    ],
)
def test_findings(mr, text, expected):
    assert findings(mr, text) == expected


@given(
    st.lists(
        st.sampled_from(
            [
                "not",
                "near",
                "The",
                "Ranch",
                "£",
                "20",
                "kids",
                "no",
                ",",
                "?",
                "n't",
                "É",
                "İ",
                "²",
                "'s",
                "high",
                "price",
                "or",
                "\u0301",
                "\0",
                "犬",
            ]
        ),
        max_size=9,
    ),
    st.sampled_from([" ", ""]),
)
def test_any_text_is_read_and_its_proof_is_its_own_words(words, space):
    text = space.join(words)
    for finding in READER.findings(text, parse("name[Zorba], familyFriendly[yes]")):
        assert finding.kind == "missing" or finding.words
        assert all(words and words in text for words in finding.words)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "has format 2"),
        ('"<adults>"]', '"(adults"]', r"domain.toml: the pattern '\(adults' is wrong"),
        ('"<adults>"]', '"<grown>"]', "no list called 'grown'"),
        ('"<adults>"]', '"adults?"]', "no words at all"),
        ('few = ["6..20"]', 'few = ["<few>"]', "names itself"),
        ("open = true", "opne = true", "unknown field `opne`"),
        ("[slots.food.values]", '[slots.food.values]\nfrench.says = ["crepes"]', "spells 'French' as 'french'"),
        ('borrows = ["name"]', 'borrows = ["title"]', "the slot 'title'"),
    ],
)
def test_a_mistake_in_a_domain_is_explained(old, new, message):
    path = Path(shutil.copytree(BUILT_IN / "e2e", "mine"), "domain.toml")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        Reader.load("mine")


@pytest.mark.parametrize("text", ["It is €6.50.", "It is 6.50€.", "It is 6.5 euros."])
def test_a_listed_price_is_read_with_its_sign_or_its_name(text):
    reader = Reader(Domain(1, {"price": Slot(copied=["€6.50", "$6.50"])}))
    assert [(it.kind, it.read) for it in reader.findings(text, parse("price[$6.50]"))] == [("wrong", "€6.50")]


def test_the_proof_for_a_list_is_only_what_is_new():
    reader = Reader(Domain(1, {"on": Slot(copied=["PC", "Mac", "Xbox"], separator=", ")}))
    assert findings("on[PC]", "For PC and Mac.", reader) == ['wrong on[PC → PC, Mac]: "Mac"']
    assert findings("on[PC, Xbox]", "For PC.", reader) == ["wrong on[PC, Xbox → PC]"]


def test_a_stored_domain_of_format_1_still_reads():
    reader = Reader.load(Path(__file__).parent / "stored" / "domain-v1")
    found = reader.findings(
        "Rex Lodge is in Oakfield and does not allow dogs.", parse("inform(name='Rex Lodge';dogs=yes)")
    )
    assert {(it.kind, it.slot, it.read) for it in found} == {("added", "town", "Oakfield"), ("wrong", "dogs", "no")}


@needs_corpora
def test_the_reader_agrees_with_the_crowd():
    path = CORPORA / "rankme_human_labels" / "votes.csv"
    faulty = {(row.mr, row.text) for row in chinwag.slots.check(path).rows}
    with path.open(encoding="utf-8") as file:
        votes = list(csv.DictReader(file))
    agreed = sum(
        ((row["mr"], row["ref"]) in faulty) == (2 * int(row["votes_ok"]) < int(row["raters"])) for row in votes
    )
    assert agreed / len(votes) >= 0.96
