"""Attempts by each method on the default model, beside the matching human corpus.

python -m benchmarks.methods FOLDER [METHOD...]

Conversations and timings are kept in FOLDER, and a method that is already there is not run again.
"""

import json
import sys
from pathlib import Path

import chinwag
from benchmarks import corpora

ATTEMPTS = {"critic": 16, "botstalk": 32}
USUAL_ATTEMPTS = 50
HUMAN = {
    "places": "dailydialog/dialogues_test.txt.gz",
    "simulate": None,
    "soda": "dailydialog/dialogues_test.txt.gz",
    "augesc": "esconv/esc-valid.txt.gz",
    "personachatgen": "personachat/valid_both_original_no_cands.txt.gz",
    "critic": "personachat/valid_both_original_no_cands.txt.gz",
    "botstalk": "empathetic_dialogues/fixed_valid.csv.gz",
}


def timed(method, output):
    """The whole call, loading the models included."""
    record, attempts = output.with_suffix(".json"), ATTEMPTS.get(method, USUAL_ATTEMPTS)
    if not record.exists():
        try:
            run = chinwag.generate(method, n=attempts, max_attempts=attempts, output=output)
        except chinwag.RunStopped as stop:
            run = stop.result
            if run.attempts < attempts:
                raise
        fields = ("accepted", "attempts", "rejected", "seconds", "new_tokens", "replayed")
        record.write_text(json.dumps({name: getattr(run, name) for name in fields}))
    return json.loads(record.read_text())


def shape(path):
    stats = chinwag.stats(path)
    return f"{stats.turns_per_conversation:.1f} | {stats.words_per_turn:.1f} | {stats.mtld:.1f} | {stats.coherence:.2f}"


def main(folder, methods):
    folder.mkdir(parents=True, exist_ok=True)
    runs = {method: timed(method, folder / f"{method}.jsonl") for method in methods}
    for method, run in runs.items():
        rates = f"{60 * run['accepted'] / run['seconds']:.1f} | {run['new_tokens'] / run['seconds']:.0f}"
        resumed = " (resumed, so the rates are too high)" if run["replayed"] else ""
        accepted = f"{run['accepted'] / run['attempts']:.0%}"
        print(f"| {method} | {accepted} | {rates} | {shape(folder / f'{method}.jsonl')} | {run['rejected']}{resumed}")
    for corpus in filter(None, dict.fromkeys(map(HUMAN.get, methods))):
        print(f"| {corpus} | | | | {shape(corpora.FOLDER / corpus)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(HUMAN))
