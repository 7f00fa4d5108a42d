"""`improv build`."""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import batched, chain, islice
from typing import TYPE_CHECKING

from chinwag.errors import InputError, require_extra
from chinwag.files import StrPath, listed
from chinwag.formats.exchanges import Exchange, read_exchanges
from chinwag.formats.output import whole_folder
from chinwag.formats.pairs import read_labelled
from chinwag.formats.shards import shard_files
from chinwag.improv.folder import FILES, write_manifest
from chinwag.improv.index import Index, Packed, pack, write_index
from chinwag.improv.mining import Triple, mine
from chinwag.improv.ranker.model import write_models
from chinwag.improv.ranker.training import train
from chinwag.models.shelf import Shelf
from chinwag.runs.cluster.connection import crew_at

if TYPE_CHECKING:
    from chinwag.runs.cluster.crew import Crew

log = logging.getLogger(__name__)

_BATCH = 20_000
_BATCHES_ALONE = 5
# Beyond this many, the one process that reads cannot keep them fed.
_MOST_WORKERS = 4
_REPORT_EVERY = 1_000_000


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
    from_format: str | None = None,
    ray: str | None = None,
) -> Built:
    """Mine and index the corpora's second responses, and train their ranker. `output` changes only on success."""
    require_extra("local", "Improv")
    # Whatever can fail at once does so before the long work.
    readers = [read_exchanges(shard, from_format) for path in listed(files) for shard in shard_files(path)]
    judged = _judged(labelled) if labelled else []
    counts: Counter[str] = Counter(labelled=len(judged))
    with whole_folder(output, FILES) as draft:
        shelf = Shelf()
        shelf.minilm([""])
        with crew_at(ray) as crew:
            counts["keys"] = write_index(draft, _packed(chain.from_iterable(readers), counts, crew))
        built = Built(**counts)
        if not built.triples:
            raise InputError(
                f"None of the {built.exchanges:,} messages opens with a sentence of under five words and goes on,"
                ' as "me too. i wanna hug u" does, so there is nothing to index.'
            )
        log.info("Indexed %s responses", f"{built.triples + built.replies:,}")
        write_models(train(Index(draft), shelf, judged, seed), draft)
        write_manifest(draft, asdict(built))
    return built


def _judged(path: StrPath) -> list[tuple[Triple, bool]]:
    judged = [(Triple(pair.query, pair.first, pair.second), good) for pair, good in read_labelled(path)]
    if len({good for _, good in judged}) < 2:
        raise InputError(f"{path} needs both good and bad pairs: some with the label 1, and some with 0.")
    return judged


def _mined(exchanges: tuple[Exchange, ...]) -> tuple[Packed, Counter[str]]:
    triples = mine(exchanges)
    split = [query for query, _, second in triples if second]
    counts = Counter(exchanges=len(exchanges), triples=len(split), without_query=split.count(""))
    counts["replies"] = len(triples) - len(split)
    return pack(triples), counts


def _packed(exchanges: Iterator[Exchange], counts: Counter[str], crew: Crew | None) -> Iterator[Packed]:
    stream = batched(exchanges, _BATCH, strict=False)
    # A small corpus is done before other processes would have started.
    here = chain(map(_mined, islice(stream, _BATCHES_ALONE)), _in_parallel(stream))
    for batch, found in crew.stream(_mined, stream) if crew else here:
        counts.update(found)
        if counts["exchanges"] % _REPORT_EVERY == 0:
            log.info("Read %s messages", f"{counts['exchanges']:,}")
        yield batch


def _in_parallel(stream: Iterator[tuple[Exchange, ...]]) -> Iterator[tuple[Packed, Counter[str]]]:
    """In order. The next round is read while this one is mined, and no more, so memory stays bounded."""
    from joblib import Parallel, cpu_count, delayed

    workers = min(_MOST_WORKERS, cpu_count())
    running: Iterator[tuple[Packed, Counter[str]]] = iter(())
    for some in batched(stream, 2 * workers, strict=False):
        done = list(running)
        pool = Parallel(workers, return_as="generator", batch_size=1, initializer=_end_with_parent)
        running = pool(map(delayed(_mined), some))
        yield from done
    yield from running


def _end_with_parent() -> None:
    """joblib's workers would outlive a build that is killed."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
