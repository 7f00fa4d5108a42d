"""The commands that put synthetic utterances to use."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

import chinwag
from chinwag.cli import options
from chinwag.cli.terminal import print_json, printable, say

if TYPE_CHECKING:
    from chinwag.private.intake import Layout

_GROUPS_SHOWN = 10

Synthetic = Annotated[Path, Argument(help="Synthetic utterances.", metavar="FILE")]
Train = Annotated[list[Path], Option(help="The current parser's training data.", metavar="FILE...")]
Parser = Annotated[str | None, Option(help="module:function from text to meaning, or a folder from `adapt`.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column", help="ROLE=NAME, for text, meaning, intent, slots, user_id, dialogue_id or speaker. Repeatable."
    ),
]
Speaker = Annotated[str | None, Option(help="Whose turns to take. [default: all but the bot's]")]
Encoding = Annotated[str | None, Option(help="Such as cp1252. [default: UTF-8, or UTF-16 with a byte-order mark]")]


class ManyFiles(TyperCommand):
    """Lets `--real a b` mean `--real a --real b`, so that a shell's glob works."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            if not word.startswith("-") and spread[-2:-1] in (["--real"], ["--train"], ["--test"]):
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)


def layout(format: str | None, columns: list[str] | None, speaker: str | None, encoding: str | None) -> "Layout":
    return {"format": format, "columns": options.pairs(columns, "--column"), "speaker": speaker, "encoding": encoding}


def evaluate(
    file: Synthetic,
    real: Annotated[list[Path], Option(help="Real utterances, best not those trained on.", metavar="FILE...")],
    parser: Parser = None,
    quick: options.Quick = False,
    models: options.Models = None,
    format: options.From = None,
    columns: Columns = None,
    speaker: Speaker = None,
    encoding: Encoding = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare synthetic utterances with real ones. The figures are not private."""
    result = chinwag.private.evaluate(
        file,
        real,
        parser=parser,
        quick=quick,
        models=options.pairs(models, "--use"),
        device=device or "auto",
        **layout(format, columns, speaker, encoding),
    )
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


def gaps(
    file: Synthetic,
    train: Train,
    output: Annotated[Path | None, Option("--output", "-o", help="A sheet for experts to label: .csv or .tsv.")] = None,
    report: Annotated[Path | None, Option(help="Also write an HTML page of the groups.")] = None,
    models: options.Models = None,
    format: options.From = None,
    columns: Columns = None,
    speaker: Speaker = None,
    encoding: Encoding = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what users ask for that the parser's training data lacks."""
    if output:
        options.default_to_stdout({}, str(output), as_json)
    result = chinwag.private.gaps(
        file,
        train,
        output,
        report=report,
        overwrite=overwrite,
        models=options.pairs(models, "--use"),
        device=device or "auto",
        **layout(format, columns, speaker, encoding),
    )
    if as_json:
        print_json(result)
    else:
        lines = [f"The training data does not cover {result.uncovered:,} of {result.utterances:,} utterances."]
        for group in result.groups[:_GROUPS_SHOWN]:
            lines += [f"\n{group.share:6.1%}  {group.topic}", *(f"          {text}" for text in group.examples[:4])]
        typer.echo(printable("\n".join(lines)), err=str(output) == "-")
    for path in filter(None, (output, report)):
        say(f"Wrote {path}")


def adapt(
    train: Train,
    output: Annotated[Path, Option("--output", "-o", help="Folder for the training data and the parser.")],
    sheet: Annotated[Path | None, Argument(help="The sheet from `gaps`, with meanings filled in.")] = None,
    test: Annotated[list[Path] | None, Option(help="Labelled utterances to score on.", metavar="FILE...")] = None,
    passes: Annotated[int, Option(help="Passes over the training data.")] = 3,
    seed: Annotated[int, Option(help="Varies the weights and the batches.")] = 0,
    format: options.From = None,
    columns: Columns = None,
    speaker: Speaker = None,
    encoding: Encoding = None,
    as_json: options.AsJson = False,
) -> None:
    """Add the labelled sheet to the training data, and train a parser on both."""
    result = chinwag.private.adapt(
        sheet, train, output, test=test, passes=passes, seed=seed, **layout(format, columns, speaker, encoding)
    )
    skipped = f", where {result.unlabelled:,} more have no meaning" if result.unlabelled else ""
    added = f" ({result.added:,} from the sheet{skipped})" if sheet else ""
    say(f"Trained on {result.records:,} utterances{added}, and wrote {result.folder}")
    if as_json:
        print_json(result)
        return
    for name, scores in (("Before", result.before), ("After" if sheet else "Parser", result.after)):
        if scores:
            typer.echo(f"{name}: graph match {scores.graph_match:.1f}%, API recall {scores.api_recall:.1f}%")
