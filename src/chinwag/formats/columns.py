"""Rows of a table or of JSON, whose columns go by several names."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from chinwag.formats.reading import is_json
from chinwag.formats.source import Source
from chinwag.formats.tables import IsHeader, column_key, table_rows
from chinwag.records import Json

Aliases = Mapping[str, Sequence[str]]
"""For each column, its names in order of preference."""
Rows = Iterator[tuple[str, Json]]


def any_rows(source: Source, is_header: IsHeader, wanted: str) -> Rows:
    return _objects(source) if is_json(source) else table_rows(source, is_header, wanted)


def _objects(source: Source) -> Rows:
    for where, value in source.json_values():
        if not isinstance(value, dict):
            raise source.error(where, "expected a JSON object")
        yield where, value


def find_columns(names: Iterable[str], aliases: Aliases) -> dict[str, str]:
    """The name that each column has in this file, for those that it has."""
    spelt = {column_key(name).replace("_", ""): name for name in names}
    found = {
        column: [spelt[key] for option in options if (key := option.replace("_", "")) in spelt]
        for column, options in aliases.items()
    }
    return {column: options[0] for column, options in found.items() if options}


def has_columns(names: Collection[str], aliases: Aliases, *needed: str) -> bool:
    return find_columns(names, aliases).keys() >= set(needed)


def cell_text(source: Source, where: str, row: Json, name: str | None) -> str:
    """An absent cell is empty, and a list of turns gives a line each."""
    cell = row.get(name or "")
    if isinstance(cell, str):
        return cell
    if cell is None or isinstance(cell, int | float):
        return "" if cell is None else str(cell)
    if isinstance(cell, list) and all(isinstance(turn, str) for turn in cell):
        return "\n".join(cell)
    raise source.error(where, f"'{name}' must be text")
