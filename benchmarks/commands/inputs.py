"""Inputs of any size, from corpora that the speed was not tuned on: inputs NAME SIZE PATH"""

import csv
import json
import random
import re
import sys
from itertools import cycle, islice
from pathlib import Path

import chinwag
from benchmarks import corpora
from chinwag import Conversation, Turn
from chinwag.text import plainly_spaced, sentences

_CHATS = ("empathetic_dialogues/fixed_valid.csv.gz", "wizard_of_wikipedia/wow_examples.json.gz")
_INTENTS = ("GetWeather", "AddToPlaylist", "BookRestaurant", "RateBook", "SearchScreeningEvent")


def conversations(size):
    """Eight turns, each of two people's sentences, so that hardly any turn comes twice."""
    texts = [plainly_spaced(turn.text) for name in _CHATS for chat in corpora.read(name) for turn in chat.turns]
    parts = [part for text in texts for part in sentences(text) if part[-1] in ".!?"]
    dice = random.Random(size)
    for number in range(size):
        yield Conversation([Turn(name, " ".join(dice.sample(parts, 2))) for name in "AB" * 4], str(number))


def chats(size, path):
    chinwag.write(conversations(size), path)


def turns(size):
    return islice((turn.text for chat in conversations(size // 8 + 1) for turn in chat.turns), size)


def lines(size, path):
    path.write_text("".join(f"{text}\n" for text in turns(size)))


def terse(size, path):
    """Every other turn is cut to a few words."""
    found = list(conversations(size))
    for chat in found:
        for turn in chat.turns[1::2]:
            turn.text = " ".join(turn.text.split()[:2])
    chinwag.write(found, path)


def pairs(size, path):
    texts = turns(2 * size)
    rows = ({"query": query, "first": "I see.", "second": second} for query, second in zip(texts, texts, strict=True))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def _laptop_rows(size):
    """RNNLG's laptops. Past the first lap each text gains a word, so that no cache has seen it."""
    text = corpora.text_of("rnnlg/laptop/train.json.gz")
    rows = json.loads(text[text.index("[") :])
    for number, (meaning, said, _) in enumerate(islice(cycle(rows), size)):
        yield meaning, said + f" lap{'abcdefghijklmnopqrstuvwxyz'[number // len(rows)]}" * (number >= len(rows))


def laptops(size, path):
    _table(path, [("mr", "ref"), *_laptop_rows(size)])


def outputs(size, path):
    """A text for each distinct meaning: its first, less a word."""
    firsts = dict(reversed(list(_laptop_rows(size))))
    meanings = dict.fromkeys(meaning for meaning, _ in _laptop_rows(size))
    path.write_text("".join(firsts[meaning].partition(" ")[2] + "\n" for meaning in meanings))


def _snips(size, seed, intents):
    rows = [
        ("".join(part["text"] for part in each["data"]), f"[IN:{intent} {' '.join(map(_span, each['data']))} ]")
        for intent in intents
        for each in json.loads(corpora.text_of(f"snips/train_{intent}_full.json.gz"))[intent]
        if not any(re.search(r"[][]", part["text"]) for part in each["data"])
    ]
    random.Random(seed).shuffle(rows)
    return [("text", "meaning"), *islice(cycle(rows), size)]


def _span(part):
    return f"[SL:{part['entity']} {part['text']} ]" if "entity" in part else part["text"]


def logs(size, path):
    _table(path, _snips(size, 0, _INTENTS))


def known(size, path):
    _table(path, _snips(size, 1, _INTENTS[1:]))


def _table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    name, size, path = sys.argv[1:]
    globals()[name.partition("_")[0]](int(size), Path(path))
