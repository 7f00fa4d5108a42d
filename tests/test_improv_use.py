"""The trigger, and each way to use an index, on a real one."""

import json
import os
import re
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from typer.testing import CliRunner

import chinwag
from chinwag import InputError, Message, RunStopped, Turn
from chinwag.cli import app
from chinwag.improv import Replied, Replier, trigger
from chinwag.improv.improviser import Choice
from tests.conftest import COMMAND, load, said, talk
from tests.server import completion, failure
from tests.test_manual import commands

CATS = "do you like cats"
EXCHANGES = [
    (CATS, "yes. my two cats sleep on my bed every night"),
    ("are you a cat person", "yes. cats are the best company on a cold day"),
    ("do you have a cat", "yes. she is a fluffy grey kitten"),
    ("do you like pizza", "yes. extra cheese and mushrooms for me"),
    ("can you swim", "yes. i go to the pool every morning"),
    ("do you play the guitar", "yes. i learned my first chords at school"),
    ("do you like football", "not really. the matches are too long for me"),
    ("do you drink coffee", "not really. green tea is gentler on my stomach"),
    ("i am sad", "me too. a long walk usually cheers me up"),
    ("i am tired", "me too. i hardly slept last night"),
    ("i am hungry", "me too. some noodles would be lovely"),
    ("i got the job", "well done! you worked so hard for that interview"),
]
PASSIVE = ["ok", "yeah", "sure", "hm"]
ACTIVE = ["We drove up the coast last weekend and found a little town with a wonderful old lighthouse"] * 4


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("improv")
    chinwag.write([talk(*exchange) for exchange in EXCHANGES], folder / "corpus.jsonl")
    assert json.loads(run("build", folder / "corpus.jsonl", "-o", folder / "index", "--json").stdout)["keys"] == 4
    return folder / "index"


@pytest.fixture(scope="module")
def improviser(index):
    return chinwag.improv.replying.Improviser(index)


@pytest.fixture(autouse=True)
def _loaded_once(index, improviser, monkeypatch):
    """Loading the models is most of what a reply costs."""
    real = type(improviser)
    monkeypatch.setattr("chinwag.improv.replying.Improviser", lambda path: improviser if path == index else real(path))


def run(*arguments, **options):
    return CliRunner().invoke(app, ["improv", *map(str, arguments)], catch_exceptions=False, **options)


def history_of(user_messages):
    return [Message(role, text) for asked in user_messages for role, text in (("user", asked), ("assistant", "I see."))]


@pytest.mark.parametrize(
    "query",
    [
        *("i went there and", "i am sad because", "so...", "well…", "the thing is,", "two reasons:", "Guess what!"),
        *("no wait", "Hold on.", "ok so", "can I ask you something?", "I’m not done yet", "first the news (1/3)"),
        *("我觉得，", "word " * 40),
    ],
)
def test_a_user_with_more_to_say_is_not_interrupted(query):
    assert trigger.reason_to_wait(query, "ok") == "the user has more to say"


@pytest.mark.parametrize(
    "query", ["i think so", "i can't wait!", "i love my band", "so sad ):", "meh -_-", "me as well", ""]
)
def test_a_finished_message_is_not_taken_for_an_unfinished_one(query):
    assert trigger.reason_to_wait(query, "Really?") is None


def test_a_farewell_or_a_question_leaves_the_word_to_the_user():
    assert trigger.reason_to_wait("ok, see you tomorrow!", "Bye!") == "the user is leaving"
    assert "asks" in trigger.reason_to_wait("i saw a film", "Which one? :)")


def test_the_chances_are_those_in_the_manual():
    chances = [trigger.chance(messages) for messages in (PASSIVE, ["i am sad"], ["do you like cats?"], ACTIVE)]
    assert [round(100 * chance) for chance in chances] == [87, 74, 51, 23]
    assert trigger.chance(ACTIVE + PASSIVE[:2]) > trigger.chance(PASSIVE[:2] + ACTIVE[:2])


def test_the_trigger_fires_more_for_a_passive_user_and_can_be_seeded(index):
    def fired(user_messages, **options):
        repliers = (Replier(index, seed=seed, **options) for seed in range(200))
        return [not replier.reason_to_stay_quiet(CATS, "yes", history_of(user_messages)) for replier in repliers]

    assert 40 < sum(fired(ACTIVE)) < sum(fired(PASSIVE)) - 40 < 150
    assert fired(ACTIVE) == fired(ACTIVE)
    assert all(fired(ACTIVE, eagerness=5)) and not any(fired(PASSIVE, eagerness=0))
    unseeded = Replier(index)
    assert len({unseeded.reason_to_stay_quiet(CATS, "yes") for _ in range(200)}) == 2


def test_only_always_gets_past_a_long_first_response(index):
    first = "yes, I like them very much indeed"
    quiet = chinwag.improv.reply(index, CATS, first, eagerness=5)
    assert quiet == Replied(first, reason="the first response is not short") and quiet.text == first
    assert chinwag.improv.reply(index, CATS, first, always=True).second


@pytest.mark.parametrize(
    ("first", "separator"),
    [
        ("me too", ". "),
        ("Me too!", " "),
        ("me too :D", " "),
        ("<3", " "),
        ("ok 😊", " "),
        ("ok\n", ""),
        ("我也是", "。"),
    ],
)
def test_the_two_responses_are_joined_as_a_person_would(first, separator):
    assert Replied(first, "more").text == f"{first}{separator}more"


def test_reply_prints_both_responses(index):
    arguments = ["reply", index, "--query", CATS, "--first", "yes", "--seed", 0]
    replied = json.loads(run(*arguments, "--always", "--json").stdout)
    assert re.search("cat|kitten", replied["second"]) and 0 < replied["score"] <= 1
    assert run(*arguments, "--always").stdout == f"yes. {replied['second']}\n" == replied["text"] + "\n"
    again = run(*arguments, "--always", "--history", CATS, "--history", replied["text"], "--json")
    assert json.loads(again.stdout)["second"] != replied["second"]
    quiet = run(*arguments, "--eagerness", 0)
    assert quiet.stdout == "yes\n" and "did not fire" in quiet.stderr
    assert json.loads(run(*arguments, "--eagerness", 0, "--json").stdout)["second"] is None


def test_the_first_response_is_retrieved_if_none_is_given(index):
    assert chinwag.improv.reply(index, "i got the job", always=True).text == EXCHANGES[-1][1]


def test_threads_get_the_replies_that_one_would(index):
    with Replier(index, always=True, seed=3) as replier, ThreadPoolExecutor(4) as threads:
        queries = [query for query, _ in EXCHANGES]
        assert [one.text for one in threads.map(replier.reply, queries)] == [replier.reply(q).text for q in queries]


def test_rank_keeps_the_order(index, tmp_path):
    seconds = ["the train was late again", "my cat purrs all day"]
    (tmp_path / "pairs.jsonl").write_text("".join(json.dumps({"query": CATS, "second": s}) + "\n" for s in seconds))
    rows = list(map(json.loads, run("rank", index, "pairs.jsonl").stdout.splitlines()))
    assert [row["second"] for row in rows] == seconds and rows[0]["score"] < rows[1]["score"]


def test_bad_input_is_named(index):
    with pytest.raises(InputError, match="nowhere"):
        chinwag.improv.reply("nowhere", CATS)
    for options, cause in [
        ({"eagerness": -1}, "eagerness"),
        ({"model": "any", "candidates": 0}, "candidates"),
        ({"model_url": "localhost"}, "--model-url"),
        ({"candidates": 4}, "--model"),
        ({"history": ["hi"]}, "role"),
    ]:
        with pytest.raises(InputError, match=cause):
            chinwag.improv.reply(index, CATS, "yes", **options)
    with pytest.raises(InputError, match="query is empty"):
        chinwag.improv.reply(index, " ")


def test_a_chat_never_says_a_second_response_twice(index):
    lines = run("chat", index, "--always", input=f"{CATS}\n\n" * 5 + "/quit\nnot read\n").stdout.splitlines()
    seconds = [second for line in lines if (second := line.partition(". ")[2])]
    assert len(lines) == 5 and len(set(seconds)) == len(seconds) >= 1


def test_a_chat_shows_the_first_response_before_it_looks_for_a_second(index):
    shown = []
    conversation = chinwag.improv.chat(index, ["i got the job"], show=shown.append, always=True)
    assert shown == ["well done!", " you worked so hard for that interview\n"]
    assert said(conversation) == list(zip(("user", "assistant"), EXCHANGES[-1], strict=True))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_chat_does_not_talk_over_a_line_that_is_already_typed(index, monkeypatch):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"i got the job\n/quit\n")
    with os.fdopen(terminal) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        select.select([stdin], [], [])
        conversation = chinwag.improv.chat(index, always=True)
    os.close(keyboard)
    assert said(conversation)[1] == ("assistant", "well done!")


def test_a_model_writes_the_candidates_and_the_ranker_chooses(index, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-server")
    written = [
        completion('"Yes. I adore cats, and have three at home. They are old."'),
        completion("The quarterly tax report is overdue."),
        completion("I like cats so much that my", "length"),
        completion("I love cats, so write to me at kitty.lover@gmail.com"),
    ]
    server.respond = lambda number, body: written[number]
    replied = chinwag.improv.reply(index, CATS, "yes", always=True, seed=0, model_url=server.url, candidates=4)
    assert replied.text == "yes. I adore cats, and have three at home."
    assert CATS in server.bodies[0]["messages"][-1]["content"]
    assert "Authorization" not in server.requests[0].headers


def test_a_replier_outlives_its_models_outage(index, server):
    with Replier(index, always=True, model_url=server.url, candidates=2) as replier:
        for status, cause in ((401, "API key"), (400, "no candidate")):
            server.respond = lambda number, body, status=status: failure(status)
            with pytest.raises(RunStopped, match=cause):
                replier.reply(CATS, "yes")
        server.respond = lambda number, body: completion("Yes!")
        assert replier.reply(CATS, "yes").reason == "the model wrote nothing usable"
        server.respond = lambda number, body: completion("Cats are wonderful.")
        assert replier.reply(CATS, "yes").second == "Cats are wonderful."


def test_lengthen_changes_only_the_short_turns_that_can_take_more(index):
    def dataset():
        labelled = talk(CATS, "yes", id="labelled")
        labelled.turns[1].meaning = "likes[cats]"
        plain = talk("hi", "I was hoping that you would come by.", CATS, "yes", id="plain", meta={"source": "mine"})
        plain.turns[3].labels = {"act": "inform"}
        burst = talk(CATS, "yes", id="burst")
        burst.turns.append(Turn("Bob", "I have always been fond of them."))
        return [plain, labelled, burst, talk(CATS, '{"likes": true}', id="json")]

    chinwag.write(dataset(), "in.jsonl")
    result = run("lengthen", index, "in.jsonl", "-o", "out.jsonl", "--speaker", "Bob", "--json")
    assert json.loads(result.stdout) == {"conversations": 4, "short_turns": 1, "lengthened": 1}
    lengthened = load("out.jsonl")
    turn = lengthened[0].turns[3]
    record = turn.extra.pop("improv")
    assert turn.text == f"yes. {record['second']}" and re.search("cat|kitten", turn.text)
    turn.text = record["first"]
    assert lengthened == dataset()
    chinwag.improv.lengthen(index, "in.jsonl", "again.jsonl", speaker="Bob")
    assert load("again.jsonl") == load("out.jsonl")


def test_lengthen_adds_no_question_that_would_go_unanswered(index, improviser, monkeypatch):
    def second_response(query, first, *, avoid, **_):
        return next(Choice(text, 0.9) for text in ("Do you?", "I have two.") if text not in avoid)

    monkeypatch.setattr(improviser, "second_response", second_response)
    chinwag.write([talk(CATS, "Yes.", "I wonder whether you like dogs too.", "Yes.")], "in.jsonl")
    chinwag.improv.lengthen(index, "in.jsonl", "out.jsonl")
    assert [turn.text for turn in load("out.jsonl")[0].turns[1::2]] == ["Yes. I have two.", "Yes. Do you?"]


def test_lengthen_does_not_answer_its_own_additions(index, improviser, monkeypatch):
    monkeypatch.setattr(improviser, "second_response", lambda query, first, **_: Choice(f"You said {query}", 0.9))
    chinwag.write([talk("Hi.", "Hello.", "Well.")], "in.jsonl")
    chinwag.improv.lengthen(index, "in.jsonl", "out.jsonl")
    assert load("out.jsonl")[0].turns[2].text == "Well. You said Hello."


def test_a_failed_lengthen_loses_nothing(index, tmp_path):
    chinwag.write([talk(CATS, "I have always been fond of them.")], "in.jsonl")
    (tmp_path / "out.jsonl").write_text("precious")
    with pytest.raises(InputError, match=r"no speaker 'bot'\. It has: Alice, Bob"):
        chinwag.improv.lengthen(index, "in.jsonl", "out.jsonl", speaker="bot")
    with pytest.raises(InputError, match="already an input"):
        chinwag.improv.lengthen(index, "in.jsonl", "in.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == "precious"


def test_serve_from_the_command_line(index, server):
    server.respond = lambda number, body: completion("yes")
    [words] = (words for words in commands("docs/improv-use.md") if "serve" in words)
    arguments = [index if word == "INDEX" else server.url if "://" in word else word for word in words]
    arguments += ["--port", "0", "--always", "--patience", "60"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "base URL" in line).split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with openai.OpenAI(base_url=url, api_key="none") as client:
                answer = client.chat.completions.create(model="fake", messages=[{"role": "user", "content": CATS}])
            assert re.match(r"yes\. .*(cat|kitten)", answer.choices[0].message.content)
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_help_loads_nothing_heavy():
    code = "import sys, chinwag.cli; print(*{'aiohttp', 'numpy', 'tantivy', 'chinwag.improv'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
