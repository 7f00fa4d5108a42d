import csv
import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest

import chinwag
from benchmarks.slots import write
from chinwag import Conversation, InputError, Turn
from tests.conftest import cli, load, rejections

RIGHT = ("name[Cotto], eatType[pub]", "Cotto is a pub.")
ADDED = ("name[Cotto], area[riverside]", "Cotto serves French food by the river.")
MISSING = ("name[Zizzi], food[Indian], near[Ranch]", "Zizzi is near Ranch.")
WRONG = ("name[Aromi], familyFriendly[yes]", "Aromi is for adults only.")
DOUBTFUL = ("name[Strada], eatType[pub], food[French]", "Strada is a pub and a coffee shop.")


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def mark(path, *decisions):
    rows = [row | {"decision": decision} for row, decision in zip(table(path), decisions, strict=True)]
    with Path(path).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(reversed(rows))


@pytest.fixture
def corpus():
    return write("in.csv", [RIGHT, ADDED, MISSING, WRONG])


def test_check_counts_by_slot_and_by_row(corpus):
    result = json.loads(cli("slots", "check", corpus, "--json", "-o", "found.csv").stdout)
    assert [result[key] for key in ("added", "missing", "wrong", "slots")] == [1, 1, 1, 9]
    assert result["ser"] == pytest.approx(100 * 3 / 9)
    assert result["by_slot"]["food"] == {"ser": 200, "added": 1, "missing": 1, "wrong": 0, "slots": 1}
    assert result["rows"][0]["findings"][0]["spans"] == [[13, 19]]
    assert [(row["where"], row["kind"], row["words"]) for row in table("found.csv")] == [
        ("row 3", "added", "French"),
        ("row 4", "missing", ""),
        ("row 5", "wrong", "adults only"),
    ]


def test_outputs_are_checked_against_distinct_meanings():
    write("in.csv", [RIGHT, RIGHT, MISSING])
    Path("out.txt").write_text("Cotto is a pub.\n\n")
    checked = chinwag.slots.check("in.csv", outputs="out.txt")
    assert (checked.texts, checked.missing, checked.slots) == (2, 3, 5)
    Path("out.txt").write_text("Cotto is a pub.\n")
    with pytest.raises(InputError, match="1 lines, for 2 distinct meanings in 3 rows"):
        chinwag.slots.check("in.csv", outputs="out.txt")


@pytest.mark.parametrize(
    ("fix", "meanings"),
    [
        (
            "both",
            [
                "name[Cotto], food[French], area[riverside]",
                "name[Zizzi], near[Ranch]",
                "name[Aromi], familyFriendly[no]",
            ],
        ),
        ("added", ["name[Cotto], food[French], area[riverside]", MISSING[0], f"{WRONG[0]}, familyFriendly[no]"]),
        ("missing", [ADDED[0], "name[Zizzi], near[Ranch]", "name[Aromi], familyFriendly[no]"]),
    ],
)
def test_clean_corrects_meanings_and_its_summary_is_what_check_finds(corpus, fix, meanings):
    summary = json.loads(cli("slots", "clean", corpus, "-o", "out.csv", "--fix", fix, "--json").stdout)
    rows = table("out.csv")
    assert list(rows[0]) == ["mr", "ref", "fixed", "orig_mr"]
    assert [row["mr"] for row in rows] == [RIGHT[0], *meanings]
    assert [(row["orig_mr"], row["ref"]) for row in rows] == [RIGHT, ADDED, MISSING, WRONG]
    assert all(row["fixed"] == str(int(row["mr"] != row["orig_mr"])) for row in rows)
    assert summary["before"]["ser"] == chinwag.slots.check(corpus).ser
    assert summary["after"]["ser"] == chinwag.slots.check("out.csv").ser


def test_other_columns_survive_and_formulas_stay_text():
    Path("in.csv").write_text('id,MR,text,note\n007,"name[Cotto], food[Indian]",=Cotto,"a\nb"\n8,name[Zizzi],Hello,\n')
    chinwag.slots.clean("in.csv", "out.csv")
    first = {"mr": "name[Cotto]", "ref": "'=Cotto", "fixed": "1", "orig_mr": "name[Cotto], food[Indian]"}
    assert table("out.csv")[0] == first | {"id": "007", "note": "a\nb"}
    chinwag.slots.clean("out.csv", "again.csv")
    assert table("again.csv") == table("out.csv")


def test_a_column_with_one_of_our_names_is_kept():
    Path("in.csv").write_text("mr,ref,Fixed\nname[Cotto],Cotto,in May\n")
    chinwag.slots.clean("in.csv", "out.csv")
    assert [(row["fixed"], row["input_Fixed"]) for row in table("out.csv")] == [("0", "in May")]


def test_parquet_keeps_types_and_can_be_cleaned_again():
    first = {"mr": WRONG[0], "ref": WRONG[1], "n": 7, "ok": True, "score": 0.5, "tags": ["a"], "big": 2**63}
    Path("in.json").write_text(json.dumps([first, {"mr": RIGHT[0], "ref": f"={RIGHT[1]}"}]))
    chinwag.slots.clean("in.json", "out.parquet")
    rows = pyarrow.parquet.read_table("out.parquet").to_pylist()
    corrected = {"mr": "name[Aromi], familyFriendly[no]", "fixed": 1, "orig_mr": WRONG[0]}
    assert rows[0] == first | corrected | {"tags": '["a"]', "big": str(2**63)}
    assert (rows[1]["ref"], rows[1]["n"], rows[1]["tags"]) == (f"={RIGHT[1]}", None, None)
    chinwag.slots.clean("out.parquet", "again.parquet")
    assert pyarrow.parquet.read_table("again.parquet").to_pylist() == rows
    chinwag.slots.check("out.parquet", "none.parquet")
    assert pyarrow.parquet.read_table("none.parquet").num_rows == 0


def test_an_act_without_slots_is_filled_in_the_corpus_s_notation():
    cleaned = chinwag.slots.clean(write("in.csv", [("inform()", "A pub."), ("inform(name[Cotto])", "Cotto.")]))
    assert cleaned.rows[0].mr == "inform(eatType[pub])"


def test_nested_meanings_are_checked_or_refused_but_never_rewritten():
    text = "call Cotto by the river"
    write("top.csv", [("[IN:CALL call [SL:WHOM [IN:FIND [SL:name Cotto ] ] ] by the river ]", text)])
    checked = chinwag.slots.check("top.csv")
    assert (checked.slots, checked.missing, checked.added) == (1, 0, 1)
    with pytest.raises(InputError, match="TOP brackets"):
        chinwag.slots.clean("top.csv")
    with pytest.raises(InputError, match="row 2: this is Lispress"):
        chinwag.slots.clean(write("lisp.csv", [('(Call (Find "Cotto"))', text)]))


def test_an_empty_text_does_not_empty_its_meaning():
    write("in.csv", [RIGHT, (ADDED[0], "")])
    assert chinwag.slots.clean("in.csv", "out.csv").rows[1].mr == ADDED[0]
    assert [row["why"] for row in table("out.review.csv")] == ["the text is empty"]
    assert Path("out.review.csv").read_text("utf-8").startswith("\ufeff")
    mark("out.review.csv", "accept")
    with pytest.raises(InputError, match="no 'suggested_mr' to accept"):
        chinwag.slots.clean("in.csv", "out.csv", reviewed="out.review.csv")


def test_records_stay_records():
    turns = [Turn("A", "Where?"), Turn("B", MISSING[1], meaning=MISSING[0])]
    chinwag.write([Conversation(turns, "c1", meta={"kept": True})], "in.jsonl")
    chinwag.slots.clean("in.jsonl", "out.jsonl")
    (record,) = load("out.jsonl")
    assert (record.meta, record.turns[0]) == ({"kept": True}, turns[0])
    assert (record.turns[1].meaning, record.turns[1].extra) == (
        "name[Zizzi], near[Ranch]",
        {"orig_meaning": MISSING[0]},
    )


def test_overlap_is_judged_on_corrected_meanings_without_names(corpus):
    write("test.csv", [("name[Strada], near[Avalon], food[Chinese]", "Strada is near Avalon.")])
    Path("mrs.txt").write_text("eatType[pub], name[Giraffe]\n")
    cleaned = chinwag.slots.clean(corpus, exclude=["test.csv", "mrs.txt"])
    assert ([row.text for row in cleaned.rows], cleaned.overlapping) == ([ADDED[1], WRONG[1]], 2)


def test_doubtful_rows_wait_for_decisions():
    doubtful = [(DOUBTFUL[0], DOUBTFUL[1] + "!" * count) for count in range(5)]
    write("in.csv", doubtful)
    assert chinwag.slots.clean("in.csv", "out.csv").doubtful == 5
    assert {row["mr"] for row in table("out.csv")} == {DOUBTFUL[0]}
    mark("out.review.csv", "Accept", "keep", "drop", "name[Strada], eatType[pub]", "")
    marked = Path("out.review.csv").read_bytes()
    with pytest.raises(InputError, match="holds your decisions"):
        chinwag.slots.clean("in.csv", "out.csv")
    cleaned = chinwag.slots.clean("in.csv", "out.csv", reviewed="out.review.csv")
    suggested = "name[Strada], eatType[pub], eatType[coffee shop]"
    assert [set(row.meaning.facts) for row in cleaned.rows] == [
        set(chinwag.meaning.parse(mr).facts)
        for mr in (suggested, DOUBTFUL[0], "name[Strada], eatType[pub]", DOUBTFUL[0])
    ]
    assert (cleaned.reviewed, cleaned.dropped, cleaned.doubtful) == (4, 1, 1)
    assert Path("out.review.csv").read_bytes() == marked


def test_a_decision_that_cannot_be_applied_stops_the_run(corpus):
    chinwag.slots.clean(write("other.csv", [DOUBTFUL]), review="sheet.csv")
    mark("sheet.csv", "maybe")
    with pytest.raises(InputError, match="row 2: a decision is accept, keep, drop or a meaning"):
        chinwag.slots.clean("other.csv", "out.csv", reviewed="sheet.csv")
    with pytest.raises(InputError, match="row 2: the corpus has no row"):
        chinwag.slots.clean(corpus, "out.csv", reviewed="sheet.csv")
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.csv", "-o", "in.csv"], "already an input"),
        (["in.csv", "-o", "out.xlsx"], "Name a .csv"),
        (["in.csv", "-o", "out.txt"], "Name a .csv"),
        (["in.csv", "-o", "out.csv", "--domain", "nowhere"], "neither a built-in domain"),
        (["games.csv", "-o", "out.csv"], "slots learn"),
    ],
)
def test_bad_usage_writes_nothing(corpus, arguments, message):
    write("games.csv", [("inform(name[Doom], genre[shooter])", "Doom is a shooter.")] * 30)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli("slots", "clean", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_report_marks_the_words_and_keeps_text_as_text():
    write("in.csv", [(WRONG[0], f"<script>alert(1)</script> {WRONG[1]}")])
    chinwag.slots.clean("in.csv", report="page.html")
    page = Path("page.html").read_text("utf-8")
    assert '<mark class="wrong" title="familyFriendly">adults only</mark>' in page
    assert "&lt;script&gt;" in page and "<script" not in page


def test_a_corpus_shared_among_processes_keeps_its_order():
    write("in.csv", [RIGHT, ADDED, MISSING] * 4000)
    assert cli("slots", "clean", "in.csv", "-o", "out.csv").returncode == 0
    assert [row["fixed"] for row in table("out.csv")] == ["0", "1", "1"] * 4000


def test_checking_and_cleaning_load_nothing_heavy(corpus):
    code = "import sys, chinwag.slots as s; s.check('in.csv'); s.clean('in.csv', 'out.csv'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"torch", "sklearn", "scipy", "pyarrow", "tomli_w"}.isdisjoint(loaded)


def test_the_filter_rejects_sure_findings_only():
    pairs = [
        RIGHT,
        WRONG,
        (DOUBTFUL[0].removesuffix(", food[French]"), DOUBTFUL[1]),
        ("name[", "Cotto."),
        (None, "Hi."),
    ]
    utterances = [Conversation([Turn("A", text, meaning=mr)]) for mr, text in pairs]
    right, wrong, doubtful, malformed, plain = rejections(utterances, filters="none", domain="e2e")
    assert (right, doubtful, plain) == (None, None, None)
    assert (wrong.filter, wrong.reason) == ("slot-accuracy", 'wrong familyFriendly[yes → no]: "adults only"')
    assert "malformed meaning" in malformed.reason


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_work_that_is_shared_between_processes_keeps_its_order():
    program = (
        "import os; os.sched_getaffinity = lambda _: {0, 1}\n"
        "from chinwag.slots.sharing import shared_map\n"
        "done = shared_map(lambda n: (n, os.getpid()), range(10_000))\n"
        "print([n for n, _ in done] == list(range(10_000)), len({pid for _, pid in done}))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True 2\n"
