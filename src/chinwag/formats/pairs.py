"""Second responses to score or to learn from: rows of `query`, `first` (optional), `second` and perhaps `label`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from chinwag.files import StrPath
from chinwag.formats.columns import any_rows, cell_text, find_columns, has_columns
from chinwag.formats.exchanges import QUERY_NAMES, RESPONSE_NAMES
from chinwag.formats.source import Source
from chinwag.records import Json

_COLUMNS = {
    "query": QUERY_NAMES,
    "first": ("first", "first_response"),
    "second": ("second", "second_response", *RESPONSE_NAMES),
    "label": ("label", "relevant"),
}
_LABELS = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(("0", "0.0", "false", "no"), False)


class Pair(NamedTuple):
    query: str
    first: str
    second: str
    row: Json
    where: str


def read_pairs(path: StrPath) -> Iterator[Pair]:
    source = Source(path)
    rows = any_rows(source, lambda names: has_columns(names, _COLUMNS, "query", "second"), "'query' and 'second'")
    for where, row in rows:
        columns = _columns(tuple(row))
        if "second" not in columns or not columns.keys() & {"query", "first"}:
            raise source.error(where, f"expected 'query' and 'second', but found: {', '.join(list(row)[:10])}")
        query, first, second = (cell_text(source, where, row, columns.get(c)) for c in ("query", "first", "second"))
        yield Pair(query, first, second, row, where)


def read_labelled(path: StrPath) -> Iterator[tuple[Pair, bool]]:
    """Each pair, and whether its second response is a good one."""
    for pair in read_pairs(path):
        label = pair.row.get(_columns(tuple(pair.row)).get("label", ""))
        if (good := _LABELS.get(str(label).strip().lower())) is None:
            found = "there is none" if label is None else f"it is {label!r}"
            raise Source(path).error(pair.where, f"'label' must be 1 or 0 (or true, false, yes, no), but {found}")
        yield pair, good


@lru_cache(64)
def _columns(names: tuple[str, ...]) -> dict[str, str]:
    return find_columns(names, _COLUMNS)
