"""The reader's figures: python -m benchmarks.slots [readings hard crowd corpus learned speed]"""

import argparse
import csv
import io
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import chinwag
from benchmarks.corpora import FOLDER, text_of
from chinwag.formats.labelled import read_rows
from chinwag.meaning import Meaning, notation_of, parse

CASES = FOLDER.parent / "cases"
E2E = {"train": "trainset.csv.gz", "dev": "devset.csv.gz", "test": "testset_w_refs.csv.gz"}
PUBLISHED = {"train": "train-fixed.no-ol.csv.gz", "dev": "devel-fixed.no-ol.csv.gz", "test": "test-fixed.csv.gz"}
DOMAINS = {"viggo": ("viggo/train.csv.gz", "viggo/valid.csv", "viggo/test.csv")} | {
    name: tuple(f"rnnlg/{name}/{part}.json.gz" for part in ("train", "valid", "test"))
    for name in ("restaurant", "hotel", "tv", "laptop")
}
LEVELS = {
    "low": ("cheap", "less than £20", "low", "1 out of 5"),
    "mid": ("moderate", "£20-25", "average", "3 out of 5"),
    "high": ("high", "more than £30", "5 out of 5"),
}
LEVEL_OF = {value: level for level, values in LEVELS.items() for value in values}


def table(path):
    return list(csv.DictReader(io.StringIO(text_of(path))))


def write(path, pairs):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("mr", "ref"), *pairs])
    return path


def cleaned(pairs, **options):
    """The meanings that `slots clean` gives, and how many rows it calls doubtful."""
    with tempfile.TemporaryDirectory() as folder:
        result = chinwag.slots.clean(write(Path(folder, "in.csv"), pairs), **options)
    return [row.meaning for row in result.rows], result.doubtful


def levelled(meaning):
    return {(slot, LEVEL_OF.get(value, value)) for slot, value in meaning.facts}


def readings():
    """Slots that are wrong, over slots that the texts state."""
    rows = table(CASES / "e2e-readings.csv")
    ours, _ = cleaned((row["mr"], row["ref"]) for row in rows)
    for name, meanings in {"original": [parse(row["mr"]) for row in rows], "cleaned": ours}.items():
        wrong, stated = Counter(), 0
        for row, meaning in zip(rows, meanings, strict=True):
            for slot, label in list(row.items())[2:]:
                if label != "?":
                    stated += label != "-"
                    wrong[slot] += {value for key, value in levelled(meaning) if key == slot} != {label} - {"-"}
        print(f"{name}: {wrong.total()} of {stated} slots wrong ({wrong.total() / stated:.2%})", dict(+wrong))


def read_from_name(rows):
    """Whether each text's meaning is found when only the name is given."""
    true = [parse(row["mr"]) for row in rows]
    names = [f"name[{dict(meaning.facts)['name']}]" for meaning in true]
    ours, _ = cleaned(zip(names, (row["ref"] for row in rows), strict=True))
    return [levelled(read) == levelled(meaning) for read, meaning in zip(ours, true, strict=True)]


def hard():
    right = read_from_name(table(CASES / "e2e-hard-wordings.csv"))
    print(f"hard wordings: {sum(right)} of {len(right)} read right")


def crowd():
    """Whether a text has any error, by the reader and by most of the crowd."""
    path = "rankme_human_labels/votes.csv"
    faulty = {(row.mr, row.text) for row in chinwag.slots.check(FOLDER / path).rows}
    votes = table(path)
    outcomes = Counter(
        ((row["mr"], row["ref"]) in faulty, 2 * int(row["votes_ok"]) < int(row["raters"])) for row in votes
    )
    agreed = outcomes[True, True] + outcomes[False, False]
    print(f"crowd: agrees on {agreed} of {len(votes)} ({agreed / len(votes):.1%});", end=" ")
    print(f"only the reader sees an error in {outcomes[True, False]}, only the crowd in {outcomes[False, True]}")


def corpus():
    """SER of the original sets, and where it differs from the authors' script, by the meanings they published."""
    for part, name in E2E.items():
        checked = chinwag.slots.check(FOLDER / "e2e_original" / name)
        print(
            f"{part}: SER {checked.ser:.2f}: {checked.added} added, {checked.missing} missing, {checked.wrong} wrong;"
        )
        print(f"  {checked.texts_with_errors / checked.texts:.1%} of texts have an error, {checked.doubtful} doubtful")
        rows = table(f"e2e_cleaned/{PUBLISHED[part]}")
        ours, _ = cleaned((row["orig_mr"], row["ref"]) for row in rows)
        only, slots = {"script": Counter(), "Chinwag": Counter()}, 0
        for row, meaning in zip(rows, ours, strict=True):
            given = parse(row["orig_mr"])
            slots += len(given.facts)
            script, chinwags = (_edits(given, other) for other in (parse(row["mr"]), meaning))
            only["script"].update(script - chinwags)
            only["Chinwag"].update(chinwags - script)
        for reader, edits in only.items():
            shares = ", ".join(f"{kind} {slot} {100 * n / slots:.2f}" for (kind, slot), n in edits.most_common(6))
            print(f"  only {reader}: {100 * edits.total() / slots:.2f} per 100 slots of {len(rows)} rows ({shares})")


def _edits(given, corrected):
    lost, new = ({slot for slot, _ in set(a.facts) - set(b.facts)} for a, b in ((given, corrected), (corrected, given)))
    return {("wrong" if slot in lost & new else "missing" if slot in lost else "added", slot) for slot in lost | new}


def corrupted(rows, inventory, how, rng):
    """Each meaning with one slot dropped, or with one slipped in that it lacks. None where that cannot be done."""
    for row in rows:
        facts = list(row.meaning.facts)
        if how == "dropped" and facts:
            del facts[rng.randrange(len(facts))]
        elif how == "slipped":
            slot = rng.choice(sorted(inventory.keys() - dict(facts).keys()))
            facts.insert(rng.randint(0, len(facts)), (slot, rng.choice(inventory[slot])))
        changed = row.meaning.with_facts(facts)
        yield notation_of(row.mr).write(changed) if changed != row.meaning else None


def inventory_of(rows):
    inventory = defaultdict(list)
    for row in rows:
        for slot, value in row.meaning.facts:
            inventory[slot].append(value)
    return inventory


def with_noise(rows, share, rng):
    inventory = inventory_of(rows)
    for row in rows:
        how = rng.choice(["dropped", "slipped"]) if rng.random() < share else "untouched"
        yield next(corrupted([row], inventory, how, rng)) or row.mr, row.text


def same(ours: Meaning, true: Meaning):
    return Counter(ours.facts) == Counter(true.facts)


def learned(part="test", noise=0.0, domains=DOMAINS):
    """Learn from the training set, with `noise` of its meanings corrupted, and repair corrupted held-out meanings."""
    print(f"{part} set, {noise:.0%} of training meanings corrupted. Restored: slots and values (slots alone)")
    for name in domains:
        train, held_out = (read_rows(FOLDER / DOMAINS[name][at]) for at in (0, 2 if part == "test" else 1))
        rng = random.Random(0)
        with tempfile.TemporaryDirectory() as folder:
            noisy, domain, start = list(with_noise(train, noise, rng)), Path(folder, "domain"), time.process_time()
            chinwag.slots.learn(write(Path(folder, "train.csv"), noisy), domain)
            line = f"{name:11} learned in {time.process_time() - start:.0f} s"
            for how in ("dropped", "slipped"):
                mrs = corrupted(held_out, inventory_of(train), how, rng)
                cases = [(mr, row) for mr, row in zip(mrs, held_out, strict=True) if mr is not None]
                line += f"; {how} {_restored(cases, domain)}"
            ours, doubtful = cleaned(((row.mr, row.text) for row in held_out), domain=domain)
            changed = statistics.mean(meaning != row.meaning for meaning, row in zip(ours, held_out, strict=True))
            line += f"; untouched changed {changed:.1%}, doubtful {doubtful / len(held_out):.1%}"
            if noise:
                seen = [(mr, row) for (mr, _), row in zip(noisy, train, strict=True) if mr != row.mr]
                line += f"; the noise it learned from {_restored(seen, domain)}"
            print(line)


def _restored(cases, domain):
    ours, _ = cleaned(((mr, row.text) for mr, row in cases), domain=domain)
    pairs = [(meaning, row.meaning) for meaning, (_, row) in zip(ours, cases, strict=True)]
    slots = statistics.mean(dict(a.facts).keys() == dict(b.facts).keys() for a, b in pairs)
    return f"{statistics.mean(same(a, b) for a, b in pairs):.1%} ({slots:.1%})"


def speed():
    """The whole process, on the training set as it is released: a plain CSV file."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.csv").write_bytes(text_of(f"e2e_original/{E2E['train']}").encode())
        command = [sys.executable, "-m", "chinwag", "slots", "clean", "train.csv", "-o", "clean.csv"]
        seconds = []
        for _ in range(5):
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
    print(f"slots clean: median {statistics.median(seconds):.2f} s, from {min(seconds):.2f} to {max(seconds):.2f}")


if __name__ == "__main__":
    figures = {figure.__name__: figure for figure in (readings, hard, crowd, corpus, learned, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", default=list(figures))
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--domains", nargs="+", choices=DOMAINS, default=list(DOMAINS))
    arguments = parser.parse_args()
    for chosen in arguments.figures:
        figures[chosen](*([arguments.part, arguments.noise, arguments.domains] if chosen == "learned" else []))
