"""Plain text that the user supplies: a prompt, a rubric, reference documents."""

import os
from collections.abc import Sequence
from pathlib import Path

from chinwag.errors import InputError
from chinwag.formats.source import Source
from chinwag.text import passages

_TEXT = (".txt", ".md", ".markdown", ".rst")
_LONGEST_HEADING = 80


def text_or_file(given: str) -> str:
    """A file's text, or the text itself."""
    is_file = os.path.isfile(given) or (given.endswith(_TEXT) and " " not in given)  # noqa: PTH113  Path fails on long text.
    return Source(given).whole_text().strip() if is_file else given


def document_files(paths: str | Sequence[str] | None) -> list[Path]:
    """The files named, and the text files in the folders named."""
    files = []
    for path in map(Path, [paths] if isinstance(paths, str) else paths or []):
        found = sorted(file for file in path.rglob("*") if file.suffix.lower() in _TEXT) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no {' or '.join(_TEXT[:2])} files.")
        files += found
    return files


def read_documents(paths: str | Sequence[str] | None) -> list[str]:
    """Short passages, each under its heading if it has one."""
    found: list[str] = []
    for file in document_files(paths):
        if file.suffix.lower() in (".pdf", ".doc", ".docx", ".html", ".htm"):
            raise InputError(f"{file} is not plain text. Save it as .txt or .md.")
        heading, size = "", len(found)
        for paragraph in Source(file).whole_text().replace("\n#", "\n\n#").split("\n\n"):
            first, _, rest = paragraph.strip().partition("\n")
            if first.startswith("#") and len(first) <= _LONGEST_HEADING:
                heading, paragraph = f"{first.strip('# ')}: ", rest
            found += [heading + passage for passage in passages(paragraph.strip())]
        if len(found) == size:
            raise InputError(f"{file} holds no text.")
    return found
