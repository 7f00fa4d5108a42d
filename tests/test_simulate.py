import json
from collections import Counter
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import pytest

from chinwag import InputError, Turn
from chinwag.formats.documents import read_documents
from chinwag.generation.quotas import apportioned, crossed
from chinwag.models.request import ModelCard
from tests.conftest import NO_MODELS, cli, load, rejections, said, talk
from tests.scripted import answer, last_of, plays_along, sentence, system_of
from tests.server import Server, completion

NOTES = """# Returns
You can return a bike within 30 days if you have the receipt. Refunds go back to the original card.
Helmets cannot be returned, for safety reasons.

# Workshop
A basic service costs $45 and takes two days. We do not repair electric bikes. Call 020 7946 0123 to book.

# Opening hours
The shop is open from 9 am to 6 pm, Monday to Saturday. It is closed on Sundays.
"""


@pytest.fixture
def bot():
    bot = Server()
    bot.respond = lambda number, body: completion(f"Step one:\n\n- {sentence(-number - 1)}")
    yield bot
    bot.stop()


def is_user(body):
    return "You play a person" in system_of(body)


def test_each_side_sees_itself_as_the_assistant_and_only_the_user_knows_the_goal(generate, scripted):
    generate("simulate", n=1, seeds=["You want a zeppelin."], system="You sell airships.")
    [conversation] = load("out.jsonl")
    turns = conversation.turns
    assert [turn.speaker for turn in turns] == ["system", *["user", "assistant"] * (len(turns) // 2)]
    *_, last_user, last_bot = (body["messages"] for body in scripted.bodies)
    assert last_bot == [{"role": turn.speaker, "content": turn.text} for turn in turns[:-1]]
    assert [message["role"] for message in last_user] == [turn.speaker for turn in turns[:-1]]
    assert turns[1].text.lower() in last_user[2]["content"].lower()
    assert turns[2].text in last_user[3]["content"]
    assert "zeppelin" in last_user[1]["content"]
    assert "zeppelin" not in str(last_bot)
    assert "airships" not in str(last_user)


def test_it_ends_when_the_user_is_done_or_gives_up(generate, scripted):
    def respond(number, body):
        ending = {"happy": " [satisfied]", "cross": " **(Giving up).**"}[
            body["messages"][1]["content"].split("goal: ")[1][:5]
        ]
        return completion(sentence(number) + ending * (len(body["messages"]) > 2))

    scripted.respond = lambda number, body: respond(number, body) if is_user(body) else plays_along(number, body)
    generate("simulate", n=2, seeds=["happy", "cross"])
    found = {each.seed["goal"]: (each.meta["outcome"], len(each.turns)) for each in load("out.jsonl")}
    assert found == {"happy": ("met", 5), "cross": ("gave-up", 5)}
    assert "[" not in "".join(turn.text for each in load("out.jsonl") for turn in each.turns)


def test_the_user_s_own_bot_gets_a_plain_chat_and_none_of_the_other_server_s_secrets(scripted, bot, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-simulator-only")
    flags = f"--base-url {scripted.url} --assistant-url {bot.url} --filters {NO_MODELS} --temperature 1.5"
    done = cli("generate", "simulate", "-n", 3, "--to", "messages", "--header", "X-Team: a", *flags.split())
    rows = [json.loads(line)["messages"] for line in done.stdout.splitlines()]
    assert [(row[0]["role"], row[-1]["role"]) for row in rows] == [("user", "assistant")] * 3
    assert rows[0][1]["content"].startswith("Step one:\n\n- ")
    assert all(map(is_user, scripted.bodies))
    assert not any({"Authorization", "X-Team"} & set(request.headers) for request in bot.requests)
    assert not any("temperature" in body or system_of(body) for body in bot.bodies)


def test_the_user_the_assistant_and_the_judge_may_differ(generate, scripted, bot, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "key-of-the-judge")
    bot.respond = lambda *_: completion("Reason: Fine.\nScore: 5")
    generate("simulate", n=2, assistant_model="helper", judge_url=bot.url, judge_key_env="JUDGE_KEY")
    assert {(is_user(body), body["model"]) for body in scripted.bodies} == {(True, "fake"), (False, "helper")}
    assert [request.headers["Authorization"] for request in bot.requests] == ["Bearer key-of-the-judge"] * 2


def test_quotas_hold_among_the_accepted_and_a_larger_run_only_adds(generate, scripted):
    def respond(number, body):
        is_spoilt = is_user(body) and "refund" in str(body) and number % 2
        return completion(
            answer(number, body).replace("[satisfied]", "[giving up]") if is_spoilt else answer(number, body)
        )

    scripted.respond = respond
    Path("goals.csv").write_text("Goal,Share\nrefund,75%\nrepair,25%\nnever,0\nTotal,100%\n")
    before = b""
    for n in (20, 40):
        result = generate("simulate", n=n, seeds="goals.csv", outcomes={"met": 80, "gave-up": 20})
        kept = load("out.jsonl")
        assert result.rejected["quota"] > 0
        assert Counter(each.seed["goal"] for each in kept) == {"refund": 0.75 * n, "repair": 0.25 * n}
        assert Counter(each.meta["outcome"] for each in kept) == {"met": 0.8 * n, "gave-up": 0.2 * n}
        assert Path("out.jsonl").read_bytes().startswith(before)
        before = Path("out.jsonl").read_bytes()


def test_a_large_share_does_not_crowd_out_many_small_ones():
    assert Counter(islice(apportioned([50] + [2] * 25), 10))[0] == 5


def test_passages_keep_the_headings_above_them():
    Path("a.md").write_text(
        "Hello.\n# Road\n## Rental\n$15.99 a day\n# Kids\n## Rental\n$5\n\nAsk.\n## Shut on Sundays\n"
    )
    passages = [
        "Hello.",
        "Road, Rental: $15.99 a day",
        "Kids, Rental: $5",
        "Kids, Rental: Ask.",
        "Kids, Shut on Sundays",
    ]
    assert read_documents("a.md") == passages


def test_outcomes_are_spread_over_the_goals():
    cells = Counter(islice(crossed(apportioned([1, 1]), [1, 1]), 40))
    assert sorted(cells.values()) == [10] * 4


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"outcomes": {"happy": 1}}, "met and gave-up"),
        ({"seeds": [{"goal": "a", "share": 1}, {"goal": "b"}]}, "every goal"),
        ({"seeds": [{"goal": "a", "share": "lots"}]}, "'share' must be a number"),
        ({"documents": "missing.md"}, "does not exist"),
        ({"system": "missing.txt"}, "does not exist"),
    ],
)
def test_bad_settings_are_named(generate, options, problem):
    with pytest.raises(InputError, match=problem):
        generate("simulate", **options)


def test_documents_reach_the_assistant_and_an_invented_price_is_rejected_by_default(generate, scripted, monkeypatch):
    def respond(number, body):
        if "these notes" not in system_of(body):
            return plays_along(number, body)
        price = 60 if "cheap" in str(body) else 45
        return completion(f"Call 020 7946 0123, it is ${price}. {sentence(number)}")

    monkeypatch.setattr("chinwag.filters.sieve.has_extra", lambda extra: False)
    scripted.respond = lambda n, body: (
        completion("Is it cheap?") if "goal: thrift" in str(body) and "first" in last_of(body) else respond(n, body)
    )
    Path("notes.md").write_text(NOTES)
    generate("simulate", n=2, seeds=["thrift", "haste"], documents="notes.md", filters=None)
    assert {each.seed["goal"] for each in load("out.jsonl")} == {"haste"}
    assert "Workshop: A basic service costs $45" in load("out.jsonl")[0].turns[0].text
    assert {each.rejected.reason for each in load("out.rejects.jsonl")} == {'"60" is not in the documents'}


def test_of_long_documents_the_assistant_is_shown_what_bears_on_the_goal(generate, scripted):
    Path("docs").mkdir()
    Path("docs/notes.md").write_text(NOTES)
    Path("docs/other.txt").write_text("\n\n".join(map(sentence, range(200))))
    generate("simulate", n=1, seeds=["You want to return a helmet."], documents=["docs"])
    system = load("out.jsonl")[0].turns[0].text
    assert "Helmets cannot be returned" in system
    assert len(system) < 2000


GROUNDED = [
    "You have thirty days to bring the bike back, as long as you kept the receipt.",
    "I'm sorry, but we can't take helmets back.",
    "A basic service is $45.00. Would you like to book one?",
    "We're closed on Sundays, but you can come on Saturday.",
    "I don't have any information about student discounts.",
    "Your order 5512 will be refunded to the original card.",
    "You're welcome! Have a good ride.",
    "If you're not sure, let me know.",
    "Unfortunately we don't repair electric bikes.",
]
INVENTED = [
    "You can return a bike within 90 days.",
    "$15.45 is the price.",
    "Write to returns@spokes.com and we will help.",
    "Yes, we repair electric bikes.",
    "We offer free home delivery and a lifetime warranty.",
    "The shop is open on Sundays.",
    "Yes, students get a discount.",
    "Helmets can be returned.",
    "If you aren't sure about the size, helmets can be returned for a full refund.",
]


def test_the_grounding_filters_tell_a_retelling_from_an_invention():
    Path("notes.md").write_text(NOTES)
    question = "About order 5512: do students get a discount?"
    chats = [talk(question, text, speakers=("user", "assistant")) for text in GROUNDED + INVENTED]
    chats[0].turns.insert(0, Turn("system", "Be brief."))
    found = rejections(chats, filters="grounding", documents="notes.md")
    assert [text for text, verdict in zip(GROUNDED + INVENTED, found, strict=True) if verdict] == INVENTED


def test_not_knowing_contradicts_nothing():
    Path("notes.md").write_text(NOTES + "\nWe have information about every bike, and know all of its details.")
    answers = ["I don't have that information.", "I don’t know the details of that bike.", "I do not have any details."]
    chats = [talk("Who made this frame?", text, speakers=("user", "assistant")) for text in answers]
    assert rejections(chats, filters="grounding", documents="notes.md") == [None] * 3


def test_an_unsupported_turn_is_drawn_again_and_its_conversation_kept(generate, server):
    answers = cycle(["We offer free home delivery and a lifetime warranty.", "Helmets cannot be returned."])
    server.respond = lambda number, body: plays_along(number, body) if is_user(body) else completion(next(answers))
    Path("notes.md").write_text(NOTES)
    result = generate(
        "simulate", n=1, seeds=["helmets"], documents="notes.md", filters="grounding", max_turns=2, max_attempts=1
    )
    assert (result.attempts, load("out.jsonl")[0].turns[-1].text) == (1, "Helmets cannot be returned.")


@pytest.mark.parametrize(
    ("question", "drawn", "kept"),
    [
        ("How much is a basic service?", "It is $45 for a basic service.", "It is $45 for a basic service."),
        ("How much is a basic service?", "A basic service costs $45. Helmets cost $45.", "A basic service costs $45."),
        ("When is the shop open?", "The shop is open 30 days.", NOTES.splitlines()[-1]),
        ("Who won the cup final?", "Helmets won it in 30 days.", "I'm sorry, I don't have that information."),
    ],
    ids=["entailed", "cut", "quoted", "unknown"],
)
def test_a_small_model_is_held_to_its_documents(generate, server, monkeypatch, question, drawn, kept):
    server.respond = lambda number, body: completion(question if is_user(body) else drawn)
    monkeypatch.setattr("chinwag.models.endpoint.ModelCard", partial(ModelCard, is_free=True))
    Path("notes.md").write_text(NOTES)
    generate("simulate", n=1, seeds=["prices"], documents="notes.md", filters="grounding", max_turns=2, max_attempts=1)
    assert said(load("out.jsonl")[0])[-1] == ("assistant", kept)
    assert ("note alone" in last_of(server.bodies[-1])) == ("cup" not in question)
    assert "note alone" not in Path("out.jsonl").read_text()
