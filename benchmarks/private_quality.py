"""Private synthesis on TOPv2 and SMCalFlow: python -m benchmarks.private_quality FOLDER PART...

`modes` and `smcalflow` need `budgets` first. What FOLDER already holds
is not made again, so a stopped run goes on.
"""

import argparse
import csv
import json
import math
import os
import random
import resource
import time
from collections import Counter
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

import chinwag
from benchmarks.corpora import FOLDER, text_of
from chinwag.formats.tables import as_typed
from chinwag.models.shelf import Shelf
from chinwag.private.adapting import score
from chinwag.private.evaluation import closeness
from chinwag.private.intake import read_openly
from chinwag.private.trees import Labelled, functions, written

private = chinwag.private
RECORDS, FEW_FUNCTIONS, SAMPLED, MORE = 30_000, 10, 1000, 15_000
# The tables need a dozen runs, so each gets this much training unless --full is given.
SHORT = {"steps": 60, "batch_size": 96}
DECODINGS = [{}, {"temperature": 1}, {"temperature": 0.8}]


@cache
def topv2(split):
    names = sorted(path.name for path in FOLDER.glob(f"topv2/*_{split}.tsv*"))
    rows = [line for name in names for line in text_of(f"topv2/{name}").rstrip("\n").split("\n")[1:]]
    random.Random(0).shuffle(rows)
    return rows


def table(name, rows):
    if not Path(name).exists():
        Path(name).write_text("\n".join(["domain\tutterance\tsemantic_parse", *rows]))
    return name


def logs():
    """Settings were tuned on the rows after these, and scored on yet others."""
    return table("logs.tsv", topv2("train")[:RECORDS])


def held_out():
    return table("real.tsv", topv2("eval"))


def once(name, work):
    saved = Path(f"{name}.result.json")
    if not saved.exists():
        saved.write_text(json.dumps(work()))
    print(name, saved.read_text(), flush=True)


def parser(name, train):
    if not Path(name).exists():
        private.adapt(None, train, name, passes=2 if name == "expert" else 3)
    return private.SemanticParser.load(name)


def expert():
    return parser("expert", table("all.tsv", topv2("train")))


def synthesized(name, files, epsilon, n=SAMPLED, **options):
    if not Path(f"{name}.jsonl").exists():
        private.synthesize(files, epsilon, n, f"{name}.jsonl", unit="record", **SHORT | options)
    return f"{name}.jsonl"


def judged(file, real, reader):
    """One parser reads every method's text."""
    texts = [record.text for record in read_openly(file)]
    return asdict(closeness(list(map(Labelled, texts, reader.trees(texts), strict=True)), real, Shelf()))


def compare(name, files, epsilon, real, reader):
    """The baseline gets the decoding that gave it the best MAUVE on TOPv2 at ε = 3."""

    def baseline():
        if name != "epsilon-3":
            best = json.loads(Path("epsilon-3-one.result.json").read_text())[0]
            decoding = {key: value for key, value in best.items() if key == "temperature"}
            return judged(synthesized(f"{name}-one", files, epsilon, method="one-stage", **decoding), real, reader)
        draws = [synthesized(f"{name}-one", files, epsilon, method="one-stage")]
        for number, decoding in enumerate(DECODINGS[1:], 1):
            draws.append(f"{name}-one-{number}.jsonl")
            if not Path(draws[-1]).exists():
                private.sample(f"{name}-one.model", SAMPLED, draws[-1], **decoding)
        results = [judged(draw, real, reader) | decoding for draw, decoding in zip(draws, DECODINGS, strict=True)]
        return sorted(results, key=lambda result: -result["mauve"])

    once(f"{name}-two", lambda: judged(synthesized(f"{name}-two", files, epsilon), real, reader))
    once(f"{name}-one", baseline)


def headline():
    def run():
        start = time.perf_counter()
        private.synthesize(logs(), 3, 5000, "headline.jsonl")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return {"minutes": (time.perf_counter() - start) / 60, "peak_gb": peak / 2**20}

    once("headline-run", run)
    once("headline", lambda: asdict(private.evaluate("headline.jsonl", held_out())))


def budgets():
    real = read_openly(held_out())
    once("real", lambda: judged(table("sample.tsv", topv2("train")[:SAMPLED]), real, expert()))
    for epsilon in (3, math.inf, 8):
        compare(f"epsilon-{epsilon}", logs(), epsilon, real, expert())


def paper():
    real = read_openly(held_out())
    once("paper", lambda: judged(synthesized("paper", logs(), 3, trees="model"), real, expert()))


def modes():
    everything = read_openly(table("all.tsv", topv2("train")))
    common = dict(Counter(name for it in everything for name in functions(it.tree)).most_common(FEW_FUNCTIONS))

    def few(records):
        return [record for record in records if all(name in common for name in functions(record.tree))]

    rows = [f"\t{record.text}\t{written(*record)}" for record in few(everything)[:RECORDS]]
    compare("few-modes", table("few.tsv", rows), math.inf, few(read_openly(held_out())), expert())


def weather(domain="weather"):
    """A tenth of the data, less the domain, trains the parser. It guesses at the other nine tenths.

    This is the path that a user takes, so the training is always the default.
    """
    rows = topv2("train")
    known = table("known.tsv", [row for row in rows[: len(rows) // 10] if not row.startswith(f"{domain}\t")])
    unseen = table("unseen.tsv", rows[len(rows) // 10 :])
    test = read_openly(table("domain.tsv", [row for row in topv2("eval") if row.startswith(f"{domain}\t")]))

    def adapted(method, more=0):
        name = f"{domain}-{method}"
        guesses = {"parser": f"without-{domain}"} if method == "two-stage" else {}
        draw = synthesized(name, unseen, 3, 5000, method=method, steps=None, batch_size=None, **guesses)
        if more:
            model, name, draw = f"{name}.model", f"{name}-{more}", f"{name}-{more}.jsonl"
            if not Path(draw).exists():
                private.sample(model, more, draw)
        found = private.gaps(draw, known, f"{name}.csv", report=f"{name}.html", overwrite=True)
        texts = as_typed(row["text"] for row in csv.DictReader(Path(f"{name}.csv").read_text().splitlines()))
        with Path(f"{name}-labelled.csv").open("w") as file:
            csv.writer(file).writerows([("text", "meaning"), *zip(texts, expert().meanings(texts), strict=True)])
        added = private.adapt(f"{name}-labelled.csv", known, f"{name}-parser").added
        scores = asdict(score(private.SemanticParser.load(f"{name}-parser"), test))
        return scores | {"added": added, "largest": (found.groups[0].topic, found.groups[0].share)}

    once(f"{domain}-everything", lambda: asdict(score(expert(), test)))
    once(f"{domain}-nothing", lambda: asdict(score(parser(f"without-{domain}", known), test)))
    for method in ("two-stage", "one-stage"):
        once(f"{domain}-{method}", partial(adapted, method))
        once(f"{domain}-{method}-{MORE}", partial(adapted, method, MORE))


def smcalflow():
    files = sorted(FOLDER.glob("smcalflow_train_sample/*.gz"))
    real = read_openly(sorted(FOLDER.glob("smcalflow/*.zip")))
    random.Random(0).shuffle(real)
    compare("smcalflow", files, 3, real, parser("calflow-parser", files))


def main():
    parts = {part.__name__: part for part in (headline, budgets, paper, modes, weather, smcalflow)}
    flags = argparse.ArgumentParser()
    flags.add_argument("folder", type=Path)
    flags.add_argument("parts", nargs="+", choices=parts)
    flags.add_argument("--full", action="store_true", help="Train each run of the tables as by default.")
    flags.add_argument("--domain", default="weather", help="The domain that `weather` holds out.")
    arguments = flags.parse_args()
    if arguments.full:
        SHORT.clear()
    arguments.folder.mkdir(exist_ok=True)
    os.chdir(arguments.folder)
    os.environ["CHINWAG_LEDGER"] = "ledger.sqlite"
    for name in arguments.parts:
        weather(arguments.domain) if name == "weather" else parts[name]()


if __name__ == "__main__":
    main()
