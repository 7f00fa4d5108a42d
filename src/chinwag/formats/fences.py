"""Data that was pasted from a chat or a README, with its Markdown code fence."""

import re
from collections.abc import Iterable, Iterator

from chinwag.errors import InputError

# A few lines of prose may introduce the block. A speaker's label or a quoted cell means that the code is content.
_PROSE = r'(?=\S+ \S+ \S)[^\n:"\t]*:?[ ]*\n\s*'
_OPENING = re.compile(rf"\s*+(?:(?>{_PROSE})){{0,3}}(`{{3,}}|~{{3,}})[ ]*[\w-]*[ ]*(?=\n)")


def opening_fence(start: str) -> re.Match[str] | None:
    return _OPENING.match(start)


def unfenced(lines: Iterable[str], opening: re.Match[str], name: object) -> Iterator[str]:
    """Lines outside the block become blank, so that the rest keep their numbers."""
    above, is_closed = opening[0].count("\n") + 1, False
    for number, line in enumerate(lines, 1):
        if is_closed and line.strip():
            raise InputError(f"{name}, line {number}: text follows the closing code fence. Delete it, or the fences.")
        is_closed = is_closed or (number > above and line.strip() == opening[1])
        yield "\n" if is_closed or number <= above else line
