"""Profiles as in PersonaChatGen (Lee et al., 2022): sentences by category, filtered, in sets that do not clash."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle, islice

from chinwag.errors import InputError
from chinwag.formats.personas import PERSONAS
from chinwag.formats.seeds import TOPICS, read_seeds
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.checks import clashes, is_about
from chinwag.generation.materials import Stock, built_in, foreign_language, given_seeds
from chinwag.generation.recipe import Recipe
from chinwag.generation.script import escaped
from chinwag.records import Json
from chinwag.text import tokens

log = logging.getLogger(__name__)

PROFILE_SIZE = 5
_MIX = {"demographic": 2, "psychographic": 2, "wellness": 1}
# A category's sentences serve this many attempts, and then new ones are written.
_ATTEMPTS_A_POOL = 100
_ON_TOPIC = 0.9
_TRIES, _LONGEST_LINE = 2, 400
_LINE = re.compile(r"\W*(?:\d+[.)]\W+)?(?P<sentence>.+?)[\s.!*_\"”。]*\((?P<key>[^:()]+):\s*(?P<value>[^()]*?)\s*\)\W*")


@dataclass(frozen=True)
class Category:
    path: str
    key: str
    examples: tuple[str, ...] = ()
    """Sentences with the value in square brackets."""

    @property
    def branch(self) -> str:
        return self.path.partition(" | ")[0].lower()

    def attribute(self, sentence: str, value: str) -> Attribute:
        return Attribute(sentence, {"category": self.path, "key": self.key, "value": value})

    @property
    def built_in_attributes(self) -> list[Attribute]:
        return [self.attribute(re.sub(r"[\[\]]", "", text), re.split(r"[\[\]]", text)[1]) for text in self.examples]


@dataclass
class Attribute:
    sentence: str
    labels: Json


@cache
def taxonomy() -> list[Category]:
    return [Category(path, key, tuple(examples)) for path, (key, *examples) in built_in("profiles")["taxonomy"].items()]


def profile_stock(recipe: Recipe) -> Stock:
    """Seeds that have `profiles` if the user gave personas, and in `extras` the categories to write about."""
    if recipe.topics is None:
        return Stock(given_seeds(recipe, PERSONAS) or [{}], extras=taxonomy())
    if recipe.seeds is not None:
        raise InputError("Give --seeds or --topics, not both.")
    topics = (
        recipe.topics if isinstance(recipe.topics, list) else [s["topic"] for s in read_seeds(recipe.topics, TOPICS)]
    )
    if not (categories := [Category(topic, topic.lower()) for topic in dict.fromkeys(map(str.strip, topics)) if topic]):
        raise InputError("The list of topics is empty.")
    return Stock([{}], extras=categories)


async def new_profile(attempt: Attempt) -> list[Attribute]:
    """A sentence that clashes gives way to another of its category, and a category that runs out to a spare one."""
    profile: list[Attribute] = []
    for choices in _categories(attempt):
        for category in choices:
            pool = await attempt.once((category.path, attempt.number // _ATTEMPTS_A_POOL), partial(_pool, category))
            if found := await first_that_fits(attempt, profile, attempt.random.sample(pool, len(pool))):
                profile.append(found)
                break
    if len(profile) < PROFILE_SIZE:
        raise Rejected("profile", f"only {len(profile)} profile sentences could be found that go together")
    return profile


async def first_that_fits(attempt: Attempt, profile: list[Attribute], offers: Iterable[Attribute]) -> Attribute | None:
    facts = [attribute.sentence for attribute in profile]
    for offer in offers:
        if offer.sentence not in facts and not (facts and await clashes(attempt, facts, offer.sentence)):
            return offer
    return None


def _categories(attempt: Attempt) -> Iterator[list[Category]]:
    """For each sentence of a profile, a category and its spares."""
    known: list[Category] = attempt.materials.stock.extras
    shuffled = attempt.random.sample(known, len(known))
    if attempt.recipe.topics is not None:
        yield from (list(islice(cycle(shuffled), start, start + 3)) for start in range(PROFILE_SIZE))
        return
    for branch, count in _MIX.items():
        own = [category for category in shuffled if category.branch == branch]
        yield from (own[start::count][:3] for start in range(count))


async def _pool(category: Category, attempt: Attempt) -> list[Attribute]:
    line = rf"[^\n :()\[\]][^\n:()\[\]]*[.!] \({escaped(category.key)}: [^\n:()\[\]]+\)"
    pattern = "\n".join(rf"{number}\. {line}" for number in range(1, PROFILE_SIZE + 1))
    prompt = attempt.few_shot("sentences", built_in("profiles")["examples"], category=category.path, key=category.key)
    for _ in range(_TRIES):
        with suppress(Rejected):
            if pool := await _filtered(attempt, category, await attempt.ask(prompt, pattern, 40 * PROFILE_SIZE)):
                return pool
    stand_ins = [] if foreign_language(attempt.seed) else category.built_in_attributes
    outcome = "Built-in ones stand in." if stand_ins else "It is left out."
    log.warning("The model wrote no usable profile sentence about %s. %s", category.key, outcome)
    return stand_ins


async def _filtered(attempt: Attempt, category: Category, reply: str) -> list[Attribute]:
    """The template, value, duplicate and category filters."""
    lines = [line for text in reply.splitlines() if (line := _LINE.fullmatch(text[:_LONGEST_LINE]))]
    grounded = [line for line in lines if line["value"] and line["value"].casefold() in line["sentence"].casefold()]
    distinct = list({tuple(tokens(line["sentence"])): line for line in grounded}.values())
    attributes = [category.attribute(f"{line['sentence']}.", line["value"]) for line in distinct]
    if not attributes:
        return []
    scores = await is_about(attempt, [attribute.sentence for attribute in attributes], category.key)
    return [attribute for attribute, score in zip(attributes, scores, strict=True) if score >= _ON_TOPIC]


def partner_of(attempt: Attempt, profile: list[str]) -> Iterator[list[str]]:
    """The other profiles of the user's file, in a random order."""
    seeds = attempt.materials.stock.seeds
    others = (seed["profiles"][0] for seed in attempt.random.sample(seeds, min(len(seeds), 200)))
    return (other for other in others if other != profile)


def seat(attempt: Attempt, first: list[str], second: list[str]) -> list[str]:
    """Put two profiles in the record, and name their speakers."""
    speakers: list[str] = attempt.seed.setdefault("speakers", ["A", "B"])[:2]
    attempt.seed |= {"speakers": speakers, "personas": dict(zip(speakers, (first, second), strict=True))}
    return speakers
