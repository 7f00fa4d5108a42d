"""Filling an HTML template. Whatever goes in is escaped."""

from importlib.resources import files
from typing import IO, Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def asset(name: str) -> str:
    return files("chinwag.pages").joinpath(name).read_text("utf-8")


def write_page(file: IO[bytes], template: str, **content: Any) -> None:
    environment = Environment(
        loader=PackageLoader("chinwag", "pages"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["number"] = lambda value: f"{value:,}"
    for piece in environment.get_template(template).generate(content):
        file.write(piece.encode())
