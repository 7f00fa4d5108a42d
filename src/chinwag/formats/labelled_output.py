"""Writing a corrected corpus, and the tables that go with it."""

import codecs
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath, is_stream
from chinwag.formats.labelled import Row
from chinwag.formats.source import JSON_SUFFIXES
from chinwag.formats.tables import column_key, write_columns
from chinwag.records import Conversation, Json

_OURS = ("mr", "ref", "fixed", "orig_mr")
_DELIMITERS = {"": ",", ".csv": ",", ".tsv": "\t"}


def ending_of(path: StrPath | None) -> str:
    """What a file's name says of its format, under any packing. A stream's says nothing."""
    if path is None or is_stream(path):
        return ""
    return Path(str(path).lower().removesuffix(".gz").removesuffix(".zip")).suffix


class TableFormat:
    """The format that a file's name asks for. One that cannot be written is refused before any work is done."""

    def __init__(self, path: StrPath | None) -> None:
        self._ending = ending_of(path)
        if self._ending not in (*_DELIMITERS, ".parquet", *JSON_SUFFIXES):
            raise InputError(
                f"{path} cannot be written. Name a .csv (which spreadsheets open), .tsv, .parquet, .json or .jsonl."
            )

    def write_sheet(self, file: IO[bytes], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Rows to edit in a spreadsheet. Excel reads UTF-8 as such only after a byte-order mark."""
        if self._ending in _DELIMITERS:
            file.write(codecs.BOM_UTF8)
        self.write_rows(file, names, rows)

    def write_rows(self, file: IO[bytes], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        self._write(file, {name: [row[place] for row in rows] for place, name in enumerate(names)})

    def write_corpus(self, file: IO[bytes], rows: Sequence[Row], originals: Sequence[str]) -> None:
        """Corrected rows beside their original meanings. Records stay records in JSON."""
        if self._ending in JSON_SUFFIXES and all(row.record for row in rows):
            self._write_objects(file, _records(rows, originals))
            file.flush()
            return
        names = dict.fromkeys(chain.from_iterable([row.others for row in rows]))
        others = {name: [row.others.get(name) for row in rows] for name in names}
        if "orig_mr" in others:
            # A corpus that was cleaned before keeps its first meanings.
            originals = [first or last for first, last in zip(others["orig_mr"], originals, strict=True)]
        else:
            others = {f"input_{name}" if column_key(name) in _OURS else name: it for name, it in others.items()}
        fixed = [int(row.mr != original) for row, original in zip(rows, originals, strict=True)]
        columns = [row.mr for row in rows], [row.text for row in rows], fixed, originals
        ours: Json = dict(zip(_OURS, columns, strict=True))
        self._write(file, ours | others | ours)

    def _write(self, file: IO[bytes], columns: Mapping[str, Sequence[Any]]) -> None:
        if self._ending in JSON_SUFFIXES:
            rows = zip(*columns.values(), strict=True)
            self._write_objects(
                file, [{k: v for k, v in zip(columns, row, strict=True) if v is not None} for row in rows]
            )
        elif self._ending == ".parquet":
            file.write(_parquet(columns))
        else:
            write_columns(file, {name: _cells(values) for name, values in columns.items()}, _DELIMITERS[self._ending])
        # A full disk must show before any of the files that go together is published.
        file.flush()

    def _write_objects(self, file: IO[bytes], objects: list[Json]) -> None:
        if self._ending == ".json":
            file.write(msgspec.json.format(msgspec.json.encode(objects)) + b"\n")
        else:
            file.write(msgspec.json.Encoder().encode_lines(objects))


def _cells(values: Sequence[object]) -> list[str]:
    if set(map(type, values)) <= {str, int}:
        return list(map(str, values))
    plain = msgspec.to_builtins(values)
    return [it if isinstance(it, str) else "" if it is None else msgspec.json.encode(it).decode() for it in plain]


def _parquet(columns: Mapping[str, Sequence[Any]]) -> bytes:
    """A column of numbers or of booleans keeps its type. Any other is text, as in a CSV file."""
    from arro3.core import Array, DataType, Table
    from arro3.io import write_parquet

    types = {bool: DataType.bool(), int: DataType.int64(), float: DataType.float64()}

    def array(values: Sequence[Any]) -> Array:
        kinds = {type(value) for value in values if value is not None}
        if len(kinds) == 1 and (kind := kinds.pop()) in types:
            with suppress(OverflowError):
                return Array(values, types[kind])
        cells = zip(values, _cells(values), strict=True)
        return Array([None if value is None else cell for value, cell in cells], DataType.large_string())

    # The library panics if a write fails, so it is kept away from the disk.
    packed = io.BytesIO()
    write_parquet(
        Table.from_arrays(list(map(array, columns.values())), names=list(columns)), packed, compression="zstd(3)"
    )
    return packed.getvalue()


def _records(rows: Sequence[Row], originals: Sequence[str]) -> list[Json]:
    """A conversation is whole or absent: it goes if any of its rows went."""
    turns: dict[int, list[tuple[Conversation, int, str, str]]] = defaultdict(list)
    for row, original in zip(rows, originals, strict=True):
        if row.record:
            turns[id(row.record[0])].append((*row.record, row.mr, original))
    records = []
    for kept in turns.values():
        conversation = kept[0][0]
        if len(kept) == sum(turn.meaning is not None for turn in conversation.turns):
            records.append(conversation.to_dict())
            for _, position, mr, original in kept:
                if mr != original:
                    records[-1]["turns"][position].setdefault("orig_meaning", original)
                    records[-1]["turns"][position]["meaning"] = mr
    return records
