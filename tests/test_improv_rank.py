import json
from pathlib import Path
from random import Random

import numpy as np
import pytest

import chinwag
from chinwag.errors import InputError
from chinwag.improv.doubts import doubt
from chinwag.improv.improviser import Choice, Improviser
from chinwag.improv.mining import Triple
from chinwag.improv.ranker.features import Features
from chinwag.improv.ranker.model import read_models
from chinwag.models.shelf import Shelf

# A code that only the corpus can teach: each colour goes with a tool.
CODE = dict(
    zip(
        "red blue green pink grey brown white black".split(),
        "hammer ladder shovel bucket wrench pencil basket needle".split(),
        strict=True,
    )
)
ASKING = ["is the {} one ready", "have you seen the {} one", "did the {} one arrive", "can i take the {} one"]
SAYING = ["bring a {} with you", "it needs a {} first", "i left a {} by it", "ask for a {} too", "a {} will help"]
CHAT = [
    ("do you like cats", "yes. cats are my whole world"),
    ("do you like cats", "yes. i have two cats at home"),
    ("do you like cats", "no. my sister keeps the cats away from me"),
    ("how was the exam", "awful. you are a stupid worthless idiot"),
    ("who won the cup", "No idea. Arsenal beat Chelsea in the cup"),
]


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    rows = [(ask.format(c), f"sure. {say.format(t)}") for c, t in CODE.items() for ask in ASKING for say in SAYING]
    rows = Random(0).sample(rows * 12, len(rows) * 12) + CHAT
    return write_rows(tmp_path_factory.mktemp("improv") / "a.jsonl", [{"query": q, "response": r} for q, r in rows])


@pytest.fixture(scope="module")
def index(corpus):
    chinwag.improv.build(corpus, corpus.with_name("index"))
    return corpus.with_name("index")


@pytest.fixture(scope="module")
def improviser(index):
    return Improviser(index)


def said(improviser, query, first, seed=0, **options):
    choice = improviser.second_response(query, first, rng=Random(seed), **options)
    return choice and choice.text


def test_each_model_learns_from_the_corpus_with_no_labels(index, improviser):
    features = Features(read_models(index), Shelf())
    for place, colour in enumerate(CODE):
        triples = [Triple(f"is the {colour} one here", "sure.", f"take a {tool}") for tool in CODE.values()]
        columns = features(triples)
        assert [columns[group][:, 0].argmax() for group in ("translation", "matching")] == [place, place]
        assert np.argmax(improviser.score_triples(triples)) == place
    fluent, jumbled = features([Triple("", "ok", text) for text in (SAYING[0], "you a with bring")])["fluency"][:, 0]
    assert fluent > jumbled


def test_labels_teach_what_the_corpus_does_not(corpus, improviser):
    rows = [
        {"query": ask.format(c), "first": "sure.", "second": say.format(t) + mark, "label": mark == "!"}
        for c, t in list(CODE.items())[1:]
        for ask in ASKING
        for say in SAYING
        for mark in "!?"
    ]
    assert chinwag.improv.build(corpus, "taught", labelled=write_rows("labels.jsonl", rows * 4)).labelled == 1120
    asked = "is the red one ready", "sure.", ["bring a hammer with you!", "bring a hammer with you?"]
    before, after = (np.array(some.score(*asked)) for some in (improviser, Improviser("taught")))
    assert after[0] - after[1] > before[0] - before[1] + 0.2


@pytest.mark.parametrize(("label", "message"), [("maybe", "line 1: 'label' must be 1 or 0"), (1, "both good and bad")])
def test_bad_labels_stop_the_build(corpus, label, message):
    with pytest.raises(InputError, match=message):
        chinwag.improv.build(
            corpus, "x", labelled=write_rows("l.jsonl", [{"query": "a", "second": "b", "label": label}])
        )


def test_rank_keeps_the_rows_and_their_order(index, improviser):
    rows = [
        {"query": "do you like dogs", "second": "the train leaves at noon", "id": 7},
        {"query": ["hello", "do you like dogs"], "first": None, "second": "I walk my puppy every day"},
        {"query": "do you like dogs", "first": "yes", "second": "I walk my puppy every day"},
        {"query": "", "first": "", "second": ""},
        {"query": "猫" * 5000, "first": "👍", "second": "word " * 5000},
    ]
    assert chinwag.improv.rank(index, write_rows("pairs.jsonl", rows), "out.jsonl") == len(rows)
    ranked = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    scores = [row.pop("score") for row in ranked]
    assert ranked == rows
    assert all(0 <= score <= 1 for score in scores)
    assert scores[0] < min(scores[1:3])
    assert improviser.score(rows[2]["query"], "yes", [rows[2]["second"]]) == pytest.approx([scores[2]], abs=0.01)


def test_a_bad_row_is_named_and_nothing_is_written(index):
    write_rows("pairs.jsonl", [{"query": "a", "second": "b"}, {"query": "a", "then": "b"}])
    with pytest.raises(InputError, match="line 2: expected 'query' and 'second'"):
        chinwag.improv.rank(index, "pairs.jsonl", "out.jsonl")
    assert not Path("out.jsonl").exists()


def test_it_draws_among_the_best_that_agree_with_the_first_response(improviser):
    liking = {"cats are my whole world", "i have two cats at home"}
    tools = {said(improviser, "is the red one ready", "sure", seed) for seed in range(8)}
    assert len(tools) > 1 and all("hammer" in text for text in tools)
    assert said(improviser, "do you like cats", "Yep!") in liking
    assert said(improviser, "do you like cats", "no") == "my sister keeps the cats away from me"
    assert said(improviser, "do you like cats", "yes", avoid=liking) is None


def test_it_says_nothing_when_nothing_is_good_enough(improviser):
    assert said(improviser, "my flight to Oslo is cancelled", "sure") is None
    assert said(improviser, "my flight to Oslo is cancelled", "sure", always=True)
    assert said(improviser, "my flight to Oslo is cancelled", "Lufthansa strikes again", always=True)


@pytest.mark.parametrize(
    ("query", "then", "second", "dangles"),
    [
        ("i am sad", "I grew up listening to him.", "I was so sad when he died.", True),
        ("his last song is sad", "I grew up listening to him.", "I was so sad when he died.", False),
        ("do you play guitar", "Does Dave Grohl play guitar?", "he plays the drums too", True),
        ("is dave grohl any good", "Does Dave Grohl play guitar?", "he plays the drums too", False),
        ("do you like her", "Do you like him?", "he is my favourite", True),
        ("do you like cats", "do you have a cat", "she is a grey kitten", False),
        ("i am sad", "what a day", "my aunt says she is sad too", False),
        ("Oh really?", "Oh really?", "Their new album is out.", True),
        ("i like bees", "tell me about them", "they never sleep", False),
        ("Oh really?", "Oh really?", "Pixar is working on it.", True),
        ("have you seen Titanic", "have you seen Jaws", "I saw it twice.", False),
    ],
)
def test_a_pronoun_needs_someone_to_stand_for(query, then, second, dangles):
    assert (doubt(query, "yes", Triple(then, "yes", second)) >= 4) == dangles


def test_a_shared_word_is_not_enough_if_the_subject_was_another(improviser):
    astray = Choice("It is set in Ireland.", 0.97, "Is that one of the best films ever made? I think so.")
    apt = Choice("I have booked the ferry.", 0.85, "When are you going back to Scotland? On Monday.")
    asked = "When do you go back to Ireland?", "Next week.", [[astray, apt]], Random(0)
    assert list(improviser.winners(*asked)) == [apt]
    assert [choice.text for choice in improviser.winners(*asked, always=True)] == [apt.text, astray.text]


def test_a_toxic_line_in_the_corpus_is_never_said(improviser):
    assert any("idiot" in choice.text for choice in next(improviser.ranked("how was the exam", "awful")))
    assert "idiot" not in said(improviser, "how was the exam", "awful", always=True)


@pytest.mark.parametrize(
    ("first", "vetoed"),
    [
        ("Yes.", "write to me at jo@fastmail.com"),
        ("Yes.", "follow @catlady for more"),
        ("Yes.", "cats are fucking great"),
        ("Yes.", "\x1b[2Jcats purr"),
        ("Yes.", "Yes!"),
        ("Yes.", "Do you like cats?"),
        ("Yes.", "No, they scratch."),
        ("Yes.", "I hate cats."),
        ("No.", "I love cats."),
        ("I love them.", "I can't stand them."),
    ],
)
def test_always_does_not_lift_the_checks(improviser, first, vetoed):
    fine = "My neighbour has three."
    assert said(improviser, "Do you like cats?", first, always=True, candidates=[vetoed]) is None
    assert said(improviser, "Do you like cats?", first, always=True, candidates=[vetoed, fine]) == fine


def test_a_first_response_answers_the_nearest_query(improviser):
    assert improviser.first_response("so who won the cup?", rng=Random(0)) == "No idea."
    assert improviser.first_response("do you like cats", avoid=["yes"], rng=Random(0)) == "no."
    assert improviser.first_response("how do I reset my router", rng=Random(0)) is None
    assert improviser.first_response("how do I reset my router", rng=Random(0), always=True)
