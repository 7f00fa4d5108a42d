"""The manual's page of commands, made from their own help: python -m chinwag.cli.reference > docs/commands.md"""

import sys
from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from chinwag.cli import app

_WIDTH = 110


def _sections(command: Any, path: str) -> Iterator[str]:
    for name, below in getattr(command, "commands", {}).items():
        yield from _sections(below, f"{path} {name}")
    if not hasattr(command, "commands"):
        context = command.context_class(command, info_name=path, terminal_width=_WIDTH, max_content_width=_WIDTH)
        yield f"## {path}\n\n```text\n{command.get_help(context)}\n```\n"


def page() -> str:
    opening = (
        "# Commands\n\nThis page is generated from `--help`. Each command exits with 0 on success, 2 for bad usage or "
        "input, and 1 for a\nrun that stopped early.\n"
    )
    return "\n".join([opening, *_sections(get_command(app), "chinwag")])


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
