"""Synthetic-Persona-Chat (Jandaghi et al., 2023): candidates, critics, a vote, and winners that become examples."""

import random
import re
from collections import Counter
from functools import partial

from chinwag.errors import InputError
from chinwag.formats.personas import PERSONAS
from chinwag.formats.transcript import script
from chinwag.generation.attempt import Attempt, Rejected, survivors
from chinwag.generation.checks import contradiction, harm, vectors
from chinwag.generation.expansion import SAME_ATTRIBUTE, Attributes, clustered, expanded
from chinwag.generation.materials import ATTEMPTS_A_DRAW, Stock, examples_of, given_seeds, turn_range
from chinwag.generation.method import Method
from chinwag.generation.profiles import PROFILE_SIZE, Attribute, first_that_fits, partner_of, seat, taxonomy
from chinwag.generation.recipe import Recipe
from chinwag.models.request import Message, shown
from chinwag.records import Conversation, Turn
from chinwag.text import stems

_CANDIDATES, _ITERATIONS, _SHOTS = 3, 3, 2
_FIRST_ITERATION = 16
"""Attempts. Each iteration is twice the one before, and the last runs to the end."""
_SHARED_INTERESTS = 3
_USUAL_TURNS = (6, 8)
_NAMES = ["User 1", "User 2"]
_CRITERIA = ("Depth", "Coherence", "Consistency", "Diversity", "Likeability")


async def critic(attempt: Attempt) -> list[Turn]:
    profiles = await _pair(attempt)
    attempt.seed.setdefault("speakers", _NAMES)
    speakers = seat(attempt, *profiles)
    turns = turn_range(attempt.recipe, *_USUAL_TURNS)
    pairs = [(_introduce(attempt, example), script(example.turns)) for example in await _examples(attempt)]
    prompt = shown(attempt.render("system", turns=f"{turns[0]} to {turns[-1]}"), pairs)
    prompt.append(Message("user", _introduce(attempt, attempt.record)))

    async def candidate() -> list[Turn]:
        return await _criticised(attempt, await attempt.whole_dialogue(prompt, speakers, turns))

    candidates, failures = await survivors(candidate() for _ in range(attempt.recipe.candidates or _CANDIDATES))
    if not candidates:
        raise failures[0]
    attempt.record.meta["candidates"] = {"passed": len(candidates), "dropped": [f.rejection.filter for f in failures]}
    winner, *challengers = candidates
    for challenger in challengers:
        winner = await _better(attempt, winner, challenger)
    return winner


def _introduce(attempt: Attempt, conversation: Conversation) -> str:
    """Told of no subject, a small model lists both profiles and mixes them up. So it is given their closest pair."""
    first, second = conversation.personas.values()
    likeness = vectors(attempt, first) @ vectors(attempt, second).T
    row, column = divmod(int(likeness.argmax()), len(second))
    shared = dict(zip(conversation.personas, (first[row], second[column]), strict=True))
    return attempt.render("profiles", personas=conversation.personas, shared=shared)


async def _examples(attempt: Attempt) -> list[Conversation]:
    iteration = min((attempt.number // _FIRST_ITERATION + 1).bit_length(), attempt.recipe.iterations or _ITERATIONS)
    attempt.record.meta["iteration"] = iteration
    winners = await attempt.workshop.accepted_among_first(_FIRST_ITERATION * (2 ** (iteration - 1) - 1))
    dice = random.Random(f"{attempt.recipe.seed} examples {iteration} {attempt.number // ATTEMPTS_A_DRAW}")
    shots = _SHOTS if attempt.recipe.shots is None else attempt.recipe.shots
    # Half stay the first examples, so that a small model's habits are not all it learns from.
    learnt = dice.sample(winners, min(len(winners), (shots + 1) // 2))
    first = attempt.materials.stock.examples
    return learnt + dice.sample(first, min(len(first), shots - len(learnt)))


async def _criticised(attempt: Attempt, turns: list[Turn]) -> list[Turn]:
    if fault := attempt.early_fault(turns):
        raise fault
    for speaker, persona in attempt.record.personas.items():
        if clash := await contradiction(attempt, persona, [turn.text for turn in turns if turn.speaker == speaker]):
            raise Rejected("unfaithful", clash, turns)
    if reason := await harm(attempt, turns):
        raise Rejected("toxicity", reason, turns)
    return turns


async def _better(attempt: Attempt, first: list[Turn], second: list[Turn]) -> list[Turn]:
    """A vote on each criterion, in both orders: a judge that favours a position then cancels itself out."""
    ballots, _ = await survivors([_votes(attempt, first, second, 1), _votes(attempt, second, first, -1)])
    lead = sum(ballots) if len(ballots) == 2 else 0
    attempt.record.meta.setdefault("margins", []).append(abs(lead))
    if not lead:
        return max(first, second, key=lambda turns: len(set(stems(script(turns)))) / len(turns))
    return first if lead > 0 else second


async def _votes(attempt: Attempt, shown_first: list[Turn], shown_second: list[Turn], sign: int) -> int:
    question = attempt.render("comparison", first=script(shown_first), second=script(shown_second))
    prompt = [Message("system", attempt.render("judge_system")), Message("user", question)]
    reply = await attempt.ask(prompt, "\n".join(f"{name}: [AB]" for name in _CRITERIA), 48, "judge")
    found = (re.search(rf"(?i:{name})\W+(?:(?i:conversation) )?([AB])\b", reply) for name in _CRITERIA)
    votes = Counter(vote[1] for vote in found if vote)
    return sign * (votes["A"] - votes["B"])


async def _pair(attempt: Attempt) -> list[list[str]]:
    """Two profiles with interests in common."""
    given: list[list[str]] = attempt.seed.pop("profiles", [])
    if len(given) == 2:
        return given
    attributes = await attempt.once("attributes", _known_attributes)
    if given and len(attempt.materials.stock.seeds) > 1 and (others := list(partner_of(attempt, given[0]))):
        cluster_of = dict(zip(attributes.sentences, attributes.clusters, strict=True))
        own = [cluster_of[sentence] for sentence in given[0]]
        return [given[0], max(others, key=lambda other: sum(own.count(cluster_of[sentence]) for sentence in other))]
    lap = attempt.number // ATTEMPTS_A_DRAW
    attributes = await attempt.once(("expansion", lap), partial(expanded, known=attributes))
    first = given[0] if given else await _profile(attempt, attributes, [])
    return [first, await _profile(attempt, attributes, first)]


async def _known_attributes(attempt: Attempt) -> Attributes:
    given = [line for seed in attempt.materials.stock.seeds for profile in seed.get("profiles", []) for line in profile]
    built_in = [attribute.sentence for category in taxonomy() for attribute in category.built_in_attributes]
    return clustered(attempt, given + built_in)


async def _profile(attempt: Attempt, attributes: Attributes, partner: list[str]) -> list[str]:
    """Random attributes that neither clash nor repeat. The first few are from the partner's clusters."""
    places = {sentence: place for place, sentence in enumerate(attributes.sentences)}
    order = attempt.random.sample(range(len(places)), len(places))
    interests = {attributes.clusters[places[sentence]] for sentence in partner}
    profile: list[Attribute] = []
    for _ in range(PROFILE_SIZE):
        own = [places[attribute.sentence] for attribute in profile]
        used = {attributes.clusters[place] for place in own}
        taken = attributes.vectors[own + [places[sentence] for sentence in partner]]
        wanted = interests if len(profile) < _SHARED_INTERESTS else set()
        offers = (
            Attribute(attributes.sentences[place], {})
            for place in sorted(order, key=lambda place: attributes.clusters[place] not in wanted)
            if attributes.clusters[place] not in used and (taken @ attributes.vectors[place] <= SAME_ATTRIBUTE).all()
        )
        if found := await first_that_fits(attempt, profile, offers):
            profile.append(found)
    return [attribute.sentence for attribute in profile]


def _stock(recipe: Recipe) -> Stock:
    examples = examples_of(recipe, "persona_examples.jsonl")
    if not all(len(example.personas) == 2 and all(example.personas.values()) for example in examples):
        raise InputError(f"Each conversation in {recipe.examples} needs both speakers' personas in its seed.")
    return Stock(given_seeds(recipe, PERSONAS) or [{}], examples)


_TAKES = ["examples", "shots", "candidates", "iterations"]
METHOD = Method("critic", critic, _stock, ["critic", "checks"], _TAKES, histories=2, temperature=0.6)
