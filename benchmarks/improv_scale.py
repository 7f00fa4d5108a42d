"""Improv at scale: build time, memory and latency, and retrieval beside flat indexes.

python -m benchmarks.improv_scale {make,flat,build,latency,memory} MILLIONS
"""

import multiprocessing
import os
import random
import subprocess
import sys
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import tantivy

from benchmarks import corpora
from chinwag.files import cache_folder
from chinwag.formats.exchanges import read_exchanges
from chinwag.improv.improviser import RETRIEVED, Improviser
from chinwag.improv.index import key_of
from chinwag.improv.mining import mine
from chinwag.text import tokens

FOLDER = Path(os.environ.get("CHINWAG_SCRATCH") or cache_folder("benchmarks", "improv"))
QUERIES = 200
# Ranks drawn from this Zipf-Mandelbrot law give about 2.2·n^0.82 distinct keys.
HEAPS, OFFSET = 0.82, 9.05


@cache
def real():
    """Self-dialogue's triples: those to make the corpus from, and those to ask with."""
    exchanges = list(read_exchanges(corpora.FOLDER / "self_dialogue/dialogues.jsonl.gz"))
    blocks = [exchanges[start : start + 200] for start in range(0, len(exchanges), 200)]
    asked, kept = (
        [t for n, block in enumerate(blocks) if (n % 20 == 0) == wanted for t in mine(block) if t.query and t.second]
        for wanted in (True, False)
    )
    return kept, random.Random(0).sample(asked, 4 * QUERIES)


def firsts(count):
    """Real keys in their real order of frequency, then new phrases of their words."""
    rng = np.random.default_rng(0)
    ranks = np.floor(OFFSET * ((1 - rng.random(count)) ** (-HEAPS / (1 - HEAPS)) - 1))
    distinct, places = np.unique(ranks, return_inverse=True)
    known = Counter(key_of(triple.first)[0] for triple in real()[0])
    keys = dict.fromkeys(key for key, _ in known.most_common() if key.isascii() and 0 < len(tokens(key)) < 5)
    words, dice = [word for key in keys for word in key.split()], random.Random(0)
    while len(keys) < len(distinct):
        keys[" ".join(dice.choices(words, k=dice.randint(2, 4)))] = None
    return np.array(list(keys), object)[places]


def make(count, name):
    """A real query and second response in each row, each with a random word more, so that no cache helps."""
    rows = [(triple.query.replace('"', ""), triple.second.replace('"', "")) for triple in real()[0]]
    words, dice = sorted({word for _, second in rows for word in tokens(second) if word.isalpha()}), random.Random(0)
    with (FOLDER / f"{name}.csv").open("w") as file:
        file.write("query,response\n")
        for first in firsts(count):
            query, second = dice.choice(rows)
            file.write(f'"{dice.choice(words)} {query}","{first}! {second} {dice.choice(words)}"\n')


def flat(count, name):
    """The peers' indexes, with a document for every triple, as in the paper."""
    import bm25s

    texts = firsts(count)
    schema = tantivy.SchemaBuilder().add_text_field("first", index_option="freq").build()
    (FOLDER / f"{name}.tantivy").mkdir(exist_ok=True)
    with tantivy.Index(schema, str(FOLDER / f"{name}.tantivy"), reuse=False).writer(10**9, 1) as writer:
        for first in texts:
            writer.add_document(tantivy.Document(first=first))
    peer = bm25s.BM25()
    peer.index([first.split() for first in texts], show_progress=False)
    peer.save(FOLDER / f"{name}.bm25s")


def resident(pid):
    """The megabytes that a process and its children hold now."""
    try:
        parent = psutil.Process(pid)
        return sum(process.memory_info().rss for process in (parent, *parent.children(recursive=True))) / 1e6
    except psutil.NoSuchProcess:
        return 0


def build(count, name):
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "chinwag", "improv", "build", FOLDER / f"{name}.csv", "-o", FOLDER / name]
    with subprocess.Popen([*command, "--json"]) as process:
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            time.sleep(0.2)
    seconds = time.perf_counter() - started
    training = (FOLDER / name / "ranker.npz").stat().st_mtime - (FOLDER / name / "rows.u32").stat().st_mtime
    size = sum(file.stat().st_size for file in (FOLDER / name).rglob("*")) / 1e6
    print(f"Built in {seconds:.0f} s, {training:.0f} s of it training; peak {peak:,.0f} MB; {size:,.0f} MB on disk")
    print(f"2.2·n^0.82 is {2.2 * count**HEAPS:,.0f} keys")


def timed(label, call, triples):
    times = []
    for query, first, _ in triples:
        started = time.perf_counter()
        call(query, first)
        times.append(1000 * (time.perf_counter() - started))
    print(f"{label}: median {np.median(times):.3f} ms, mean {np.mean(times):.3f}, p95 {np.percentile(times, 95):.3f}")


def set_cached(name, wanted):
    """Put the index's large files in the page cache, or take them out."""
    for path in (FOLDER / name).glob("*.u*"):
        with path.open("rb") as file:
            if not wanted:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while wanted and file.read(2**24):
                pass


def answer(name, triples):
    improviser, dice = Improviser(FOLDER / name), random.Random(0)
    improviser.load_models()
    timed("  Replies", lambda query, first: improviser.second_response(query, first, rng=dice), triples)
    maps = psutil.Process().memory_maps()
    total, own = (sum(getattr(part, kind) for part in maps) / 1e6 for kind in ("rss", "anonymous"))
    index = sum(part.rss for part in maps if Path(part.path).is_relative_to((FOLDER / name).resolve())) / 1e6
    print(f"  Resident: {total:,.0f} MB, of which {own:,.0f} are its own and {index:,.0f} are pages of the index")


def memory(count, name):
    """In a process that holds nothing else. It counts as resident whatever is cached around a page that it touches."""
    for cached in (False, True):
        set_cached(name, cached)
        print("With the whole index in the page cache:" if cached else "From disk:", flush=True)
        process = multiprocessing.get_context("spawn").Process(target=answer, args=(name, real()[1]))
        process.start()
        process.join()


def latency(count, name):
    """Each kind of call gets queries that no model has seen. The index is read first, so that the disk is not timed."""
    set_cached(name, True)
    improviser, dice = Improviser(FOLDER / name), random.Random(0)
    warming, ranked, compared, checked = (real()[1][start::4] for start in range(4))
    improviser.load_models()
    for query, first, _ in warming:
        improviser.second_response(query, first, rng=dice)
    timed("Retrieval and ranking", lambda q, f: next(improviser.ranked(q, f), None), ranked)
    timed(
        "With the winner's context compared",
        lambda q, f: next(improviser.winners(q, f, improviser.ranked(q, f), dice), None),
        compared,
    )
    timed("With the safety checks", lambda q, f: improviser.second_response(q, f, rng=dice, always=True), checked)
    searches = {"Retrieval": lambda query, first: improviser.index.continuations(query, first, RETRIEVED)}
    if (FOLDER / f"{name}.tantivy").exists():
        searches["Flat tantivy"], flat_bm25s = peers(name)
        timed("Flat bm25s, 20 queries", flat_bm25s, ranked[:20])
    for label, search in searches.items():
        timed(f"{label}, first pass", search, real()[1])
        timed(label, search, real()[1])


def peers(name):
    import bm25s

    index = tantivy.Index.open(str(FOLDER / f"{name}.tantivy"))
    schema, searcher, sparse = index.schema, index.searcher(), bm25s.BM25.load(FOLDER / f"{name}.bm25s")

    def flat_tantivy(_, first):
        words = [tantivy.Query.term_query(schema, "first", word, "freq") for word in tokens(first)]
        return searcher.search(
            tantivy.Query.boolean_query([(tantivy.Occur.Should, w) for w in words]), 100, count=False
        )

    def flat_bm25s(_, first):
        return sparse.retrieve([tokens(first) or ["yes"]], k=100, show_progress=False)

    return flat_tantivy, flat_bm25s


if __name__ == "__main__":
    *steps, millions = sys.argv[1:]
    for step in steps:
        globals()[step](round(float(millions) * 1e6), f"{millions}m")
