"""What a method works from: seeds, examples and prompts, the user's or the built-in ones."""

import random
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from chinwag.errors import InputError
from chinwag.formats.reading import read
from chinwag.formats.seeds import SeedKind, read_seeds
from chinwag.generation.recipe import Recipe
from chinwag.languages import language_code, language_name
from chinwag.records import Conversation, Json, fingerprint

DATA = Path(__file__).parent / "data"
# Attempts in a row share their examples, so that the prompt's start is computed, and billed in full, once.
ATTEMPTS_A_DRAW = 100


@dataclass
class Stock:
    """All that a method reads from files."""

    seeds: list[Json]
    examples: list[Conversation] = field(default_factory=list)
    extras: Any = None
    instructions: list[str] = field(default_factory=list)
    """System prompts that will stand in the output."""
    passages: list[str] = field(default_factory=list)
    """The reference documents, for the filters to check against."""
    temperature: float | None = None
    """In place of the method's."""
    plan: Callable[[int], Json] | None = None
    """The seed for each place in the output, where the seeds do not simply take turns."""
    has_quotas: bool = False
    """Whether a rejected attempt's place must be tried again."""


@cache
def built_in(name: str) -> Json:
    return tomllib.loads((DATA / f"{name}.toml").read_text("utf-8"))


def given_seeds(recipe: Recipe, kind: SeedKind) -> list[Json] | None:
    if not isinstance(recipe.seeds, list):
        return None if recipe.seeds is None else read_seeds(recipe.seeds, kind)
    seeds = [seed for entry in recipe.seeds for seed in kind.seeds_in(entry)]
    if not seeds:
        raise InputError("The list of seeds is empty." if not recipe.seeds else "None of the seeds can be used.")
    return seeds


def examples_of(recipe: Recipe, fallback: str) -> list[Conversation]:
    examples = list(read(recipe.examples or DATA / fallback))
    if recipe.shots != 0 and not examples:
        raise InputError(f"{recipe.examples} holds no conversations.")
    return examples


class Materials:
    def __init__(self, recipe: Recipe, stock: Stock, prompt_files: Sequence[str], shuffled: bool = True) -> None:
        self.recipe = recipe
        self.stock = stock
        for language in filter(None, {recipe.language, *(seed.get("language") for seed in stock.seeds)}):
            language_code(language)
        prompts = {name: text for file in prompt_files for name, text in built_in(file)["prompts"].items()}
        if unknown := recipe.prompts.keys() - prompts.keys():
            raise InputError(f"{recipe.method} has no prompt '{min(unknown)}'. It has: {', '.join(prompts)}.")
        self._prompts = prompts | recipe.prompts
        self._order = lru_cache(4)(self._shuffled) if shuffled else lambda lap: stock.seeds

    @cached_property
    def identity(self) -> str:
        stock = self.stock
        return fingerprint(
            [stock.seeds, self._prompts, [example.to_dict() for example in stock.examples], stock.extras]
        )

    def _shuffled(self, lap: int) -> list[Json]:
        seeds = self.stock.seeds
        return random.Random(f"{self.recipe.seed} seeds {lap}").sample(seeds, len(seeds))

    def seed(self, place: int) -> Json:
        """Every seed is used once before any is used again."""
        lap, position = divmod(place, len(self.stock.seeds))
        seed = dict(self.stock.plan(place) if self.stock.plan else self._order(lap)[position])
        if self.recipe.language:
            seed.setdefault("language", self.recipe.language)
        return seed

    def render(self, prompt: str, values: Json) -> str:
        try:
            return str(_template(self._prompts[prompt]).render(values)).strip()
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise InputError(f"The '{prompt}' prompt cannot be filled in: {error}.") from None


@lru_cache(64)
def _template(source: str) -> Template:
    # A recipe may come from anyone, so its templates cannot reach into Python.
    template = SandboxedEnvironment(undefined=StrictUndefined).from_string(source)
    template.globals = {}  # Copying Jinja's helpers into each call costs more than filling in a prompt.
    return template


def foreign_language(seed: Json) -> str:
    """The name of the seed's language, or nothing for English."""
    language = seed.get("language", "en")
    return "" if language_code(language) == "en" else language_name(language)


def turn_range(recipe: Recipe, least: int, most: int) -> range:
    """A method's usual lengths, moved into what the recipe keeps."""
    start = max(recipe.min_turns or 1, least)
    aim = max(most, start + min(4, most - least))
    return range(min(start, recipe.max_turns or start), min(aim, recipe.max_turns or aim) + 1)


def in_prose(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
