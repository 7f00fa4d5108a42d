"""The commands over texts and their meanings."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import chinwag
from chinwag.cli import options, slots_generators
from chinwag.cli.terminal import print_json, printable, say

_ROWS_SHOWN = 5

Corpus = Annotated[Path, Argument(help="A table with 'mr' and 'ref', RNNLG's JSON, or records.", metavar="FILE")]
Domain = Annotated[str, Option(help="e2e, or a folder made by 'slots learn'.")]
Report = Annotated[Path | None, Option(help="Also write an HTML page that marks the words.")]


def check(
    file: Corpus,
    domain: Domain = "e2e",
    outputs: Annotated[Path | None, Option(help="A system's texts, a line for each meaning in FILE.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write every finding to this table.")] = None,
    report: Report = None,
    as_json: options.AsJson = False,
) -> None:
    """Count the values that texts add, miss or get wrong."""
    if as_json and output:
        options.default_to_stdout({}, str(output), as_json)
    checked = chinwag.slots.check(file, output, domain=domain, outputs=outputs, report=report)
    if as_json:
        print_json(checked)
        return
    show = say if output else lambda line: typer.echo(printable(line))
    for row in checked.rows[:_ROWS_SHOWN]:
        show("\n  ".join([f"{row.where}: {row.text}", *map(str, row.findings)]) + "\n")
    _show_table(checked.table(), show)
    show(
        f"\n{checked.texts_with_errors:,} of {checked.texts:,} texts have an error; {checked.doubtful:,} are doubtful."
    )
    if checked.rows[_ROWS_SHOWN:] and not output and not report:
        say("See them all with -o FINDINGS.csv or --report PAGE.html.")
    for path in filter(None, (output, report)):
        say(f"Wrote {path}")


def clean(
    file: Corpus,
    output: options.Output = None,
    domain: Domain = "e2e",
    fix: Annotated[
        Literal["both", "added", "missing"], Option(help="Insert what texts add, delete what they miss, or both.")
    ] = "both",
    exclude: Annotated[list[Path] | None, Option(help="Remove rows whose meaning is in this set. Repeatable.")] = None,
    review: Annotated[Path | None, Option(help="The sheet of doubtful rows. [default: OUT.review.csv]")] = None,
    reviewed: Annotated[Path | None, Option(help="A sheet with your decisions, to apply.")] = None,
    report: Report = None,
    as_json: options.AsJson = False,
) -> None:
    """Correct the meanings to agree with their texts."""
    settings = options.as_settings(locals(), "as_json")
    options.default_to_stdout(settings, str(output) if output else None, as_json)
    # The process ends before a search for cycles could pay, even the one that Python makes on exit.
    gc.disable()
    cleaned = chinwag.slots.clean(**settings)
    gc.freeze()
    _show_table(cleaned.table(), say)
    say(f"\nCorrected {cleaned.fixed:,} of {cleaned.after.references:,} meanings" + f", in {output}" * bool(output))
    if exclude:
        say(f"Removed {cleaned.overlapping:,} rows whose meaning is in {' or '.join(map(str, exclude))}")
    if reviewed:
        say(f"Applied your decisions to {cleaned.reviewed:,} rows, and dropped {cleaned.dropped:,} of them")
    if cleaned.doubtful and cleaned.within_mistakes:
        say("So few rows disagree with their texts that most may be the learned domain's own mistakes.")
    if cleaned.doubtful:
        how = (
            f"Under 'decision' in {cleaned.review}, put accept, keep, drop or a meaning, and run again with --reviewed."
        )
        say(
            f"Left {cleaned.doubtful:,} doubtful rows as they were. {how if cleaned.review else '--review lists them.'}"
        )
    if report:
        say(f"Wrote {report}")
    if as_json:
        print_json({name: value for name, value in vars(cleaned).items() if name != "rows"})


def learn(
    file: Corpus,
    output: Annotated[Path, Option("--output", "-o", help="Folder to write.")],
    as_json: options.AsJson = False,
) -> None:
    """Learn to read a new domain from its corpus, wrong labels and all."""
    learned = chinwag.slots.learn(file, output)
    _show_table(learned.table(), say)
    for note in learned.notes:
        say(f"Note: {note}")
    say(f"\nLearned from {learned.texts:,} texts. Use it with --domain {output}; its README.md says how to correct it.")
    if as_json:
        print_json(learned)


def _show_table(table: list[list[str]], show: Callable[[str], None]) -> None:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    for title, *cells in table:
        show("  ".join([title.ljust(first), *map(str.rjust, cells, widths, strict=True)]))


app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Find and fix labels that disagree with texts.")
for command in (check, clean, learn, slots_generators.train, slots_generators.say, slots_generators.score):
    app.command()(command)
