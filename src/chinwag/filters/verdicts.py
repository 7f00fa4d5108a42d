"""The model filters' verdicts, kept while a run is unfinished so that the next need not pay for them again."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from chinwag.filters.sample import Sample
from chinwag.filters.stages import Stage
from chinwag.records import Rejection, fingerprint
from chinwag.runs.journal import Journal

if TYPE_CHECKING:
    from chinwag.runs.cluster.crew import Crew

log = logging.getLogger(__name__)


class Verdicts:
    """Each is filed under all that it depends on: the conversation's content, the stage and the `identity`."""

    def __init__(self, journal: Journal, identity: str) -> None:
        self._journal = journal
        self._identity = identity
        self.is_empty = True

    async def sift(self, stage: Stage, samples: list[Sample], crew: Crew | None) -> list[Sample]:
        """As `stage.sift`, which sees only the samples that it has not judged before."""
        unjudged = []
        for sample in samples:
            # An id can come from a position in the file, and no stored verdict names one.
            key = fingerprint([self._identity, stage.names, sample.conversation.to_dict() | {"id": None}])
            if (verdict := self._journal.fact(key)) is None:
                unjudged.append((key, sample))
            elif verdict:
                sample.conversation.rejected = Rejection(**verdict)
        await stage.sift([sample for _, sample in unjudged], crew)
        for key, sample in unjudged:
            self._journal.note(key, sample.conversation.rejected or {})
            self.is_empty = False
        return [sample for sample in samples if not sample.conversation.rejected]


@contextmanager
def kept_until_done(path: Path, identity: str) -> Iterator[Verdicts]:
    """The file is deleted when the block ends well, or has nothing to leave."""
    is_resumed = path.exists()
    journal = Journal(path)
    if is_resumed:
        log.info("Going on from %s", path)
    verdicts, is_done = Verdicts(journal, identity), False
    try:
        with closing(journal):
            yield verdicts
        is_done = True
    finally:
        if is_done or (verdicts.is_empty and not is_resumed):
            path.unlink(missing_ok=True)
