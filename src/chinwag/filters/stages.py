"""Consecutive filters that run in one place: on a cluster's workers if they can, or else here."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, groupby
from math import ceil
from typing import TYPE_CHECKING

from chinwag.filters.catalogue import BatchCheck
from chinwag.filters.sample import Finding, Sample
from chinwag.records import Conversation, Rejection

if TYPE_CHECKING:
    from chinwag.runs.cluster.crew import Crew


class Stage:
    def __init__(self, checks: Mapping[str, BatchCheck], is_portable: bool) -> None:
        self._checks = checks
        self.names = list(checks)
        self.is_portable = is_portable

    async def sift(self, samples: list[Sample], crew: Crew | None) -> list[Sample]:
        """Set `rejected` on those that fail, and return the others."""
        if not (crew and self.is_portable and samples):
            return self._sift(samples)
        conversations, share = [sample.conversation for sample in samples], ceil(len(samples) / crew.size)
        shares = [conversations[start : start + share] for start in range(0, len(samples), share)]
        verdicts = chain.from_iterable(await crew.map(self._verdicts, shares))
        for conversation, verdict in zip(conversations, verdicts, strict=True):
            conversation.rejected = verdict
        return [sample for sample in samples if not sample.conversation.rejected]

    def _verdicts(self, conversations: list[Conversation]) -> list[Rejection | None]:
        self._sift(list(map(Sample, conversations)))
        return [conversation.rejected for conversation in conversations]

    def _sift(self, samples: list[Sample]) -> list[Sample]:
        for name, check in self._checks.items():
            samples = passed(name, samples, check(samples) if samples else [])
        return samples


def in_stages(checks: Mapping[str, BatchCheck], portable: Collection[str]) -> list[Stage]:
    runs = groupby(checks, portable.__contains__)
    return [Stage({name: checks[name] for name in names}, is_portable) for is_portable, names in runs]


def passed(name: str, samples: list[Sample], findings: Sequence[Finding | None]) -> list[Sample]:
    if not any(findings):
        return samples
    for sample, finding in zip(samples, findings, strict=True):
        if finding:
            sample.conversation.rejected = Rejection(name, finding.reason, finding.evidence)
    return [sample for sample in samples if not sample.conversation.rejected]
