"""What a method asks of a model, and what comes back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec


class Message(msgspec.Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Sampling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A field left as None is not sent to an endpoint."""

    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None


class Request(msgspec.Struct, frozen=True):
    """Every field is part of the journal's key."""

    messages: Sequence[Message]
    """Ends with a user turn."""
    sampling: Sampling = Sampling()
    draw: int = 0
    """Tells apart samples of one prompt, and seeds the embedded engine."""
    pattern: str | None = None
    """A regular expression that the embedded engine holds the reply to. Endpoints ignore it."""
    expected_tokens: int = 512
    """The embedded engine's limit when `sampling` sets none."""


Finish = Literal["complete", "cut-off", "empty", "refused", "abandoned", "error"]


class Reply(msgspec.Struct, frozen=True):
    text: str
    finish: Finish = "complete"
    detail: str = ""
    prompt_tokens: int = 0
    new_tokens: int = 0
    cost: float | None = None


Spoiled = Callable[[str], bool]
"""Shown the whole lines written so far, says whether to give up on the reply."""


@dataclass(frozen=True)
class ModelCard:
    name: str
    identity: str
    """Changes whenever the same request could get a different kind of reply."""
    window: int
    """The most requests that are worth having in flight."""
    default_max_tokens: int | None = None
    is_free: bool = False


class Model(Protocol):
    is_embedded: bool
    """Whether it does its work in the process that holds it."""

    @property
    def tokens_underway(self) -> int:
        """Tokens written so far for replies that are not finished."""

    async def open(self) -> ModelCard: ...

    async def complete(self, request: Request, spoiled: Spoiled | None = None) -> Reply: ...

    async def aclose(self) -> None: ...


# A base model has no end-of-turn token. Its examples end in a blank line, so its reply does too.
BASE_MODEL_STOP = "\n\n"


def as_document(messages: Sequence[Message]) -> str:
    """The messages as plain text, for a base model to continue."""
    return "".join(m.content + ("\n" if m.role == "user" else BASE_MODEL_STOP) for m in messages)


def shown(system: str, examples: Iterable[tuple[str, str]]) -> list[Message]:
    """The start of a few-shot prompt: the instruction, if there is one, then each request with its answer."""
    messages = [Message("system", system)] if system else []
    for request, answer in examples:
        messages += [Message("user", request), Message("assistant", answer)]
    return messages
