"""Running the chosen filters over conversations."""

from collections.abc import Sequence

from chinwag.filters.catalogue import RULES, Context
from chinwag.filters.sample import Sample, each
from chinwag.records import Conversation, Rejection


class Sieve:
    def __init__(self, names: Sequence[str], context: Context) -> None:
        self.names = list(names)
        rules = {name: RULES[name].build(context) for name in names}
        self._early = {name: rule for name, rule in rules.items() if RULES[name].early}
        self._checks = {name: each(rule) for name, rule in rules.items()}

    async def mark(self, conversations: Sequence[Conversation]) -> None:
        """Set `rejected` on those that fail. Each filter sees only what the ones before it passed."""
        samples = [Sample(conversation) for conversation in conversations if not conversation.rejected]
        for name, check in self._checks.items():
            findings = await check(samples)
            if any(findings):
                for sample, finding in zip(samples, findings, strict=True):
                    if finding:
                        sample.conversation.rejected = Rejection(name, finding.reason, finding.evidence)
                samples = [sample for sample in samples if not sample.conversation.rejected]

    def early_fault(self, unfinished: Conversation) -> Rejection | None:
        sample = Sample(unfinished)
        for name, rule in self._early.items():
            if finding := rule(sample):
                return Rejection(name, finding.reason, finding.evidence)
        return None
