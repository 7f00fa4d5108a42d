"""Tables as people save them: CSV, TSV, spreadsheets and Parquet."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, dropwhile, islice
from typing import IO, Any

from chinwag.errors import InputError
from chinwag.formats.packing import check_unpacked
from chinwag.formats.source import JSON_SUFFIXES, MAX_DOCUMENT, Source
from chinwag.records import Json

SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *SHEETS)
ROWS_ABOVE_HEADER = 20
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_FORMULA_STARTS = frozenset("'=+-@\t\r")

IsHeader = Callable[[Collection[str]], bool]
IsFirst = Callable[[Sequence[str]], bool]
"""Whether these cells open a table."""


def column_key(name: object) -> str:
    """`Speaker Name` and `speaker_name` are one column."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def csv_line(cells: Iterable[str], delimiter: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(_as_text(cells))
    return line.getvalue()


def write_columns(file: IO[bytes], columns: Mapping[str, Iterable[str]], delimiter: str) -> None:
    """A whole table at once, several times faster than by the row."""
    from arro3.core import Array, DataType, Table
    from arro3.io import write_csv

    arrays = [Array(_as_text(cells), DataType.large_string()) for cells in columns.values()]
    written = io.BytesIO()
    write_csv(Table.from_arrays(arrays, names=_as_text(columns)), written, delimiter=delimiter)
    file.write(written.getbuffer())


def _as_text(cells: Iterable[str]) -> list[str]:
    """An apostrophe keeps would-be formulas as text. Reading takes it off again."""
    return [f"'{cell}" if cell[:1] in _FORMULA_STARTS and _FORMULA.match(cell) else cell for cell in cells]


def table_rows(source: Source, is_header: IsHeader, wanted: str) -> Iterator[tuple[str, Json]]:
    """Rows keyed by column name, without their empty cells. `wanted` describes the header, for the error."""
    if source.suffix == ".parquet":
        yield from parquet_rows(source)
        return
    rows = cells_from(source, lambda row: heads(row, is_header))
    _, header = next(rows, (0, None))
    if header is None:
        raise InputError(f"{source.path} has no header row with {wanted}.")
    names = [name.strip() or f"column {position}" for position, name in enumerate(header, 1)]
    keys = [column_key(name) for name in names]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise InputError(f"{source.path} has two columns called '{repeated}'.")
    # Files that were joined repeat their header, and their byte-order mark.
    headers = (header, [f"\ufeff{header[0]}", *header[1:]])
    for number, row in rows:
        if len(row) > len(names) and any(map(str.strip, row[len(names) :])):
            problem = f"{len(row)} cells under {len(names)} columns. Quote cells that hold the separator."
            raise source.error(f"row {number}", problem)
        if row not in headers and any(map(str.strip, row)):
            cells = dict(zip(names, row, strict=False))
            yield f"row {number}", cells if all(row) else {name: cell for name, cell in cells.items() if cell}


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
    rows = enumerate(sheet_cells(source) if source.suffix in SHEETS else _csv_cells(source, is_first), 1)
    first = next((row for row in islice(rows, ROWS_ABOVE_HEADER) if is_first(row[1])), None)
    return chain([first], rows) if first else iter(())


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
    quoted = delimiter != "\t" or not _has_bare_quotes(source)
    # A header typed as "speaker, text" means that the space belongs to the separator.
    spaced = any(cell.startswith(" ") for cell in first[1:])
    return map(as_typed, source.csv_rows(delimiter, quoted, spaced))


def as_typed(cells: Iterable[str]) -> list[str]:
    """Without the apostrophe that keeps a would-be formula as text."""
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def _has_bare_quotes(source: Source) -> bool:
    """Whether a TSV file is plain, with a row on every line, and has quotation marks that are only text."""
    widths, bare = set(), False
    # A title above the table has no tabs.
    for line in dropwhile(lambda line: "\t" not in line, source.raw_lines()):
        if not line.isspace():
            widths.add(line.count("\t"))
            if not bare and '"' in line:
                cells = line.removesuffix("\n").split("\t")
                bare = any(cell.startswith('"') and not _QUOTED_CELL.fullmatch(cell) for cell in cells)
    return bare and len(widths) == 1


def sheet_cells(source: Source) -> Iterator[list[str]]:
    from python_calamine import CalamineError, load_workbook

    try:
        with source.binary() as file:
            _check_workbook_size(source, file)
            book = load_workbook(file)
            sheets = [rows for name in book.sheet_names if (rows := book.get_sheet_by_name(name).to_python(False))]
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
        check_unpacked(source.path, size)
    file.seek(0)


def parquet_rows(source: Source) -> Iterator[tuple[str, Json]]:
    from arro3.io import read_parquet

    number = 0
    with source.binary() as file:
        try:
            for batch in read_parquet(source.path if source.path.suffix == ".parquet" else file):
                for row in batch.to_struct_array().to_pylist():
                    number += 1
                    yield f"row {number}", _without_nulls(row)
        except (KeyboardInterrupt, GeneratorExit, InputError):
            raise
        except BaseException as error:  # A damaged file makes the reader panic, which is no Exception.
            raise InputError(f"{source.path} is not a readable Parquet file: {error}") from None


def _without_nulls(value: Any) -> Any:
    """Parquet gives every row every field."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
