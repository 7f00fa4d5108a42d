"""The report: one HTML file that needs nothing else."""

import gzip
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import IO, Any

import msgspec

from chinwag.pages.templates import asset, write_page
from chinwag.records import Conversation

# The page shows the first block at once and unpacks the others as it goes.
_BLOCK = 2000
_BARS = 16


class Archive:
    """The conversations, packed for the page's browser. As base64 they cannot be taken for markup."""

    def __init__(self) -> None:
        self._packed: list[str] = []
        self._rows: list[Any] = []

    def add(self, conversation: Conversation) -> None:
        turns = [(turn.speaker, turn.text or _calls(turn.extra)) for turn in conversation.turns]
        verdict = conversation.rejected and conversation.rejected.to_dict()
        self._rows.append((str(conversation.id), turns, conversation.seed, verdict))
        if len(self._rows) == _BLOCK:
            self._pack()

    def _pack(self) -> None:
        self._packed.append(b64encode(gzip.compress(msgspec.json.encode(self._rows), 4, mtime=0)).decode())
        self._rows = []

    def blocks(self) -> list[str]:
        if self._rows:
            self._pack()
        return self._packed


def _calls(extra: Mapping[str, Any]) -> str:
    return msgspec.json.encode(extra["tool_calls"]).decode() if extra.get("tool_calls") else ""


@dataclass
class Bar:
    label: str
    shares: list[float]
    """One for each corpus."""


def histogram(*corpora: Counter[int]) -> list[Bar]:
    """Even bins that hold 98% of each corpus. The last takes the rest."""
    low = min((min(counts) for counts in corpora if counts), default=0)
    high = max((_quantile(counts, 0.98) for counts in corpora if counts), default=0)
    width = (high - low) // _BARS + 1
    starts = range(low, high + 1, width)
    bars = [Bar(str(start) if width == 1 else f"{start}–{start + width - 1}", [0.0] * len(corpora)) for start in starts]
    for place, counts in enumerate(corpora):
        total = counts.total()
        for value, count in counts.items():
            bars[min((value - low) // width, len(bars) - 1)].shares[place] += count / total
            if value >= starts[-1] + width:
                bars[-1].label = f"{starts[-1]}+"
    return bars


def _quantile(counts: Counter[int], share: float) -> int:
    left = share * counts.total()
    for value in sorted(counts):
        if (left := left - counts[value]) <= 0:
            break
    return value


def write_report(file: IO[bytes], **content: Any) -> None:
    script = asset("report.js")
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    write_page(file, "report.html.jinja", **content, script=script, style=asset("report.css"), script_hash=script_hash)
