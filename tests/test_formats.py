import gzip
import json
import random
import zipfile
from pathlib import Path

import pytest

import chinwag
from chinwag import Conversation, InputError, Turn
from chinwag.formats import source
from tests.conftest import cli, load, said, talk

RECORD = {
    "id": "a1",
    "turns": [
        {"speaker": "Alice", "text": '=SUM(1), "really"?\n\n| Bob: yes', "labels": {"act": "question"}, "odd": [1]},
        {"speaker": "NA", "text": "Café\tà 5 €", "meaning": "name[Cotto]"},
    ],
    "seed": {"topic": "eating out"},
    "meta": {"method": "places"},
    "mine": {"kept": None},
    "rejected": {"filter": "turns", "reason": "short", "turns": [1]},
}
TOOL_CHAT = {
    "id": "t",
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Rain?"},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"id": "call_1", "type": "function", "function": {"name": "sky", "arguments": '{"at": 1}'}}],
        },
        {"role": "tool", "content": "dry", "tool_call_id": "call_1"},
        {"role": "assistant", "content": "No."},
    ],
    "tools": [{"type": "function", "function": {"name": "sky"}}],
}


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.tsv", "a.parquet", "a.jsonl.gz", "a.csv.zip"])
def test_lossless_round_trips(name):
    records = [RECORD, RECORD, {"id": 7, "turns": [], "seed": 42}]
    chinwag.write(map(Conversation.from_dict, records), name)
    assert [conversation.to_dict() for conversation in load(name)] == records


def test_formulas_stay_text():
    chinwag.write([talk("=1+1", "@home", speakers=("-A", "B"))], "a.csv")
    assert ",'-A,'=1+1," in Path("a.csv").read_text()


@pytest.mark.parametrize("format", ["transcript", "parlai"])
def test_text_formats_keep_the_words(format):
    conversations = [Conversation.from_dict(RECORD), talk("One.", "Two.", "Three.")]
    chinwag.write(conversations, "a.txt", format)
    assert [[t.text for t in c.turns] for c in load("a.txt")] == [[t.text for t in c.turns] for c in conversations]


def test_parlai_keeps_personas_with_their_side():
    chinwag.write([talk("Hi.", "Yo.", seed={"personas": {"Alice": ["I ski."]}})], "a.txt", "parlai", assistant="Alice")
    (conversation,) = load("a.txt")
    assert conversation.seed == {"personas": {"assistant": ["I ski."]}}
    assert said(conversation) == [("assistant", "Hi."), ("user", "Yo.")]


@pytest.mark.parametrize("format", ["chinwag", "sharegpt", "csv"])
def test_system_and_tool_turns_survive(format):
    Path("in.jsonl").write_text(json.dumps(TOOL_CHAT))
    chinwag.convert("in.jsonl", "middle", to_format=format)
    chinwag.convert("middle", "out.jsonl", to_format="messages")
    assert json.loads(Path("out.jsonl").read_text()) == TOOL_CHAT


@pytest.mark.parametrize("assistant", [None, "Alice", "bob"])
def test_messages_load_with_datasets_and_alternate(assistant, tmp_path):
    from datasets import Dataset

    conversations = [talk("a", "b", "c"), talk("a", "b", "c", "d", "e", speakers=("Alice", "Claire", "Bob", "Bob"))]
    chinwag.write(conversations, "chat.jsonl", "messages", assistant=assistant)
    rows = Dataset.from_json("chat.jsonl", cache_dir=str(tmp_path / "datasets"))
    for row, conversation in zip(rows, conversations, strict=True):
        roles = [message["role"] for message in row["messages"]]
        assert roles == (["user", "assistant"] * 9)[: len(roles)]
        chosen = assistant or conversation.speakers[1]
        spoken = "\n".join(m["content"] for m in row["messages"] if m["role"] == "assistant").split()
        assert spoken == [turn.text for turn in conversation.turns if turn.speaker.lower() == chosen.lower()]


def test_a_split_says_when_seeds_defeat_it(caplog):
    chinwag.write([talk(f"a{i}", "b", seed={"topic": i % 2}) for i in range(100)], "all.jsonl")
    with pytest.raises(InputError, match=r"for 3 parts: 2.*--ignore-seeds"):
        chinwag.convert("all.jsonl", "part.jsonl", split=[80, 10, 10])
    assert list(chinwag.convert("all.jsonl", "part.jsonl", split=[90, 10], ignore_seeds=True).values()) == [90, 10]
    assert not caplog.text
    assert list(chinwag.convert("all.jsonl", "part.jsonl", split=[90, 10]).values()) == [50, 50]
    assert "miss their shares" in caplog.text


def test_a_failed_conversion_leaves_the_old_file(tmp_path):
    chinwag.write([talk("a", "b"), talk("a", "b", speakers=("Cy", "Di"))], "in.jsonl")
    Path("out.jsonl").write_text("old")
    done = cli("convert", "in.jsonl", "-o", "out.jsonl", "--to", "messages", "--assistant", "Bob")
    assert (done.returncode, Path("out.jsonl").read_text()) == (2, "old")
    assert "It has: Cy, Di" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]
    with pytest.raises(InputError, match="already an input"):
        chinwag.convert("in.jsonl", "./in.jsonl")


def test_splits_keep_a_seed_on_one_side():
    chinwag.write([talk(f"a{i}", "b", seed={"topic": i % 50}) for i in range(200)], "all.jsonl")
    written = chinwag.convert("all.jsonl", "part.jsonl.gz", split=[80, 10, 10])
    assert {path.name: count for path, count in written.items()} == {
        "part.train.jsonl.gz": 160,
        "part.validation.jsonl.gz": 20,
        "part.test.jsonl.gz": 20,
    }
    assert sum(len({c.seed["topic"] for c in load(path)}) for path in written) == 50


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,speaker,text\n1,Zoë,Hi\n1,NA,Yo\n".encode("utf-8-sig")),
        ("a.csv", "Export\r\n\r\nID;Speaker;Text\r\n1;Zoë;Hi\r\n;;\r\n;NA;Yo\r\n".encode("cp1252")),
        ("a.txt", "Role\tContent\r\nZoë\tHi\r\nNA\tYo\r\n".encode("utf-16")),
        ("a.csv", "conv_id,turn,speaker,text\n1,10,NA,Yo\n1,9,Zoë,Hi\n".encode()),
        ("a.txt", "Zoë: Hi\r\n\r\nNA: Yo\r\n".encode("utf-16")),
        ("a.jsonl", '\n{"speaker":"Zoë","text":"Hi"}\r\n\r\n{"speaker":"NA","text":"Yo"}'.encode("utf-8-sig")),
        ("a.csv", 'id, speaker, text\n1, Zoë, "Hi"\n1, NA, Yo\n'.encode()),
        ("a.txt.gz", gzip.compress("Zoë: Hi\nNA: Yo\n".encode(), mtime=0)),
    ],
)
def test_files_as_people_save_them(name, content):
    Path(name).write_bytes(content)
    assert [said(conversation) for conversation in load(name)] == [[("Zoë", "Hi"), ("NA", "Yo")]]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
def test_shuffled_rows_find_their_places_across_blocks(name):
    import pandas

    rows = [(f"c{n}", turn, "AB"[turn % 2], f"={n}.{turn}") for n in range(400) for turn in range(12)]
    table = pandas.DataFrame(random.Random(0).sample(rows, len(rows)), columns=["chat_id", "turn", "speaker", "text"])
    table.loc[len(rows) - 1, "emotion"] = "joy"
    table["speaker"] = table["speaker"].astype("category")
    if name == "a.jsonl":
        table.to_json(name, orient="records", lines=True)
    else:
        getattr(table, f"to_{name[2:]}")(name, index=False)
    found = sorted(load(name), key=lambda conversation: int(conversation.id[1:]))
    assert [(c.id, i, *turn) for c in found for i, turn in enumerate(said(c))] == rows
    assert [turn.labels for c in found for turn in c.turns if turn.labels or turn.extra] == [{"emotion": "joy"}]


def test_a_late_fault_has_its_row_number():
    Path("a.csv").write_text("Title\n\nid,speaker,text\n" + "1,A,a\n,,\n" * 700 + "1,,b\n")
    with pytest.raises(InputError, match="row 1404: the speaker is empty"):
        load("a.csv")


def test_rows_in_json_keep_their_labels_and_read_null_as_empty():
    Path("a.jsonl").write_text('{"speaker": "A", "text": null, "labels": {"act": "nod"}, "emotion": "joy"}\n')
    assert load("a.jsonl")[0].turns == [Turn("A", "", {"act": "nod", "emotion": "joy"})]


@pytest.mark.parametrize("header", ["Ticket #,Role,Body", "TicketID,Sent by,Comment", "Case number,From,Message text"])
def test_a_help_desks_columns(header):
    Path("a.csv").write_text(f"{header}\n7,A,a\n8,B,b\n")
    assert [(c.id, said(c)) for c in load("a.csv")] == [("7", [("A", "a")]), ("8", [("B", "b")])]


def test_interleaved_rows_find_their_conversations():
    Path("log.csv").write_text("chat_id,sender,message,emotion\n1,A,a,joy\n2,C,c,\n1,B,b,\n2,D,d,\n")
    first, second = load("log.csv")
    assert (said(first), said(second)) == ([("A", "a"), ("B", "b")], [("C", "c"), ("D", "d")])
    assert first.turns[0].labels == {"emotion": "joy"}


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.jsonl", b'{"turns": []}\n{"turns": [\n', "line 2"),
        ("a.jsonl", b'{"turns": [{"speaker": "A"}]}', "line 1: each turn"),
        ("a.jsonl", b'{"messages": [{"content": "x"}]}', "needs the field 'role'"),
        ("a.jsonl", b'{"prompt": "x"}', "but found: prompt"),
        ("a.jsonl", b'{"a":' * 100_000, "nested too deeply"),
        ("a.csv", b"speaker,text\nA,one,two\n", "row 2: 3 cells"),
        ("a.csv", b'speaker,text\nA,"open\nB,next\n', "line 2"),
        ("a.csv", b"who,what\nA,x\n", "no header row.* It starts: who,what"),
        ("a.txt", b"just prose\n", "line 1: expected 'Speaker: text'"),
        ("a.jsonl.gz", gzip.compress(b'{"turns": []}\n' * 999, mtime=0)[:-20], "cannot be read"),
        ("a.parquet", b"nonsense", "not a readable Parquet"),
        ("a.xlsx", b"nonsense", "not a readable spreadsheet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_explained(name, content, problem):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=problem):
        load(name)


def test_limits(monkeypatch):
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.writestr("a.txt", "A: a")
        archive.writestr("b.txt", "B: b")
    with pytest.raises(InputError, match="exactly one"):
        load("two.zip")
    monkeypatch.setattr(source, "MAX_LINE", 100)
    Path("a.txt").write_text("A: a\nB: " + "b" * 200)
    with pytest.raises(InputError, match="line 2: longer than"):
        load("a.txt")


def test_lines_stream():
    Path("a.jsonl").write_text(json.dumps(RECORD) + "\n{broken\n")
    assert next(chinwag.read("a.jsonl")).turns[1] == Turn("NA", "Café\tà 5 €", meaning="name[Cotto]")


def test_plain_tsv_keeps_its_quotation_marks():
    Path("a.tsv").write_text('id\tspeaker\ttext\n1\tA\t"Hello there\n1\tB\t"Hi" he said\n1\tA\tit is 5"\n')
    assert [turn.text for turn in load("a.tsv")[0].turns] == ['"Hello there', '"Hi" he said', 'it is 5"']


@pytest.mark.parametrize("column", ["visit_id", "Ticket"])
def test_an_unknown_grouping_column_is_not_guessed_at(column):
    Path("a.csv").write_text(f"id,{column},speaker,text\n1,7,A,a\n2,7,B,b\n")
    with pytest.raises(InputError, match=f"If '{column}', call it conversation_id"):
        load("a.csv")


def test_transcript_boundaries_and_labels():
    lone = [talk("a"), talk("b", speakers=("Bob",)), talk("c")]
    chinwag.write(lone, "a.txt")
    assert list(map(said, load("a.txt"))) == list(map(said, lone))
    Path("b.txt").write_text("Ann: hi\n\nSmith, John: at\n10:30 sharp\n\nAnn:20 dollars\n")
    assert list(map(said, load("b.txt"))) == [
        [("Ann", "hi"), ("Smith, John", "at\n10:30 sharp"), ("Ann", "20 dollars")]
    ]


@pytest.mark.parametrize(
    ("speakers", "roles"),
    [
        (("user", "system", "user", "system"), ["user", "assistant", "user", "assistant"]),
        (("system", "user", "system", "user", "assistant"), ["system", "user", "assistant"]),
    ],
)
def test_late_system_turns_do_not_break_alternation(speakers, roles):
    chinwag.write([talk(*"abcde"[: len(speakers)], speakers=speakers)], "a.jsonl", "messages")
    assert [message["role"] for message in json.loads(Path("a.jsonl").read_text())["messages"]] == roles
