"""Files of personas: the sentences that are true of someone."""

from collections.abc import Iterator
from typing import Any

from chinwag.errors import InputError
from chinwag.formats.seeds import SeedKind, take
from chinwag.records import Conversation, Json
from chinwag.text import sentences

PROFILE_SPEAKER = "persona"
"""Who "speaks" the sentences of a profile that `chinwag personas` wrote."""


def persona_sentences(value: Any) -> list[str]:
    """From a list, or from a cell with a sentence after another."""
    if isinstance(value, str):
        return [sentence for part in value.split("|") for sentence in sentences(part, len(value))]
    if not isinstance(value, list) or not all(isinstance(sentence, str) for sentence in value):
        raise InputError("a persona must be text, or a list of sentences")
    return [sentence.strip() for sentence in value if sentence.strip()]


def seed_with_personas(conversation: Conversation) -> Json:
    if conversation.speakers == [PROFILE_SPEAKER]:
        return {"persona": [turn.text for turn in conversation.turns]}
    return conversation.seed


def profiles_in(seed: Json) -> list[list[str]]:
    """Takes a seed's `persona`, or its `personas` by speaker, out of it."""
    several, one = take(seed, "personas"), take(seed, "persona")
    listed = (
        list(several.values()) if isinstance(several, dict) else several if isinstance(several, list) else [several]
    )
    return [profile for value in [*listed, one] if value and (profile := persona_sentences(value))]


def _with_profiles(seed: Json) -> Iterator[Json]:
    speakers = list(seed["personas"]) if isinstance(seed.get("personas"), dict) else []
    # PersonaChat's two sides are read as a user and an assistant, but both are people.
    speakers = [] if "assistant" in speakers else speakers
    if profiles := profiles_in(seed):
        yield (
            ({"speakers": speakers} if len(speakers) == len(profiles) == 2 else {}) | seed | {"profiles": profiles[:2]}
        )


PERSONAS = SeedKind(("persona", "personas"), _with_profiles, seed_with_personas)
"""Each seed has one or two `profiles`."""
