"""PersonaChatGen (Lee et al., 2022): two agents take turns, each seeing only its own persona."""

import re

from chinwag.generation.agents import Agent
from chinwag.generation.attempt import Attempt
from chinwag.generation.materials import Stock, built_in, foreign_language, turn_range
from chinwag.generation.method import Method
from chinwag.generation.profiles import new_profile, partner_of, profile_stock, seat
from chinwag.generation.recipe import Recipe
from chinwag.generation.script import parse_script, turn_pattern
from chinwag.records import Conversation, Turn

_TURNS, _TURNS_A_SUBJECT = 16, 3
_CHANGES_OF_SUBJECT = [f"{cue} (I|my)" for cue in ("By the way,", "Anyway,", "As for me,", "You know,", "Oh, and")]
_ME_TOO = re.compile(r",? (?:too|as well|either|just like you)(?=[.!]$)")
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
        side, (lap, step) = len(turns) % 2, divmod(len(turns), _TURNS_A_SUBJECT)
        left = length - len(turns)
        subject = subjects[side][lap // 2 % len(subjects[side])] if step == 0 and left > 2 else ""
        note = attempt.render("note", subject=subject, opens=not turns, asks=step == 1 and left > 2, closes=left == 1)
        words = ""
        if subject and not foreign_language(attempt.seed):
            # A small model takes its direction for the friend's words, and answers "Me too!" unless it is cued.
            cue = attempt.random.choice(_CHANGES_OF_SUBJECT) if turns else "(I|My)"
            words = f"{turn_pattern('', 1)} {cue}[ ']{turn_pattern('', 1)}"
        turn = await agents[side].speak(attempt, turns, note, words)
        return Turn(turn.speaker, _ME_TOO.sub("", turn.text)) if words else turn

    return await attempt.turn_by_turn(next_turn, length)


def _stock(recipe: Recipe) -> Stock:
    stock = profile_stock(recipe)
    stock.examples = [Conversation(parse_script(built_in("personachatgen")["example"], list(_LABELS)))]
    return stock


_PROMPTS = ["personachatgen", "profiles", "checks"]
METHOD = Method("personachatgen", personachatgen, _stock, _PROMPTS, ["topics"], histories=2, temperature=0.7)
