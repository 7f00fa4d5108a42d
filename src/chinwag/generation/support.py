"""Opening posts for emotional support, and the prompt that `augesc` and `finetune` have in common."""

from collections.abc import Iterator
from itertools import groupby

from chinwag.formats.seeds import SeedKind, take
from chinwag.formats.transcript import script
from chinwag.generation.materials import Materials
from chinwag.models.request import Message
from chinwag.records import BACKSTAGE, Conversation, Json, Turn
from chinwag.text import plainly_spaced, word_count

SPEAKERS = ["seeker", "supporter"]
_POST_WORDS = range(10, 61)
_FIRST_REAL_TURN = 8
# EmpatheticDialogues' emotions that call for no support.
_UNTROUBLED = frozenset(
    "trusting caring faithful joyful surprised impressed sentimental excited anticipating content confident grateful"
    " hopeful proud prepared nostalgic".split()
)


def _posts(seed: Json) -> Iterator[Json]:
    post = take(seed, "post") or seed.get("situation") or take(seed, "opener") or seed["topic"]
    yield seed | {"post": " ".join(str(post).split())}


def _situation(conversation: Conversation) -> Json:
    """The paper's choice from a corpus: troubles, told in 10 to 60 words."""
    seed = conversation.seed
    post = seed.get("post") or seed.get("situation") or next((turn.text for turn in spoken(conversation)), "")
    is_fit = word_count(str(post)) in _POST_WORDS and seed.get("emotion") not in _UNTROUBLED
    return {key: value for key, value in seed.items() if key != "speakers"} | {"post": post} if is_fit else {}


POSTS = SeedKind(("post", "situation", "opener", "topic"), _posts, _situation)


def spoken(conversation: Conversation) -> list[Turn]:
    """A line for each speaker in turn. A support session starts where the seeker first says what is wrong."""
    turns = [turn for turn in conversation.turns if turn.speaker not in BACKSTAGE and turn.text.strip()]
    runs = groupby(turns, lambda turn: turn.speaker)
    turns = [Turn(speaker, plainly_spaced(" ".join(turn.text for turn in run))) for speaker, run in runs]
    is_opening = (turn.speaker == SPEAKERS[0] and word_count(turn.text) >= _FIRST_REAL_TURN for turn in turns)
    return turns[next((position for position, opens in enumerate(is_opening) if opens), 0) :]


def completion_prompt(materials: Materials, opener: Turn, shots: list[list[Turn]], language: str = "") -> list[Message]:
    prompt = "system" if opener.speaker == SPEAKERS[0] else "other_system"
    messages = [Message("system", materials.render(prompt, {"language": language}))]
    for turns in shots:
        messages += [Message("user", script(turns[:1])), Message("assistant", script(turns[1:]))]
    return [*messages, Message("user", script([opener]))]
