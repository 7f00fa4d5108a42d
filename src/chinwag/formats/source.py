"""An input file: unpacked, decoded and read as lines, JSON or a table."""

import csv
import io
import logging
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import IO, Any

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats import fences, packing
from chinwag.formats.nesting import decode_json

log = logging.getLogger(__name__)

MAX_LINE = 64 * 2**20
MAX_DOCUMENT = 2**30
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SAMPLE = 2**20
_HEAD = 2**16
# Above this, as charset-normalizer scores it, Windows-1252 is a misreading of some other encoding.
_MOST_CHAOS = 0.2
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_COMMENTS = re.compile(r"(?:\s*#.*)*")

Located = tuple[str, Any]
"""A value and where in the file it stands, such as "line 3"."""


class Source:
    def __init__(self, path: StrPath, encoding: str | None = None) -> None:
        """With an `encoding`, nothing is detected, and a byte that does not fit it reads as U+FFFD."""
        self.path = Path(path)
        self._given_encoding = encoding
        if not self.path.is_file():
            problem = "is not a regular file" if self.path.exists() else "does not exist"
            raise InputError(f"{self.path} {problem}.")
        self._packing = self.path.suffix.lower()
        name = self.path.stem if self._packing == ".gz" else self.path.name
        if self._packing == ".zip":
            with self._explained():
                name = self._member = packing.only_member(self.path)
        self.suffix = Path(name).suffix.lower()

    def error(self, where: str, problem: object) -> InputError:
        return InputError(f"{self.path}, {where}: {problem}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise InputError(f"{self.path} mixes text encodings ({error}). Save it as UTF-8.") from error
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"{self.path} cannot be read: {error}") from error

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with self._explained():
            if self._packing == ".zip":
                with packing.unzipped(self.path, self._member) as file:
                    yield file
            else:
                with packing.gunzipped(self.path) if self._packing == ".gz" else self.path.open("rb") as file:
                    yield file

    @cached_property
    def _encoding(self) -> str:
        from charset_normalizer import from_bytes

        with self.binary() as file:
            # Whole lines, and an even number of bytes, so that no character is cut in two.
            sample = file.read(_SAMPLE) + file.readline(MAX_LINE)
            sample += file.read(len(sample) % 2 if b"\0" in sample else 0)
        # Valid Unicode wins however odd it looks, as text with many symbols does.
        matches = from_bytes(
            sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf, preemptive_behaviour=False
        )
        match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
        if match is None or (match.encoding == "cp1252" and match.chaos >= _MOST_CHAOS):
            raise InputError(f"{self.path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        if match.encoding == "cp1252":
            log.warning(
                "%s is not Unicode, and is read as Windows-1252. If letters look wrong, save it as UTF-8.", self.path
            )
        return "utf_8_sig" if match.encoding == "utf_8" else match.encoding

    @contextmanager
    def _text(self, newline: str | None = None) -> Iterator[IO[str]]:
        with self.binary() as file:
            errors = "replace" if self._given_encoding else "strict"
            yield io.TextIOWrapper(file, self._given_encoding or self._encoding, errors, newline)

    @cached_property
    def _start(self) -> str:
        with self._text() as text:
            return text.read(_HEAD)

    @cached_property
    def _fence(self) -> re.Match[str] | None:
        return None if self._given_encoding else fences.opening_fence(self._start)

    def _unfenced(self, text: str) -> str:
        return "".join(fences.unfenced(io.StringIO(text), self._fence, self.path)) if self._fence else text

    @cached_property
    def head(self) -> str:
        """The start of the data, for telling formats apart."""
        return self._unfenced(self._start).lstrip() or next(filter(None, map(str.lstrip, self.raw_lines())), "")

    def raw_lines(self, newline: str | None = None) -> Iterator[str]:
        lines = chain.from_iterable(self._runs_of_lines(newline))
        return fences.unfenced(lines, self._fence, self.path) if self._fence else lines

    def _runs_of_lines(self, newline: str | None) -> Iterator[list[str]]:
        done = 0
        with self._text(newline) as text:
            while run := text.read(_HEAD) + text.readline(MAX_LINE + 1):
                lines = io.StringIO(run, newline).readlines()
                done += len(lines)
                # Only the last line of a run can be a long one.
                if len(lines[-1]) > MAX_LINE:
                    raise self.error(f"line {done}", f"longer than the limit of {MAX_LINE:,} characters")
                yield lines

    def lines(self) -> Iterator[tuple[str, str]]:
        for number, line in enumerate(self.raw_lines(), 1):
            yield f"line {number}", line.removesuffix("\n")

    def whole_text(self) -> str:
        with self._text() as text:
            content = text.read(MAX_DOCUMENT + 1)
        if len(content) > MAX_DOCUMENT:
            raise InputError(f"{self.path} is over the limit of 1 GB for one document. Use JSON Lines.")
        return content

    def whole_data(self) -> str:
        """The whole text, without a code fence around it."""
        return self._unfenced(self.whole_text())

    def json_values(self, after_comments: bool = False) -> Iterator[Located]:
        """The lines of JSON Lines, the items of an array, or the one object that the file holds."""
        if self._has_a_value_a_line():
            for number, line in enumerate(self.raw_lines(), 1):
                if not line.isspace():
                    yield (where := f"line {number}"), self._decode(where, line)
        elif self.head:
            text = self.whole_data()
            document = self._decode("as one JSON document", _COMMENTS.sub("", text, 1) if after_comments else text)
            for number, value in enumerate(document if isinstance(document, list) else [document], 1):
                yield f"record {number}", value

    def _has_a_value_a_line(self) -> bool:
        starts = [line.strip() for line in islice(filter(str.strip, self.raw_lines()), 2)]
        if starts and starts[0].startswith("{"):
            return starts[0].endswith("}") or all(start[0] == "{" for start in starts)
        return self.suffix in (".jsonl", ".ndjson") and not self.head.startswith("[")

    def _decode(self, where: str, text: str) -> Any:
        try:
            return decode_json(text)
        except InputError as error:
            raise self.error(where, error) from None

    @cached_property
    def has_bare_quotes(self) -> bool:
        """Whether a TSV file is plain, with a row on every line, and has quotation marks that are only text."""
        widths, bare = set(), False
        # A title above the table has no tabs.
        for line in dropwhile(lambda line: "\t" not in line, self.raw_lines()):
            if not line.isspace():
                widths.add(line.count("\t"))
                if len(widths) > 1:
                    return False
                if not bare and '"' in line:
                    cells = line.removesuffix("\n").split("\t")
                    bare = any(cell.startswith('"') and not _QUOTED_CELL.fullmatch(cell) for cell in cells)
        return bare

    def csv_rows(self, delimiter: str, quoted: bool = True, spaced: bool = False) -> Iterator[list[str]]:
        csv.field_size_limit(MAX_LINE)
        quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(
            self.raw_lines(newline=""), delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=spaced
        )
        start = 1
        try:
            for row in reader:
                yield row
                start = reader.line_num + 1
        except csv.Error as error:
            problem = f"{error}. A cell with a quotation mark must be quoted, and the mark doubled."
            raise self.error(f"line {start}", problem) from None
