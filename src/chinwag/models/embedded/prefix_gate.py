"""When a job may start, so that OpenVINO GenAI's prefix cache is used fully and safely."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, islice

from chinwag.models.embedded.engine import Job

BLOCK = 32
_REMEMBERED = 20_000


class PrefixGate:
    """Holds a job back for a step or two, in two cases.

    Jobs that start together would each compute the blocks that they have in common, so one goes first.
    And GenAI hands the partly filled last block of a sequence to every prompt that continues it. Two such
    prompts overwrite each other's tokens there, and one conversation takes on the other's words.
    """

    def __init__(self) -> None:
        self._waiting: dict[Job, list[int]] = {}
        self._started: dict[Job, list[int]] = {}
        self._stakes: dict[Job, set[int]] = {}
        self._computed: dict[int, None] = {}
        self._endings: dict[int, None] = {}

    def add(self, job: Job) -> None:
        self._waiting[job] = _prefix_hashes(job.prompt)

    def admit(self) -> list[Job]:
        self._take_stock()
        admitted = []
        taken = set[int]().union(*self._stakes.values())
        tips = {prefixes[-1] for prefixes in self._started.values()}
        for job, prefixes in list(self._waiting.items()):
            stakes = {block for block in prefixes[BLOCK::BLOCK] if block not in self._computed}
            stakes.update(filter(self._endings.__contains__, prefixes))
            if job.done:
                del self._waiting[job]
            elif taken.isdisjoint(stakes) and tips.isdisjoint(prefixes):
                self._started[job], self._stakes[job] = self._waiting.pop(job), stakes
                taken |= stakes
                tips.add(prefixes[-1])
                admitted.append(job)
        return admitted

    def _take_stock(self) -> None:
        for job, prefixes in list(self._started.items()):
            # The newest token has not been through the model, so it is not in the cache.
            prefixes += _prefix_hashes(job.generated[len(prefixes) - 1 - len(job.prompt) : -1], prefixes[-1])[1:]
            if job.done or (job in self._stakes and len(job.generated) > 1):
                self._stakes.pop(job, None)
                _remember(self._computed, prefixes[BLOCK::BLOCK])
            if job.done:
                _remember(self._endings, self._started.pop(job)[-1:])


def _prefix_hashes(tokens: Sequence[int], start: int = 0) -> list[int]:
    """Item n stands for the first n tokens."""
    return list(accumulate(tokens, lambda before, token: hash((before, token)), initial=start))


def _remember(known: dict[int, None], hashes: Iterable[int]) -> None:
    known.update(dict.fromkeys(hashes))
    for old in list(islice(known, max(0, len(known) - _REMEMBERED))):
        del known[old]
