"""A first response, and a second one when the moment is right."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self, TypedDict, Unpack

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.recipes import load_settings
from chinwag.improv import trigger
from chinwag.improv.generative import CandidateWriter
from chinwag.improv.improviser import Improviser
from chinwag.improv.splitting import is_short
from chinwag.models.request import Message
from chinwag.models.settings import ModelSettings
from chinwag.models.thinking import answer_of
from chinwag.records import fingerprint
from chinwag.text import sentences, tokens_per_word

History = Sequence[Message | Mapping[str, str]]

# Said in a conversation, where silence would look like a fault.
AT_A_LOSS = "Tell me more."
_CANDIDATES = 8
_ENDS_IN_A_WORD = re.compile(r"(?<![:;=])(?<![:;=]-)(?<!\b[xX])(?<!<)[^\W_]\Z")


class CandidateOptions(TypedDict, total=False):
    """Where second responses come from. With neither `model` nor `model_url`, they are retrieved."""

    model: str | None
    model_url: str | None
    model_key_env: str | None
    candidates: int | None
    device: str | None
    seed: int | None


class ReplyOptions(CandidateOptions, total=False):
    always: bool
    eagerness: float | None


class _Settings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    model: str | None = None
    model_url: str | None = None
    model_key_env: str | None = None
    candidates: Annotated[int, msgspec.Meta(ge=1, le=256)] | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    seed: int | None = None
    always: bool = False
    eagerness: Annotated[float, msgspec.Meta(ge=0)] = 1.0


@dataclass(frozen=True)
class Replied:
    first: str | None
    """None if it was to be retrieved, and the index has nothing that answers the query."""
    second: str | None = None
    score: float | None = None
    reason: str | None = None
    """Why there is no second response."""

    @property
    def addition(self) -> str:
        """What to append to the first response, punctuation included."""
        return _separator(self.first) + self.second if self.first and self.second else ""

    @property
    def text(self) -> str:
        return (self.first or "") + self.addition


class Replier:
    """An open index, for replying many times. It keeps no conversation, and threads may share it."""

    def __init__(self, index: StrPath, **options: Unpack[ReplyOptions]) -> None:
        self._settings = settings = load_settings(_Settings, None, options)
        self._improviser = Improviser(index)
        self._writer = None
        if settings.model_url and not re.match(r"https?://[^@/]+(/|$)", settings.model_url):
            raise InputError("--model-url must look like http://localhost:8000/v1, with no password.")
        if settings.model or settings.model_url:
            model = ModelSettings(
                model=settings.model,
                base_url=settings.model_url,
                api_key_env=settings.model_key_env,
                device=settings.device,
                timeout=60,
            )
            self._writer = CandidateWriter(model, settings.candidates or _CANDIDATES)
        elif settings.candidates or settings.model_key_env:
            raise InputError("--candidates and --model-key-env go with --model or --model-url.")

    @property
    def is_generative(self) -> bool:
        return self._writer is not None

    def load_models(self) -> None:
        """Now, rather than during the first reply."""
        self._improviser.load_models()
        if self._writer:
            self._writer.candidates("Do you like music?", "Yes.", random.Random(0))

    def reply(self, query: str, first: str | None = None, history: History = ()) -> Replied:
        """Answer `query`. `history` is the conversation before it, as messages with a role and a content."""
        if not query.strip():
            raise InputError("The query is empty. Give what the user said.")
        messages = _checked(history)
        first = self.first_response(query, messages) if first is None else first
        if first is None:
            return Replied(None, reason="the index has no first response to this query")
        if reason := self.reason_to_stay_quiet(query, first, messages):
            return Replied(first, reason=reason)
        return self.continuation(query, first, [message.content for message in messages])

    def first_response(self, query: str, history: Sequence[Message] = ()) -> str | None:
        said = [message.content for message in history]
        rng = self._dice("first", query, said)
        return self._improviser.first_response(query, avoid=_parts(said), rng=rng, always=self._settings.always)

    def reason_to_stay_quiet(self, query: str, first: str, history: Sequence[Message] = ()) -> str | None:
        """The trigger. It runs no model, so an event loop may call it."""
        first = answer_of(first)
        if not first:
            return "the first response is empty"
        if self._settings.always:
            return None
        if not is_short(first):
            return "the first response is not short"
        if reason := trigger.reason_to_wait(query, first):
            return reason
        asked = [*(message.content for message in history if message.role == "user"), query]
        chance = trigger.chance(asked) * self._settings.eagerness
        if self._dice("trigger", first, asked).random() >= chance:
            return f"the trigger, with a chance of {chance:.0%}, did not fire"
        return None

    def continuation(self, query: str, first: str, said: Sequence[str] = ()) -> Replied:
        """A second response that repeats nothing in `said`, whatever the trigger would decide."""
        spoken, rng = answer_of(first), self._dice("second", query, first, said)
        candidates = self._writer.candidates(query, spoken, rng) if self._writer else None
        if candidates == []:
            return Replied(first, reason="the model wrote nothing usable")
        choice = self._improviser.second_response(
            query, spoken, avoid=_parts(said), rng=rng, always=self._settings.always, candidates=candidates
        )
        if choice is None:
            return Replied(first, reason="no candidate is good enough, safe and new")
        return Replied(first, choice.text, choice.score)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _dice(self, *situation: object) -> random.Random:
        """Seeded by the situation too, so that a reply does not depend on what other conversations came first."""
        seed = self._settings.seed
        return random.Random(None if seed is None else fingerprint(ascii([seed, *situation])))


def reply(
    index: StrPath, query: str, first: str | None = None, *, history: History = (), **options: Unpack[ReplyOptions]
) -> Replied:
    """Answer one query. Without `first`, the first response is retrieved too. To reply often, keep a `Replier`."""
    with Replier(index, **options) as replier:
        return replier.reply(query, first, history)


def is_prose(text: str) -> bool:
    """False for JSON, markup and code, which a program may be waiting to parse."""
    text = answer_of(text)
    return not (re.match(r"[{\[]|<[\w?!/](?<!<3)|(?:true|false|null|\".*\"|-?[\d.]+)$", text) or "`" in text)


def _checked(history: History) -> list[Message]:
    try:
        return msgspec.convert(list(history), list[Message], from_attributes=True)
    except msgspec.ValidationError as error:
        raise InputError(f"The history takes messages with a role and a content: {error}") from None


def _parts(turns: Sequence[str]) -> list[str]:
    """A second response comes back joined to its first, so each turn's sentences count as said too."""
    return [part for turn in turns for part in dict.fromkeys([turn, *sentences(turn)])]


def _separator(first: str) -> str:
    if first[-1].isspace() or first[-1] in "。！？":
        return ""
    if not _ENDS_IN_A_WORD.search(first[-5:]):
        return " "
    return {1: ". ", 2: "。"}.get(tokens_per_word(first), " ")
