"""`improv build`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from os import PathLike

from chinwag.files import StrPath
from chinwag.formats.exchanges import read_exchanges
from chinwag.formats.output import whole_folder
from chinwag.improv.index import FILES, write_index
from chinwag.improv.mining import batches, mine


@dataclass
class Built:
    exchanges: int = 0
    """Responses read, with or without a query."""
    triples: int = 0
    without_query: int = 0
    """The triples that come from lone sentences."""
    keys: int = 0
    """Distinct short responses."""
    replies: int = 0
    """Responses with no short opening, kept to serve as first responses."""
    labelled: int = 0


def build(
    files: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    labelled: StrPath | None = None,
    seed: int = 0,
    format: str | None = None,
) -> Built:
    paths = [files] if isinstance(files, str | PathLike) else files
    with whole_folder(output, FILES) as draft:
        exchanges = chain.from_iterable(read_exchanges(path, format) for path in paths)
        return Built(keys=write_index(draft, map(mine, batches(exchanges, 20_000))))
