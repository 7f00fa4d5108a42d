import codecs
import json
from pathlib import Path

import pytest

import chinwag
from chinwag import Conversation, InputError, Turn
from chinwag.meaning import MeaningError, notation_of, parse
from chinwag.private.cues import cues_of, filled, stretches
from chinwag.private.intake import Intake, read_openly
from chinwag.private.trees import anonymised, from_linearised, functions, is_sound, linearised, tree_of, written
from tests.conftest import CORPORA, cli, needs_corpora

EXAMPLES = [
    ("walk to Mo's shop", "[IN:GO walk to [SL:GOAL [IN:FIND [SL:OWNER Mo ] 's shop ] ] ]"),
    ("ping me by noon", "[IN:PING ping [SL:WHO me ] [SL:WHEN by [IN:CLOCK noon ] ] ]"),
    ('add "tea" at 4 pm', '(Add (& (Title (?= "\\"tea\\"")) (At (PM 4L) 0.5)) (^(List (Of Item)) Empty) #(Tag "x"))'),
    ("a table in Leeds", "book(city[Leeds], outdoors[no])"),
    ("a table in Leeds", "book(city=Leeds;size=two)"),
    ("to İzmir", "[IN:GO to [SL:GOAL İzmir ] ]"),
    ("hello there", "greet"),
    ("hello there", None),
]


@pytest.mark.parametrize(("text", "meaning"), EXAMPLES)
def test_a_meaning_survives_being_split_into_shape_and_stretches(text, meaning):
    tree = tree_of(text, meaning)
    pieces = stretches(text, tree)
    assert len(pieces) == len(cues_of(tree.shape()))
    assert is_sound(tree.shape())
    assert written(*filled(tree.shape(), pieces)) == meaning
    assert from_linearised(linearised(tree)) == tree.shape()
    assert not any(word in linearised(tree) for word in ("Leeds", "Mo", "noon", "tea"))


@pytest.mark.parametrize("meaning", [meaning for _, meaning in EXAMPLES[:3]])
def test_nested_notations_print_as_they_were_written(meaning):
    assert notation_of(meaning).write(parse(meaning)) == meaning


@pytest.mark.parametrize(
    ("meaning", "problem"),
    [
        ("[IN:A [SL:B x ]", "never closed"),
        ("[IN:A ] ]", "never opened"),
        ("(a) (b)", "nothing after"),
        ('(a "b)', "string is malformed"),
        ("(a " * 200, "nested deeper"),
    ],
)
def test_a_malformed_tree_is_explained(meaning, problem):
    with pytest.raises(MeaningError, match=problem):
        parse(meaning)


def test_graphs_match_whatever_their_values_and_the_order_of_their_slots():
    first, second = tree_of("x y", "[IN:A [SL:B x ] [SL:C y ] ]"), tree_of("p q", "[IN:A [SL:C p ] [SL:B q ] ]")
    assert anonymised(first) == anonymised(second) != anonymised(tree_of("x", "[IN:A [SL:B x ] ]"))
    assert functions(tree_of("x", '(F (?= "x") (^(List T) G))')) == ["F", "?=", "List", "T", "G"]


def units(files, *arguments, **options):
    found = Intake(files, *arguments, **options).units()
    return [(kind, [(record.text, written(*record)) for record in unit]) for (kind, _), unit in found.items()]


def test_a_table_as_a_spreadsheet_saves_it():
    table = (
        'Export;;\r\n\r\nWho;Query;Intent;Slots\r\n7;"tea; hot";order;"{""drink"": ""tea""}"\r\n;;;\r\n7;olé;cheer;\r\n'
    )
    expected = [("user", [("tea; hot", "order(drink[tea])"), ("olé", "cheer()")])]
    for mark, encoding in ((codecs.BOM_UTF8, "utf-8"), (b"", "utf-16")):
        Path("a.csv").write_bytes(mark + table.encode(encoding))
        assert units("a.csv", columns={"user_id": "who"}) == expected
    Path("a.csv").write_bytes(table.encode("cp1252"))
    assert units("a.csv", columns={"user_id": "who"}, encoding="cp1252") == expected


@pytest.mark.parametrize(
    ("name", "to", "format"),
    [
        *[(name, None, None) for name in ("a.jsonl", "a.json", "a.csv", "a.parquet")],
        ("a.jsonl.gz", "messages", None),
        ("a.jsonl", "sharegpt", None),
        ("a.txt", None, "transcript"),
    ],
)
def test_only_the_users_turns_of_a_conversation_are_taken(name, to, format):
    turns = [Turn("user", "hi"), Turn("assistant", "hello"), Turn("user", "bye"), Turn("assistant", "so long")]
    chinwag.write([Conversation(turns), Conversation(turns[2:])], name, to)
    assert units(name, format=format) == [("dialogue", [("hi", None), ("bye", None)]), ("dialogue", [("bye", None)])]


def test_each_json_record_goes_by_its_own_ids():
    chat = {"messages": [{"role": "user", "content": "c"}], "metadata": {"user_id": 1}}
    rows = [{"text": "a", "user_id": 1}, {"text": "b", "session_id": 1}, chat, {"text": "d"}, {"turns": [3]}]
    Path("a.json").write_text("{cut off\n" + "\n".join(map(json.dumps, rows)))
    assert [(kind, len(unit)) for kind, unit in units("a.json")] == [("user", 2), ("dialogue", 1), ("record", 1)]
    assert [kind for kind, _ in units("a.json", "user")] == ["user"]


def test_one_person_is_one_unit_however_the_id_is_given():
    rows = [{"user": {"id": 7, "seen": n}} for n in range(2)] + [{"user_id": None, "metadata": {"user_id": "7"}}]
    Path("a.jsonl").write_text("\n".join(json.dumps(row | {"text": "hi"}) for row in rows))
    assert [(kind, len(unit)) for kind, unit in units("a.jsonl")] == [("user", 3)]


def test_a_tokenised_copy_of_smcalflow_reads_as_the_release():
    row = {"user_turn_1": "Do n't move Kim 's tea .", "tgt": '(Keep (Path " output ") (Title " Kim \'s tea "))'}
    Path("a.jsonl").write_text(json.dumps(row))
    [(text, tree)] = read_openly("a.jsonl")
    assert (text, written(text, tree)) == ("Don't move Kim's tea.", '(Keep (Path "output") (Title "Kim\'s tea"))')
    assert "Kim" not in linearised(tree)


def test_written_meanings_read_back_from_a_table():
    chinwag.write([Conversation([Turn("user", text, meaning=meaning)]) for text, meaning in EXAMPLES], "a.csv")
    assert [(record.text, written(*record)) for record in read_openly("a.csv")] == EXAMPLES


def test_errors_name_the_cause_and_quote_no_row():
    Path("a.csv").write_text("zebrafish,x\nzebrafish,y\n")
    Path("b.csv").write_text("text\nzebrafish\n")
    Path("c.csv").write_text("text,user_id\nzebrafish,1\n")
    Path("e.json").write_text('[\n{"text": "zebrafish"}\n')
    Path("d.txt").write_text("zebrafish\n")
    for files, options, problem in (
        ("a.csv", {}, "no header row"),
        ("b.csv", {"unit": "user"}, "no user_id column"),
        (["b.csv", "c.csv"], {}, "same ids"),
        (["b.csv", "./b.csv"], {}, "named twice"),
        ("e.json", {}, "damaged as a whole"),
        ("d.txt", {"format": "transcript"}, "damaged as a whole"),
    ):
        with pytest.raises(InputError, match=problem) as caught:
            units(files, **options)
        assert "zebra" not in str(caught.value)


def test_validate_lists_the_bad_rows():
    Path("a.tsv").write_text('utterance\tparse\n"quoted" fine\tx\nbad\t[IN:A bad\nother\t[IN:A words ]\n')
    done = cli("private", "validate", "a.tsv")
    assert "not private" in done.stderr
    assert [line[:14] for line in done.stdout.splitlines()] == ["a.tsv, line 3:", "a.tsv, line 4:", "1 usable utter"]


@needs_corpora
@pytest.mark.parametrize(
    ("pattern", "records", "found"),
    [
        ("smcalflow/*.zip", 13_496, {"dialogue": 3484}),
        ("smcalflow_train_sample/hard*", 4924, None),
        ("topv2/timer_eval.tsv", 1616, {"record": 1616}),
        ("snips/*PlayMusic*", 1999, {"record": 1999}),
        ("clinc150/*.gz", 23_700, {"record": 23_700}),
    ],
)
def test_the_corpora_as_released(pattern, records, found):
    result = chinwag.private.validate(sorted(CORPORA.glob(pattern)))
    assert result.records == records
    assert result.units == found if found else list(result.units) == ["dialogue"]


@pytest.mark.parametrize("name", ["Customer", "E-mail address", "Phone", "End User ID", "PatientId"])
def test_a_column_that_may_name_people_is_never_passed_over(name):
    Path("a.csv").write_text(f"{name},Session ID,Message\nann,1,hi\nann,2,ho\n")
    with pytest.raises(InputError, match=f"'{name}' tell people apart.*--unit dialogue"):
        chinwag.private.synthesize("a.csv", 3, 5, "out.jsonl")
    assert chinwag.private.budget() == []
    assert chinwag.private.validate("a.csv", columns={"user_id": name}).units == {"user": 1}
    assert chinwag.private.validate("a.csv", unit="dialogue").units == {"dialogue": 2}
    assert chinwag.private.validate("a.csv", columns={"text": name}).units == {"dialogue": 2}
