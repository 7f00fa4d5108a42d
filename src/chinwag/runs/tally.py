"""How a run is going, and how it went."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from chinwag.records import Conversation


@dataclass
class Tally:
    filters: list[str] = field(default_factory=list)
    """The filters that ran, in order."""
    accepted: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    """Rejections by filter."""
    first_reasons: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What the filters could not check."""
    output: Path | None = None
    rejects: Path | None = None

    @property
    def attempts(self) -> int:
        return self.accepted + self.rejected.total()

    def count(self, conversation: Conversation) -> None:
        if verdict := conversation.rejected:
            self.rejected[verdict.filter] += 1
            self.first_reasons.setdefault(verdict.filter, verdict.reason)
        else:
            self.accepted += 1

    def losses(self, with_reasons: bool = False) -> str:
        # Copied first, since a progress display reads this from another thread.
        ranked = Counter(dict(self.rejected)).most_common()
        if with_reasons:
            return "; ".join(f"{name} {count:,} (such as: {self.first_reasons[name]})" for name, count in ranked)
        return ", ".join(f"{name} {count:,}" for name, count in ranked)
