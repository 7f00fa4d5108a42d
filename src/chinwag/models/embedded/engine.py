"""What the embedded model needs from a back end."""

from dataclasses import dataclass, field
from typing import Protocol

# Sampling looks at the likeliest tokens only: the tail is where small models go wrong, and sorting it is slow.
TOP_K = 50


@dataclass(eq=False)
class Job:
    """One sequence to decode. The back end appends to `generated` and sets `done`."""

    prompt: list[int]
    shared: int
    """How many tokens at the start of the prompt other jobs are likely to have too."""
    max_tokens: int
    temperature: float
    top_p: float
    seed: int
    pattern: str | None
    generated: list[int] = field(default_factory=list)
    done: bool = False


class Engine(Protocol):
    def add(self, job: Job) -> None: ...

    def step(self) -> None:
        """Advance the jobs a little, and forget those that are done or that the caller has marked so."""
