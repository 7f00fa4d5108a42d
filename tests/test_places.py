import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from chinwag import InputError
from chinwag.cli.generation import generate as generate_command
from chinwag.formats.seeds import read_seeds
from chinwag.generation.materials import DATA
from chinwag.generation.recipe import Options, Recipe
from chinwag.generation.script import Unparsable, parse_script, script_pattern
from tests.conftest import CORPORA, cli, load, needs_corpora
from tests.server import completion, good

CAST = ["Alice", "Bob"]


def test_built_in_material():
    topics = read_seeds(DATA / "topics.jsonl")
    assert len({seed["topic"] for seed in topics if seed["background"]}) >= 200
    sizes = [len(example.speakers) for example in load(DATA / "examples.jsonl")]
    assert (sizes.count(2), sizes.count(3)) == (10, 10)


def test_every_seed_is_used_before_any_repeats_and_prompts_share_their_start(generate, server):
    generate(n=90)
    assert len({conversation.seed["topic"] for conversation in load("out.jsonl")}) == 90
    assert len({json.dumps(body["messages"][:-1]) for body in server.bodies}) == 1


def test_three_speakers_get_three_speaker_examples(generate, server):
    generate(n=2, speakers=3)
    assert all(set(c.speakers) == {"Alice", "Bob", "Claire"} for c in load("out.jsonl"))
    assert all("Claire: " in m["content"] for m in server.bodies[0]["messages"] if m["role"] == "assistant")


def test_named_speakers_take_over_the_built_in_backgrounds(generate):
    generate(n=5, speakers="Ana, Ben")
    assert not re.search("Alice|Bob", Path("out.jsonl").read_text())


def test_seeds_from_a_spreadsheet_keep_their_other_columns(generate):
    Path("seeds.csv").write_bytes("My seeds\r\nTopic;Speakers;Team\r\ncafé hours;Zoë, NA;blue\r\n".encode("cp1252"))
    generate(n=1, seeds="seeds.csv")
    (conversation,) = load("out.jsonl")
    assert conversation.seed == {"topic": "café hours", "speakers": ["Zoë", "NA"], "Team": "blue"}
    assert conversation.speakers == ["Zoë", "NA"]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("s.csv", "topic,background\ntea,x\n,y\n", "row 3: the seed has no 'topic'"),
        ("s.csv", "theme\ntea\n", "a 'topic' column"),
        ("s.jsonl", '{"topic": "tea", "speakers": ["A"]}\n', "two or more"),
        ("s.txt", "\n", "no seeds"),
    ],
)
def test_bad_seeds_are_named(name, content, problem):
    Path(name).write_text(content)
    with pytest.raises(InputError, match=problem):
        read_seeds(name)


def test_a_seed_is_text_not_a_template(generate, server):
    generate(n=1, seeds=["{{ 7 * 7 }}"])
    assert "{{ 7 * 7 }}" in server.bodies[0]["messages"][-1]["content"]


@needs_corpora
def test_the_places_release_gives_two_and_three_speakers(generate):
    for name, size in [("fits", 2), ("triadic_fits", 3)]:
        seeds = CORPORA / "places" / f"{name}_generic_topic_prompt_mapping.json"
        assert len(read_seeds(seeds)) == 315
        generate(n=315, seeds=seeds, output=f"{name}.jsonl", filters="speakers")
        assert sum(len(conversation.speakers) == size for conversation in load(f"{name}.jsonl")) >= 308


def test_a_subject_becomes_subtopics(generate, server):
    def respond(number, body):
        if angle := re.search("Angle: (.*)", body["messages"][-1]["content"]):
            return completion(f"**Topic:** {angle[1]}\n**Background:** Alice asks. Bob answers.")
        return good(number, body)

    server.respond = respond
    generate(n=8, subject="returns at a bike shop")
    seeds = [conversation.seed for conversation in load("out.jsonl")]
    assert len({seed["topic"] for seed in seeds}) == 8
    assert {(s["subject"], s["background"]) for s in seeds} == {("returns at a bike shop", "Alice asks. Bob answers.")}


def test_another_language_is_asked_for_and_enforced(generate, server):
    japanese = (
        "Alice: 今日はいい天気ですね。\nBob: そうですね、散歩に行きませんか。\n"
        "Alice: 川の方へ行きましょう。\nBob: お弁当を持っていきます。"
    )
    server.respond = lambda number, body: completion(japanese) if number else good(number, body)
    assert dict(generate(n=1, language="ja").rejected) == {"language": 1}
    assert "in Japanese" in server.bodies[0]["messages"][-1]["content"]
    with pytest.raises(InputError, match="Unknown language"):
        generate(language="Elvish")


def test_a_recipe_replaces_prompts_and_examples_and_flags_win(server):
    Path("job").mkdir()
    Path("job/examples.txt").write_text("Alice: Ahoy.\nBob: Ahoy there.\n")
    Path("job/recipe.toml").write_text(
        f'n = 9\noutput = "out.csv"\nbase-url = "{server.url}"\nexamples = "examples.txt"\nseeds = ["knots"]\n'
        'filters = ["rules"]\n[prompts]\nsystem = "Talk like sailors."\n'
    )
    assert cli("generate", "job/recipe.toml", "-n", 2).returncode == 0
    assert len(load("job/out.csv")) == 2
    contents = [message["content"] for message in server.bodies[0]["messages"]]
    assert (contents[0], contents[2]) == ("Talk like sailors.", "Alice: Ahoy.\nBob: Ahoy there.")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("temprature = 1", "temprature"),
        ("n = 0", "`n`"),
        ("n = ", "not valid TOML"),
        ('filters = "rule"', "Did you mean 'rules'"),
        ('[prompts]\nsistem = "x"', "no prompt 'sistem'"),
        ('[prompts]\nsystem = "{{ typo }}"', "'typo' is undefined"),
    ],
)
def test_bad_recipes_are_named(generate, text, problem):
    Path("recipe.toml").write_text(text)
    with pytest.raises(InputError, match=problem):
        generate("recipe.toml", filters=None if "filters" in text else "none")


def test_flags_keywords_and_recipe_keys_agree():
    of_augment = {"strategy", "label", "weak_filter", "validation", "from_format"}
    keys = set(Recipe.__struct_fields__) - {"method"} - of_augment
    flags = set(inspect.signature(generate_command).parameters) - {"method", "preview", "as_json"}
    assert keys == Options.__optional_keys__ == flags | {"prompts"}


def test_a_missing_extra_gives_the_install_command():
    program = "import sys; sys.modules['openvino_genai'] = None; from chinwag.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "generate", "places"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "reply",
    [
        "Alice: Hi.\nBob: At 10:30: sharp.",
        "Sure! Here it is:\n\n**Alice:** Hi.\n\n**Bob**: At 10:30: sharp.\n\nNote: I kept it short.",
        '```\n1. ALICE: "Hi."\n2. Bob：At 10:30: sharp.\n```',
        "Title: Time\nAlice:\nHi.\nBob:\nAt 10:30: sharp.",
    ],
)
def test_scripts_as_models_write_them(reply):
    assert [(t.speaker, t.text) for t in parse_script(reply, CAST)] == [("Alice", "Hi."), ("Bob", "At 10:30: sharp.")]


@pytest.mark.parametrize(
    "reply", ["Just prose.", "Alice: Hi.\n(They wave.)\nBob: Hi.", "Alice: Hi.\nBob:", "Alice: I\nwrap"]
)
def test_broken_scripts(reply):
    with pytest.raises(Unparsable):
        parse_script(reply, CAST)


def test_the_pattern_holds_the_format():
    pattern = re.compile(script_pattern(("Dr. A", "B"), 2, 3, True))
    assert pattern.fullmatch("Dr. A: At 9:30?\nB: Yes.")
    for wrong in ("Dr. A: Hi.", "Dr. A: Hi.\nB: And you?", "Dr. A: Hi.\nC: Hi.", "Dr. A: Hi [name].\nB: Hi."):
        assert not pattern.fullmatch(wrong)
