"""BotsTalk's three skills: the contexts that each can draw on, and telling which one a turn shows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import msgspec
import numpy as np

from chinwag.errors import InputError
from chinwag.formats.personas import persona_sentences
from chinwag.formats.reading import read
from chinwag.formats.seeds import SeedKind, take
from chinwag.generation.materials import Stock, built_in, given_seeds
from chinwag.generation.profiles import taxonomy
from chinwag.generation.recipe import Recipe
from chinwag.models.encoders import softmax
from chinwag.models.network import Vectors
from chinwag.records import BACKSTAGE, Conversation, Json, Turn, fingerprint
from chinwag.text import plainly_spaced, stems

SKILLS = ("persona", "knowledge", "empathy")
_BUILT_IN_PERSONAS = 60
_SIGNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?:i|my|me|mine|do you|have you|what about you)\b",
        r"\b(?:\d+|is|are|was|were|known|called|actually|most|because|did you know|apparently|they|their)\b",
        r"\b(?:sorry|glad|hope|feel\w*|felt|must (?:be|have)|that sounds|that's (?:so|great|wonderful)|congrat\w+|oh no"
        r"|understand|worr\w+|proud|happy|sad|scar\w+|tough|hard|relie\w+|excit\w+|okay|wonderful|imagine)\b",
    )
]
_SIGN_WEIGHTS = np.array([0.25, 0.15, 0.7])
_MOST_SIGNS, _CONTEXT_WEIGHT = 2, 3.0


@dataclass
class Context:
    lines: list[str]
    label: str = ""
    """A passage's topic, or a situation's emotion."""

    @property
    def text(self) -> str:
        return " ".join([self.label, *self.lines])


def skill_chances(text: str, contexts: list[list[str]]) -> Vectors:
    """How much a turn shows each skill, from its wording and from what it takes from each skill's context."""
    own = set(stems(text))
    signs = np.array([min(_MOST_SIGNS, len(pattern.findall(text))) for pattern in _SIGNS])
    taken = [
        max((len(own & words) / (len(words) or 1) for words in map(set, map(stems, lines))), default=0)
        for lines in contexts
    ]
    return softmax((signs * _SIGN_WEIGHTS + _CONTEXT_WEIGHT * np.array(taken)).astype(np.float32))


def _contexts_of(conversation: Conversation) -> tuple[str | None, list[Context]]:
    seed = conversation.seed
    if passage := seed.get("passage"):
        return "knowledge", [Context(persona_sentences(passage), str(seed.get("topic", "")))]
    if situation := seed.get("situation"):
        return "empathy", [Context([str(situation)], str(seed.get("emotion") or seed.get("emotion_type") or ""))]
    profiles = [Context(lines) for lines in conversation.personas.values() if lines]
    return "persona" if profiles else None, profiles


def _opening_of(conversation: Conversation) -> Json:
    turns = [plainly_spaced(turn.text) for turn in conversation.turns if turn.speaker not in BACKSTAGE][:2]
    skill, contexts = _contexts_of(conversation)
    own = [{"lines": context.lines, "label": context.label} for context in contexts]
    return {"opening": turns, "skill": skill, "contexts": own} if len(turns) == 2 and all(turns) else {}


def _openings(seed: Json) -> Iterator[Json]:
    opening = take(seed, "opening", "opener") or f"Let's talk about {seed['topic']}."
    seed["opening"] = [str(text) for text in opening[:2]] if isinstance(opening, list) else [str(opening)]
    if seed.get("skill") not in (None, *SKILLS):
        raise InputError(f"'skill' must be one of {', '.join(SKILLS)}")
    try:
        contexts = msgspec.convert(seed.get("contexts", []), list[Context])
    except msgspec.ValidationError:
        contexts = [Context([])]
    if contexts and not (seed.get("skill") and all(context.lines for context in contexts)):
        raise InputError("a seed cannot have a 'contexts' field. Give corpora with --contexts.")
    yield seed


OPENINGS = SeedKind(("opening", "opener", "topic"), _openings, _opening_of)


def skill_stock(recipe: Recipe) -> Stock:
    """A skill takes its contexts from the user's files if any has them, and else from the built-in ones."""
    corpora = {path: list(read(path)) for path in recipe.contexts or []}
    for path, corpus in corpora.items():
        if not any(_contexts_of(conversation)[0] for conversation in corpus):
            raise InputError(f"{path} has no personas, passages or situations for --contexts.")
    found = [opening for corpus in corpora.values() for each in corpus if (opening := _opening_of(each))]
    given, known = given_seeds(recipe, OPENINGS), list(map(_opening_of, _built_in_conversations()))
    own, usual_contexts = _library(found + (given or [])), _library(known)
    library = {skill: own[skill] or usual_contexts[skill] for skill in SKILLS}
    if len(library["persona"]) < 2:
        library["persona"] += _built_in_personas()
    # There are more built-in situations than other openings, and every skill should open as often.
    usual = [seed for place, seed in enumerate(known) if seed["skill"] != "empathy" or place % 5 < 2]
    return Stock(given or found or usual, extras=library)


def _library(seeds: list[Json]) -> dict[str, list[Context]]:
    distinct: dict[str, dict[str, Context]] = {skill: {} for skill in SKILLS}
    for seed in seeds:
        for context in seed.get("contexts", []):
            distinct[seed["skill"]][fingerprint(context)] = Context(**context)
    return {skill: list(contexts.values()) for skill, contexts in distinct.items()}


def _built_in_conversations() -> Iterator[Conversation]:
    data, situations = built_in("botstalk"), built_in("situations")

    def talk(texts: list[str], **seed: object) -> Conversation:
        return Conversation(list(map(Turn, "AB", texts, strict=False)), seed=seed)

    yield from (talk(each["opening"], topic=each["topic"], passage=each["passage"]) for each in data["knowledge"])
    for kind, answers in (("troubles", "sympathy"), ("joys", "congratulations")):
        for (emotion, situation), answer in zip(situations[kind], cycle(data[answers])):
            yield talk([situation, answer], situation=situation, emotion=emotion)
    yield from map(talk, data["small_talk"] * 3)


def _built_in_personas() -> list[Context]:
    """Each takes its sentences from categories far apart, and none an age, which is what most often clashes."""
    groups = [
        [each.sentence for each in category.built_in_attributes] for category in taxonomy() if category.key != "age"
    ]
    return [
        Context([groups[(start + 11 * step) % len(groups)][(start + step) % 3] for step in range(4)])
        for start in range(_BUILT_IN_PERSONAS)
    ]
