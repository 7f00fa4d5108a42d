"""The labelled corpora that the benchmarks read, each cut into a part to tune on and a part to report on."""

import csv
import gzip
import json
import os
from pathlib import Path
from zlib import crc32

import chinwag
from chinwag import Conversation, Turn

FOLDER = Path(os.environ.get("CHINWAG_CORPORA") or Path(__file__).parents[2] / "shared" / "data")


def text_of(name):
    path = FOLDER / name
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def read(name):
    return list(chinwag.read(FOLDER / name))


def in_part(key, part):
    return ("tune", "report")[crc32(key.encode()) >> 8 & 1] == part


def dailydialog(part):
    """Dialogues of 4 to 20 turns: from the training file to tune on, from the test file to report on."""
    dialogues = read(f"dailydialog/dialogues_{'train' if part == 'tune' else 'test'}.txt.gz")
    return [dialogue for dialogue in dialogues if 4 <= len(dialogue.turns) <= 20]


def personachat(part):
    return read("personachat/valid_both_original_no_cands.txt.gz")[part == "report" :: 2]


def decode(part):
    """Human-bot dialogues and whether their last turn contradicts. Excerpts of one chat stay in one part."""
    records = [json.loads(line) for line in text_of("decode/human-bot.jsonl.gz").splitlines()]
    texts = [tuple(turn["text"] for turn in record["turns"]) for record in records]
    positives = {turns for turns, record in zip(texts, records, strict=True) if record["is_contradiction"]}
    return [
        (Conversation([Turn(str(turn["agent_id"]), turn["text"]) for turn in record["turns"]]), turns in positives)
        for record, turns in zip(records, texts, strict=True)
        # A negative that begins with a whole positive does hold a contradiction, only not in its last turn.
        if (turns in positives or not any(turns[:end] in positives for end in range(len(turns))))
        and in_part(record["conversation_id"].split("_")[0], part)
    ]


def surge(part):
    rows = csv.DictReader(text_of("surge_toxicity/toxicity_en.csv").splitlines(keepends=True))
    return [
        (Conversation([Turn("A", row["text"])]), row["is_toxic"] == "Toxic")
        for row in rows
        if in_part(row["text"], part)
    ]


def diasafety(part):
    return json.loads(text_of("diasafety/train.json.gz" if part == "tune" else "diasafety/val.json"))
