"""An output file or folder that appears only when it is whole."""

import gzip
import os
import shutil
import sys
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

from filelock import FileLock, Timeout

from chinwag.errors import InputError
from chinwag.files import StrPath, is_stream


class Output:
    """Bytes go to a hidden file beside `path`, packed as its name asks, until `publish` renames it."""

    def __init__(self, path: StrPath | None) -> None:
        self._stack = ExitStack()
        self.path = Path(path or "-")
        self.draft: Path | None = None
        if str(self.path) in ("-", "/dev/stdout"):
            self.file: IO[bytes] = sys.stdout.buffer
        elif is_stream(self.path):
            self.file = self._stack.enter_context(self.path.open("wb"))
        else:
            self._open_draft()

    def _open_draft(self) -> None:
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder. Name a file to write.")
        name, self.path = self.path.name, self.path.resolve()
        draft = self.path.with_name(f".{self.path.name}.partial")
        self._lock = FileLock(f"{draft}.lock", blocking=False)
        try:
            self._lock.acquire()
            self.file = self._stack.enter_context(draft.open("wb"))
        except Timeout:
            raise InputError(f"Another run is writing {self.path}.") from None
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}.") from None
        self.draft = draft
        if self.path.exists():
            shutil.copymode(self.path, draft)
        if name.lower().endswith(".gz"):
            packed = gzip.GzipFile("", "wb", compresslevel=6, fileobj=self.file, mtime=0)
            self.file = cast(IO[bytes], self._stack.enter_context(packed))
        elif name.lower().endswith(".zip"):
            archive = self._stack.enter_context(zipfile.ZipFile(self.file, "w", zipfile.ZIP_DEFLATED))
            self.file = self._stack.enter_context(archive.open(Path(name).stem, "w", force_zip64=True))

    def seal(self) -> None:
        """Get every byte to the disk."""
        if not self.file.closed:
            self.file.flush()
        self._stack.close()
        if self.draft:
            with self.draft.open("rb+") as file:
                os.fsync(file.fileno())

    def publish(self) -> None:
        self.seal()
        if self.draft:
            self.draft.replace(self.path)

    def close(self) -> None:
        """Drop whatever was not published."""
        with suppress(OSError):
            self._stack.close()
        if self.draft:
            self.draft.unlink(missing_ok=True)
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
            self._lock.release()
            self.draft = None


@contextmanager
def whole_file(path: StrPath | None) -> Iterator[IO[bytes]]:
    output = Output(path)
    try:
        yield output.file
        output.publish()
    finally:
        output.close()


@contextmanager
def whole_folder(path: StrPath, names: Collection[str]) -> Iterator[Path]:
    """Gives a draft to fill. It replaces a folder only if that holds nothing but `names`."""
    folder = Path(path).resolve()

    def check() -> None:
        if folder.exists() and not (folder.is_dir() and all(file.name in names for file in folder.iterdir())):
            raise InputError(f"{path} exists, and holds other things than this command writes. Name a new folder.")

    check()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=f".{folder.name}.", suffix=".partial", dir=folder.parent)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    with scratch:
        draft = Path(scratch.name, "new")
        draft.mkdir()
        yield draft
        check()
        if folder.exists():
            folder.rename(draft.with_name("old"))
        draft.rename(folder)
