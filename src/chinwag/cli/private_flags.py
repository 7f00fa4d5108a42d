"""What several of the private commands share."""

from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from chinwag.cli import options
from chinwag.private.defaults import DEFAULT_TEMPERATURE

Parser = Annotated[str | None, Option(help="module:function from text to meaning, or a folder from `adapt`.")]


def layout_flags(
    format: options.From = None,
    columns: Annotated[
        list[str] | None,
        Option(
            "--column", help="ROLE=NAME, for text, meaning, intent, slots, user_id, dialogue_id or speaker. Repeatable."
        ),
    ] = None,
    speaker: Annotated[str | None, Option(help="Whose turns to take. [default: all but the bot's]")] = None,
    encoding: Annotated[
        str | None, Option(help="Such as cp1252. [default: UTF-8, or UTF-16 with a byte-order mark]")
    ] = None,
) -> None:
    """The flags of every command that reads real utterances."""


def decoding_flags(
    temperature: Annotated[float, Option(help="Lower is more fluent, and less varied.")] = DEFAULT_TEMPERATURE,
    top_k: Annotated[int, Option(help="Choose among this many tokens. 0 means all.")] = 0,
    filters: Annotated[
        str | None, Option(help="Filters for the synthetic utterances, with commas. They cost no budget.")
    ] = None,
    seed: Annotated[int | None, Option(help="Repeats a draw from a trained model. It never touches the noise.")] = None,
) -> None:
    """The flags of every command that draws from a trained model."""


def arguments(flags: dict[str, Any], *others: str) -> dict[str, Any]:
    """The flags that were given, but for --json and `others`, as keyword arguments."""
    settings = options.as_settings(flags, "as_json", *others)
    if "columns" in settings:
        settings["columns"] = options.pairs(settings["columns"], "--column")
    return settings


class ManyFiles(TyperCommand):
    """Lets `--real a b` mean `--real a --real b`, so that a shell's glob works."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            if not word.startswith("-") and spread[-2:-1] in (["--real"], ["--train"], ["--test"]):
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)
