"""How a run is going, and how it went."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from chinwag.formats.writing import Writer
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
    origins: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The accepted conversations that a model wrote, by method and model."""
    conversations: list[Conversation] = field(default_factory=list, repr=False)
    """The accepted conversations, when there is no output to write them to."""

    @property
    def attempts(self) -> int:
        return self.accepted + self.rejected.total()

    def count(self, conversation: Conversation) -> None:
        if verdict := conversation.rejected:
            self.rejected[verdict.filter] += 1
            self.first_reasons.setdefault(verdict.filter, verdict.reason)
        else:
            self.accepted += 1
            if "method" in conversation.meta and "model" in conversation.meta:
                self.origins[str(conversation.meta["method"]), str(conversation.meta["model"])] += 1

    def file(self, conversation: Conversation, kept: Writer | None, rejects: Writer | None) -> None:
        """Count a conversation, and put it where it belongs."""
        if writer := rejects if conversation.rejected else kept:
            writer.add(conversation)
        elif not conversation.rejected:
            self.conversations.append(conversation)
        self.count(conversation)

    def losses(self, with_reasons: bool = False) -> str:
        # Copied first, since a progress display reads this from another thread.
        ranked = Counter(dict(self.rejected)).most_common()
        if with_reasons:
            return "; ".join(f"{name} {count:,} (such as: {self.first_reasons[name]})" for name, count in ranked)
        return ", ".join(f"{name} {count:,}" for name, count in ranked)
