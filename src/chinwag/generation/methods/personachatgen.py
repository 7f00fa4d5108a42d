"""PersonaChatGen (Lee et al., 2022): two agents take turns, each seeing only its own persona."""

from chinwag.formats.transcript import split_line
from chinwag.generation.agents import Agent
from chinwag.generation.attempt import Attempt
from chinwag.generation.materials import Stock, built_in, turn_range
from chinwag.generation.method import Method
from chinwag.generation.profiles import new_profile, partner_of, profile_stock, seat
from chinwag.generation.recipe import Recipe
from chinwag.records import Conversation, Turn

_TURNS = 16
_LABELS = ("Me", "Friend")


async def personachatgen(attempt: Attempt) -> list[Turn]:
    profiles: list[list[str]] = list(attempt.seed.pop("profiles", []))
    if len(profiles) == 1:
        profiles += [other for other in [next(partner_of(attempt, profiles[0]), None)] if other]
    while len(profiles) < 2:
        attributes = await new_profile(attempt)
        profiles.append([attribute.sentence for attribute in attributes])
        attempt.record.meta.setdefault("attributes", []).append([attribute.labels for attribute in attributes])
    speakers = seat(attempt, *profiles)
    length = turn_range(attempt.recipe, _TURNS, _TURNS)[-1]
    instructions = attempt.render("system", example=built_in("personachatgen")["example"].strip())
    agents = [
        Agent(name, instructions, attempt.render("persona", persona=profile), _LABELS)
        for name, profile in zip(speakers, profiles, strict=True)
    ]
    # Left alone, two agents stay on their first subject and then praise each other.
    subjects = [attempt.random.sample(profile, len(profile)) for profile in profiles]

    async def next_turn(turns: list[Turn]) -> Turn:
        side, exchange = len(turns) % 2, len(turns) // 2
        is_new_subject = exchange % 2 == 0 and side == exchange // 2 % 2 and len(turns) < length - 2
        subject = subjects[side][exchange // 4 % len(subjects[side])] if is_new_subject else ""
        note = attempt.render("note", subject=subject, opens=not turns, closes=len(turns) == length - 1)
        return await agents[side].speak(attempt, turns, note)

    return await attempt.turn_by_turn(next_turn, length)


def _stock(recipe: Recipe) -> Stock:
    stock = profile_stock(recipe)
    lines = built_in("personachatgen")["example"].splitlines()
    stock.examples = [Conversation([turn for line in lines if (turn := split_line(line))])]
    return stock


_PROMPTS = ["personachatgen", "profiles", "checks"]
METHOD = Method("personachatgen", personachatgen, _stock, _PROMPTS, ["topics"], histories=2, temperature=0.8)
