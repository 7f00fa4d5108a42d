"""PLACES (Chen et al., 2023): show a few conversations, each under its description, then describe a new one."""

import random
import re
from functools import lru_cache

from chinwag.formats.transcript import script
from chinwag.generation.attempt import Attempt
from chinwag.generation.materials import NAMES, Materials, listed
from chinwag.generation.subtopics import invent_subtopic
from chinwag.languages import language_code, language_name
from chinwag.models.request import Message
from chinwag.records import Json, Turn

# Attempts in a row share their examples, so that the prompt's start is computed, and billed in full, once.
_ATTEMPTS_A_DRAW = 100
_USUAL_TURNS = (6, 12)


async def places(attempt: Attempt) -> list[Turn]:
    materials, seed = attempt.materials, attempt.seed
    cast = seed.setdefault("speakers", materials.cast or _implied_cast(seed))
    if materials.recipe.subject:
        seed |= await invent_subtopic(attempt, cast)
    speakers = _in_order_of_mention(cast, seed.get("background", ""))
    turns = _turn_range(materials, len(cast))
    language = _foreign_language(seed)
    examples = _few_shots(materials, len(cast), turns, language, attempt.number // _ATTEMPTS_A_DRAW)
    request = Message("user", _describe(materials, seed, speakers, language))
    return await attempt.whole_dialogue([*examples, request], speakers, turns)


def _implied_cast(seed: Json) -> list[str]:
    return list(NAMES if re.search(rf"\b{NAMES[2]}\b", seed.get("background", "")) else NAMES[:2])


def _in_order_of_mention(cast: list[str], background: str) -> list[str]:
    """A small model gives the first part in the background to whoever opens, so that person should."""
    return sorted(cast, key=lambda name: background.find(name) % (len(background) + 1))


def _turn_range(materials: Materials, people: int) -> range:
    least, most = materials.recipe.min_turns or 1, materials.recipe.max_turns
    least = max(least, _USUAL_TURNS[0], 2 * people)
    aim = max(_USUAL_TURNS[1], least + 4)
    return range(min(least, most or least), min(aim, most or aim) + 1)


def _foreign_language(seed: Json) -> str:
    language = seed.get("language", "en")
    return "" if language_code(language) == "en" else language_name(language)


def _describe(materials: Materials, seed: Json, speakers: list[str], language: str = "") -> str:
    known = {"speakers": listed(speakers), "language": language}
    return materials.render("conversation", {"topic": "everyday life", "background": ""} | seed | known)


@lru_cache(32)
def _few_shots(materials: Materials, people: int, turns: range, language: str, draw: int) -> list[Message]:
    recipe = materials.recipe
    pool = random.Random(f"{recipe.seed} examples {draw}").sample(materials.examples, len(materials.examples))
    pool.sort(key=lambda example: abs(len(example.speakers) - people))
    system = materials.render("system", {"turns": f"{turns[0]} to {turns[-1]}", "language": language})
    messages = [Message("system", system)] if system else []
    for example in pool[: recipe.shots]:
        # Beside a request for French, English examples must be seen to have been asked for in English.
        own_language = language_name(example.seed.get("language", "en")) if language else ""
        description = _describe(materials, example.seed, example.speakers, "" if recipe.examples else own_language)
        messages += [Message("user", description), Message("assistant", script(example.turns))]
    return messages
