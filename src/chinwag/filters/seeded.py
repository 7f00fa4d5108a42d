"""Rules that compare a conversation with what was asked for."""

from collections.abc import Iterable

from chinwag.filters.sample import Finding, Sample, quoted
from chinwag.languages import language_code, language_name, other_language
from chinwag.records import Conversation
from chinwag.text import ngrams

_COPIED_WORDS = 9


def wrong_language(sample: Sample, default: str | None) -> Finding | None:
    wanted = sample.conversation.seed.get("language") or default
    if isinstance(wanted, str) and (found := other_language(sample.text, language_code(wanted))):
        return sample.finding(f"written in {found}, not {language_name(wanted)}")
    return None


class ExampleCopies:
    """Rejects a turn that shares a run of nine words with one of the prompt's examples."""

    def __init__(self, examples: Iterable[Conversation]) -> None:
        self._runs = {run for example in map(Sample, examples) for runs in _runs_by_turn(example) for run in runs}

    def __call__(self, sample: Sample) -> Finding | None:
        for index, runs in enumerate(_runs_by_turn(sample) if self._runs else ()):
            if not self._runs.isdisjoint(runs):
                return sample.finding(f"copies an example: {quoted(sample.turns[index].text)}", index)
        return None


def _runs_by_turn(sample: Sample) -> list[list[str]]:
    size = _COPIED_WORDS * sample.span
    return [ngrams(words, size) if len(words) >= size else [] for words in sample.words]
