"""Profiles on their own. Each sentence is a turn, so that the filters and the formats serve them too."""

from chinwag.formats.personas import PROFILE_SPEAKER
from chinwag.generation.attempt import Attempt
from chinwag.generation.materials import Stock
from chinwag.generation.method import Method
from chinwag.generation.profiles import new_profile, profile_stock
from chinwag.generation.recipe import Recipe
from chinwag.records import Turn


async def personas(attempt: Attempt) -> list[Turn]:
    if given := attempt.seed.pop("profiles", None):
        return [Turn(PROFILE_SPEAKER, sentence) for sentence in given[0]]
    return [Turn(PROFILE_SPEAKER, each.sentence, dict(each.labels)) for each in await new_profile(attempt)]


def _stock(recipe: Recipe) -> Stock:
    stock = profile_stock(recipe)
    distinct = dict.fromkeys(tuple(profile) for seed in stock.seeds for profile in seed.get("profiles", []))
    stock.seeds = [{"profiles": [list(profile)]} for profile in distinct] or [{}]
    return stock


_FILTERS = ("format", "placeholders", "boilerplate", "personal-data", "language", "duplicates")
METHOD = Method("personas", personas, _stock, ["profiles", "checks"], ["topics"], _FILTERS, temperature=0.8)
