"""The commands over texts and their meanings."""

import typer

from chinwag.cli import slots_generators

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Find and fix labels that disagree with texts.")
for command in (slots_generators.train, slots_generators.say, slots_generators.score):
    app.command()(command)
