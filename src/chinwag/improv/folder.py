"""An index's folder, and the version of its format."""

from pathlib import Path
from zipfile import BadZipFile

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.improv import index
from chinwag.improv.ranker.model import RANKER, Ranker, read_models
from chinwag.models.shelf import Shelf

# Raise this whenever a file's layout, a hash or a feature changes.
INDEX_FORMAT = 1
MANIFEST = "index.json"
FILES = (MANIFEST, RANKER, *index.FILES)


class _Versioned(msgspec.Struct):
    format: int


def write_manifest(folder: Path, counts: dict[str, int]) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode({"format": INDEX_FORMAT} | counts)))


def open_folder(path: StrPath, shelf: Shelf) -> tuple[index.Index, Ranker]:
    folder = Path(path)
    if not (folder / MANIFEST).is_file():
        problem = f"has no {MANIFEST}" if folder.exists() else "does not exist"
        raise InputError(f"{path} is not an index: it {problem}. Make one with `chinwag improv build`.")
    try:
        if (found := msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Versioned).format) != INDEX_FORMAT:
            raise InputError(
                f"{path} has format {found}, and this Chinwag reads format {INDEX_FORMAT}. Build it again."
            )
        return index.Index(folder), Ranker(read_models(folder), shelf)
    except (msgspec.DecodeError, OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}). Build it again.") from error
