"""Plain text that the user supplies: a prompt, a rubric, reference documents."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from chinwag.errors import InputError
from chinwag.formats.source import Source
from chinwag.text import passages

_TEXT = (".txt", ".md", ".markdown", ".rst")
_HEADING = re.compile(r"(?m)^(#{1,6}) +(.*\S)[^\S\n]*$")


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
    """Short passages, each after the Markdown headings above it."""
    found: list[str] = []
    for file in document_files(paths):
        if file.suffix.lower() in (".pdf", ".doc", ".docx", ".html", ".htm"):
            raise InputError(f"{file} is not plain text. Save it as .txt or .md.")
        if not (own := list(_passages_under_headings(Source(file).whole_text()))):
            raise InputError(f"{file} holds no text.")
        found += own
    return found


def _passages_under_headings(text: str) -> Iterator[str]:
    opening, *sections = _HEADING.split(text)
    marks, titles, bodies = (sections[start::3] for start in range(3))
    depths = [0, *map(len, marks)]
    trail: list[tuple[int, str]] = []
    for depth, title, body, next_depth in zip(depths, ["", *titles], [opening, *bodies], [*depths[1:], 0], strict=True):
        trail = [*(above for above in trail if above[0] < depth), (depth, title)]
        heading = ", ".join(title for _, title in trail if title)
        parts = [part for paragraph in re.split(r"\n\s*\n", body) for part in passages(paragraph.strip())]
        yield from (f"{heading}: {part}" if heading else part for part in parts)
        if heading and not parts and next_depth <= depth:
            yield heading
