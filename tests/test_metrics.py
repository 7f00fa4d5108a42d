import json

import numpy as np
import pytest

import chinwag
from chinwag.metrics.diversity import distinct, mtld, self_bleu
from chinwag.metrics.mauve import divergence_area, mauve
from chinwag.metrics.topics import effective_topics, topic_map
from chinwag.text import passages, sentences, word_count
from tests.conftest import EXAMPLES, cli, load, talk


def test_words_and_sentences():
    assert [word_count(text) for text in ("I don't know , Bob !", "Ça va , Bob ?", "我想去郊外爬山。")] == [4, 3, 4]
    assert sentences("Dr. Lee paid 3.5 euros. really?? 好。嗯") == ["Dr. Lee paid 3.5 euros.", "really??", "好。", "嗯"]
    long = "word " * 500 + "x" * 900
    assert "".join(passages(long)).replace(" ", "") == long.replace(" ", "")
    assert max(map(len, passages(long))) <= 400


def test_diversity_by_hand():
    assert distinct([["a", "b", "a"], ["a", "b"]], 2) == pytest.approx(2 / 3)
    assert mtld(list("ababab")) == 3
    assert self_bleu([list("abcde")] * 2) == 1
    assert self_bleu([list("abcde"), list("abcdx")]) == pytest.approx((4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)


def test_topics_and_mauve_at_their_extremes():
    assert effective_topics(np.eye(5, dtype=np.float32)) == pytest.approx(5)
    assert effective_topics(np.full((5, 4), 0.5, np.float32)) == pytest.approx(1, abs=1e-3)
    assert divergence_area(np.array([0.5, 0.5]), np.array([0.5, 0.5])) == pytest.approx(1)
    first, second = np.random.default_rng(0).normal(size=(2, 200, 8))
    assert mauve(first, second) > 0.85 > 0.05 > mauve(first - 3, second + 3)


def test_a_topic_is_named_by_one_form_of_each_word():
    vectors = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)
    assert topic_map(vectors, [{"movie", "movies", "plot", "plots", "sequel"}] * 6).names == ["movie, plot, sequel"]


def test_counts_without_models():
    chinwag.write([talk("Hi there, how are you?", "I agree."), talk("Hi there, how are things?", "Busy.")], "a.jsonl")
    figures = json.loads(cli("stats", "a.jsonl", "--quick", "--json", "--reference", "a.jsonl").stdout)
    expected = {"turns": 4, "words_per_turn": 3.25, "repeated_openings": 0.5, "bland_turns": 0.5, "coherence": None}
    assert figures.items() >= (expected | {"vocabulary_overlap": 1}).items()


def test_the_models_tell_real_talk_from_shuffled_and_narrow_talk():
    examples = load(EXAMPLES)
    chinwag.write(
        [talk(*(examples[(n + 3 * i) % 20].turns[i].text for i in range(8))) for n in range(20)], "mixed.jsonl"
    )
    chinwag.write([talk(*(f"Order {n}{i} has shipped." for i in range(8))) for n in range(20)], "narrow.jsonl")
    mixed, narrow = (chinwag.stats(name, reference=EXAMPLES) for name in ("mixed.jsonl", "narrow.jsonl"))
    assert mixed.coherence < mixed.reference.coherence - 0.15
    assert narrow.topic_spread < narrow.reference.topic_spread / 3
    assert narrow.mauve < 0.1 < 0.9 < mixed.mauve
