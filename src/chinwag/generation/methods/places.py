"""PLACES (Chen et al., 2023): show a few conversations, each under its description, then describe a new one."""

import random
import re
from functools import lru_cache

from chinwag.formats.transcript import script
from chinwag.generation.attempt import Attempt
from chinwag.generation.materials import (
    ATTEMPTS_A_DRAW,
    Materials,
    Stock,
    examples_of,
    foreign_language,
    in_prose,
    turn_range,
)
from chinwag.generation.method import Method
from chinwag.generation.recipe import Recipe
from chinwag.generation.topics import NAMES, cast_of, invent_subtopic, topic_seeds
from chinwag.languages import language_name
from chinwag.models.request import Message, shown
from chinwag.records import Json, Turn

_SHOTS = 2
_BLANK_CARD = {"topic": "everyday life", "background": "", "subtopics": "", "details": "", "opener": ""}


async def places(attempt: Attempt) -> list[Turn]:
    materials, seed = attempt.materials, attempt.seed
    cast = seed.setdefault("speakers", cast_of(attempt.recipe) or _implied_cast(seed))
    if attempt.recipe.subject:
        seed |= await invent_subtopic(attempt, cast)
    speakers = _in_order_of_mention(cast, seed.get("background", ""))
    turns = turn_range(attempt.recipe, max(6, 2 * len(cast)), max(12, 2 * len(cast) + 4))
    language = foreign_language(seed)
    examples = _few_shots(materials, len(cast), turns, language, attempt.number // ATTEMPTS_A_DRAW)
    request = Message("user", _describe(materials, seed, speakers, language))
    return await attempt.whole_dialogue([*examples, request], speakers, turns)


def _stock(recipe: Recipe) -> Stock:
    return Stock(topic_seeds(recipe), examples_of(recipe, "examples.jsonl"))


def _implied_cast(seed: Json) -> list[str]:
    return list(NAMES if re.search(rf"\b{NAMES[2]}\b", seed.get("background", "")) else NAMES[:2])


def _in_order_of_mention(cast: list[str], background: str) -> list[str]:
    """A small model gives the first part in the background to whoever opens, so that person should."""
    return sorted(cast, key=lambda name: background.find(name) % (len(background) + 1))


def _describe(materials: Materials, seed: Json, speakers: list[str], language: str = "") -> str:
    card = {key: "; ".join(map(str, seed[key])) for key in _BLANK_CARD if isinstance(seed.get(key), list)}
    known = {"speakers": in_prose(speakers), "language": language}
    return materials.render("conversation", _BLANK_CARD | seed | card | known)


@lru_cache(32)
def _few_shots(materials: Materials, people: int, turns: range, language: str, draw: int) -> list[Message]:
    recipe, examples = materials.recipe, materials.stock.examples
    pool = random.Random(f"{recipe.seed} examples {draw}").sample(examples, len(examples))
    pool.sort(key=lambda example: abs(len(example.speakers) - people))
    system = materials.render("system", {"turns": f"{turns[0]} to {turns[-1]}", "language": language})
    pairs = []
    for example in pool[: _SHOTS if recipe.shots is None else recipe.shots]:
        # Beside a request for French, English examples must be seen to have been asked for in English.
        own_language = language_name(example.seed.get("language", "en")) if language else ""
        description = _describe(materials, example.seed, example.speakers, "" if recipe.examples else own_language)
        pairs.append((description, script(example.turns)))
    return shown(system, pairs)


METHOD = Method("places", places, _stock, ["places"], takes=["subject", "speakers", "examples", "shots"])
