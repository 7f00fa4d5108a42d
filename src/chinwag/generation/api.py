"""`generate`, `preview`, `augment` and `personas`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from chinwag.files import StrPath
from chinwag.formats.recipes import load_settings
from chinwag.generation.method import Write
from chinwag.generation.methods import find_method
from chinwag.generation.recipe import Options, Recipe, RunOptions, load_recipe
from chinwag.generation.run import Generated, Run
from chinwag.models.request import Message
from chinwag.records import Conversation
from chinwag.runs.scheduler import run_blocking

_PREVIEWED = 3

Watcher = Callable[[Callable[[], Generated]], None]


def generate(
    method: StrPath | Write = "places", *, watch: Watcher | None = None, **options: Unpack[Options]
) -> Generated:
    """Write `n` conversations that pass the filters: by a method's name, a `.toml` recipe, or your own function.

    With no `output`, they are in the result's `conversations`. A run that falls short raises
    `RunStopped`, and the same call goes on from there. `watch` is handed a function that gives the
    run's current counts from any thread.
    """
    return _finished(_run_of(method, options), watch)


def augment(
    file: StrPath,
    *,
    strategy: Literal["trajectory", "all-turn", "last-turn"] = "trajectory",
    label: str | None = None,
    weak_filter: bool = False,
    validation: StrPath | None = None,
    from_format: str | None = None,
    watch: Watcher | None = None,
    **options: Unpack[RunOptions],
) -> Generated:
    """Make new conversations from those in `file`, by writing some of their turns again with the same labels.

    `label` names the labels to keep to, with commas, or is "none". By default they are the turns'
    emotion and act. Without `n`, each conversation is tried once.
    """
    from chinwag.generation.methods.augment import augment_method

    own = {"seeds": file, "strategy": strategy, "label": label, "validation": validation, "from_format": from_format}
    recipe = load_settings(Recipe, None, {**options, **own, "method": "augment", "weak_filter": weak_filter or None})
    return _finished(Run(augment_method(recipe), recipe), watch)


def personas(
    *,
    topics: StrPath | list[str] | None = None,
    seeds: StrPath | None = None,
    watch: Watcher | None = None,
    **options: Unpack[RunOptions],
) -> Generated:
    """Write `n` profiles of five sentences that do not contradict each other.

    The model writes the sentences, on `topics` or on the built-in categories, unless `seeds` names
    a file of personas to take them from. A profile is a record with a turn for each sentence.
    """
    from chinwag.generation.methods.personas import METHOD

    recipe = load_settings(Recipe, None, {**options, "method": "personas", "topics": topics, "seeds": seeds})
    return _finished(Run(METHOD, recipe), watch)


def _run_of(method: StrPath | Write, options: Mapping[str, Any]) -> Run:
    if callable(method):
        from chinwag.generation.methods.custom import as_method

        own = as_method(method)
        return Run(own, load_recipe(own.name, options))
    recipe = load_recipe(method, options)
    return Run(find_method(recipe.method), recipe)


def _finished(run: Run, watch: Watcher | None) -> Generated:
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


def preview(method: StrPath | Write = "places", **options: Unpack[Options]) -> Preview:
    """Try a run's first few attempts, and project its cost. The run itself will not pay for them again."""
    run = _run_of(method, options)
    conversations = run_blocking(run.sample(_PREVIEWED))
    status = run.status()
    n = status.wanted
    scale = n / max(1, status.accepted)
    cost = None if status.cost is None else status.cost * scale
    tokens = round(status.prompt_tokens * scale), round(status.new_tokens * scale)
    return Preview(run.first_prompts, conversations, n, *tokens, cost)
