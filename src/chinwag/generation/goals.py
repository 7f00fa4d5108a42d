"""What a simulated user wants, and the quotas on goals and outcomes."""

import math
from collections.abc import Iterator
from dataclasses import replace

from chinwag.errors import InputError
from chinwag.formats.personas import profiles_in, seed_with_personas
from chinwag.formats.seeds import SeedKind, take
from chinwag.generation.attempt import Attempt
from chinwag.generation.materials import Stock, built_in, foreign_language
from chinwag.generation.quotas import apportioned, crossed
from chinwag.generation.recipe import Recipe
from chinwag.generation.script import turn_pattern
from chinwag.generation.topics import next_angle
from chinwag.records import Json

OUTCOMES = ("met", "gave-up")


def _goal_seeds(seed: Json) -> Iterator[Json]:
    if goal := take(seed, "goal") or seed.get("topic"):
        seed["goal"] = " ".join(str(goal).split())
    if profiles := profiles_in(seed):
        seed["persona"] = profiles[0]
    if (share := take(seed, "share")) is not None:
        try:
            seed["share"] = float(str(share).strip(" %").replace(",", "."))
        except ValueError:
            seed["share"] = math.nan
        if not 0 <= seed["share"] < math.inf:
            raise InputError(f"'share' must be a number from 0 up, not '{share}'")
    if system := take(seed, "system"):
        seed["system"] = str(system)
    take(seed, "outcome")
    # A spreadsheet of shares often ends in their sum.
    if share is None or seed.get("goal", "").lower().rstrip(":") not in ("total", "sum"):
        yield seed


GOALS = SeedKind(("goal", "topic", "persona", "personas"), _goal_seeds, seed_with_personas)


def planned(stock: Stock, recipe: Recipe) -> Stock:
    """With quotas, if the seeds have shares or the recipe has outcomes."""
    seeds, outcomes = stock.seeds, {name.replace("_", "-"): share for name, share in (recipe.outcomes or {}).items()}
    has_shares = any("share" in seed for seed in seeds)
    if not has_shares and recipe.outcomes is None:
        return stock
    if has_shares and not (all("share" in seed for seed in seeds) and any(seed["share"] for seed in seeds)):
        raise InputError("Give every goal a 'share', and at least one a share above 0.")
    if recipe.outcomes is not None and (outcomes.keys() - {*OUTCOMES} or not any(outcomes.values())):
        raise InputError("--outcomes takes shares for met and gave-up, such as met=80,gave-up=20.")
    names: list[str | None] = [name for name, share in outcomes.items() if share] or [None]
    goals = apportioned([seed.get("share", 1) for seed in seeds])
    cells = crossed(goals, [share for share in outcomes.values() if share] or [1])
    places: list[tuple[int, int]] = []

    def plan(place: int) -> Json:
        while len(places) <= place:
            places.append(next(cells))
        goal, outcome = places[place]
        return {key: value for key, value in seeds[goal].items() if key != "share"} | {"outcome": names[outcome]}

    return replace(stock, plan=plan, has_quotas=True)


async def invent_goal(attempt: Attempt, role: str | None, passages: list[str]) -> str:
    """From a passage of the documents if there are any, and else from the next angle on the assistant's job."""
    hint = passages[attempt.random.randrange(len(passages))] if passages else next_angle(attempt)
    job = attempt.recipe.subject or role or "a helpful assistant"
    opening, sentences = "You ", 2
    if attempt.workshop.askers["writer"].card.is_free and not foreign_language(attempt.seed):
        # Left free, a small model makes the user a member of staff, or has them ask what no document says.
        opening, sentences = ("You want to know ", 1) if passages else ("You (want|need|just|forgot|plan) ", 2)
    messages = attempt.few_shot("goal", built_in("simulate")["goal_examples"], job=job, hint=hint)
    return await attempt.ask_for_words(messages, opening + turn_pattern("", sentences), 80, ["Goal"])
