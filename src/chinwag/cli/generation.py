"""`chinwag generate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

import chinwag
from chinwag.cli import options
from chinwag.cli.terminal import counts, duration, print_json, print_tally, printable, progress, report_tally, say
from chinwag.errors import RunStopped

if TYPE_CHECKING:
    from chinwag import Generated, Preview


def generate(
    method: Annotated[str, Argument(help="places, or a recipe file.", metavar="METHOD|RECIPE.toml")],
    n: Annotated[int | None, Option("-n", help="Accepted conversations to write. [default: 10]")] = None,
    output: options.Output = None,
    seeds: Annotated[Path | None, Option(help="Topics, with backgrounds and speakers if you like.")] = None,
    subject: Annotated[str | None, Option(help="One subject, for the model to find subtopics in.")] = None,
    speakers: Annotated[str | None, Option(help="2, 3, or names with commas. [default: Alice,Bob]")] = None,
    language: options.Language = None,
    preview: Annotated[bool, Option("--preview", help="Show the prompt, three attempts and the cost.")] = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    filters: options.Filters = None,
    rejects: options.Rejects = None,
    min_turns: options.MinTurns = None,
    max_turns: options.MaxTurns = None,
    max_speakers: options.MaxSpeakers = None,
    test_set: options.TestSet = None,
    domain: options.Domain = None,
    rubric: options.Rubric = None,
    judge_model: options.JudgeModel = None,
    thresholds: options.Thresholds = None,
    models: options.Models = None,
    multilingual: options.Multilingual = False,
    card: options.Card = None,
    to: options.To = None,
    assistant: options.Assistant = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that this run did not write.")] = False,
    seed: Annotated[int | None, Option(help="Another seed gives other conversations. [default: 0]")] = None,
    examples: Annotated[Path | None, Option(help="Conversations to show the model.")] = None,
    shots: Annotated[int | None, Option(help="Examples in each prompt. [default: 2]")] = None,
    temperature: Annotated[float | None, Option(help="[default: 0.6 embedded, else the server's]")] = None,
    top_p: Annotated[float | None, Option(help="[default: 0.92 embedded, else the server's]")] = None,
    max_tokens: Annotated[int | None, Option(help="Most new tokens in one reply.")] = None,
    max_attempts: Annotated[int | None, Option(help="Give up after this many. [default: max(200, 10N)]")] = None,
    max_total_tokens: options.MaxTotalTokens = None,
    max_cost: options.MaxCost = None,
    price_in: options.PriceIn = None,
    price_out: options.PriceOut = None,
    base_model: options.BaseModel = False,
    device: options.Device = None,
    api_key_env: options.ApiKeyEnv = None,
    headers: options.Headers = None,
    extra_body: options.ExtraBody = None,
    timeout: options.Timeout = None,
    as_json: options.AsJson = False,
) -> None:
    """Write new conversations with a language model. Run it again to resume."""
    settings = options.as_settings(locals(), "method", "preview", "as_json")
    if preview:
        (print_json if as_json else _show_preview)(chinwag.preview(method, **settings))
        return
    from chinwag.generation.recipe import load_recipe

    options.default_to_stdout(settings, load_recipe(method, settings).output, as_json)
    watched: list[Callable[[], Generated]] = []
    try:
        with progress(lambda: _status_line(watched[0]()) if watched else ""):
            result = chinwag.generate(method, watch=watched.append, **settings)
    except RunStopped as stop:
        if stop.result:
            _summarise(stop.result, as_json)
        raise
    _summarise(result, as_json)


def _status_line(run: "Generated") -> str:
    if not run.attempts and not run.tokens_a_second:
        return ""
    parts = [
        counts(run, f"{run.accepted:,}/{run.wanted:,}"),
        f"{run.tokens_a_second:,.0f} tokens/s",
        f"cost {run.cost:,.4f}" if run.cost else "",
        "" if run.seconds_left is None else f"{duration(run.seconds_left)} left",
    ]
    return " · ".join(filter(None, parts))


def _summarise(run: "Generated", as_json: bool) -> None:
    report_tally(run)
    cost = f", cost {run.cost:,.4f}" if run.cost else ""
    replayed = f"; {run.replayed:,} replies came from the journal" if run.replayed else ""
    say(f"{run.prompt_tokens:,} prompt and {run.new_tokens:,} new tokens{cost}, {duration(run.seconds)}{replayed}")
    if as_json:
        print_tally(run)


def _show_preview(preview: "Preview") -> None:
    lines = []
    for prompt in preview.prompts:
        lines += ["=== Prompt", *(f"[{message.role}]\n{message.content}\n" for message in prompt)]
    for conversation in preview.conversations:
        verdict = conversation.rejected
        lines.append(f"=== Rejected by {verdict.filter}: {verdict.reason}" if verdict else "=== Accepted")
        lines.append(f"({conversation.seed.get('background') or conversation.seed['topic']})")
        lines += [*(f"{turn.speaker}: {turn.text}" for turn in conversation.turns), ""]
    cost = (
        "unknown without --price-in and --price-out"
        if preview.projected_cost is None
        else f"{preview.projected_cost:,.4f}"
    )
    tokens = f"{preview.projected_prompt_tokens:,} prompt and {preview.projected_new_tokens:,} new tokens"
    lines.append(f"Projected for {preview.n:,} conversations: {tokens}; cost {cost}")
    echo(printable("\n".join(lines)))
