"""The commands that spend a privacy budget, or show what has been spent."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

import chinwag
from chinwag.cli import options, private_review
from chinwag.cli.private_flags import ManyFiles, Parser, arguments, decoding_flags, layout_flags
from chinwag.cli.terminal import print_json, printable, say
from chinwag.errors import InputError
from chinwag.private.defaults import DEFAULT_DELTA, DEFAULT_MODEL

if TYPE_CHECKING:
    from chinwag.private import Synthesized

_PLANNED = ("epsilon", "n", "method", "trees", "delta", "model", "steps", "batch_size", "device")

Count = Annotated[int, Option("-n", help="How many utterances to write.")]
Epsilon = Annotated[float, Option(help="The privacy budget: smaller is safer. inf gives no privacy at all.")]
Delta = Annotated[float, Option(help="The chance that the guarantee fails.")]
Model = Annotated[str, Option(help="A pretrained causal language model: Hugging Face name or folder.")]
Unit = Annotated[
    Literal["user", "dialogue", "record"] | None,
    Option(help="What is protected. [default: the first of these that the data has ids for]"),
]
Cap = Annotated[float | None, Option(help="From now on, refuse runs that take the dataset's total ε above this.")]


@options.with_flags(decoding_flags, layout_flags)
def synthesize(
    epsilon: Epsilon,
    files: Annotated[list[Path] | None, Argument(help="The private utterances.", metavar="FILE...")] = None,
    n: Count = 5000,
    output: options.Output = None,
    method: Annotated[Literal["two-stage", "one-stage"], Option(help="One-stage writes no meanings.")] = "two-stage",
    trees: Annotated[
        Literal["counts", "model"], Option(help="Stage 1: noised counts, or a language model as in the paper.")
    ] = "counts",
    delta: Delta = DEFAULT_DELTA,
    unit: Unit = None,
    dataset: Annotated[str | None, Option(help="The data's name in the ledger. [default: each file's path]")] = None,
    cap: Cap = None,
    parser: Parser = None,
    schema: Annotated[
        list[Path] | None, Option(help="Public labelled utterances whose trees show which labels exist. Repeatable.")
    ] = None,
    plan: Annotated[
        bool, Option("--plan", help="Estimate time and noise for --size. Reads and spends nothing.")
    ] = False,
    size: Annotated[int | None, Option(help="For --plan: how many users, dialogues or records there are.")] = None,
    model: Model = DEFAULT_MODEL,
    steps: Annotated[int | None, Option(help="Training steps. [default: by the size, up to 180]")] = None,
    batch_size: Annotated[int | None, Option(help="Units a step, on average. [default: by the size]")] = None,
    save_model: Annotated[Path | None, Option(help="Folder for the trained model. [default: beside -o]")] = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Train on private utterances, and write synthetic ones that may be read."""
    settings = arguments(locals(), "files", "output", "plan", "size")
    if plan != (size is not None):
        raise InputError("--plan and --size go together. A run finds its own size, with noise.")
    if size is not None:
        planned = {name: settings[name] for name in _PLANNED if name in settings}
        _show_plan(chinwag.private.plan(size, has_schema=bool(schema), **planned), as_json)
        return
    options.default_to_stdout({}, str(output or "-"), as_json)
    _show_result(chinwag.private.synthesize(files or [], output=output or "-", **settings), as_json)


@options.with_flags(decoding_flags)
def sample(
    model: Annotated[Path, Argument(help="The folder that `synthesize` wrote.", metavar="FOLDER")],
    n: Count = 5000,
    output: options.Output = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Draw more utterances from a trained model. It costs no budget."""
    options.default_to_stdout({}, str(output or "-"), as_json)
    _show_result(chinwag.private.sample(output=output or "-", **arguments(locals(), "output")), as_json)


def _show_plan(plan: chinwag.private.Plan, as_json: bool) -> None:
    if as_json:
        print_json(plan)
        return
    typer.echo(f"{plan.steps} steps of about {plan.batch_size} units. Noise: {plan.noise:.2f} times the clipping norm.")
    if plan.label_threshold:
        typer.echo(f"A label comes out if about {plan.label_threshold:.0f} units or more use it.")
    typer.echo(
        f"About {max(1, plan.minutes):.0f} min on this machine, for utterances of ten tokens. Nothing was spent."
    )


def _show_result(result: Synthesized, as_json: bool) -> None:
    from chinwag.private.sampling import statement_file

    if result.output:
        say(f"Wrote {result.count:,} utterances to {result.output}. Privacy statement: {statement_file(result.output)}")
    say(result.summary if result.output else result.statement)
    say(f"For more at no cost: chinwag private sample {result.model}")
    if as_json:
        print_json({name: value for name, value in vars(result).items() if name != "conversations"})


@options.with_flags(layout_flags)
def validate(
    files: Annotated[list[Path], Argument(help="The private utterances.", metavar="FILE...")],
    unit: Unit = None,
    parser: Parser = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """List the rows that would contribute nothing. Only for someone who may see the data."""
    result = chinwag.private.validate(**arguments(locals()))
    say("This is not private: it counts the data exactly, and may quote it.")
    if as_json:
        print_json(result)
        return
    units = ", ".join(f"{count:,} {kind}s" for kind, count in result.units.items()) or "none"
    summary = f"{result.records:,} usable utterances and {len(result.bad_rows):,} bad rows. Protected units: {units}."
    typer.echo(printable("\n".join([*result.bad_rows, summary])))


def budget(
    dataset: Annotated[str | None, Argument(help="A dataset's name or path. [default: all]")] = None,
    cap: Cap = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what each dataset has spent, or set its cap."""
    accounts = chinwag.private.budget(dataset, cap=cap)
    if as_json:
        print_json({"datasets": [asdict(account) for account in accounts]})
        return
    typer.echo(printable("\n".join(map(str, accounts)) or "Nothing has been spent."))


def audit(
    epsilon: Epsilon = 3.0,
    canaries: Annotated[int, Option(help="More can refute a larger ε.")] = 400,
    delta: Delta = DEFAULT_DELTA,
    model: Model = DEFAULT_MODEL,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Attack the training with made-up canaries, and find a lower bound on ε. It reads no data."""
    result = chinwag.private.audit(**arguments(locals()))
    if as_json:
        print_json(result)
    else:
        for name, trial in ((f"At ε = {epsilon:g}", result.private), ("Without noise", result.control)):
            typer.echo(f"{name}: {trial.right} of {trial.guesses} guesses right, so ε ≥ {trial.lower_bound:.2f} (95%).")
    if result.refuted:
        say("The guarantee is REFUTED. Release nothing that was trained with this model on this machine.")
    elif not result.control_caught:
        say("The audit missed its control, so it shows nothing. Try more --canaries.")
    else:
        say("The control was caught, and the guarantee stood. An audit can refute a guarantee, but not prove it.")
    raise typer.Exit(int(result.refuted or not result.control_caught))


app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Synthesise utterances from private logs.")
for command in (synthesize, sample, private_review.gaps, private_review.adapt, private_review.evaluate):
    app.command(cls=ManyFiles)(command)
for other in (validate, budget, audit):
    app.command()(other)
