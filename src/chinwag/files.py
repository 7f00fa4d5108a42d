"""Where Chinwag keeps things, and how it protects the user's files."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from platformdirs import user_cache_path

from chinwag.errors import InputError

StrPath = str | os.PathLike[str]


def cache_folder(*parts: str) -> Path:
    folder = Path(os.environ.get("CHINWAG_CACHE") or user_cache_path("chinwag")).joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def listed(files: StrPath | Sequence[StrPath]) -> list[Path]:
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not paths:
        raise InputError("Name at least one file.")
    return paths


def sibling(path: StrPath, label: str, suffix: str | None = None) -> Path:
    """`chats.jsonl.gz` with the label `test` gives `chats.test.jsonl.gz`."""
    path = Path(path)
    ending = "".join(path.suffixes[-2 if path.suffix in (".gz", ".zip") else -1 :])
    return path.with_name(f"{path.name.removesuffix(ending)}.{label}{ending if suffix is None else suffix}")


def rejects_file(output: StrPath | None, chosen: StrPath | None = None) -> Path | None:
    if chosen is not None:
        return Path(chosen)
    if output is None or is_stream(output):
        return None
    return sibling(output, "rejects", ".jsonl")


def is_stream(path: StrPath) -> bool:
    """Standard output, a device or a pipe: written in place, never replaced."""
    path = Path(path)
    return str(path) in ("-", "/dev/stdout") or path.is_char_device() or path.is_fifo()


def check_distinct(inputs: Iterable[StrPath | None], outputs: Iterable[StrPath | None]) -> None:
    taken = {Path(path).resolve() for path in inputs if path is not None}
    for path in outputs:
        if path is None or is_stream(path):
            continue
        if Path(path).resolve() in taken:
            raise InputError(f"{path} is already an input or an output of this command. Name another file.")
        taken.add(Path(path).resolve())
