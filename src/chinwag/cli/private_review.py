"""The commands that put synthetic utterances to use."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import chinwag
from chinwag.cli import options
from chinwag.cli.private_flags import Parser, arguments, layout_flags
from chinwag.cli.terminal import print_json, printable, say

_GROUPS_SHOWN = 10

Synthetic = Annotated[Path, Argument(help="Synthetic utterances.", metavar="FILE")]
Train = Annotated[list[Path], Option(help="The current parser's training data.", metavar="FILE...")]


@options.with_flags(layout_flags)
def evaluate(
    file: Synthetic,
    real: Annotated[list[Path], Option(help="Real utterances, best not those trained on.", metavar="FILE...")],
    parser: Parser = None,
    quick: options.Quick = False,
    models: options.Models = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Compare synthetic utterances with real ones. The figures are not private."""
    result = chinwag.private.evaluate(**arguments(locals()))
    say(result.note)
    if as_json:
        print_json(result)
        return
    typer.echo(f"{'':10}{'Utterances':>11}{'Word overlap':>14}{'MAUVE':>8}{'Distance':>10}{'Function overlap':>18}")
    for name, row in (("Synthetic", result), ("Real", result.real)):
        if row:
            figures = zip(
                (row.word_overlap, row.mauve, row.distance, row.function_overlap), (14, 8, 10, 18), strict=True
            )
            cells = "".join(("-" if figure is None else f"{figure:.3f}").rjust(width) for figure, width in figures)
            typer.echo(f"{name:10}{row.count:11,}{cells}")
    say("Real is a sample of the real data, scored against the rest of it. For distance, lower is better.")


@options.with_flags(layout_flags)
def gaps(
    file: Synthetic,
    train: Train,
    output: Annotated[Path | None, Option("--output", "-o", help="A sheet for experts to label: .csv or .tsv.")] = None,
    report: Annotated[Path | None, Option(help="Also write an HTML page of the groups.")] = None,
    models: options.Models = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Show what users ask for that the parser's training data lacks."""
    if output:
        options.default_to_stdout({}, str(output), as_json)
    result = chinwag.private.gaps(**arguments(locals()))
    if as_json:
        print_json(result)
    else:
        lines = [f"The training data does not cover {result.uncovered:,} of {result.utterances:,} utterances."]
        for group in result.groups[:_GROUPS_SHOWN]:
            lines += [f"\n{group.share:6.1%}  {group.topic}", *(f"          {text}" for text in group.examples[:4])]
        if more := len(result.groups[_GROUPS_SHOWN:]):
            lines.append(f"\nGroups not shown: {more:,}. The sheet, --report and --json have them all.")
        typer.echo(printable("\n".join(lines)), err=str(output) == "-")
    for path in filter(None, (output, report)):
        say(f"Wrote {path}")


@options.with_flags(layout_flags)
def adapt(
    train: Train,
    output: Annotated[Path, Option("--output", "-o", help="Folder for the training data and the parser.")],
    sheet: Annotated[Path | None, Argument(help="The sheet from `gaps`, with meanings filled in.")] = None,
    test: Annotated[list[Path] | None, Option(help="Labelled utterances to score on.", metavar="FILE...")] = None,
    passes: Annotated[int, Option(help="Passes over the training data.")] = 3,
    seed: Annotated[int, Option(help="Varies the weights and the batches.")] = 0,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Add the labelled sheet to the training data, and train a parser on both."""
    result = chinwag.private.adapt(sheet, **arguments(locals(), "sheet"))
    skipped = f", where {result.unlabelled:,} more have no meaning" if result.unlabelled else ""
    added = f" ({result.added:,} from the sheet{skipped})" if sheet else ""
    say(f"Trained on {result.records:,} utterances{added}, and wrote {result.folder}")
    if result.new_labels:
        say(f"New labels: {', '.join(f'{name} ({uses:,})' for name, uses in result.new_labels.items())}")
    if as_json:
        print_json(result)
        return
    for name, scores in (("Before", result.before), ("After" if sheet else "Parser", result.after)):
        if scores:
            typer.echo(f"{name}: graph match {scores.graph_match:.1f}%, API recall {scores.api_recall:.1f}%")
