"""An index's folder, and the version of its format."""

from pathlib import Path
from zipfile import BadZipFile

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.versioned import read_versioned
from chinwag.improv import index
from chinwag.improv.ranker.model import RANKER, Ranker, read_models
from chinwag.models.shelf import Shelf

# Raise this whenever a file's layout, a hash or a feature changes. Earlier formats must still open.
INDEX_FORMAT = 1
MANIFEST = "index.json"
FILES = (MANIFEST, RANKER, *index.FILES)


def write_manifest(folder: Path, counts: dict[str, int]) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode({"format": INDEX_FORMAT} | counts)))


def open_folder(path: StrPath, shelf: Shelf) -> tuple[index.Index, Ranker]:
    folder = Path(path)
    read_versioned(folder / MANIFEST, dict, INDEX_FORMAT, "an index from `chinwag improv build`")
    try:
        return index.Index(folder), Ranker(read_models(folder), shelf)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}). Build it again.") from error
