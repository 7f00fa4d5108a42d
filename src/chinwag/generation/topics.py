"""Seeds that are a topic and a background: the user's, the built-in ones, or invented within a subject."""

import random
import re

from chinwag.errors import InputError
from chinwag.formats.seeds import TOPICS, checked_seed, read_seeds, speaker_names
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.materials import DATA, built_in, given_seeds, in_prose
from chinwag.generation.recipe import Recipe
from chinwag.models.request import Message, shown
from chinwag.records import Json

NAMES = ("Alice", "Bob", "Claire")
_ANSWER = re.compile(r"topic\W*:\W*(.+?)[\s.*\"]*\n\W*background\W*:[\s*]*(.+)", re.IGNORECASE)


def topic_seeds(recipe: Recipe) -> list[Json]:
    cast = cast_of(recipe)
    if recipe.subject is not None:
        if recipe.seeds is not None:
            raise InputError("Give --seeds or --subject, not both.")
        return [checked_seed(recipe.subject)]
    if seeds := given_seeds(recipe, TOPICS):
        return seeds
    seeds = read_seeds(DATA / "topics.jsonl")
    return [seed | {"background": _recast(seed["background"], cast)} for seed in seeds] if cast else seeds


def cast_of(recipe: Recipe) -> list[str] | None:
    speakers = recipe.speakers
    if speakers is None:
        return None
    if not str(speakers).isdecimal():
        return speaker_names(speakers)
    if str(speakers) not in ("2", "3"):
        raise InputError("--speakers takes 2, 3, or a list of names.")
    return list(NAMES[: int(str(speakers))])


def _recast(background: str, cast: list[str]) -> str:
    """Put `cast` in the parts of Alice and Bob, and give anyone else a reason to be there."""
    parts = dict(zip(NAMES[:2], cast, strict=False))
    background = re.sub("Alice|Bob", lambda name: parts[name[0]], background)
    return " ".join([background, *(f"{name} is there too, and has an opinion." for name in cast[2:])])


def next_angle(attempt: Attempt) -> str:
    """Each attempt gets another, since a model asked the same thing twice answers much the same."""
    angles: list[str] = built_in("subtopics")["angles"]
    return random.Random(attempt.recipe.seed).sample(angles, len(angles))[attempt.number % len(angles)]


async def invent_subtopic(attempt: Attempt, cast: list[str]) -> Json:
    materials, subject = attempt.materials, attempt.seed["topic"]
    pairs = []
    for example in built_in("subtopics")["examples"]:
        question = materials.render("subtopic", example | {"speakers": in_prose(cast)})
        pairs.append((question, f"Topic: {example['topic']}\nBackground: {_recast(example['background'], cast)}"))
    messages = shown(materials.render("subtopic_system", {}), pairs)
    values = {"subject": subject, "angle": next_angle(attempt), "speakers": in_prose(cast)}
    messages.append(Message("user", materials.render("subtopic", values)))
    reply = await attempt.ask(messages, pattern=r"Topic: [^\n]+\nBackground: [^\n]+\.")
    if not (match := _ANSWER.search(reply)):
        raise Rejected("unparsable", "the reply has no topic and background", reply=reply)
    return {"topic": f"{subject}: {match[1]}", "background": match[2].strip(), "subject": subject}
