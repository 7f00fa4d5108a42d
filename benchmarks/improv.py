"""The quality of Improv's ranker, its ablation, and replies to read.

python -m benchmarks.improv {topical,unseen_topics,daily,self_dialogue,replies} [--tune]

Settings were chosen with --tune, whose conversations and contexts are apart from the reported ones.
"""

import json
import random
import sys
from itertools import pairwise
from zlib import crc32

import numpy as np
from sklearn.metrics import precision_recall_curve

import chinwag
from benchmarks import corpora
from benchmarks.improv_scale import FOLDER
from chinwag.improv.improviser import Improviser
from chinwag.improv.index import Index
from chinwag.improv.mining import Triple
from chinwag.improv.ranker import training
from chinwag.improv.ranker.features import Features
from chinwag.improv.ranker.model import logits, read_models
from chinwag.improv.splitting import split
from chinwag.models.shelf import Shelf
from chinwag.text import stems, tokens

PART = "tune" if "--tune" in sys.argv else "report"
shelf = Shelf()


def triples_of(conversations):
    """By the paper's rule alone: a comma does not end a first response."""
    found = [(a.text, split(b.text)) for conversation in conversations for a, b in pairwise(conversation.turns)]
    return [Triple(query, *parts) for query, parts in found if parts and not parts[0].endswith(",")]


def hidden(triples, pool=None):
    """Each true second response, then nine from other triples."""
    dice, pool = random.Random(0), pool or triples
    return [
        triple._replace(second=rival.second)
        for triple in triples
        for rival in [triple, *[other for other in dice.sample(pool, 12) if other.second != triple.second][:9]]
    ]


def first_of_ten(scores):
    """A tie for the lead counts as its share."""
    scores = np.reshape(scores, (-1, 10))
    leading = scores == scores.max(axis=1, keepdims=True)
    return f"{(leading[:, 0] / leading.sum(axis=1)).mean():.1%}"


def dailydialog(part, negatives, turns):
    records = map(json.loads, corpora.text_of("dailydialog_plusplus/dev.json.gz").splitlines())
    return [
        (Triple(" ".join(record["context"][-turns:]), "", response), kind == "positive")
        for record in records
        if corpora.in_part(str(record["id"]), part)
        for kind in ("positive", f"{negatives}_negative")
        for response in record[f"{kind}_responses"]
    ]


def precision(scores, good):
    precisions, recalls, _ = precision_recall_curve(good, scores)
    return f"{precisions[recalls >= 0.75][-1]:.3f}"


def cosines(triples):
    return (shelf.minilm([t.query for t in triples]) * shelf.minilm([t.second for t in triples])).sum(axis=1)


def bm25(triples):
    import bm25s

    numbers = {second: number for number, second in enumerate(dict.fromkeys(t.second for t in triples))}
    index = bm25s.BM25()
    index.index([stems(second) or ["-"] for second in numbers], show_progress=False)
    groups = (triples[start : start + 10] for start in range(0, len(triples), 10))
    return [index.get_scores(stems(ten[0].query) or ["?"])[[numbers[t.second] for t in ten]] for ten in groups]


def built(name, conversations):
    chinwag.write(conversations, FOLDER / f"{name}.jsonl")
    print(chinwag.improv.build(FOLDER / f"{name}.jsonl", FOLDER / name))
    return read_models(FOLDER / name)


def scored(models, triples):
    return logits(models, Features(models, shelf)(triples))


def report_hidden(label, models, rows):
    figures = {"BM25": bm25(rows), "MiniLM": cosines(rows), "Chinwag": scored(models, rows)}
    print(f"{label}, {len(rows) // 10:,} triples:", {name: first_of_ten(s) for name, s in figures.items()})


def report_dailydialog(models):
    """The labels come from the contexts of the other part, with the same kind of negative."""
    for turns, context in ((1, "last turn"), (99, "whole context")):
        for negatives in ("random", "adversarial"):
            rows, good = zip(*dailydialog(PART, negatives, turns), strict=True)
            figures = {"MiniLM": cosines(rows), "Chinwag": scored(models, rows)}
            if PART == "report":
                taught = training.learn_labels(
                    models, shelf, dailydialog("tune", negatives, turns), np.random.default_rng(0)
                )
                figures["With labels"] = scored(models | {"labelled": taught}, rows)
            print(f"DailyDialog++, {context}, {negatives}:", {name: precision(s, good) for name, s in figures.items()})


def topical_chat():
    """The two files, and each one's half to build from and quarter to test on."""
    files = {name: corpora.read(f"topical_chat/valid_{name}.json.gz") for name in ("freq", "rare")}
    seen = [c for file in files.values() for c in file if not crc32(c.id.encode()) >> 9 & 1]
    tested = {
        name: triples_of(c for c in file if crc32(c.id.encode()) >> 9 & 1 and corpora.in_part(c.id, PART))
        for name, file in files.items()
    }
    return files, seen, tested


def report_topical(models):
    freq, rare = topical_chat()[2].values()
    report_hidden("Both files", models, hidden(freq + rare))
    report_hidden("valid_freq", models, hidden(freq))
    report_hidden("valid_rare", models, hidden(rare))
    report_hidden("valid_rare, rivals from both files", models, hidden(rare, freq + rare))


def topical():
    _, seen, tested = topical_chat()
    models = built("topical", seen)
    report_topical(models)
    report_dailydialog(models)
    lessons = training.prepare(Index(FOLDER / "topical"), shelf, np.random.default_rng(0))
    columns = Features(lessons.models, shelf)(hidden(tested["freq"] + tested["rare"]))
    for left_out in (None, *training.GROUPS[1:], "the paper's three"):
        dropped = ("translation", "matching", "fluency") if left_out == "the paper's three" else (left_out,)
        classifier = training.classify(
            lessons.columns, [g for g in training.GROUPS if g not in dropped], np.random.default_rng(0)
        )
        print(f"Without {left_out}:", first_of_ten(logits({"classifier": classifier}, columns)))
    for group in ("translation", "matching", "fluency"):
        print(f"{group} alone:", first_of_ten(columns[group][:, 0]))
    blind = [part | {"cosine": 0 * part["cosine"]} for part in (lessons.columns, columns)]
    classifier = training.classify(blind[0], ("translation", "matching", "fluency"), np.random.default_rng(0))
    print("The paper's three alone:", first_of_ten(logits({"classifier": classifier | {"home": [-2, -1]}}, blind[1])))


def unseen_topics():
    files = topical_chat()[0]
    rare = triples_of(c for c in files["rare"] if corpora.in_part(c.id, PART))
    report_hidden("Built from valid_freq, on valid_rare", built("freq", files["freq"]), hidden(rare))


def daily():
    """An index of the same kind of talk, less every dialogue that shares a turn of six words with a context."""
    records = map(json.loads, corpora.text_of("dailydialog_plusplus/dev.json.gz").splitlines())
    tested = {tuple(words) for record in records for turn in record["context"] if len(words := tokens(turn)) > 5}
    dialogues = corpora.read("dailydialog/dialogues_train.txt.gz")
    apart = [c for c in dialogues if tested.isdisjoint(tuple(tokens(turn.text)) for turn in c.turns)]
    report_dailydialog(built("daily", apart))


def self_dialogues():
    """One conversation in a hundred is kept out of the index."""
    conversations = corpora.read("self_dialogue/dialogues.jsonl.gz")
    return [c for n, c in enumerate(conversations) if n % 100], conversations[::100]


def self_dialogue():
    seen, unseen = self_dialogues()
    models = built("self", seen)
    report_hidden("Self-dialogue", models, hidden(triples_of(unseen)))
    report_topical(models)
    report_dailydialog(models)


def replies():
    """Fifty replies to real queries and first responses. Run `self_dialogue` first."""
    improviser, dice = Improviser(FOLDER / "self"), random.Random(0)
    asked = triples_of(c for c in self_dialogues()[1] if corpora.in_part(c.id, PART))
    said = 0
    for tries, (query, first, _) in enumerate(dice.sample(asked, len(asked)), 1):
        if choice := improviser.second_response(query, first, rng=dice):
            said += 1
            print(f"{said}. {query} | {first} | {choice.text} | {choice.score:.2f}")
        if said == 50:
            print(f"It spoke {said} times in {tries}.")
            return


if __name__ == "__main__":
    for step in sys.argv[1:]:
        if not step.startswith("-"):
            globals()[step]()
