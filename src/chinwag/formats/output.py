"""An output file or folder that appears only when it is whole."""

import errno
import gzip
import io
import os
import shutil
import sys
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from filelock import FileLock, Timeout

from chinwag.errors import InputError
from chinwag.files import StrPath, is_stream

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


class WriteFailed(OSError):
    """The system's own error, such as a full disk, names no file."""

    def __str__(self) -> str:
        return f"no room to write to {self.filename} ({self.strerror})"


@contextmanager
def naming(output: Path) -> Iterator[None]:
    """Says where a write found no room."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise WriteFailed(error.errno, error.strerror, str(output)) from None


class _DraftFile(io.FileIO):
    def __init__(self, draft: Path, output: Path) -> None:
        super().__init__(draft, "w")
        self._output = output

    def write(self, content: Any) -> int:
        with naming(self._output):
            return super().write(content)


@contextmanager
def claimed(path: Path, draft: Path) -> Iterator[None]:
    """A draft has a fixed name, so that the next run clears what a killed one left. One run holds it at a time."""
    lock = FileLock(f"{draft}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing {path}.") from None
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


class Output:
    """Bytes go to a hidden file beside `path`, packed as its name asks, until `publish` renames it."""

    def __init__(self, path: StrPath | None) -> None:
        self._stack, self._claim = ExitStack(), ExitStack()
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
        with ExitStack() as claim, naming(self.path):
            claim.enter_context(claimed(self.path, draft))
            # A killed run's draft may have taken a read-only mode from the output.
            draft.unlink(missing_ok=True)
            self.file = self._stack.enter_context(io.BufferedWriter(_DraftFile(draft, self.path), 2**16))
            self._claim = claim.pop_all()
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
            with naming(self.path):
                _sync(self.draft)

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
            self._claim.close()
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

    scratch = folder.with_name(f".{folder.name}.folder.partial")
    draft, old = scratch / "new", scratch / "old"

    def clear() -> None:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)

    check()
    with naming(folder), claimed(folder, scratch):
        clear()
        try:
            scratch.mkdir(0o700)
            draft.mkdir()
            yield draft
            check()
            for file in filter(Path.is_file, draft.rglob("*")):
                _sync(file)
            if not folder.exists():
                draft.rename(folder)
            elif not _exchange(draft, folder):
                folder.rename(old)
                draft.rename(folder)
        finally:
            clear()


def _exchange(one: Path, other: Path) -> bool:
    """Swaps two folders in one step, where the system can. Python has no call for it."""
    import ctypes

    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return bool(rename and rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0)
