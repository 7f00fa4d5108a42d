"""The filters' speed: rules on a large file, duplicate search beside datatrove, and models beside a plain loop."""

import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import chinwag
from benchmarks import corpora
from chinwag import Conversation, Turn
from chinwag.models.shelf import ROLES
from chinwag.models.store import locate


def recombined(count):
    """Distinct conversations of eight human-written turns, about 100 words."""
    turns = [turn.text for c in corpora.read("self_dialogue/dialogues.jsonl.gz") for turn in c.turns]
    dice = random.Random(0)
    for number in range(count):
        yield Conversation([Turn("AB"[i % 2], text) for i, text in enumerate(dice.sample(turns, 8))], str(number))


def rules(folder):
    count = 300_000
    chinwag.write(recombined(count), folder / "in.jsonl")
    command = ["filter", folder / "in.jsonl", "-o", folder / "out.jsonl", "--filters", "rules,duplicates"]
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "chinwag", *command], check=True, capture_output=True)
    rate, peak = count / (time.perf_counter() - started), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"Rules and duplicates, {count:,} conversations, whole process: {rate:,.0f} a second, {peak / 1024:.0f} MB")


def duplicates(folder):
    """18,000 originals and 2,000 copies in which one word in twenty is replaced."""
    conversations, dice = list(recombined(18_000)), random.Random(1)
    for original in dice.sample(conversations, 2000):
        turns = [
            Turn(t.speaker, " ".join(f"w{dice.randrange(999)}" if dice.random() < 0.05 else w for w in t.text.split()))
            for t in original.turns
        ]
        conversations.append(Conversation(turns, f"copy-{original.id}"))
    for name, search in [
        ("chinwag", chinwag_duplicates),
        ("datatrove", datatrove_duplicates),
    ]:
        try:
            seconds, dropped = search(conversations, folder)
        except ImportError:
            print(f"{name} is not installed")
            continue
        planted = {c.id.removeprefix("copy-") for c in conversations if c.id.startswith("copy-")}
        dropped = {identifier.removeprefix("copy-") for identifier in dropped}
        recall, wrong = len(dropped & planted) / len(planted), len(dropped - planted)
        print(f"Duplicates, {name}: {len(conversations) / seconds:,.0f} a second, recall {recall:.3f}, {wrong} wrong")


def whole(conversation):
    return "\n".join(turn.text for turn in conversation.turns)


def chinwag_duplicates(conversations, folder):
    chinwag.write(conversations, folder / "in.jsonl")
    started = time.perf_counter()
    chinwag.filter(folder / "in.jsonl", output=folder / "out.jsonl", filters="duplicates")
    return time.perf_counter() - started, [c.id for c in chinwag.read(folder / "out.rejects.jsonl")]


def datatrove_duplicates(conversations, folder):
    """File to file, as Chinwag is, with Chinwag's shingles and bands and the fastest tokeniser there is."""
    from datatrove.data import Document
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter
    from datatrove.utils.word_tokenizers import WordTokenizer

    class Spaces(WordTokenizer):
        word_tokenize = staticmethod(str.split)
        sent_tokenize = span_tokenize = None

    config = minhash.MinhashConfig(n_grams=2, num_buckets=16, hashes_per_bucket=4)
    signatures, buckets, clusters = (str(folder / name) for name in ("signatures", "buckets", "clusters"))
    with JsonlWriter(str(folder / "documents"), compression=None) as writer:
        for conversation in conversations:
            writer.write(Document(whole(conversation), conversation.id))
    reader = JsonlReader(str(folder / "documents"))
    started = time.perf_counter()
    minhash.MinhashDedupSignature(signatures, config, language=Spaces()).run(reader.run())
    for bucket in range(config.num_buckets):
        minhash.MinhashDedupBuckets(signatures, buckets, config=config).run(None, bucket, config.num_buckets)
    minhash.MinhashDedupCluster(buckets, clusters, config).run(None)
    writer = JsonlWriter(str(folder / "kept"), compression=None)
    kept = {document.id for document in writer.run(minhash.MinhashDedupFilter(clusters).run(reader.run()))}
    return time.perf_counter() - started, [c.id for c in conversations if c.id not in kept]


def models(folder):
    from transformers import pipeline

    dialogues = corpora.dailydialog("report")
    chinwag.write(dialogues[300:330], folder / "warm.jsonl")
    chinwag.write(dialogues[:200], folder / "in.jsonl")
    chinwag.filter(folder / "warm.jsonl", filters="toxicity,consistency")
    started = time.perf_counter()
    chinwag.filter(folder / "in.jsonl", filters="toxicity,consistency")
    ours = 200 / (time.perf_counter() - started)

    toxicity, nli = (pipeline("text-classification", str(locate(ROLES[r][0]).folder)) for r in ("toxicity", "nli"))
    started = time.perf_counter()
    for dialogue in dialogues[:200:20]:
        for turn in dialogue.turns:
            toxicity(turn.text)
        for first, second in combinations(dialogue.turns, 2):
            if first.speaker == second.speaker:
                nli({"text": first.text, "text_pair": second.text})
    theirs = 10 / (time.perf_counter() - started)
    print(f"Toxicity and consistency: {ours:.2f} a second; a transformers loop {theirs:.2f}; {ours / theirs:.0f}x")


if __name__ == "__main__":
    for part in (rules, duplicates, models):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
