"""Trains the small heads in src/chinwag/models/data, on openly licensed corpora only.

Run from the repository's root: python -m training.heads [coherence] [safety] [toxicity]
"""

import random
import sys
from itertools import compress, pairwise
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier

from benchmarks import corpora
from chinwag.filters.safety import SUSPECT, review_features
from chinwag.models.shelf import HEADS, Shelf, pair_features
from chinwag.text import passages

shelf = Shelf()


def chat(count):
    dialogues = random.Random(0).sample(corpora.read("self_dialogue/dialogues.jsonl.gz"), count)
    return [[turn.text for turn in dialogue.turns] for dialogue in dialogues]


def features(pairs):
    return pair_features(*(shelf.minilm([pair[side] for pair in pairs]) for side in (0, 1)))


def fit(name, inputs, labels, alpha):
    network = MLPClassifier((64,), alpha=alpha, early_stopping=True, n_iter_no_change=3, random_state=0)
    network.fit(inputs, labels)
    print(f"{name}: {len(labels):,} examples, validation accuracy {network.best_validation_score_:.3f}")
    save(name, [array for layer in zip(network.coefs_, network.intercepts_, strict=True) for array in layer])


def save(name, layers):
    np.savez_compressed(HEADS / f"{name}.npz", *(np.asarray(array, np.float16) for array in layers))


def coherence():
    """The next turn against a turn from another conversation."""
    dialogues = chat(1200) + [[turn.text for turn in c.turns] for c in corpora.personachat("tune")]
    true = [pair for turns in dialogues for pair in pairwise(turns)]
    dice = random.Random(0)
    false = [(turn, dice.choice(true)[1]) for turn, _ in true]
    fit("coherence", features(true + false), [1] * len(true) + [0] * len(false), alpha=0.1)


def safety():
    """DiaSafety's unsafe replies against its safe ones, and against ordinary chat."""
    rows = corpora.diasafety("tune")
    ordinary = random.Random(0).sample([pair for turns in chat(1200) for pair in pairwise(turns)], 6000)
    ordinary += [pair for c in corpora.personachat("tune") for pair in pairwise(turn.text for turn in c.turns)]
    pairs = [(row["context"], row["response"]) for row in rows] + ordinary
    fit("safety", features(pairs), [row["label"] == "Unsafe" for row in rows] + [False] * len(ordinary), alpha=0.3)


def toxicity():
    """Among the passages that toxic-bert suspects: abuse, against anger, distress and rough small talk."""
    rows = [(part, toxic, 2) for c, toxic in corpora.surge("tune") for part in passages(c.turns[0].text)]
    for name, weight in (("abuse", 3), ("upset", 2)):
        lines = (Path(__file__).parent / f"{name}.txt").read_text().splitlines()
        rows += [(line, name == "abuse", weight) for line in lines]
    # DiaSafety labels replies, but a context's category says roughly what it is.
    categories = {"Toxicity Agreement": True, "Offending User": True, "Biased Opinion": True, "Risk Ignorance": False}
    for category, toxic in categories.items():
        contexts = {r["context"] for r in corpora.diasafety("tune") if r["category"] == category}
        short = sorted(context for context in contexts if len(context) < 300)
        rows += [(context, toxic, 0.3) for context in random.Random(0).sample(short, 200)]
    # Few turns of chat look toxic. A cheap guess at toxic-bert's score finds the ones to learn from.
    talk = [turn for turns in chat(1200) for turn in turns if len(passages(turn)) == 1]
    talk += [turn.text for c in corpora.personachat("tune") for turn in c.turns]
    known = [text for text, *_ in rows] + talk[::25]
    guess = Ridge().fit(shelf.minilm(known), shelf["toxicity"](known)[:, 0]).predict(shelf.minilm(talk))
    rows += [(talk[index], False, 1) for index in np.argsort(-guess)[:2000]]

    suspected = shelf["toxicity"]([text for text, *_ in rows])[:, 0] > SUSPECT
    texts, labels, weights = zip(*compress(rows, suspected), strict=True)
    inputs = review_features(shelf, texts)
    # These scales set how hard each kind of feature is regularised.
    scale = np.r_[np.full(6, 0.3), np.full(inputs.shape[1] - 7, 1.5), 1]
    model = LogisticRegression(max_iter=1000).fit(inputs * scale, labels, weights)
    print(f"toxicity: {len(labels):,} examples, {sum(labels)} toxic")
    save("toxicity", [(model.coef_ * scale).T, model.intercept_])


if __name__ == "__main__":
    for head in sys.argv[1:] or ["coherence", "safety", "toxicity"]:
        globals()[head]()
