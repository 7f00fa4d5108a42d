import json
from pathlib import Path

import pytest

from chinwag import InputError
from chinwag.formats.labelled import read_rows
from chinwag.meaning import Meaning, MeaningError, notation_of, parse
from tests.conftest import CORPORA, needs_corpora


@pytest.mark.parametrize(
    ("text", "act", "facts"),
    [
        ("name[Cotto], customer rating[5 out of 5]", "", [("name", "Cotto"), ("customer rating", "5 out of 5")]),
        (
            "ask(esrb[M (for Mature)], genres[a, b], year[])",
            "ask",
            [("esrb", "M (for Mature)"), ("genres", "a, b"), ("year", "")],
        ),
        (
            "?select(area='o'hara; east';area=west end;near)",
            "?select",
            [("area", "o'hara; east"), ("area", "west end"), ("near", "")],
        ),
        ("goodbye()", "goodbye", []),
        ("", "", []),
    ],
)
def test_notations_round_trip(text, act, facts):
    meaning = parse(text)
    assert (meaning.label, list(meaning.facts)) == (act, facts)
    assert notation_of(text).write(meaning) == text


def test_a_new_value_is_quoted_and_an_old_one_keeps_its_spelling():
    text = "inform(name='chow';food=thai)"
    changed = parse(text).with_facts([("name", "chow"), ("area", "nob hill")])
    assert notation_of(text).write(changed) == "inform(name='chow';area='nob hill')"
    assert changed == Meaning.of(changed.facts, "inform")


@pytest.mark.parametrize(
    ("text", "position", "problem"),
    [
        ("name[Cotto, food[Thai]", 4, "never closed"),
        ("name[Cotto] food[Thai]", 12, "expected ','"),
        ("name[Cotto], food", 17, "expected '\\['"),
        ("inform(name[Cotto]", 18, "expected '\\)'"),
        ("inform(name='chow;food=thai)", 12, "never closed"),
        pytest.param("a[b], " * 2000, 10_000, "limit", id="long"),
    ],
)
def test_a_malformed_meaning_is_placed(text, position, problem):
    with pytest.raises(MeaningError, match=problem) as caught:
        parse(text)
    assert caught.value.position == position


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'Title\n\nText;MR\nCotto is a pub.;"name[Cotto], eatType[pub]"\n'),
        ("a.txt", "name[Cotto], eatType[pub]\tCotto is a pub.\n"),
        ("a.json", '# Notice\n#\n[["name[Cotto], eatType[pub]", "Cotto is a pub.", "Cotto, pub"]]'),
        ("a.jsonl", json.dumps({"meaning_representation": "name[Cotto], eatType[pub]", "target": "Cotto is a pub."})),
        (
            "a.jsonl",
            json.dumps(
                {
                    "turns": [
                        {"speaker": "A", "text": "Hi"},
                        {"speaker": "B", "text": "Cotto is a pub.", "meaning": "name[Cotto], eatType[pub]"},
                    ]
                }
            ),
        ),
    ],
)
def test_every_layout_gives_the_same_row(name, content):
    Path(name).write_text(content)
    assert [(row.mr, row.text) for row in read_rows(name)] == [("name[Cotto], eatType[pub]", "Cotto is a pub.")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("mr,ref\nname[A],A.\nname[B,B.\n", r"a.csv, row 3: malformed meaning, character 5"),
        ("mr,ref\nname[A],A.\n,B.\n", r"row 3: the meaning \('mr'\) is missing"),
        ("mr\nname[A]\n", "no texts"),
        ("mr,ref\n", "no meanings"),
        pytest.param(f"mr,ref\nname[A],{'a ' * 10_001}\n", "row 2: the text is over the limit", id="long"),
    ],
)
def test_bad_corpora_are_explained(content, message):
    Path("a.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_rows("a.csv")


def test_an_empty_text_is_not_taken_from_another_column():
    Path("a.csv").write_text("mr,ref,text\nname[A],,note\nname[B],B.,other\n")
    assert [(row.text, row.others) for row in read_rows("a.csv")] == [("", {"text": "note"}), ("B.", {"text": "other"})]


@needs_corpora
@pytest.mark.parametrize(
    "name",
    ["e2e_original/devset.csv.gz", "viggo/test.csv", "rnnlg/restaurant/train.json.gz", "rnnlg/laptop/test.json.gz"],
)
def test_released_meanings_print_back_exactly(name):
    rows = read_rows(CORPORA / name)
    assert len(rows) > 1000
    assert [row.mr for row in rows if notation_of(row.mr).write(row.meaning) != row.mr] == []
