"""What the run needs to know of a method."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from chinwag.generation.materials import Stock
from chinwag.generation.recipe import Recipe
from chinwag.records import Conversation, Turn

if TYPE_CHECKING:
    from chinwag.generation.attempt import Attempt

Write = Callable[["Attempt"], Awaitable[list[Turn]]]
Lap = Callable[[int], Awaitable[list[Conversation]]]
"""Makes one attempt at every seed, for the nth time, and filters them."""

USUAL_FILTERS = ("rules", "seeded", "duplicates")


@dataclass(frozen=True)
class Method:
    name: str
    write: Write
    stock: Callable[[Recipe], Stock]
    prompts: Sequence[str] = ()
    """Files in `data`, without `.toml`."""
    takes: Sequence[str] = ()
    """The recipe's keys that are not for every method."""
    filters: Sequence[str] = USUAL_FILTERS
    fewest_turns: int = 4
    most_turns: int | None = 20
    histories: int = 1
    """Prompts that one attempt keeps in the engine's cache."""
    temperature: float | None = None
    """On the embedded engine, where its usual one does not suit."""
    one_pass: bool = False
    """Whether the seeds are taken in order, and once each unless `n` is given."""
    select: Callable[[Recipe, Stock, Lap], Awaitable[list[Conversation]]] | None = None
    """Decides, in place of `n`, how many laps to run and what to keep of them."""
    version: str = ""
