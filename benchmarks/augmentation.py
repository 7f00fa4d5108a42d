"""Does augmenting 1% or 5% of DailyDialog help an act or an emotion classifier?

python -m benchmarks.augmentation FOLDER [write]

The generated rounds are kept in FOLDER, and a stopped run goes on. `write` stops after generating.
"""

import asyncio
import copy
import random
import sys
from pathlib import Path
from statistics import fmean, stdev

import chinwag
from benchmarks import corpora
from chinwag.generation.materials import Stock
from chinwag.generation.methods.augment import Corpus
from chinwag.generation.recipe import Recipe
from chinwag.generation.turn_classifier import TurnClassifier
from chinwag.generation.weak_filter import split, weakly_filtered
from chinwag.models import encoders
from chinwag.models.shelf import Shelf
from chinwag.text import tokens

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
PERCENT, SEEDS = 111, (0, 1, 2)
ROUNDS = {1: 2, 5: 3}


def wording(dialogue):
    return tuple(word for turn in dialogue.turns for word in tokens(turn.text))


def written_round(folder, dialogues, part, seed):
    """One trajectory for each dialogue of the nth percent."""
    source, output = folder / f"real-{part}.jsonl", folder / f"new-{part}-{seed}.jsonl"
    if not output.exists():
        chinwag.write(dialogues[part * PERCENT : (part + 1) * PERCENT], source)
        run = chinwag.augment(source, output=output, model=MODEL, seed=seed, filters="rules")
        print(f"{output.name}: {run.accepted} of {run.attempts} in {run.seconds:.0f} s", file=sys.stderr)
    return list(chinwag.read(output))


def compare(label, real, rounds, test, seed):
    """A seed picks the fifth of the real dialogues that is held out, so each trains on other data."""

    async def lap(number):
        return copy.deepcopy(rounds[number]) if number < len(rounds) else []

    def score(generated):
        usable = [each for each in generated if not each.rejected and each.meta["source"] in sources]
        return 100 * TurnClassifier(Shelf(), label, training, usable).score(test)

    recipe = Recipe(seed=seed)
    training, _ = split(recipe, real)
    sources = {dialogue.id for dialogue in training}
    filtered = asyncio.run(weakly_filtered(recipe, Stock([], extras=Corpus(real, [label])), lap))
    return score([]), score([each for lap in rounds for each in lap]), score(filtered)


def main(folder, only_write=False):
    folder.mkdir(parents=True, exist_ok=True)
    train = corpora.read("dailydialog/dialogues_train.txt.gz")
    seen = set(map(wording, train))
    test = [each for each in corpora.read("dailydialog/dialogues_test.txt.gz") if wording(each) not in seen]
    random.Random(0).shuffle(train)
    # At 5% each round takes another fifth of the dialogues, to keep the cost of a round the same.
    rounds = {
        1: [written_round(folder, train, 0, seed) for seed in range(ROUNDS[1])],
        5: [written_round(folder, train, part, 0) for part in range(ROUNDS[5])],
    }
    if only_write:
        return

    encoders._REMEMBERED = 10**6  # Embed each turn of the full corpus once.
    print(f"{len(test)} test dialogues")
    full = {label: 100 * TurnClassifier(Shelf(), label, train).score(test) for label in ("act", "emotion")}
    for label, ceiling in full.items():
        for share, laps in rounds.items():
            runs = [compare(label, train[: share * PERCENT], laps, test, seed) for seed in SEEDS]
            columns = list(zip(*runs, strict=True))
            real, _, weak = map(fmean, columns)
            cells = " | ".join(f"{fmean(column):.1f} ± {stdev(column):.1f}" for column in columns)
            print(f"| {label} | {share}% | {cells} | {ceiling:.1f} | {(weak - real) / (ceiling - real):.0%} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "write" in sys.argv[2:])
