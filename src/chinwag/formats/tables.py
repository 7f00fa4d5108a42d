"""Tables as people save them: CSV, TSV, spreadsheets and Parquet."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import IO, TYPE_CHECKING, Any

from chinwag.errors import InputError
from chinwag.formats.packing import check_unpacked
from chinwag.formats.source import JSON_SUFFIXES, MAX_DOCUMENT, Source
from chinwag.records import Json

if TYPE_CHECKING:
    from arro3.core import Array

SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *SHEETS)
ROWS_ABOVE_HEADER = 20
_BLOCK = 512
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_FORMULA_STARTS = frozenset("'=+-@\t\r")
_first_character = itemgetter(0)

IsHeader = Callable[[Collection[str]], bool]
IsFirst = Callable[[Sequence[str]], bool]
"""Whether these cells open a table."""


@dataclass
class Block:
    """Some rows of a table. Work done a column at a time is several times faster than a row at a time."""

    places: Sequence[int | str]
    """Each row's number, or where else it stands."""
    names: Collection[str]
    column: Callable[[str], Sequence[Any]]
    blank: str | None = None
    """What stands for a cell that a row lacks."""

    def rows(self) -> Iterator[tuple[str, Json]]:
        """Without their blank cells."""
        for place, *cells in zip(self.places, *map(self.column, self.names), strict=True):
            row = dict(zip(self.names, cells, strict=True))
            yield where(place), {k: v for k, v in row.items() if v != self.blank} if self.blank in cells else row


def where(place: int | str) -> str:
    return f"row {place}" if isinstance(place, int) else place


def blocks_of(records: Iterator[tuple[str, Json]]) -> Iterator[Block]:
    def column(rows: Sequence[Json], name: str) -> list[Any]:
        return [row.get(name) for row in rows]

    while some := list(islice(records, _BLOCK)):
        places, rows = zip(*some, strict=True)
        yield Block(places, dict.fromkeys(chain.from_iterable(rows)), partial(column, rows))


def column_key(name: object) -> str:
    """`Speaker Name` and `speaker_name` are one column."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def csv_line(cells: Iterable[str], delimiter: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(_as_text(cells))
    return line.getvalue()


def write_columns(file: IO[bytes], columns: Mapping[str, Iterable[str]], delimiter: str, header: bool = True) -> None:
    """Many rows at once, several times faster than by the row."""
    from arro3.core import Array, DataType, Table
    from arro3.io import write_csv

    arrays = [Array(_as_text(cells), DataType.large_string()) for cells in columns.values()]
    written = io.BytesIO()
    write_csv(Table.from_arrays(arrays, names=_as_text(columns)), written, header=header, delimiter=delimiter)
    file.write(written.getbuffer())


def _as_text(cells: Iterable[str]) -> list[str]:
    """An apostrophe keeps would-be formulas as text. Reading takes it off again."""
    cells = list(cells)
    if _FORMULA_STARTS.isdisjoint(map(_first_character, filter(None, cells))):
        return cells
    return [f"'{cell}" if cell[:1] in _FORMULA_STARTS and _FORMULA.match(cell) else cell for cell in cells]


def table_rows(source: Source, is_header: IsHeader, wanted: str) -> Iterator[tuple[str, Json]]:
    """Rows keyed by column name, without their empty cells. `wanted` describes the header, for the error."""
    for block in table_blocks(source, is_header, wanted):
        yield from block.rows()


def table_blocks(source: Source, is_header: IsHeader, wanted: str) -> Iterator[Block]:
    if source.suffix == ".parquet":
        yield from _parquet_blocks(source)
        return
    number, rows = _rows_from(source, lambda row: heads(row, is_header))
    if (header := next(rows, None)) is None:
        top = next((line.strip() for line in source.head.splitlines() if source.suffix not in SHEETS), "")
        raise InputError(f"{source.path} has no header row with {wanted}." + f" It starts: {top[:80]}" * bool(top))
    names = [name.strip() or f"column {position}" for position, name in enumerate(as_typed(header), 1)]
    keys = [column_key(name) for name in names]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise InputError(f"{source.path} has two columns called '{repeated}'.")

    def column(rows: list[list[str]], name: str) -> list[str]:
        cells = list(map(itemgetter(names.index(name)), rows))
        return as_typed(cells) if "\0'" in "\0" + "\0".join(cells) else cells

    while some := list(islice(rows, _BLOCK)):
        places: Sequence[int] = range(number + 1, number + 1 + len(some))
        number += len(some)
        if not _is_tidy(some, header):
            tidied = dict(_tidied(source, zip(places, some, strict=True), header))
            places, some = list(tidied), list(tidied.values())
        if some:
            yield Block(places, names, partial(column, some), blank="")


def _is_tidy(rows: list[list[str]], header: list[str]) -> bool:
    if set(map(len, rows)) != {len(header)}:
        return False
    return {"", header[0].strip(), f"\ufeff{header[0]}".strip()}.isdisjoint(map(str.strip, map(itemgetter(0), rows)))


def _tidied(
    source: Source, rows: Iterable[tuple[int, list[str]]], header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold data, each at least as wide as the header."""
    # Files that were joined repeat their header, and their byte-order mark.
    headers, width = (header, [f"\ufeff{header[0]}", *header[1:]]), len(header)
    for number, row in rows:
        if len(row) > width and any(map(str.strip, row[width:])):
            problem = f"{len(row)} cells under {width} columns. Quote cells that hold the separator."
            raise source.error(f"row {number}", problem)
        if row not in headers and any(map(str.strip, row)):
            yield number, row + [""] * (width - len(row))


def heads(row: Sequence[str], is_header: IsHeader) -> bool:
    return is_header({column_key(cell) for cell in row})


def is_table(source: Source, is_header: IsHeader) -> bool:
    """By its name or, since spreadsheets save tables as .txt too, by a header with at most a title above it."""
    if source.suffix in TABLE_SUFFIXES:
        return True
    if source.suffix in JSON_SUFFIXES or source.head.startswith(("{", "[")):
        return False
    for _, rows, place in _readings(source, lambda row: heads(row, is_header)):
        *above, width = (sum(map(bool, row)) for row in rows[: place + 1])
        if width > max(above, default=0):
            return True
    return False


def cells_from(source: Source, is_first: IsFirst) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows from the table's first on, or none if that is not near the top."""
    number, rows = _rows_from(source, is_first)
    return enumerate(map(as_typed, rows), number)


def _rows_from(source: Source, is_first: IsFirst) -> tuple[int, Iterator[list[str]]]:
    rows = sheet_cells(source) if source.suffix in SHEETS else _csv_cells(source, is_first)
    for number, row in enumerate(islice(rows, ROWS_ABOVE_HEADER), 1):
        if is_first(row):
            return number, chain([row], rows)
    return 0, iter(())


def _readings(source: Source, is_first: IsFirst) -> Iterator[tuple[str, list[list[str]], int]]:
    """Each separator under which a table starts near the top, with the top rows and that start's place."""
    top = source.head.splitlines()[:ROWS_ABOVE_HEADER]
    for separator in ",;\t|":
        rows = [next(csv.reader([line], delimiter=separator), []) for line in top]
        if (place := next((place for place, row in enumerate(rows) if is_first(row)), None)) is not None:
            yield separator, rows, place


def _csv_cells(source: Source, is_first: IsFirst) -> Iterator[list[str]]:
    readings = [(separator, rows[place]) for separator, rows, place in _readings(source, is_first)]
    usual = "\t" if source.suffix == ".tsv" else ","
    delimiter, first = max(readings, key=lambda reading: len(reading[1]), default=(usual, []))
    quoted = delimiter != "\t" or not source.has_bare_quotes
    # A header typed as "speaker, text" means that the space belongs to the separator.
    spaced = any(cell.startswith(" ") for cell in first[1:])
    return source.csv_rows(delimiter, quoted, spaced)


def as_typed(cells: Iterable[str]) -> list[str]:
    """Without the apostrophe that keeps a would-be formula as text."""
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def sheet_cells(source: Source) -> Iterator[list[str]]:
    from python_calamine import CalamineError, load_workbook

    try:
        with source.binary() as file:
            _check_workbook_size(source, file)
            book = load_workbook(file)
            loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            sheets = [rows for sheet in loaded if (rows := sheet.to_python(False))]
    except CalamineError as error:
        raise InputError(f"{source.path} is not a readable spreadsheet: {error}") from None
    if len(sheets) > 1:
        raise InputError(f"{source.path} has {len(sheets)} sheets with data. Save the one you want by itself.")
    for row in chain.from_iterable(sheets):
        yield [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]


def _check_workbook_size(source: Source, file: IO[bytes]) -> None:
    """All but the old .xls are zip archives, and are read whole."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_DOCUMENT:
            raise InputError(f"{source.path} unpacks to more than the limit of 1 GB for a workbook. Save it as CSV.")
        check_unpacked(source.path, size, "save it as CSV")
    file.seek(0)


def parquet_rows(source: Source) -> Iterator[tuple[str, Json]]:
    for block in _parquet_blocks(source):
        yield from block.rows()


def _parquet_blocks(source: Source) -> Iterator[Block]:
    from arro3.core import DataType
    from arro3.io import read_parquet

    def column(arrays: Mapping[str, Array], name: str) -> list[Any]:
        with _parquet_explained(source):
            cells: Any = arrays[name].to_pylist()
        return list(map(_without_nulls, cells) if DataType.is_nested(arrays[name].type) else cells)

    number, size = 1, 0
    with source.binary() as file, _parquet_explained(source):
        for batch in read_parquet(source.path if source.path.suffix == ".parquet" else file):
            arrays = dict(zip(batch.column_names, map(_spelt_out, batch.columns), strict=True))
            size += sum(array.nbytes for array in arrays.values())
            check_unpacked(source.path, size, "save it as JSON Lines")
            filled = [name for name, array in arrays.items() if array.null_count < len(array)]
            yield Block(range(number, number + batch.num_rows), filled, partial(column, arrays))
            number += batch.num_rows


def _spelt_out(array: Array) -> Array:
    """Every batch of a categorical column holds all of its categories, which says nothing of that batch's size."""
    from arro3.core import DataType

    values = array.type.value_type if DataType.is_dictionary(array.type) else None
    return array if values is None else array.cast(values)


@contextmanager
def _parquet_explained(source: Source) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt, GeneratorExit, InputError:
        raise
    except BaseException as error:  # A damaged file makes the reader panic, which is no Exception.
        raise InputError(f"{source.path} is not a readable Parquet file: {error}") from None


def _without_nulls(value: Any) -> Any:
    """Parquet gives every row every field."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
