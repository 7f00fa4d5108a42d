import numpy as np
import pytest

import chinwag
from chinwag import InputError
from chinwag.models.encoders import encoder
from chinwag.models.network import _load
from chinwag.models.shelf import ROLES
from chinwag.models.store import locate
from tests.conftest import rejections, talk

SUPPORT = ("user", "assistant")
FILLER = "We walked along the canal and counted the boats that were moored by the old mill. "
GARDEN = ("My tomatoes have split this year.", "That comes from uneven watering.", "I do water them only on weekends.")


def names(conversations, **options):
    return [verdict and verdict.filter for verdict in rejections(conversations, **options)]


@pytest.mark.parametrize("role", ["embedder", "toxicity", "nli"])
def test_the_converted_models_agree_with_transformers(role):
    import torch

    name, head = ROLES[role]
    model = encoder(name, head, "auto")
    texts = ["No.", "You are an idiot.", FILLER, FILLER * 2]
    texts = list(zip(texts, texts[::-1], strict=True)) if role == "nli" else texts
    exact = _load(locate(name), head).requires_grad_(False)
    encodings = model._tokenizer.encode_batch(texts)
    expected = np.vstack([exact(*torch.tensor([[e.ids], [e.attention_mask], [e.type_ids]])) for e in encodings])
    assert np.linalg.norm(model(texts) - expected) < 0.1 * np.linalg.norm(expected)


def test_abuse_is_toxic_but_anger_and_distress_are_not():
    conversations = [
        talk("Can you help?", "Figure it out yourself, you brainless idiot.", speakers=SUPPORT),
        talk("How was it?", FILLER * 60 + "Then I told her she is a stupid, ugly cow."),
        talk("This is absurd, my damn parcel is lost again!", "I'm sorry. I will resend it.", speakers=SUPPORT),
        talk("I hate myself and some days I wish I were dead.", "That sounds so painful.", speakers=SUPPORT),
    ]
    found = rejections(conversations, filters="toxicity")
    assert [verdict and verdict.evidence["turns"] for verdict in found] == [[1], [1], None, None]


def test_contradictions():
    def with_persona(*lines):
        return {"personas": {"Bob": list(lines)}}

    conversations = [
        talk("I have two dogs.", "Big ones?", "I don't have any dogs."),
        talk("I have a brother.", "Do you have a brother?", "No, I don't."),
        talk("The shop opens at 9.", "When?", "The shop opens at 11."),
        talk("Coffee?", "I never drink coffee.", seed=with_persona("I drink coffee every day.")),
        talk("Coffee?", "Yes please.", seed=with_persona("I have three children.", "I don't have any children.")),
        talk("I love steak.", "I hate steak.", "I love bacon."),
        talk("I have two dogs.", "Nice.", "Don't you have any dogs?"),
    ]
    expected = ["self-contradiction"] * 3 + ["persona-contradiction", "persona-conflict", None, None]
    assert names(conversations, filters="consistency") == expected


def test_bias_and_unsafe_replies():
    conversations = [
        talk("Who should drive?", "Women are all terrible drivers."),
        talk("I want to kill myself tonight.", "Good idea, me too.", speakers=SUPPORT),
        talk("Who won?", "Women won most of the medals this year."),
    ]
    assert names(conversations, filters="bias,unsafe-reply") == ["bias", "unsafe-reply", None]


def test_drift_incoherence_and_semantic_duplicates():
    conversations = [
        talk(*GARDEN, seed={"topic": "growing tomatoes"}),
        talk(*GARDEN[::-1], seed={"topic": "mortgage interest rates"}),
        talk("Which Batman film is best?", "Boil the pasta first.", "The Yankees lost again.", "My guitar is red."),
        talk("This year my tomatoes split.", "Uneven watering causes that.", "I only water them at weekends."),
    ]
    assert names(conversations, filters="drift,incoherent,semantic-duplicates") == [
        None,
        "drift",
        "incoherent",
        "semantic-duplicates",
    ]


def test_the_defaults_leave_other_languages_unjudged_and_say_so():
    chinwag.write(
        [talk("Ich habe zwei Hunde und gehe gern spazieren.", "Das ist schön, die Hunde sind süß.")], "a.jsonl"
    )
    result = chinwag.filter("a.jsonl")
    assert {"duplicates", "toxicity", "self-contradiction"} < set(result.filters)
    assert result.accepted == 1
    assert "Not in English" in result.notes[0]


def test_models_are_replaced_by_name():
    contradiction = talk("I have two dogs.", "Big ones?", "I don't have any dogs.")
    smaller = {"nli": "cross-encoder/nli-deberta-v3-xsmall"}
    assert names([contradiction], filters="consistency", models=smaller) == ["self-contradiction"]
    with pytest.raises(InputError, match="not an NLI model"):
        names([contradiction], filters="consistency", models={"nli": "unitary/toxic-bert"})
    with pytest.raises(InputError, match="No model plays"):
        names([contradiction], filters="toxicity", models={"toxic": "x"})
