"""The commands over existing conversations."""

import re
from typing import Annotated

from typer import Option

import chinwag
from chinwag.cli import options
from chinwag.cli.terminal import say
from chinwag.errors import InputError


def convert(
    file: options.File,
    output: options.Output = None,
    from_format: options.From = None,
    to_format: options.To = None,
    assistant: options.Assistant = None,
    split: Annotated[str | None, Option(help="Shares of train/validation/test, such as 80/10/10.")] = None,
    seed: Annotated[int, Option(help="Varies the split.")] = 0,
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
    )
    for path, count in written.items():
        say(f"Wrote {count:,} conversation{'s' * (count != 1)}" + (f" to {path}" if output else ""))
