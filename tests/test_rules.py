import json
import signal
import unicodedata
from pathlib import Path

import pytest

import chinwag
from chinwag import Conversation, InputError, MissingExtra, Turn
from tests.conftest import cli, load, rejections, talk
from tests.server import completion, dialogue

SUPPORT = ("user", "assistant")
LONG = "The ferry leaves the north pier early on weekdays and takes about an hour"
CHINESE = [
    "你周末有什么打算吗？我想去郊外爬山。",
    "我本来想在家休息，不过天气这么好，出去走走也不错。",
    "那我们早上八点在地铁站见面，记得带水和午饭。",
    "好的，我顺便把相机带上，听说山顶的风景很漂亮。",
]
THAI = ["วันนี้อากาศดีมากเลยนะ ไปเดินเล่นที่สวนกันไหม", "ดีเลย เดี๋ยวฉันเอาขนมกับน้ำไปด้วย แล้วเจอกันตอนเย็น"]
OTHER_THAI = ["เมื่อวานรถติดมากจนฉันไปทำงานสายเกือบชั่วโมง", "ลองขึ้นรถไฟฟ้าดูสิ เร็วกว่าและไม่ต้องหาที่จอดรถ"]


@pytest.mark.parametrize(
    ("name", "conversation", "turns"),
    [
        ("format", talk("Tea?", " "), [1]),
        ("format", talk("Tea? Bob: Yes please.", "Milk?"), [0]),
        ("format", talk("Tea?", "Yes.<|im_end|>"), [1]),
        ("turns", talk("Tea?"), None),
        ("speakers", talk("Tea?", "Or coffee?", speakers=("Alice",)), None),
        ("speakers", talk("Tea?", "Yes.", seed={"speakers": ["Alice", "Ben"]}), [1]),
        ("placeholders", talk("Who?", "I am [Your Name] and I love my cat(s)."), [1]),
        ("placeholders", talk("Hi {{first_name}}.", "Hi."), [0]),
        ("placeholders", talk("Who?", "I'm (user 2's name)."), [1]),
        ("placeholders", talk("Where?", "In <city>."), [1]),
        ("boilerplate", talk("Tea?", "As an AI language model, I do not drink."), [1]),
        ("repetition", talk(LONG, "I see that now.", LONG), [0, 2]),
        ("repetition", talk("a b c d e f g h i", "Oh?", "a b c d e f g h i j"), [0, 2]),
        ("repetition", talk("Tea?", "Have a biscuit! " * 9), [1]),
        ("repetition", talk(CHINESE[0], CHINESE[1], CHINESE[0]), [0, 2]),
        ("goodbye-loop", talk(LONG, "Bye!", "See you later!", "Take care!", "Goodbye!"), [1, 2, 3, 4]),
        ("bland", talk("Hi!", "That's cool.", "I agree.", "Yes, me too.", "Nice."), [0, 1, 2, 3, 4]),
        ("role-swap", talk("Here is the ladder.", "Thanks, Bob."), [1]),
        ("role-swap", talk("Hello! How can I help you today?", "With what?", speakers=SUPPORT), [0]),
        ("role-swap", talk("Hello?", "I'd like a refund.", speakers=SUPPORT), [1]),
        ("non-human", talk("Sit.", "Woof.", speakers=("Sam", "Sam's dog")), [1]),
        ("personal-data", talk("Where?", "Write to a.lee@post.org today."), [1]),
        ("personal-data", talk("What's your phone number?", "It is 07700 900123."), [1]),
        ("personal-data", talk("And?", "Try (415) 867-5309."), [1]),
        ("personal-data", talk("And?", "It is 4111 1111 1111 1111."), [1]),
        ("language", talk(*CHINESE, seed={"language": "English"}), None),
        (
            "persona-copy",
            talk(
                "I ski a lot.",
                "Oh?",
                "I own two cats.",
                seed={"personas": {"Alice": ["I ski a lot.", "I own two cats."]}},
            ),
            [0, 2],
        ),
    ],
)
def test_faults_are_caught_with_their_turns(name, conversation, turns):
    (verdict,) = rejections([conversation], filters="rules,seeded")
    assert (verdict.filter, verdict.evidence.get("turns")) == (name, turns)


def test_good_data_of_every_kind_passes():
    tool_call = Turn("assistant", "", extra={"tool_calls": [{"id": "1"}]})
    good = [
        talk("Where is order 4111111111111111?", "I'm sorry, I can't refund it, but it ships today.", speakers=SUPPORT),
        talk("What is the tracking number?", "It is 415-867-5309-22.", speakers=SUPPORT),
        talk("How do I save?", "Press [Enter], see [the guide](http://a.b) or run `x[i] = {name}`.", speakers=SUPPORT),
        talk("Who can help?", "Write to support@shop.com or call 1-800-555-0199 before 2027-01-02.", speakers=SUPPORT),
        Conversation([Turn("system", "[rules]"), Turn("user", "Rain?"), tool_call, Turn("tool", '{"a": [1]}')]),
        Conversation([Turn("user", "A pub.", meaning="eatType[pub]")]),
        talk(LONG, "Pardon?", LONG, "Thanks, Alice. Bye!", "Bye."),
        talk("I'm Alice.", "Walkies are at six.", speakers=("Alice", "Dog owner")),
        talk(*CHINESE),
        talk(*THAI),
        talk(*OTHER_THAI),
        talk("Ça coûte combien ?", "Douze euros, mais c'est fermé le lundi."),
    ]
    assert rejections(good, filters="rules,duplicates") == [None] * len(good)


def test_accents_are_the_same_however_they_are_encoded():
    texts = ["Où est le café près du théâtre ?", "Après l'église, à côté de la pâtisserie."]
    decomposed = [unicodedata.normalize("NFD", text) for text in texts]
    found = rejections([talk(*texts), talk(*decomposed)], filters="duplicates")
    assert [it and it.filter for it in found] == [None, "duplicates"]


def test_duplicates_name_their_original():
    texts = [line.partition(": ")[2] for line in dialogue(1).splitlines()]
    conversations = [
        talk(*texts, id="first"),
        talk(*(text.upper() for text in texts), speakers=("X", "Y")),
        talk(*texts[:-1], texts[-1].replace("We", "They all")),
        talk(*dialogue(2).splitlines()),
        talk(*CHINESE, id="chinese"),
        talk(*CHINESE[:-1], CHINESE[-1].replace("相机", "地图")),
    ]
    found = rejections(conversations, filters="duplicates")
    assert [v and v.evidence["duplicate_of"] for v in found] == [None, "first", "first", None, None, "chinese"]
    assert found[1].evidence["score"] == 1 > found[2].evidence["score"]


def test_overlap_with_a_test_set():
    chinwag.write([talk(LONG, "Then we should book both tickets tonight.", id="held")], "test.jsonl")
    sharing = talk(
        "Any plans for the bank holiday next month?", LONG, "Then we should go.", "I'd rather take the train."
    )
    found = rejections([sharing, talk("Tea?", "Yes.")], filters="none", test_set="test.jsonl")
    assert (found[0].filter, found[0].evidence, found[1]) == ("overlap", {"duplicate_of": "held"}, None)


def test_generating_rejects_copies_of_the_examples(generate, server):
    def copy(number, body):
        return completion(dialogue(number) + ("" if number else "\n" + body["messages"][2]["content"].split("\n")[0]))

    server.respond = copy
    assert dict(generate(n=1).rejected) == {"example-copy": 1}


def test_the_users_function_in_a_recipe_and_what_the_command_says():
    Path("job").mkdir()
    Path("job/mine.py").write_text("def no_tea(c):\n    return 'about tea' if 'Tea' in c.turns[0].text else None\n")
    Path("job/recipe.toml").write_text('filters = ["rules", "-bland", "mine.py:no_tea"]\n')
    chinwag.write([talk("Tea?", "Yes.", extra={"mine": 1}), talk("Milk?", "No.", extra={"mine": 2})], "in.jsonl")
    done = cli("filter", "in.jsonl", "-o", "kept.jsonl", "--recipe", "job/recipe.toml", "--json")
    summary = json.loads(done.stdout)
    assert (summary["rejected"], "bland" in summary["filters"]) == ({"no_tea": 1}, False)
    assert "Filters: format, " in done.stderr
    assert load("kept.jsonl") == load("in.jsonl")[1:]
    assert load("kept.rejects.jsonl")[0].rejected.reason == "about tea"


def test_a_function_that_fails_is_named():
    def broken(conversation):
        return conversation.seed["missing"]

    with pytest.raises(InputError, match="broken failed on conversation 0: KeyError"):
        rejections([talk("a", "b")], filters=[broken])


def test_the_judge_reads_the_rubric_and_is_asked_once(server):
    answers = {"one": "Reason: fine.\nScore: 5", "two": "Rude.\n**Score:** two", "three": "No idea.", "four": "4/5"}
    server.respond = lambda _, body: completion(answers[body["messages"][1]["content"].split()[1]])
    options = {"filters": "none", "rubric": "Be polite.", "base_url": server.url, "output": "kept.jsonl"}
    for _ in range(2):
        found = rejections([talk(word, "ok") for word in answers], **options)
        assert [v and v.reason for v in found] == [None, "scored 2 of 5: Rude.", "the judge gave no score", None]
    assert len(server.bodies) == 4
    assert "Be polite." in server.bodies[0]["messages"][0]["content"]


def test_without_local_models_a_run_says_what_it_skipped(monkeypatch):
    monkeypatch.setattr("chinwag.errors.find_spec", lambda name: None)
    chinwag.write([talk("Tea?", "Yes.")], "in.jsonl")
    result = chinwag.filter("in.jsonl")
    assert (result.filters[-1], len(result.conversations)) == ("duplicates", 1)
    assert "not checked" in result.notes[0]
    with pytest.raises(MissingExtra, match="pip install"):
        chinwag.filter("in.jsonl", filters="toxicity")


def test_ctrl_c_does_not_wait_for_the_batch():
    seen = []

    def interrupted(conversation):
        signal.raise_signal(signal.SIGINT)
        seen.append(conversation.id)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            rejections([talk("a", "b"), talk("c", "d")], filters=[interrupted], output="kept.jsonl")
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert (seen, list(Path().iterdir())) == ([], [Path("in.jsonl")])


def test_filtering_spares_the_inputs_own_rejects(generate):
    generate(n=1)
    with pytest.raises(InputError, match="holds the rejects"):
        chinwag.filter("out.jsonl", output="out.csv", filters="rules")
