"""An input file: unpacked, decoded and read as lines, JSON or a table."""

import csv
import gzip
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath

log = logging.getLogger(__name__)

MAX_LINE = 64 * 2**20
MAX_DOCUMENT = 2**30
_SAMPLE = 2**20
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
                name = self._member = self._only_member()
        self.suffix = Path(name).suffix.lower()

    def error(self, where: str, problem: object) -> InputError:
        return InputError(f"{self.path}, {where}: {problem}")

    def _only_member(self) -> str:
        with zipfile.ZipFile(self.path) as archive:
            names = [n for n in archive.namelist() if not n.endswith(("/", ".DS_Store")) and "__MACOSX" not in n]
        if len(names) != 1:
            raise InputError(f"{self.path} holds {len(names)} files. A zip must hold exactly one.")
        return names[0]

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
                with zipfile.ZipFile(self.path) as archive, archive.open(self._member) as member:
                    yield member
            else:
                with gzip.open(self.path) if self._packing == ".gz" else self.path.open("rb") as file:
                    yield cast(IO[bytes], file)

    @cached_property
    def _encoding(self) -> str:
        from charset_normalizer import from_bytes

        with self.binary() as file:
            # Whole lines, and an even number of bytes, so that no character is cut in two.
            sample = file.read(_SAMPLE) + file.readline(MAX_LINE)
            sample += file.read(len(sample) % 2 if b"\0" in sample else 0)
        match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if match is None:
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
    def head(self) -> str:
        """The start of the text, for telling formats apart."""
        with self._text() as text:
            return text.read(2**16).lstrip()

    def raw_lines(self, newline: str | None = None) -> Iterator[str]:
        with self._text(newline) as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise self.error(f"line {number}", f"longer than the limit of {MAX_LINE:,} characters")
                yield line

    def lines(self) -> Iterator[tuple[str, str]]:
        for number, line in enumerate(self.raw_lines(), 1):
            yield f"line {number}", line.removesuffix("\n")

    def whole_text(self) -> str:
        with self._text() as text:
            content = text.read(MAX_DOCUMENT + 1)
        if len(content) > MAX_DOCUMENT:
            raise InputError(f"{self.path} is over the limit of 1 GB for one document. Use JSON Lines.")
        return content

    def json_values(self, after_comments: bool = False) -> Iterator[Located]:
        """The lines of JSON Lines, the items of an array, or the one object that the file holds."""
        starts = [line.strip() for line in islice(filter(str.strip, self.raw_lines()), 2)]
        if starts and starts[0].startswith("{") and (starts[0].endswith("}") or all(s[0] == "{" for s in starts)):
            for where, line in self.lines():
                if line.strip():
                    yield where, self._decode(where, line)
        elif self.head:
            text = self.whole_text()
            document = self._decode("as one JSON document", _COMMENTS.sub("", text, 1) if after_comments else text)
            for number, value in enumerate(document if isinstance(document, list) else [document], 1):
                yield f"record {number}", value

    def _decode(self, where: str, text: str) -> Any:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError as error:
            raise self.error(where, error) from None
        except RecursionError:
            raise self.error(where, "JSON is nested too deeply") from None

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
