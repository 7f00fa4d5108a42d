"""Overlap with a test set."""

from collections.abc import Iterable

from chinwag.filters.duplicates import CopyIndex
from chinwag.filters.sample import Finding, Sample
from chinwag.records import Conversation
from chinwag.text import ngrams

# Long enough that no stock phrase reaches it. Runs cross turns, so a shared exchange of short turns counts.
_RUN_WORDS = 15


class HeldOut:
    """Rejects a copy of a test conversation, and anything that shares a long run of words with one."""

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self._copies = CopyIndex()
        self._runs: dict[int, str | int] = {}
        for sample in map(Sample, conversations):
            self._copies.match(sample, remember=True)
            self._runs |= dict.fromkeys(_runs(sample), sample.conversation.id)

    def __call__(self, sample: Sample) -> Finding | None:
        if found := self._copies.match(sample, remember=False):
            return sample.finding(f"copies {found[0]} of the test set", duplicate_of=found[0], score=found[1])
        for run in _runs(sample):
            if (source := self._runs.get(run)) is not None:
                return sample.finding(
                    f"shares {_RUN_WORDS} words in a row with {source} of the test set", duplicate_of=source
                )
        return None


def _runs(sample: Sample) -> Iterable[int]:
    return map(hash, ngrams([word for words in sample.words for word in words], _RUN_WORDS * sample.span))
