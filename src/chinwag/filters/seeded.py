"""Rules that compare a conversation with what was asked for."""

from collections.abc import Iterable

from chinwag.errors import InputError
from chinwag.filters.sample import Finding, Sample, quoted
from chinwag.languages import language_code, language_name, other_language
from chinwag.records import Conversation
from chinwag.text import ngrams

_COPIED_WORDS = 9


def wrong_language(sample: Sample, default: str | None) -> Finding | None:
    wanted = sample.conversation.seed.get("language") or default
    try:
        if isinstance(wanted, str) and (found := other_language(sample.text, language_code(wanted))):
            return sample.finding(f"written in {found}, not {language_name(wanted)}")
    except InputError:
        return sample.finding(f"the seed asks for an unknown language, {quoted(str(wanted))}")
    return None


class ExampleCopies:
    """Rejects a turn that shares a run of nine words with one of the prompt's examples."""

    def __init__(self, examples: Iterable[Conversation]) -> None:
        self._phrases: set[str] = set()
        self._runs: set[str] = set()
        for example in map(Sample, examples):
            self._phrases.update(example.all_phrases)
            self._runs.update(*(ngrams(words, _COPIED_WORDS * example.span) for words in example.words))

    def __call__(self, sample: Sample) -> Finding | None:
        for index, (words, phrases) in enumerate(zip(sample.words, sample.phrases, strict=True)):
            may_copy = len(self._phrases.intersection(phrases)) >= _COPIED_WORDS - 2
            if may_copy and not self._runs.isdisjoint(ngrams(words, _COPIED_WORDS * sample.span)):
                return sample.finding(f"copies an example: {quoted(sample.turns[index].text)}", index)
        return None
