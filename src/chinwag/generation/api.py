"""`generate` and `preview`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Unpack

from chinwag.files import StrPath
from chinwag.generation.recipe import Options, load_recipe
from chinwag.generation.run import Generated, Run
from chinwag.models.request import Message
from chinwag.records import Conversation
from chinwag.runs.scheduler import run_blocking

_PREVIEWED = 3

Watcher = Callable[[Callable[[], Generated]], None]


def generate(method: StrPath = "places", *, watch: Watcher | None = None, **options: Unpack[Options]) -> Generated:
    """Write `n` conversations that pass the filters, by a method or from a `.toml` recipe.

    With no `output`, they are in the result's `conversations`. A run that falls short raises
    `RunStopped`, and the same call goes on from there. `watch` is handed a function that gives the
    run's current counts from any thread.
    """
    run = Run(load_recipe(method, options))
    if watch:
        watch(run.status)
    return run_blocking(run.finish())


@dataclass
class Preview:
    prompts: list[Sequence[Message]]
    """What the first attempt asked the model."""
    conversations: list[Conversation]
    """The first attempts. Those that failed a filter have `rejected` set."""
    n: int
    projected_prompt_tokens: int
    projected_new_tokens: int
    projected_cost: float | None


def preview(method: StrPath = "places", **options: Unpack[Options]) -> Preview:
    """Try a run's first few attempts, and project its cost. The run itself will not pay for them again."""
    run = Run(load_recipe(method, options))
    conversations = run_blocking(run.sample(_PREVIEWED))
    status, n = run.status(), run.recipe.n
    scale = n / max(1, status.accepted)
    cost = None if status.cost is None else status.cost * scale
    tokens = round(status.prompt_tokens * scale), round(status.new_tokens * scale)
    return Preview(run.first_prompts, conversations, n, *tokens, cost)
