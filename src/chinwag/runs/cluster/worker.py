"""The actor on each node.

This module travels as code and imports only the standard library, so that a node with another Chinwag, or
with none, can still say so.
"""

import inspect
import os
from collections.abc import Awaitable
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def edition() -> str | None:
    """A hash of the installed code. Two installs from git can differ under one version number."""
    if not (spec := find_spec("chinwag")) or not spec.origin:
        return None
    sources = sorted(file.read_text("utf-8") for file in Path(spec.origin).parent.rglob("*.py"))
    return sha256("".join(sources).encode()).hexdigest()[:8]


class Worker:
    def __init__(self, folder: str, threads: int) -> None:
        self._tools: dict[int, Any] = {}
        # Ray holds an actor to one thread.
        os.environ["OMP_NUM_THREADS"] = str(threads)
        # On a shared disk, a model's relative path then means what it means to the user.
        with suppress(OSError):
            os.chdir(folder)

    async def edition(self) -> str | None:
        return edition()

    async def use(self, key: int, parcel: list[Awaitable[Any]], method: str, *arguments: Any) -> Any:
        """Call a tool's method. The tool is fetched once, and keeps whatever it loads.

        It comes in a list because Ray would fetch a bare reference for every call.
        """
        if key not in self._tools:
            self._tools.setdefault(key, await parcel[0])
        result = getattr(self._tools[key], method)(*arguments)
        return await result if inspect.isawaitable(result) else result
