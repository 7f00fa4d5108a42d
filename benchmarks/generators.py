"""The experiment of Dušek, Howcroft and Rieser (2019): generators trained on E2E before and after cleaning.

run [NAME ...]   train what has no kept outputs yet, such as cleaned-tgen-0
table            score the kept outputs
published        score the authors' outputs
domains          TGen on ViGGO and RNNLG
"""

import argparse
import time
from pathlib import Path
from statistics import mean

from benchmarks import corpora
from chinwag import slots
from chinwag.files import cache_folder

KEPT = Path(__file__).parent / "outputs"
TRAIN, DEV, TEST = (corpora.FOLDER / f"e2e_original/{part}.csv.gz" for part in ("trainset", "devset", "testset_w_refs"))
FIXES = {"original": None, "added": "added", "missing": "missing", "cleaned": "both"}
RUNS = [
    *(f"{data}-tgen-{seed}" for data in ("cleaned", "original") for seed in range(3)),
    *("added-tgen-0", "missing-tgen-0", "original-sclstm-0", "cleaned-sclstm-0"),
]
DOMAINS = {"viggo": ("viggo/train.csv.gz", "viggo/test.csv")} | {
    f"rnnlg-{name}": (f"rnnlg/{name}/train.json.gz", f"rnnlg/{name}/test.json.gz") for name in ("restaurant", "tv")
}


def trained(work, name, corpus, **options):
    if not (work / name).exists():
        started = time.process_time()
        result = slots.train(corpus, work / name, **options)
        print(f"{name}: {result}, {time.process_time() - started:.0f} s of CPU", flush=True)
    return work / name


def run(work, names):
    for name in names or RUNS:
        data, system, seed = name.split("-")
        # One decoder serves two rows: without its reranker, TGen is the Seq2Seq.
        kept = {row: KEPT / f"{data}-{row}-{seed}.txt.gz" for row in [system, *["seq2seq"] * (system == "tgen")]}
        if all(path.exists() for path in kept.values()):
            continue
        corpus = work / f"{data}.csv" if FIXES[data] else TRAIN
        if not corpus.exists():
            slots.clean(TRAIN, corpus, fix=FIXES[data], exclude=[TEST, DEV])
        model = trained(work, name, corpus, system=system, seed=int(seed))
        for row, path in kept.items():
            slots.say(model, TEST, path, rerank=row != "seq2seq")


def print_scores(groups):
    print(
        "System | Runs | BLEU | NIST | A | M | V | SER | Words a text | Vocabulary | Distinct-3 | Self-BLEU | Each run"
    )
    for title, files in groups.items():
        if runs := [slots.score(file, TEST) for file in sorted(files)]:
            means = {key: mean(getattr(scores, key) for scores in runs) for key in vars(runs[0])}
            errors = [f"{100 * means[kind] / means['slots']:.2f}" for kind in ("added", "missing", "wrong")]
            cells = "{bleu:.2f} | {nist:.4f} | {} | {} | {} | {ser:.2f}".format(*errors, **means)
            variety = "{words_per_text:.1f} | {vocabulary:.0f} | {distinct_3:.3f} | {self_bleu:.3f}".format(**means)
            each = ", ".join(f"{scores.bleu:.2f} / {scores.ser:.2f}" for scores in runs)
            print(title, len(runs), cells, variety, each, sep=" | ", flush=True)


def table(work, names):
    systems = names or ("seq2seq", "tgen", "sclstm")
    print_scores({f"{system}, {data}": KEPT.glob(f"{data}-{system}-*") for system in systems for data in FIXES})


def published(work, names):
    print_scores(
        {
            f"{system}, {data}": corpora.FOLDER.glob(f"e2e_cleaning_outputs/train-{data}_test-orig/{system}.*")
            for system in names or ("tgen-minus", "tgen-std")
            for data in ("orig", "clean")
        }
    )


def domains(work, names):
    for name in names or DOMAINS:
        train, test = (corpora.FOLDER / path for path in DOMAINS[name])
        said = slots.say(trained(work, name, train), test, work / f"{name}.txt", skip_unseen=True)
        scores = slots.score(work / f"{name}.txt", test, domain=None)
        print(f"{name}: BLEU {scores.bleu:.1f}; {sum(bool(each.doubts) for each in said)} of {len(said)} doubted")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (run, table, published, domains)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--work", type=Path, help="folder for the cleaned corpora and the models")
    arguments = parser.parse_args()
    tasks[arguments.task](arguments.work or cache_folder("benchmarks", "generators"), arguments.names)
