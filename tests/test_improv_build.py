import json
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import chinwag
from chinwag import Conversation, Turn
from chinwag.errors import InputError
from chinwag.formats.exchanges import read_exchanges
from chinwag.improv import building
from chinwag.improv.improviser import Improviser
from chinwag.improv.index import Index, pack, write_index
from chinwag.improv.mining import Triple, mine
from chinwag.improv.splitting import is_short, split
from chinwag.models.shelf import Shelf
from tests.conftest import COMMAND, talk
from tests.test_full_disk import room_for

STORED = Path(__file__).parent / "stored"
CATS = ("do you like cats", "yes. they are my world")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("yes.", "they are my world"),
        ("a bit sad ...", "but everything is gonna all right:)"),
        ("hmm . . .", "not sure"),
        ("Dr. Who is great.", "I have every series"),
        ("It got 3.5 stars.", "not bad"),
        ("So do I.", "It is good"),
        ("me too :(", "i wanna hug u"),
        ("Great! :D", "see you then"),
        ("lol 😂😂", "that was good"),
        ("Really?!", "I had no idea. Tell me more."),
        ("Yes,", "I have two of them"),
        ("I love imdb.com!", "It has everything"),
    ],
)
def test_a_short_opening_is_split_off(first, second):
    assert split(f"{first} {second}") == (first, second)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("wow...that is big", ("wow...", "that is big")),
        ("yes.They are", ("yes.", "They are")),
        ("是的。我很喜欢猫", ("是的。", "我很喜欢猫")),
        ("no way\nwho told you", ("no way", "who told you")),
        ("Mr. and Mrs. Smith came", None),
        ("J. K. Rowling wrote it", None),
        ("No. 1 in the charts for weeks", None),
        ("about 3.5 or so", None),
        ("at 10:30 we go", None),
        ('I love "Help! Help! Help!" a lot', None),
        ("ok. :D", None),
        ("this has one word too. many", None),
        ("...", None),
    ],
)
def test_splitting_copes_with_chat(text, parts):
    assert split(text) == parts


def test_short_means_under_five_words():
    assert [is_short(text) for text in ("a b c d", "👍", "a b c d e", " ")] == [True, True, False, False]


def test_mining_finds_both_kinds_and_stores_no_personal_data():
    exchanges = [
        CATS,
        ("", "a bit sad ... but it will pass"),
        ("how are you", "fine"),
        ("", "a lone sentence that does not split"),
        ("how do i reach you", "easy. mail jo@fastmail.com"),
        ("where are you", "home. come to 12 Alder Road"),
        ("who is this", "me. my name is Jo Marsh"),
        ("call me on 415-867-2309", "ok. i will try tonight"),
    ]
    assert mine(exchanges) == [
        ("do you like cats", "yes.", "they are my world"),
        ("", "a bit sad ...", "but it will pass"),
        ("how are you", "fine", ""),
        ("", "ok.", "i will try tonight"),
    ]


def test_a_long_second_response_is_cut_at_a_sentence():
    [(_, _, second)] = mine([("and then", "Well. " + "We walked on for a while. " * 30)])
    assert second == " ".join(["We walked on for a while."] * 7)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Query,Response\ndo you like cats,yes. they are my world\n"),
        ("a.csv", "My export\n\nid;Prompt;Reply\n1;do you like cats;yes. they are my world\n"),
        ("a.tsv", "do you like cats\tyes. they are my world\n"),
        ("a.txt", "question\tanswer\ndo you like cats\tyes. they are my world\n"),
        ("a.jsonl", '{"query": "do you like cats", "response": "yes. they are my world"}\n'),
    ],
)
def test_tables_are_read(name, content):
    Path(name).write_text(content)
    assert list(read_exchanges(name)) == [CATS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,reply_to,author,text\n2,1.0,b,yes. they are my world\n1,,a,do you like cats\n3,9,c,lost\n"),
        (
            "a.jsonl",
            '{"id": "b", "parent_id": "t3_a", "body": "&gt; cats\\nyes. they are my world"}\n'
            '{"id": "a", "title": "do you like cats"}\n{"id": "c", "parent_id": "t1_z", "body": "lost"}\n',
        ),
    ],
)
def test_a_forum_may_answer_before_it_asks(name, content):
    Path(name).write_text(content)
    assert list(read_exchanges(name)) == [CATS, ("", "do you like cats"), ("", "lost")]


def test_a_table_with_no_header_may_have_a_title_and_quoted_cells():
    pairs = 'do you like cats\tyes. they are my world\n"seen ""Up""?"\t"yes.\ntwice"\nwhy\t\n' + "a\tb\n" * 3
    Path("a.tsv").write_text(f"Chats, 2024\t\n\n{pairs}")
    assert list(read_exchanges("a.tsv")) == [CATS, ('seen "Up"?', "yes.\ntwice"), *[("a", "b")] * 3]
    Path("a.tsv").write_text('"Up" is good\t"Cars" too\n')
    assert list(read_exchanges("a.tsv")) == [('"Up" is good', '"Cars" too')]
    Path("a.tsv").write_text("a\tb\nc\td\ne\tf\tg\n")
    with pytest.raises(InputError, match="row 3: 3 cells"):
        list(read_exchanges("a.tsv"))


def test_a_forum_may_list_its_opening_posts_first():
    posts = [{"id": n, "author": "a", "text": f"topic {n}"} for n in range(500)]
    posts.append({"id": 500, "author": "b", "text": "ok. noted", "reply_to": 0})
    Path("a.jsonl").write_text("\n".join(map(json.dumps, posts)))
    assert list(read_exchanges("a.jsonl"))[-1] == ("topic 0", "ok. noted")


def test_lines_and_transcripts_are_told_apart():
    Path("a.txt").write_text("note: bring cake. it is late\n\nso tired :( off to bed\nme too. night\n")
    Path("b.txt").write_text("Ann: do you like cats\nBo: yes. they are my world\n")
    assert [query for query, _ in read_exchanges("a.txt")] == ["", "", ""]
    assert list(read_exchanges("b.txt")) == [("", CATS[0]), CATS]
    assert next(read_exchanges("b.txt", "lines")) == ("", "Ann: do you like cats")


def test_messages_in_a_row_are_one_response():
    turns = [Turn("system", "Be kind."), Turn("A", "i am sad"), Turn("B", "me too"), Turn("B", "i wanna hug u")]
    chinwag.write([Conversation(turns)], "a.jsonl")
    assert mine(read_exchanges("a.jsonl")) == [("i am sad", "me too", "i wanna hug u")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "left,right\nhi,there\n", "no header row with 'query' and 'response'"),
        ("a.csv", "query,response\nhi,well, you\n", "row 2: 3 cells"),
        ("a.jsonl", '{"left": "hi"}\n', "has the fields left"),
        ("a.jsonl", '{"query": "hi", "response": {"a": 1}}\n', "line 1: 'response' must be text"),
        ("a.txt", "nothing here has a short opening\n", "None of the 1 messages"),
        ("a.txt", "", "None of the 0 messages"),
    ],
)
def test_a_failed_build_names_the_cause_and_leaves_the_old_index(name, content, message):
    old = shutil.copytree(STORED / "improv-v1", Path("index"))
    Path(name).write_text(content)
    with pytest.raises(InputError, match=message):
        chinwag.improv.build(name, old)
    assert len(Improviser(old).index) == 6
    assert {path.name for path in Path().iterdir()} == {"index", name}


@pytest.mark.parametrize(
    ("header", "row", "count", "room", "message"),
    [
        ("query,response", "hi,ok. go", 1, 200, "Is the disk full"),
        ("query,response", "a{0} b{0} c{0} d e f g,ok. x{0} y z", 300, 14_000, "no room to write to .*index"),
        ("id,reply_to,text", "{0},0,ok. " + "word " * 400, 3000, 100_000, "set TMPDIR"),
    ],
    ids=["keys", "table", "forum"],
)
def test_a_full_disk_is_named_and_leaves_the_old_index(header, row, count, room, message):
    old = shutil.copytree(STORED / "improv-v1", Path("index"))
    Path("a.csv").write_text("\n".join([header, *map(row.format, range(count))]))
    Shelf().minilm([""])
    with pytest.raises(OSError, match=message), room_for(room):
        chinwag.improv.build("a.csv", old)
    assert len(Improviser(old).index) == 6
    assert {path.name for path in Path().iterdir()} == {"index", "a.csv"}


def test_a_killed_build_leaves_the_old_index_and_the_same_command_finishes():
    old = shutil.copytree(STORED / "improv-v1", Path("index"))
    Path("a.txt").write_text("".join(f"yes {n % 7}. room {n} is yours\n" for n in range(50)))
    with subprocess.Popen([*COMMAND, "improv", "build", "a.txt", "-o", old], stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b"Indexed" in line)
        # Training has still to import PyTorch, which takes far longer.
        time.sleep(random.Random(0).uniform(0, 0.2))
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert len(Improviser(old).index) == 6 and list(Path().glob(".*/new/rows.u32"))
    chinwag.improv.build("a.txt", old)
    assert len(Improviser(old).index) == 50
    assert {path.name for path in Path().iterdir()} == {"index", "a.txt"}


def test_a_folder_of_other_things_is_not_replaced():
    Path("mine").mkdir()
    Path("mine/chat.txt").write_text("me too. i wanna hug u\n")
    with pytest.raises(InputError, match="holds other things"):
        chinwag.improv.build("mine/chat.txt", "mine")
    assert Path("mine/chat.txt").exists()


def test_the_query_chooses_among_a_common_keys_continuations(tmp_path):
    crowd = [Triple(f"is {n} ready", "yes.", f"{n} is done") for n in range(3000)]
    cats, rare = Triple("do you like cats", "Yesss!", "they are my world"), Triple("", "so very tired", "off to bed")
    assert write_index(tmp_path, [pack(crowd[:1700]), pack([]), pack([cats, rare]), pack(crowd[1700:])]) == 2
    index = Index(tmp_path)
    assert index.triples(index.continuations("my cat is asleep", "yes", 5))[0] == cats
    assert index.triples(index.continuations("what about 2999", "yes", 5))[0] == crowd[-1]
    assert index.triples(index.continuations("hello", "tired now", 5)) == [rare]
    assert len(index.continuations("", "???", 5)) == 0


def test_a_build_is_the_same_from_one_process_or_several(monkeypatch):
    chinwag.write([talk(f"is room {n} free", f"yes {n % 7}. room {n} is yours") for n in range(30)], "a.jsonl")
    Path("b.txt").write_text("a bit sad ... but it will pass\n")
    built = chinwag.improv.build(["a.jsonl", "b.txt"], "one")
    assert built == building.Built(exchanges=61, triples=31, without_query=1, keys=8)
    monkeypatch.setattr(building, "_BATCH", 3)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    assert chinwag.improv.build(["a.jsonl", "b.txt"], "several") == built
    for name in ("texts.utf8", "entries.u64", "rows.u32"):
        assert Path("one", name).read_bytes() == Path("several", name).read_bytes()
    scores = [Improviser(name).score("is room 3 free", "yes 3.", ["room 3 is yours"]) for name in ("one", "several")]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_an_index_of_format_1_still_opens():
    improviser, dice = Improviser(STORED / "improv-v1"), random.Random(0)
    assert improviser.first_response("i am sad", rng=dice) == "me too."
    assert improviser.second_response("i am sad", "me too", rng=dice).text == "i wanna hug u"
    near, far = improviser.score("do you like cats", "yes", ["my kitten sleeps on me", "the bus was late"])
    assert near > 0.5 > far


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("index.json", json.dumps({"format": 99}), "later release"),
        ("texts.utf8", "cut short", "is damaged"),
        ("ranker.npz", "not a zip", "is damaged"),
        ("keys/meta.json", "{", "is damaged"),
    ],
)
def test_a_newer_or_damaged_index_is_refused(name, content, message):
    (shutil.copytree(STORED / "improv-v1", Path("index")) / name).write_text(content)
    with pytest.raises(InputError, match=message):
        Improviser("index")
