import json
import random
from pathlib import Path

import pytest

import chinwag
from chinwag import Conversation, InputError, Turn
from chinwag.generation.materials import DATA
from tests.conftest import SMALL_MODEL, cli, load
from tests.scripted import last_of, sentence
from tests.server import DOINGS, THINGS, completion, failure

ACTS = ["question", "inform", "question", "inform", "directive"]


@pytest.fixture
def augment(scripted):
    turns = [
        Turn("AB"[n % 2], sentence(-n - 1), {"act": act, "emotion": "anger", "rating": n}, "x[y]")
        for n, act in enumerate(ACTS)
    ]
    chinwag.write([Conversation(turns, "real", {"topic": "t"}), Conversation(turns[:1])], "real.jsonl")
    defaults = {"base_url": scripted.url, "filters": "rules,exact-duplicates"}
    return lambda **options: chinwag.augment("real.jsonl", **defaults | options)


@pytest.mark.parametrize(
    ("strategy", "shapes"),
    [("trajectory", ["..+++"]), ("all-turn", ["..+", "...+", "....+"]), ("last-turn", ["....+"])],
)
def test_each_strategy_writes_its_turns_and_marks_them(augment, strategy, shapes):
    made, real = augment(strategy=strategy).conversations, load("real.jsonl")[0]
    assert ["".join(".+"[turn.extra["generated"]] for turn in each.turns) for each in made] == shapes
    assert {(each.meta["source"], each.seed["topic"]) for each in made} == {("real", "t")}
    assert len({each.id for each in made} - {"real"}) == len(made)
    for turn, original in (pair for each in made for pair in zip(each.turns, real.turns, strict=False)):
        is_new = turn.extra["generated"]
        assert (turn.speaker, turn.labels["act"]) == (original.speaker, original.labels["act"])
        assert (turn.text != original.text, turn.meaning is None, "rating" not in turn.labels) == (is_new,) * 3


def test_a_trajectory_builds_on_its_own_turns_and_all_turn_on_the_real_ones(augment, scripted):
    made = augment().conversations[0]
    assert made.turns[3].text in str(scripted.bodies[-1])
    augment(strategy="all-turn", concurrency=1)
    assert sentence(-4) in str(scripted.bodies[-1])


@pytest.mark.parametrize(
    ("label", "cue", "kept"),
    [
        (None, "Speaker A, very angry, requests:", {"emotion": "anger", "act": "directive"}),
        ("act", "Speaker A requests:", {"act": "directive"}),
        ("rating", "Speaker A says (rating: 4):", {"rating": 4}),
        ("none", "Speaker A says:", {}),
    ],
)
def test_a_new_turn_has_only_the_labels_that_it_was_asked_for(augment, scripted, label, cue, kept):
    [made] = augment(strategy="last-turn", label=label).conversations
    assert (last_of(scripted.bodies[0]), made.turns[-1].labels) == (cue, kept)


def test_a_failed_request_is_sent_again_and_an_echoed_cue_is_dropped(augment, scripted):
    scripted.respond = lambda n, body: completion(f"**{last_of(body)}** {sentence(n + 99)}") if n else failure(400)
    assert [augment(strategy="all-turn", output="out.jsonl", concurrency=1).accepted for _ in range(2)] == [2, 3]
    assert all(each.turns[-1].text.startswith("We ") for each in load("out.jsonl"))


def test_n_goes_round_the_file_again(augment):
    assert len({each.turns[-1].text for each in augment(strategy="last-turn", n=4).conversations}) == 4


def test_bad_usage_is_named_and_the_input_is_safe(augment, scripted):
    with pytest.raises(InputError, match="Its labels are: act, emotion, rating"):
        augment(label="intent")
    with pytest.raises(InputError, match="already an input"):
        augment(output="real.jsonl", overwrite=True)
    done = cli("augment", "real.jsonl", "--strategy", "middle", "--base-url", scripted.url)
    assert (done.returncode, "middle" in done.stderr) == (2, True)


def test_the_weak_filter_drops_turns_that_miss_their_label_and_stops_when_nothing_improves(server):
    def said(act, number):
        pick = random.Random(number).choice
        opening = "Where is" if act == "question" else f"I {pick(DOINGS)}"
        return f"{opening} the {pick(THINGS)} by the {pick(THINGS)}{'?' if act == 'question' else '.'}"

    def respond(number, body):
        is_question = ("asks" in last_of(body)) != (number % 4 == 0)
        return completion(said("question" if is_question else "inform", number))

    dice = random.Random(0)
    acts = [dice.choices(["question", "inform"], k=3) for _ in range(40)]
    real = [[Turn("AB"[n % 2], said(act, dice.random()), {"act": act}) for n, act in enumerate(row)] for row in acts]
    chinwag.write(map(Conversation, real), "real.jsonl")
    server.respond = respond
    options = {"strategy": "last-turn", "base_url": server.url, "filters": "none", "output": "out.jsonl"}
    chinwag.augment("real.jsonl", weak_filter=True, **options)
    kept, dropped = load("out.jsonl"), load("out.rejects.jsonl")

    def is_right(turn):
        return ((turn.labels or turn.extra["doubted_labels"])["act"] == "question") == turn.text.endswith("?")

    weeded = [each.turns[-1] for each in dropped if each.rejected.filter == "weak-filter"]
    assert len(weeded) > 10
    assert not any(map(is_right, weeded))
    assert sum(is_right(each.turns[-1]) for each in kept) > 0.85 * len(kept) > 0
    assert max(each.meta["round"] for each in dropped) == max(each.meta["round"] for each in kept) + 3
    asked = len(server.bodies)
    assert chinwag.augment("real.jsonl", weak_filter=True, **options).accepted == len(kept)
    assert len(server.bodies) == asked


def test_a_tuned_model_learns_resumes_and_serves_as_a_model(monkeypatch):
    def stop(step, steps):
        if step == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("chinwag.models.lora._SECONDS_BETWEEN_SAVES", 0)
    options = {"model": SMALL_MODEL, "epochs": 4, "max_length": 170, "learning_rate": 2e-3}
    steps = []
    with pytest.raises(KeyboardInterrupt):
        chinwag.finetune(DATA / "support_examples.txt", "tuned", watch=stop, **options)
    assert list(Path().iterdir()) == []
    tuned = chinwag.finetune(DATA / "support_examples.txt", "tuned", watch=lambda n, _: steps.append(n), **options)
    assert (steps, tuned.dialogues, tuned.shortened) == ([2, 3], 2, 2)
    assert tuned.last_loss < 0.8 * tuned.first_loss
    assert json.loads(Path("tuned/chinwag-tuning.json").read_text())["format"] == 1
    asked = {"n": 1, "model": "tuned", "max_turns": 4, "filters": "none"}
    assert [message.role for message in chinwag.preview("augesc", **asked).prompts[0]] == ["system", "user"]
    # So small a model runs on until it is cut off in about half its attempts.
    assert len(chinwag.generate("augesc", max_attempts=16, **asked).conversations[0].turns) == 4
    with pytest.raises(InputError, match="already holds a tuned model"):
        chinwag.finetune(DATA / "support_examples.txt", "tuned", **options)


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", SMALL_MODEL])
def test_merged_adapters_give_what_they_gave_in_training(name):
    import torch

    from chinwag.models.adapters import adapt, load_frozen, merge
    from chinwag.models.store import locate

    model, tokens = load_frozen(locate(name), "cpu", "float32"), torch.tensor([[464, 3290, 318]])
    names, plain = list(model.state_dict()), model(tokens).logits
    adapt(model.base_model, 4)
    assert torch.equal(model(tokens).logits, plain)
    for weight in model.parameters():
        if weight.requires_grad:
            torch.nn.init.normal_(weight, std=0.03)
    trained = model(tokens).logits
    merge(model.base_model)
    assert sorted(model.state_dict()) == sorted(names)
    assert (model(tokens).logits - trained).abs().max() < 0.01 < (plain - trained).abs().max()


def test_fine_tuning_never_replaces_a_folder_of_other_things():
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    with pytest.raises(InputError, match="Name a new folder"):
        chinwag.finetune(DATA / "support_examples.txt", "mine", model=SMALL_MODEL, overwrite=True)
