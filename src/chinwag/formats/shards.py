"""An input in several files: a folder of them, or a glob."""

import glob
import logging
from collections.abc import Iterator
from pathlib import Path

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.reading import read_sources
from chinwag.formats.source import Source
from chinwag.records import Conversation

log = logging.getLogger(__name__)

# What Chinwag leaves beside its outputs: journals, rejects, cards and reports.
_BY_PRODUCTS = (".journal", ".journal-wal", ".rejects.jsonl", ".md", ".html")


def shard_files(path: StrPath) -> list[Path]:
    """In order of name. A file stands for itself, even with brackets in its name."""
    given = Path(path)
    if given.is_dir():
        found = [given / name for name in glob.glob("**", root_dir=given, recursive=True)]  # noqa: PTH207  Path.glob lists hidden folders.
    elif not given.exists() and glob.escape(str(given)) != str(given):
        found = list(map(Path, glob.glob(str(given.expanduser()), recursive=True)))  # noqa: PTH207
    else:
        return [given]
    unwanted = tuple(ending for ending in _BY_PRODUCTS if not given.name.endswith(ending))
    files = sorted(file for file in found if not file.is_dir())
    shards = [file for file in files if not file.name.endswith(unwanted) and file.name != "_SUCCESS"]
    if not shards:
        raise InputError(f"{path} {'holds' if given.is_dir() else 'matches'} no files to read.")
    return shards


def read_shards(path: StrPath, format: str | None = None) -> Iterator[Conversation]:
    sources = list(map(Source, shard_files(path)))
    if len(sources) > 1:
        log.info("Reading %s files", f"{len(sources):,}")
    return read_sources(sources, format)
