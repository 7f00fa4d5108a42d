"""BotsTalk (Kim et al., 2022): three agents propose each turn, and a moderator blends their skills."""

from dataclasses import dataclass, replace

import numpy as np

from chinwag.filters.repetition import echoes
from chinwag.formats.transcript import script
from chinwag.generation.attempt import Attempt, Rejected, survivors
from chinwag.generation.checks import contradiction, vectors
from chinwag.generation.materials import built_in, turn_range
from chinwag.generation.method import Method
from chinwag.generation.script import turn_pattern
from chinwag.generation.skills import SKILLS, Context, skill_chances, skill_stock
from chinwag.models.request import Message, shown
from chinwag.records import Turn
from chinwag.search import Index
from chinwag.text import stems

_TURNS = 10
_SPEAKERS = ["A", "B"]
_SHORTLIST = 80
_CLEAR_SKILL, _MOST_DIVERGENCE = 0.4, 3.0
# What the ranker takes off a skill for each of the last turns that already showed it.
_STALE, _RECENT = 0.12, 3

Contexts = dict[str, dict[str, Context]]
"""By speaker, then by skill."""


@dataclass
class _Proposal:
    skill: str
    text: str
    line: str
    """Of the context, which it was to draw on."""


async def botstalk(attempt: Attempt) -> list[Turn]:
    seed = attempt.seed
    opening, skill = seed.pop("opening"), seed.pop("skill", None) or "persona"
    contexts = await _retrieve(
        attempt, " ".join(opening), skill, [Context(**each) for each in seed.pop("contexts", [])]
    )
    knowledge, empathy = contexts["A"]["knowledge"], contexts["A"]["empathy"]
    seed |= {"speakers": _SPEAKERS, "personas": {name: contexts[name]["persona"].lines for name in _SPEAKERS}}
    seed |= {
        "topic": knowledge.label,
        "passage": knowledge.lines,
        "situation": empathy.lines[0],
        "emotion": empathy.label,
    }
    used = set(opening)

    async def next_turn(turns: list[Turn]) -> Turn:
        speaker = _SPEAKERS[len(turns) % 2]
        own = contexts[speaker]
        proposals, failures = await survivors(
            _propose(attempt, turns, speaker, skill, own[skill], used) for skill in SKILLS
        )
        if not proposals:
            raise failures[0]
        winner = await _moderate(attempt, turns, speaker, own, proposals)
        used.add(winner.line)
        return Turn(speaker, winner.text, {"skill": winner.skill})

    start = [Turn(speaker, text, {"skill": skill}) for speaker, text in zip(_SPEAKERS, opening, strict=False)]
    return await attempt.turn_by_turn(next_turn, turn_range(attempt.recipe, _TURNS, _TURNS)[-1], after=start)


async def _retrieve(attempt: Attempt, opening: str, skill: str, own: list[Context]) -> Contexts:
    """The seed keeps its own context. The others are those most like its opening."""
    library: dict[str, list[Context]] = attempt.materials.stock.extras
    indexes = await attempt.once("indexes", _indexes)
    found = {}
    for name in SKILLS:
        shortlist = [library[name][place] for place in indexes[name].best(opening, _SHORTLIST)]
        query, *points = vectors(attempt, [opening, *(context.text for context in shortlist)])
        ranked = [shortlist[place] for place in np.argsort(-np.array(points) @ query, kind="stable")]
        found[name] = [*own, *ranked] if name == skill else ranked
    first = found["persona"][0]
    second = next(
        (other for other in found["persona"] if set(first.lines).isdisjoint(other.lines)), found["persona"][1]
    )
    # Only the first speaker has a situation. The other's part is to respond to it.
    return {
        "A": {"persona": first, "knowledge": found["knowledge"][0], "empathy": found["empathy"][0]},
        "B": {"persona": second, "knowledge": found["knowledge"][0], "empathy": Context([])},
    }


async def _indexes(attempt: Attempt) -> dict[str, Index]:
    return {skill: Index(each.text for each in found) for skill, found in attempt.materials.stock.extras.items()}


async def _propose(
    attempt: Attempt, turns: list[Turn], speaker: str, skill: str, context: Context, used: set[str]
) -> _Proposal:
    """An agent sees the chat, and the line of its own context that best fits it and is not yet used."""
    line = ""
    if lines := [line for line in context.lines if line not in used] or (context.lines if skill != "empathy" else []):
        query, *points = vectors(attempt, [turns[-1].text, *lines])
        line = lines[int(np.argmax(np.array(points) @ query))]

    def request(chat: str, skill: str, speaker: str, line: str) -> str:
        listener = _SPEAKERS[speaker == _SPEAKERS[0]]
        direction = attempt.render(skill, speaker=speaker, listener=listener, line=line, emotion=context.label)
        return f"{chat}\n{direction}"

    pairs = [
        (request(it["chat"], it["skill"], it["speaker"], it["line"]), f"{it['speaker']}: {it['reply']}")
        for it in built_in("botstalk")["examples"]
    ]
    messages = [*shown(attempt.render("system"), pairs), Message("user", request(script(turns), skill, speaker, line))]
    pattern, others = turn_pattern(speaker, 2, attempt.has_full_stops), set(_SPEAKERS) - {speaker}
    return _Proposal(skill, await attempt.ask_for_words(messages, pattern, 72, [speaker], others), line)


async def _moderate(
    attempt: Attempt, turns: list[Turn], speaker: str, contexts: dict[str, Context], proposals: list[_Proposal]
) -> _Proposal:
    """The best proposal that is consistent, shows a skill, and does not change skill too abruptly."""
    lines = [contexts[skill].lines for skill in SKILLS]
    facts = [line for some in lines for line in some]
    active, before = turns[-1].labels["skill"], skill_chances(turns[-1].text, lines)
    consistent = []
    for proposal in _ranked(attempt, turns, proposals):
        if echoes(proposal.text, [turn.text for turn in turns]) or await contradiction(attempt, facts, [proposal.text]):
            continue
        consistent.append(proposal)
        chances = skill_chances(proposal.text, lines)
        is_smooth = proposal.skill == active or (before * np.log(before / chances)).sum() <= _MOST_DIVERGENCE
        if is_smooth and chances[SKILLS.index(proposal.skill)] > _CLEAR_SKILL:
            return proposal
    if not consistent:
        raise Rejected("moderator", f"every proposal for {speaker} contradicts a context or repeats a turn")
    # None did what it was asked, so the best is labelled by what it does show.
    return replace(consistent[0], skill=SKILLS[skill_chances(consistent[0].text, lines).argmax()], line="")


def _ranked(attempt: Attempt, turns: list[Turn], proposals: list[_Proposal]) -> list[_Proposal]:
    """By how well each follows the last turn, how much of it is new, and how long its skill has waited."""
    last, *points = vectors(attempt, [turns[-1].text, *(proposal.text for proposal in proposals)])
    said, recent = set(stems(script(turns))), [turn.labels["skill"] for turn in turns[-_RECENT:]]

    def score(place: int) -> float:
        words = set(stems(proposals[place].text))
        novelty = len(words - said) / (len(words) or 1)
        return float(points[place] @ last) + novelty / 2 - _STALE * recent.count(proposals[place].skill)

    return [proposals[place] for place in sorted(range(len(proposals)), key=score, reverse=True)]


METHOD = Method("botstalk", botstalk, skill_stock, ["botstalk", "checks"], ["contexts"], histories=2, temperature=0.7)
