"""Writing tables with a row a turn."""

import io
import tempfile
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import IO

import msgspec

from chinwag.formats.output import naming
from chinwag.formats.tables import write_columns
from chinwag.records import Conversation, Json

COLUMNS = ("conversation_id", "turn", "speaker", "text", "turn_fields", "conversation_fields")
_ROWS_AT_ONCE = 1024

Row = tuple[str, str, str, str, str, str]


class TurnTable:
    """CSV or TSV. Rows are written some thousands at a time."""

    def __init__(self, file: IO[bytes], delimiter: str = ",") -> None:
        self._file, self._delimiter = file, delimiter
        self._rows: list[Row] = []
        self._uses: dict[str, int] = {}
        self._needs_header = True

    def add(self, conversation: Conversation) -> None:
        identifier = self._own_id(conversation)
        fields = conversation.to_dict(with_turns=False)
        if fields.setdefault("id", "") == identifier:
            del fields["id"]
        about = _as_cell(fields)
        if not conversation.turns:
            self._rows.append((identifier, "", "", "", "", about or "{}"))
        for number, turn in enumerate(conversation.turns, 1):
            speaker, rest = turn.speaker.strip() or "?", ""
            if turn.labels or turn.extra or turn.meaning is not None or speaker != turn.speaker:
                shown = ("speaker", "text") if speaker == turn.speaker else ("text",)
                rest = _as_cell({key: value for key, value in turn.to_dict().items() if key not in shown})
            self._rows.append((identifier, str(number), speaker, turn.text, rest, about))
            about = ""
        if len(self._rows) >= _ROWS_AT_ONCE:
            self._flush()

    def _own_id(self, conversation: Conversation) -> str:
        """Keeps apart conversations that share an id, and those with none."""
        identifier = base = str(conversation.id).strip() or "conversation"
        while identifier in self._uses:
            self._uses[base] += 1
            identifier = f"{base}#{self._uses[base]}"
        self._uses[identifier] = 1
        return identifier

    def _flush(self) -> None:
        rows, self._rows = self._rows, []
        self._write(rows)

    def _write(self, rows: list[Row]) -> None:
        cells = zip(*rows, strict=True) if rows else [()] * len(COLUMNS)
        write_columns(self._file, dict(zip(COLUMNS, cells, strict=True)), self._delimiter, self._needs_header)
        self._needs_header = False

    def finish(self) -> None:
        self._flush()

    def close(self) -> None:
        pass


class _ParquetRow(msgspec.Struct, omit_defaults=True, gc=False):
    conversation_id: str
    turn: str = ""
    speaker: str = ""
    text: str | None = None
    turn_fields: str = ""
    conversation_fields: str = ""


class ParquetTable(TurnTable):
    """The library writes from a stream that it pulls, so rows wait on disk until the end."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._waiting = tempfile.TemporaryFile()  # noqa: SIM115

    def _write(self, rows: list[Row]) -> None:
        with naming(Path(tempfile.gettempdir())):
            self._waiting.write(msgspec.json.Encoder().encode_lines(list(starmap(_ParquetRow, rows))))
            self._waiting.flush()

    def finish(self) -> None:
        from arro3.core import DataType, Field, Schema
        from arro3.io import read_json, write_parquet

        super().finish()
        self._waiting.seek(0)
        schema = Schema([Field(name, DataType.int32() if name == "turn" else DataType.string()) for name in COLUMNS])
        # The library panics if a write fails, so it is kept away from the disk.
        packed = io.BytesIO()
        write_parquet(read_json(self._waiting, schema), packed, compression="zstd(1)", max_row_group_size=100_000)
        self._file.write(packed.getbuffer())

    def close(self) -> None:
        with suppress(OSError):
            self._waiting.close()


def _as_cell(fields: Json) -> str:
    return msgspec.json.encode(fields).decode() if fields else ""
