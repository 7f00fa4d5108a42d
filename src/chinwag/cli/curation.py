"""The commands over existing conversations."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option, echo

import chinwag
from chinwag.cli import options
from chinwag.cli.terminal import counts, print_json, print_tally, progress, report_tally, say
from chinwag.errors import InputError


def convert(
    file: options.Shards,
    output: options.Output = None,
    from_format: options.From = None,
    to_format: options.To = None,
    assistant: options.Assistant = None,
    split: Annotated[str | None, Option(help="Shares of train/validation/test, such as 80/10/10.")] = None,
    seed: Annotated[int, Option(help="Varies the split.")] = 0,
    ignore_seeds: Annotated[
        bool, Option("--ignore-seeds", help="Let conversations with one seed fall on both sides of the split.")
    ] = False,
) -> None:
    """Rewrite conversations in another format, or split them for training."""
    try:
        shares = [float(share) for share in re.split("[/,:]", split)] if split else None
    except ValueError:
        raise InputError("--split takes numbers, such as 80/10/10.") from None
    written = chinwag.convert(
        file,
        output,
        from_format=from_format,
        to_format=to_format,
        assistant=assistant,
        split=shares,
        seed=seed,
        ignore_seeds=ignore_seeds,
    )
    for path, count in written.items():
        say(f"Wrote {count:,} conversation{'s' * (count != 1)}" + (f" to {path}" if output else ""))


@options.with_flags(options.filter_flags)
def filter(
    file: options.Shards,
    recipe: Annotated[Path | None, Option(help="A TOML file with any of these settings.")] = None,
    from_format: options.From = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Keep the good conversations, and say why each of the others was dropped."""
    settings = options.as_settings(locals(), "file", "recipe", "from_format", "as_json")
    from chinwag.filters.settings import FilterSettings
    from chinwag.formats.recipes import load_settings

    options.default_to_stdout(settings, load_settings(FilterSettings, recipe, settings).output, as_json)
    watched: list[chinwag.Tally] = []
    with progress(lambda: "".join(counts(tally, f"{tally.accepted:,}") for tally in watched)):
        tally = chinwag.filter(file, recipe=recipe, from_format=from_format, watch=watched.append, **settings)
    report_tally(tally)
    if as_json:
        print_tally(tally)


def stats(
    file: options.Shards,
    reference: options.Reference = None,
    quick: options.Quick = False,
    from_format: options.From = None,
    models: options.Models = None,
    multilingual: options.Multilingual = False,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure coherence, diversity, generality and informativeness."""
    result = chinwag.stats(**options.as_settings(locals(), "as_json"))
    for note in result.notes:
        say(f"Note: {note}")
    if as_json:
        print_json(result)
        return
    from chinwag.metrics.summary import as_rows

    if reference:
        echo(f"{'':21}{'this':>11}{'reference':>11}")
    for row in as_rows(result):
        echo(f"{row.title:21}{''.join(f'{value:>11}' for value in row.values)}   {row.meaning}")


def report(
    file: options.Shards,
    output: options.Output = None,
    reference: options.Reference = None,
    rejects: Annotated[Path | None, Option(help="The rejected conversations. [default: found beside FILE]")] = None,
    quick: options.Quick = False,
    from_format: options.From = None,
    models: options.Models = None,
    multilingual: options.Multilingual = False,
    device: options.Device = None,
) -> None:
    """Write one HTML page with the funnel, the measures, a topic map and every conversation."""
    for note in chinwag.report(**options.as_settings(locals())).notes:
        say(f"Note: {note}")
    if output:
        say(f"Wrote {output}")


def seeds(
    file: options.File,
    output: Annotated[Path, Option("--output", "-o", help=".jsonl, .csv or .tsv. [default: standard output]")] = Path(
        "-"
    ),
    n: Annotated[int | None, Option("-n", help="Most cards to write.")] = None,
    from_format: options.From = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn dialogues into seed cards, to edit and to give to generate --seeds."""
    cards = chinwag.seeds(file, output, n=n, from_format=from_format, overwrite=overwrite)
    say(f"Wrote {len(cards):,} card{'s' * (len(cards) != 1)}")
