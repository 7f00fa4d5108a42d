"""The commands that run a language model."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

import chinwag
from chinwag.cli import options
from chinwag.cli.terminal import counts, duration, print_json, print_tally, printable, progress, report_tally, say
from chinwag.errors import RunStopped

if TYPE_CHECKING:
    from chinwag import Generated, Preview

_METHODS = "places, simulate, soda, augesc, personachatgen, critic, botstalk, a recipe, or FILE.py:FUNCTION."
_Topics = Annotated[Path | None, Option(help="A file of topics for the profile sentences to be about.")]


@options.with_flags(options.filter_flags, options.run_flags)
def generate(
    method: Annotated[str, Argument(help=_METHODS, metavar="METHOD|RECIPE.toml")],
    n: Annotated[int | None, Option("-n", help="Accepted conversations to write. [default: 10]")] = None,
    seeds: Annotated[Path | None, Option(help="Topics, goals, triples, posts or personas, by the method.")] = None,
    subject: Annotated[str | None, Option(help="places, simulate: one subject to find topics or goals in.")] = None,
    speakers: Annotated[str | None, Option(help="places: 2, 3, or names with commas. [default: Alice,Bob]")] = None,
    examples: Annotated[Path | None, Option(help="places, augesc, critic: conversations to show the model.")] = None,
    shots: Annotated[int | None, Option(help="places, augesc, critic: examples in a prompt. [default: 2]")] = None,
    system: Annotated[str | None, Option(help="simulate: the assistant's system prompt, or its file.")] = None,
    assistant_model: Annotated[str | None, Option(help="simulate: the assistant, if it is not --model.")] = None,
    assistant_url: Annotated[str | None, Option(help="simulate: your own bot's OpenAI-compatible server.")] = None,
    assistant_key_env: Annotated[str | None, Option(help="simulate: variable that holds that server's key.")] = None,
    outcomes: Annotated[str | None, Option(help="simulate: quotas, such as met=80,gave-up=20.")] = None,
    topics: _Topics = None,
    candidates: Annotated[int | None, Option(help="critic: conversations to choose among. [default: 3]")] = None,
    iterations: Annotated[int | None, Option(help="critic: rounds of examples. [default: 3]")] = None,
    contexts: Annotated[
        list[Path] | None, Option(help="botstalk: a corpus with personas, passages or situations. Repeatable.")
    ] = None,
    preview: Annotated[bool, Option("--preview", help="Show the prompt, three attempts and the cost.")] = False,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Write new conversations with a language model. Run it again to resume."""
    settings = options.as_settings(locals(), "method", "preview", "as_json")
    if preview:
        (print_json if as_json else _show_preview)(chinwag.preview(method, **settings))
        return
    from chinwag.generation.recipe import load_recipe

    options.default_to_stdout(settings, load_recipe(method, settings).output, as_json)
    _follow(partial(chinwag.generate, method, **settings), as_json)


@options.with_flags(options.filter_flags, options.run_flags)
def augment(
    file: options.Shards,
    strategy: Annotated[str, Option(help="trajectory, all-turn or last-turn.")] = "trajectory",
    label: Annotated[str | None, Option(help="Labels to keep to, or none. [default: emotion,act if there]")] = None,
    weak_filter: Annotated[
        bool, Option("--weak-filter", help="Check labels with a classifier, in rounds while it improves.")
    ] = False,
    validation: Annotated[Path | None, Option(help="For --weak-filter. [default: a fifth of FILE]")] = None,
    n: Annotated[int | None, Option("-n", help="Accepted conversations to write. [default: try each once]")] = None,
    from_format: options.From = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Make new conversations from real ones, by writing turns again with the same labels."""
    settings = options.as_settings(locals(), "file", "as_json")
    options.default_to_stdout(settings, settings.get("output"), as_json)
    _follow(partial(chinwag.augment, file, **settings), as_json)


@options.with_flags(options.filter_flags, options.run_flags)
def personas(
    n: Annotated[int | None, Option("-n", help="Profiles to write. [default: 10]")] = None,
    topics: _Topics = None,
    seeds: Annotated[Path | None, Option(help="Take the profiles from this file, such as PersonaChat.")] = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Write profiles of five sentences that do not contradict each other."""
    settings = options.as_settings(locals(), "as_json")
    options.default_to_stdout(settings, settings.get("output"), as_json)
    _follow(partial(chinwag.personas, **settings), as_json)


def finetune(
    file: options.File,
    output: Annotated[Path, Option("--output", "-o", help="Folder for the tuned model.")],
    model: Annotated[str | None, Option(help="The model to start from. [default: that of generate]")] = None,
    n: Annotated[int | None, Option("-n", help="Dialogues to train on, drawn at random. [default: 100]")] = None,
    epochs: Annotated[int | None, Option(help="[default: 1]")] = None,
    learning_rate: Annotated[float | None, Option(help="[default: 0.001]")] = None,
    rank: Annotated[int | None, Option(help="Of the LoRA adapters. [default: 16]")] = None,
    max_length: Annotated[int | None, Option(help="Most tokens of a dialogue. [default: 1024]")] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    device: options.Device = None,
    from_format: options.From = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Teach a model to write dialogues like these, for use as --model. Run it again to resume."""
    settings = options.as_settings(locals(), "as_json")
    marks: list[tuple[int, int, float]] = []

    def status() -> str:
        if len(marks) < 2:
            return ""
        (first, _, start), (step, steps, now) = marks[0], marks[-1]
        return f"Step {step} of {steps} · {duration((now - start) / (step - first) * (steps - step))} left"

    with progress(status):
        tuned = chinwag.finetune(watch=lambda step, steps: marks.append((step, steps, time.monotonic())), **settings)
    cut = f" ({tuned.shortened} cut to --max-length)" if tuned.shortened else ""
    say(f"Trained on {tuned.dialogues} dialogues{cut}. Loss: {tuned.first_loss:.2f}, then {tuned.last_loss:.2f}.")
    say(f"Use it with --model {tuned.output}")
    if as_json:
        print_json(tuned)


def _follow(run: Callable[..., Generated], as_json: bool) -> None:
    watched: list[Callable[[], Generated]] = []
    try:
        with progress(lambda: _status_line(watched[0]()) if watched else ""):
            result = run(watch=watched.append)
    except RunStopped as stop:
        if stop.result:
            _summarise(stop.result, as_json)
        raise
    _summarise(result, as_json)


def _status_line(run: Generated) -> str:
    if not run.attempts and not run.tokens_a_second:
        return ""
    parts = [
        counts(run, f"{run.accepted:,}/{run.wanted:,}"),
        f"{run.tokens_a_second:,.0f} tokens/s",
        f"cost {run.cost:,.4f}" if run.cost else "",
        "" if run.seconds_left is None else f"{duration(run.seconds_left)} left",
    ]
    return " · ".join(filter(None, parts))


def _summarise(run: Generated, as_json: bool) -> None:
    report_tally(run)
    cost = f", cost {run.cost:,.4f}" if run.cost else ""
    replayed = f"; {run.replayed:,} replies came from the journal" if run.replayed else ""
    say(f"{run.prompt_tokens:,} prompt and {run.new_tokens:,} new tokens{cost}, {duration(run.seconds)}{replayed}")
    if as_json:
        print_tally(run)


def _show_preview(preview: Preview) -> None:
    lines = []
    for prompt in preview.prompts:
        lines += ["=== Prompt", *(f"[{message.role}]\n{message.content}\n" for message in prompt)]
    for conversation in preview.conversations:
        verdict = conversation.rejected
        lines.append(f"=== Rejected by {verdict.filter}: {verdict.reason}" if verdict else "=== Accepted")
        lines += [f"({key}: {value})" for key, value in conversation.seed.items() if key != "speakers"]
        lines += [*(f"{turn.speaker}: {turn.text}" for turn in conversation.turns), ""]
    cost = (
        "unknown without --price-in and --price-out"
        if preview.projected_cost is None
        else f"{preview.projected_cost:,.4f}"
    )
    tokens = f"{preview.projected_prompt_tokens:,} prompt and {preview.projected_new_tokens:,} new tokens"
    lines.append(f"Projected for {preview.n:,} conversations: {tokens}; cost {cost}")
    echo(printable("\n".join(lines)))
