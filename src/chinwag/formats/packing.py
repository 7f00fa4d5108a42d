"""Compressed files, and how far they may unpack."""

import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from chinwag.errors import InputError

ALWAYS_UNPACKED = 2**28
MAX_RATIO = 300
"""Text packs to about a fifth of its size, and to a hundredth if every record repeats a long prompt."""


def check_unpacked(path: Path, size: int, remedy: str = "unpack it first") -> None:
    if size > (limit := _limit(path)):
        raise InputError(f"{path} unpacks to more than its limit of {limit:,} bytes. If it is sound, {remedy}.")


def _limit(path: Path) -> int:
    return max(ALWAYS_UNPACKED, MAX_RATIO * path.stat().st_size)


def only_member(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith(("/", ".DS_Store")) and "__MACOSX" not in n]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files. A zip must hold exactly one.")
    return names[0]


@contextmanager
def unzipped(path: Path, name: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        check_unpacked(path, archive.getinfo(name).file_size)
        try:
            member = archive.open(name)
        except RuntimeError as error:  # A password, or a method that Python lacks, such as Windows's Deflate64.
            raise InputError(f"{path} cannot be unpacked ({error}). Unpack it first.") from None
        with member:
            yield member


@contextmanager
def gunzipped(path: Path) -> Iterator[IO[bytes]]:
    with gzip.open(path) as packed:
        # A cut file declares a size at random, so a large one is only a reason to look before parsing.
        if _declared_size(path) > _limit(path):
            check_unpacked(path, packed.seek(_limit(path) + 1))
            packed.rewind()
        yield io.BufferedReader(_Capped(packed, path), 2**16)


def _declared_size(path: Path) -> int:
    """Of the last member only, and modulo 4 GB."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4))
        return int.from_bytes(file.read(), "little")


class _Capped(io.RawIOBase):
    def __init__(self, packed: gzip.GzipFile, path: Path) -> None:
        self._packed, self._path, self._limit = packed, path, _limit(path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._packed.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count = self._packed.readinto(buffer)
        if (size := self._packed.tell()) > self._limit:
            check_unpacked(self._path, size)
        return count
