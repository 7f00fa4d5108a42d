"""What a method works from: seeds, examples and prompts, the user's or the built-in ones."""

import random
import re
import tomllib
from functools import cached_property, lru_cache
from pathlib import Path

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from chinwag.errors import InputError
from chinwag.formats.reading import read
from chinwag.formats.seeds import checked_seed, read_seeds, speaker_names
from chinwag.generation.recipe import Recipe
from chinwag.languages import language_code
from chinwag.records import Conversation, Json, fingerprint

DATA = Path(__file__).parent / "data"
NAMES = ("Alice", "Bob", "Claire")


class Materials:
    def __init__(self, recipe: Recipe) -> None:
        if recipe.seeds is not None and recipe.subject is not None:
            raise InputError("Give --seeds or --subject, not both.")
        self.recipe = recipe
        self.examples: list[Conversation] = list(read(recipe.examples or DATA / "examples.jsonl"))
        if recipe.shots and not self.examples:
            raise InputError(f"{recipe.examples} holds no conversations.")
        self.cast = _cast(recipe.speakers)
        self._seeds = self._load_seeds()
        for language in filter(None, {recipe.language, *(seed.get("language") for seed in self._seeds)}):
            language_code(language)
        self._prompts = self._load_prompts()
        self._order = lru_cache(4)(self._shuffled)

    def _load_seeds(self) -> list[Json]:
        recipe = self.recipe
        if recipe.subject is not None:
            return [checked_seed(recipe.subject)]
        if isinstance(recipe.seeds, list):
            if not recipe.seeds:
                raise InputError("The list of seeds is empty.")
            return [checked_seed(entry) for entry in recipe.seeds]
        if recipe.seeds is not None:
            return read_seeds(recipe.seeds)
        topics = read_seeds(DATA / "topics.jsonl")
        return (
            [seed | {"background": recast(seed["background"], self.cast)} for seed in topics] if self.cast else topics
        )

    def _load_prompts(self) -> dict[str, str]:
        prompts = tomllib.loads((DATA / f"{self.recipe.method}.toml").read_text("utf-8"))
        if unknown := self.recipe.prompts.keys() - prompts.keys():
            raise InputError(f"{self.recipe.method} has no prompt '{min(unknown)}'. It has: {', '.join(prompts)}.")
        return prompts | self.recipe.prompts

    @cached_property
    def identity(self) -> str:
        examples = [example.to_dict() for example in self.examples]
        return fingerprint([self._seeds, self._prompts, examples])

    def _shuffled(self, lap: int) -> list[Json]:
        return random.Random(f"{self.recipe.seed} seeds {lap}").sample(self._seeds, len(self._seeds))

    def seed(self, attempt: int) -> Json:
        """Every seed is used once before any is used again."""
        lap, place = divmod(attempt, len(self._seeds))
        seed = dict(self._order(lap)[place])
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


def _cast(speakers: int | str | list[str] | None) -> list[str] | None:
    if speakers is None:
        return None
    if not str(speakers).isdecimal():
        return speaker_names(speakers)
    if str(speakers) not in ("2", "3"):
        raise InputError("--speakers takes 2, 3, or a list of names.")
    return list(NAMES[: int(str(speakers))])


def recast(background: str, cast: list[str]) -> str:
    """Put `cast` in the parts of Alice and Bob, and give anyone else a reason to be there."""
    parts = dict(zip(NAMES[:2], cast, strict=False))
    background = re.sub("Alice|Bob", lambda name: parts[name[0]], background)
    return " ".join([background, *(f"{name} is there too, and has an opinion." for name in cast[2:])])


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
