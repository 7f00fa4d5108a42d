"""The `chinwag` command. Each subcommand parses, calls one function and prints."""

import logging
import sys
from typing import Annotated

import typer

from chinwag.cli import curation, generation, improv, private, slots
from chinwag.cli.terminal import MessageHandler, say
from chinwag.errors import ChinwagError, InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    *(generation.generate, generation.augment, generation.personas, curation.seeds, generation.finetune),
    *(curation.filter, curation.stats, curation.report, curation.convert),
):
    app.command()(command)
app.add_typer(slots.app, name="slots")
app.add_typer(private.app, name="private")
app.add_typer(improv.app, name="improv")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"chinwag {version('chinwag')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Make the conversation data that your chatbot lacks."""


def main() -> None:
    logger = logging.getLogger("chinwag")
    logger.addHandler(MessageHandler())
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="chinwag")
    except (ChinwagError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as stop:
        # Typer answers Ctrl-C with 130. Here every run that stops early exits with 1.
        sys.exit(1 if stop.code == 130 else stop.code)
