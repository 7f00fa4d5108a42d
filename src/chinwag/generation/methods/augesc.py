"""AugESC (Zheng et al., 2023): from someone's opening post, the model completes both sides of a support session."""

import random
from pathlib import Path

from chinwag.generation.attempt import Attempt
from chinwag.generation.materials import (
    ATTEMPTS_A_DRAW,
    Stock,
    built_in,
    examples_of,
    foreign_language,
    given_seeds,
    turn_range,
)
from chinwag.generation.method import USUAL_FILTERS, Method
from chinwag.generation.recipe import Recipe
from chinwag.generation.support import POSTS, SPEAKERS, completion_prompt, spoken
from chinwag.models.store import TUNING_RECORD
from chinwag.records import Turn

_USUAL_TURNS = (12, 20)


async def augesc(attempt: Attempt) -> list[Turn]:
    recipe, seed, examples = attempt.recipe, attempt.seed, attempt.materials.stock.examples
    seed["speakers"] = SPEAKERS
    opener = Turn(SPEAKERS[0], seed["post"])
    dice = random.Random(f"{recipe.seed} examples {attempt.number // ATTEMPTS_A_DRAW}")
    shots = [spoken(example) for example in dice.sample(examples, min(len(examples), attempt.materials.stock.extras))]
    prompt = completion_prompt(attempt.materials, opener, shots, foreign_language(seed))
    return await attempt.whole_dialogue(prompt, SPEAKERS[::-1], turn_range(recipe, *_USUAL_TURNS), after=[opener])


def _stock(recipe: Recipe) -> Stock:
    situations = built_in("situations")["troubles"]
    seeds = given_seeds(recipe, POSTS) or [{"post": post, "emotion": emotion} for emotion, post in situations]
    # A fine-tuned model has learnt the task, and was trained on prompts without examples.
    is_tuned = recipe.model and not recipe.base_url and Path(recipe.model, TUNING_RECORD).expanduser().is_file()
    shots = (0 if is_tuned else 2) if recipe.shots is None else recipe.shots
    # Tuned on people's chats, a model loops when it is sampled cold.
    return Stock(seeds, examples_of(recipe, "support_examples.txt"), shots, temperature=1.0 if is_tuned else None)


_FILTERS = [*USUAL_FILTERS, "balance", "length"]
METHOD = Method("augesc", augesc, _stock, ["augesc"], ["examples", "shots"], _FILTERS, most_turns=40, temperature=0.7)
