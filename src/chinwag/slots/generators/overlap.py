"""BLEU and NIST as the E2E challenge computes them: whole corpus, no case, mteval-v13a's tokens."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from sacrebleu.metrics.bleu import BLEU

from chinwag.text import ngrams

_NIST_ORDER = 5
# An output of two thirds of the references' length loses half its score.
_NIST_BREVITY = math.log(0.5) / math.log(2 / 3) ** 2
_BLEU = BLEU(lowercase=True, smooth_method="none", force=True)


def _words(text: str) -> list[str]:
    return str(_BLEU.tokenizer(text.lower())).split()


def bleu(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    return float(_BLEU.corpus_score(outputs, list(zip_longest(*references))).score)


def nist(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """Doddington (2002): each matched n-gram counts by how much its last word tells."""
    said = [_words(text) for text in outputs]
    wanted = [[_words(text) for text in texts] for texts in references]
    reference_words = sum(len(words) for texts in wanted for words in texts)
    frequency = Counter({"": reference_words})
    total = 0.0
    for size in range(1, _NIST_ORDER + 1):
        matched: Counter[str] = Counter()
        for words, texts in zip(said, wanted, strict=True):
            grams = [ngrams(text, size) for text in texts]
            frequency.update(gram for text in grams for gram in text)
            for gram, count in Counter(ngrams(words, size)).items():
                matched[gram] += min(count, max(text.count(gram) for text in grams))
        information = sum(
            count * math.log2(frequency[gram.rpartition(" ")[0]] / frequency[gram])
            for gram, count in (+matched).items()
        )
        total += information / max(1, sum(max(0, len(words) - size + 1) for words in said))
    if not total:
        return 0.0
    # mteval's own rule: the mean over all references, not the sum of each meaning's mean.
    expected_length = reference_words / sum(map(len, wanted)) * len(said)
    return total * math.exp(_NIST_BREVITY * math.log(min(1, sum(map(len, said)) / expected_length)) ** 2)
