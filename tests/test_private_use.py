import csv
import json
import math
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

import chinwag
from chinwag import InputError
from chinwag.models.store import locate
from chinwag.private import ledger, mechanism
from chinwag.private.cues import contexts
from chinwag.private.decoding import Decoder
from chinwag.private.evaluation import chi_square
from chinwag.private.network import Network
from chinwag.private.recipe import Settings, noise_for
from chinwag.private.trees import BARE, Labelled, Node, functions, tree_of, written
from tests.conftest import cli, load
from tests.private_data import replay_noise, utterances, write_table
from tests.test_private_input import EXAMPLES


def test_decoding_gives_well_formed_meanings_even_from_an_untrained_model():
    shapes = [tree_of(*example).shape() for example in EXAMPLES] * 6
    results = Decoder(Network(locate("distilbert/distilgpt2"), "cpu"), 64, 1, 20, 0).write(shapes)
    finished = [(shape, result) for shape, result in zip(shapes, results, strict=True) if result]
    assert {shape for shape, _ in finished} == set(shapes)
    for shape, (text, tree) in finished:
        assert Counter(functions(tree_of(text, written(text, tree)))) == Counter(functions(shape))


def test_a_favoured_word_is_not_doubled(tiny_model):
    network = Network(locate(tiny_model), "cpu")
    [[hop, play]] = network.tokens([" hop play"])
    network.lean({context: {hop: 60.0, play: 30.0} for context in ("first none:", "within none:")})
    texts = [result.text for result in Decoder(network, 64, 1, 0, 0).write([BARE] * 30) if result]
    assert any("hop play" in text for text in texts)
    assert not any("hop hop" in text for text in texts)


def test_a_labelled_text_says_a_content_word_once_and_ends_no_phrase_on_an_article(tiny_model):
    network = Network(locate(tiny_model), "cpu")
    [[hop, the, play]] = network.tokens([" hop the play"])
    shape = tree_of("a b", "[IN:A a [SL:B b ] ]").shape()
    leaning = {hop: 60.0, the: 90.0, play: 30.0}
    network.lean({context: leaning for node in shape.walk() for context in contexts(node.label)})
    results = list(filter(None, Decoder(network, 64, 1, 5, 0).write([shape] * 200)))
    assert max(text.split().count("hop") for text, _ in results) == 1
    assert any("the" in text[slice(*tree.children[0].span)].split() for text, tree in results)
    assert not any(" the ]" in written(*result) for result in results)


def test_trees_too_varied_to_be_kept_whole_are_rebuilt_from_productions(monkeypatch):
    replay_noise(monkeypatch)
    dice = random.Random(0)
    slots = [Node("slot", f"S{number:02}") for number in range(14)]
    trees = [Node("top", "A", tuple(slot for slot in slots if dice.random() < 0.4)) for _ in range(6000)]
    fitted = mechanism.count_trees([[Labelled("", tree)] for tree in trees], noise_for(Settings(3), 6000, "cpu"), None)
    drawn = [fitted.draw(dice) for _ in range(2000)]
    assert sum(weight for _, weight in fitted.trees) < 300
    assert chi_square(*(Counter(name for tree in it for name in functions(tree)) for it in (trees, drawn))) < 0.03
    assert sum(list(tree.children) == sorted(tree.children, key=repr) for tree in drawn) > 1000


def test_a_trained_model_writes_what_its_trees_ask_for_and_a_seed_repeats_a_draw(monkeypatch):
    replay_noise(monkeypatch)
    write_table("logs.tsv", utterances(3000))
    chinwag.private.synthesize("logs.tsv", 8, 30, "out.jsonl", steps=30, batch_size=32, top_k=5, seed=0)
    turns = [conversation.turns[0] for conversation in load("out.jsonl")]
    words = {"SET_TIMER": ("timer", "count"), "PLAY_MUSIC": ("play", "put"), "HOP": ("hop", "jump")}
    assert len(turns) == 30
    assert sum(any(word in it.text for word in words[tree_of(it.text, it.meaning).name]) for it in turns) >= 18
    first, second = (chinwag.private.sample("out.model", 4, seed=1).conversations for _ in range(2))
    assert first == second


def test_the_papers_form_trains_a_model_of_parses_first(tiny_model, monkeypatch):
    replay_noise(monkeypatch)
    write_table("logs.tsv", [(text, text[0]) for text, _ in utterances(300, ("PLAY_MUSIC",))])
    options = {"trees": "model", "model": tiny_model, "steps": 200, "batch_size": 4, "top_k": 1, "seed": 0}
    result = chinwag.private.synthesize("logs.tsv", math.inf, 3, "out.jsonl", **options)
    assert {conversation.turns[0].meaning for conversation in result.conversations} == {"p"}


def test_data_without_meanings_goes_to_standard_output_with_its_statement(tiny_model):
    Path("logs.txt").write_text("\n".join(text for text, _ in utterances(400)))
    done = cli("private", "synthesize", "logs.txt", "--epsilon", 8, "-n", 3, "--model", tiny_model, "--steps", 2)
    assert [json.loads(line)["meta"]["method"] for line in done.stdout.splitlines()] == ["one-stage"] * 3
    assert "# Privacy statement" in done.stderr


def test_a_plan_and_a_mistake_spend_nothing(tiny_model):
    plan = chinwag.private.plan(30_000, 3, 100, model=tiny_model)
    assert plan.noise < chinwag.private.plan(3000, 3, 100, model=tiny_model).noise
    write_table("logs.tsv", utterances(300))
    for mistake in ({"output": "logs.tsv"}, {"output": "a.xlsx"}, {"model": "./none"}, {"filters": "no"}, {"delta": 1}):
        with pytest.raises(InputError):
            chinwag.private.synthesize("logs.tsv", 3, 5, **{"output": "out.jsonl", "model": tiny_model} | mistake)
    assert ledger.accounts() == []


def test_evaluate_gives_the_four_figures_beside_real_datas():
    write_table("a.tsv", [("play jazz", "[IN:PLAY play [SL:GENRE jazz ] ]")])
    write_table("b.tsv", [("Play folk", "[IN:PLAY Play [SL:GENRE folk ] ]")])
    write_table("c.tsv", [("stop it", "[IN:STOP stop it ]"), ("stop", "[IN:STOP stop ]")])
    done = cli("private", "evaluate", "a.tsv", "--real", "b.tsv", "c.tsv", "--json")
    figures = json.loads(done.stdout)
    assert "not private" in done.stderr
    assert [figures[key] for key in ("word_overlap", "function_overlap", "distance")] == pytest.approx(
        [1 / 4, 2 / 3, 1 / 3]
    )
    assert figures["real"]["count"] == 1
    assert chinwag.private.evaluate("a.tsv", "c.tsv", parser=lambda text: f"[IN:STOP {text} ]").distance == 0


def test_mauve_tells_a_missing_domain():
    write_table("real.tsv", utterances(200))
    result = chinwag.private.evaluate(write_table("few.tsv", utterances(100, ("HOP",), seed=1)), "real.tsv")
    assert result.mauve < 0.5 < result.real.mauve


def test_an_intent_that_the_parser_lacks_is_one_group_under_its_name():
    write_table("train.tsv", utterances(60, ("SET_TIMER", "PLAY_MUSIC")))
    garbled = [(text, f"[IN:HOP {text} ]") for text in ("my uncle's tax return", "rain in Oslo")]
    asked = utterances(60, seed=1) + garbled
    first = chinwag.private.gaps(write_table("asked.tsv", asked), "train.tsv").groups[0]
    assert first.topic.startswith("HOP: ")
    assert first.count == sum("HOP" in meaning for _, meaning in asked)


def test_from_gaps_through_the_sheet_to_a_parser_that_can_hop():
    write_table("train.tsv", utterances(300, ("SET_TIMER", "PLAY_MUSIC")))
    write_table("test.tsv", utterances(40, ("HOP",), seed=2))
    asked = utterances(300, seed=1)
    write_table("synthetic.tsv", [*((text,) for text, _ in asked), ("=<b>hop</b> around the hall",)], ("text",))
    found = chinwag.private.gaps("synthetic.tsv", "train.tsv", "sheet.csv", report="gaps.html")
    hops = sum("HOP" in meaning for _, meaning in asked) + 1
    assert 0.8 * hops <= found.uncovered <= hops
    assert "hop" in " ".join(group.topic for group in found.groups)
    assert "<b>" not in Path("gaps.html").read_text()
    with pytest.raises(InputError, match="someone's labels"):
        chinwag.private.gaps("synthetic.tsv", "train.tsv", "sheet.csv")
    with pytest.raises(InputError, match="nothing in its 'meaning' column"):
        chinwag.private.adapt("sheet.csv", "train.tsv", "parser")

    with Path("sheet.csv").open() as file:
        rows = [(row["text"], dict(asked).get(row["text"], "")) for row in csv.DictReader(file)]
    assert not any(text.startswith("=") for text, _ in rows)
    with pytest.raises(InputError, match="row 2: malformed meaning"):
        chinwag.private.adapt(write_table("bad.tsv", [("a", "[IN:A a")], ("text", "meaning")), "train.tsv", "parser")
    with pytest.raises(InputError, match=r"row 2: write the meaning as the training data does, such as \[IN:"):
        chinwag.private.adapt(write_table("bad.tsv", [("a", "skip")], ("text", "meaning")), "train.tsv", "parser")
    slips = [("hop", "[IN:HOP hop ]"), ("jump", "[IN:Hop jump ]")]
    with pytest.raises(InputError, match="row 3: 'Hop' is spelled 'HOP' elsewhere"):
        chinwag.private.adapt(write_table("bad.tsv", slips, ("text", "meaning")), "train.tsv", "parser")
    sheet = write_table("labelled.tsv", rows, ("Text", "Meaning"))
    result = chinwag.private.adapt(sheet, "train.tsv", "parser", test="test.tsv")
    assert result.new_labels["HOP"] == result.added
    assert result.before.graph_match == 0
    assert result.after.graph_match > 90
    assert len(load("parser/train.jsonl")) == 300 + result.added
    parser = chinwag.private.SemanticParser.load("parser")
    assert parser("jump around the attic") == "[IN:HOP jump around the [SL:ROOM attic ] ]"
    assert chinwag.private.validate("synthetic.tsv", parser="parser").records == 301


def test_what_was_stored_at_format_1_still_opens(monkeypatch):
    stored = shutil.copytree(Path(__file__).parent / "stored" / "private-v1", "stored")
    monkeypatch.chdir(stored)
    monkeypatch.setenv("CHINWAG_LEDGER", "ledger.sqlite")
    [account] = chinwag.private.budget()
    assert str(account) == "logs: ε = 8, δ = 1e-06 over 1 run (unit: record), of a cap of 9"
    assert chinwag.private.SemanticParser.load("parser")("hop") == "HOP"
    result = chinwag.private.sample("synthesiser", 10, top_k=1, seed=1)
    assert "logs: ε = 8" in result.statement
    assert sum(it.turns[0].text == "hop" for it in result.conversations) >= 8


def test_a_value_that_the_text_does_not_spell_is_pointed_out(caplog):
    train = write_table("train.tsv", [("play jazz", "Play(genre[jazz])")], ("text", "meaning"))
    sheet = write_table("sheet.tsv", [("rain in Salt Lake", "Weather(city[Salt Lake City])")], ("text", "meaning"))
    chinwag.private.adapt(sheet, train, "parser")
    assert "row 2: the text does not spell out the value of city" in caplog.text


@pytest.mark.parametrize(("meaning", "is_warned"), [("Play", True), ("Weather", False), ("", False)])
def test_gaps_warns_of_labels_that_may_be_the_parsers_guesses(caplog, meaning, is_warned):
    train = write_table("train.tsv", [("play jazz", "Play")], ("text", "meaning"))
    chinwag.private.gaps(write_table("new.tsv", [("will it rain", meaning)], ("text", "meaning")), train)
    assert ("one-stage" in caplog.text) == is_warned
