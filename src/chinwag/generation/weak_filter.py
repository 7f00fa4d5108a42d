"""WeakDAP's loop: generate, let a classifier weed out turns that miss their label, retrain, and repeat."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from chinwag.errors import InputError
from chinwag.formats.reading import read
from chinwag.generation.materials import Stock
from chinwag.generation.method import Lap
from chinwag.generation.recipe import Recipe
from chinwag.generation.turn_classifier import TurnClassifier, labelled_turns
from chinwag.models.shelf import Shelf
from chinwag.records import Conversation, Rejection

log = logging.getLogger(__name__)

_PATIENCE, _GAIN, _MOST_ROUNDS = 3, 0.005, 20
_ENTROPY_PERCENTILE = 80
_HELD_OUT, _FEWEST_DIALOGUES = 0.2, 10


async def weakly_filtered(recipe: Recipe, stock: Stock, lap: Lap) -> list[Conversation]:
    """Every round's conversations. Those of the rounds after the best one are rejected."""
    names: list[str] = stock.extras.labels
    real, validation = split(recipe, stock.extras.dialogues)
    held_out = set() if recipe.validation else {dialogue.id for dialogue in validation}
    shelf = Shelf(recipe.models, recipe.device)

    def trained(generated: list[Conversation]) -> tuple[list[TurnClassifier], float]:
        # What was written from a validation dialogue stays in the output, but out of training.
        usable = [each for each in generated if not each.rejected and each.meta["source"] not in held_out]
        classifiers = [TurnClassifier(shelf, name, real, usable) for name in names]
        return classifiers, float(np.mean([classifier.score(validation) for classifier in classifiers]))

    classifiers, on_real = trained([])
    log.info("Real data alone: %.3f on validation", on_real)
    written: list[Conversation] = []
    best_round, best = 0, -1.0
    for number in count(1):
        fresh = await lap(number - 1)
        for conversation in fresh:
            conversation.meta["round"] = number
        weed([conversation for conversation in fresh if not conversation.rejected], classifiers)
        written += fresh
        classifiers, score = trained(written)
        log.info("Round %s: kept %s of %s, %.3f on validation", number, _count_kept(fresh), len(fresh), score)
        if score >= best + _GAIN:
            best_round, best = number, score
        if number - best_round >= _PATIENCE or number == _MOST_ROUNDS:
            break
    log.info("Keeping rounds up to %s%s", best_round, "" if best > on_real else ", which did not beat real data alone")
    for conversation in written:
        if conversation.meta["round"] > best_round and not conversation.rejected:
            conversation.rejected = Rejection("no-gain", "this round did not improve the classifier")
    return written


def weed(conversations: Sequence[Conversation], classifiers: Sequence[TurnClassifier]) -> None:
    """Take off the labels that a classifier confidently disagrees with, and reject what has none left."""
    for classifier in classifiers:
        name = classifier.label
        turns = labelled_turns(conversations, name, generated_only=True)
        if not turns:
            continue
        guesses, entropies = classifier.predict(turns)
        unsure = entropies >= np.percentile(entropies, _ENTROPY_PERCENTILE)
        for (conversation, position), guess, is_unsure in zip(turns, guesses, unsure, strict=True):
            turn = conversation.turns[position]
            if guess != str(turn.labels[name]) and not is_unsure:
                labels = dict(turn.labels)
                doubted = turn.extra.get("doubted_labels", {}) | {name: labels.pop(name)}
                conversation.turns[position] = replace(
                    turn, labels=labels, extra=turn.extra | {"doubted_labels": doubted}
                )
    for conversation in conversations:
        generated = [position for position, turn in enumerate(conversation.turns) if turn.extra["generated"]]
        if not any(conversation.turns[position].labels for position in generated):
            conversation.rejected = Rejection("weak-filter", "no new turn reads as its label", {"turns": generated})


def _count_kept(conversations: list[Conversation]) -> int:
    return sum(not conversation.rejected for conversation in conversations)


def split(recipe: Recipe, dialogues: list[Conversation]) -> tuple[list[Conversation], list[Conversation]]:
    if recipe.validation:
        return dialogues, list(read(recipe.validation))
    if len(dialogues) < _FEWEST_DIALOGUES:
        raise InputError(f"--weak-filter needs at least {_FEWEST_DIALOGUES} dialogues, or --validation.")
    shuffled = random.Random(recipe.seed).sample(dialogues, len(dialogues))
    size = round(_HELD_OUT * len(dialogues))
    return shuffled[size:], shuffled[:size]
