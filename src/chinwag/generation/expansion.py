"""Persona expansion (Jandaghi et al., 2023): cluster attributes, find the questions they answer, and answer more."""

from dataclasses import dataclass

import numpy as np

from chinwag.generation.attempt import Attempt, survivors
from chinwag.generation.checks import vectors
from chinwag.generation.materials import built_in
from chinwag.generation.script import turn_pattern
from chinwag.models.network import Vectors
from chinwag.text import sentences, word_count

_SAME_INTEREST, SAME_ATTRIBUTE = 0.33, 0.9
_QUESTIONS_INDUCED, _QUESTIONS_ADDED, _ANSWERS = 10, 6, 2
_LONGEST_ATTRIBUTE = 120


@dataclass
class Attributes:
    sentences: list[str]
    vectors: Vectors
    clusters: list[int]

    def cluster(self, number: int) -> list[str]:
        return [sentence for sentence, own in zip(self.sentences, self.clusters, strict=True) if own == number]


def clustered(attempt: Attempt, texts: list[str]) -> Attributes:
    """Each joins the cluster whose members it is most like on average, or starts one."""
    texts = list(dict.fromkeys(texts))
    points = vectors(attempt, texts)
    sums, sizes = np.zeros_like(points), np.zeros(len(points))
    clusters: list[int] = []
    used = 0
    for point in points:
        likeness = sums[:used] @ point / sizes[:used]
        cluster = int(likeness.argmax()) if used and likeness.max() >= _SAME_INTEREST else used
        sums[cluster] += point
        sizes[cluster] += 1
        used = max(used, cluster + 1)
        clusters.append(cluster)
    return Attributes(texts, points, clusters)


async def expanded(attempt: Attempt, known: Attributes) -> Attributes:
    random = attempt.random
    numbers = sorted(set(known.clusters))
    groups = [known.cluster(number)[:3] for number in random.sample(numbers, min(len(numbers), _QUESTIONS_INDUCED))]
    questions, _ = await survivors(_one_sentence(attempt, "question_of", attributes=group) for group in groups)
    shown = [random.sample(questions, min(5, len(questions))) for _ in range(_QUESTIONS_ADDED)]
    more, _ = await survivors(_one_sentence(attempt, "another_question", questions=some) for some in shown)
    asked = [question for question in dict.fromkeys(questions + more) if question.endswith("?")] * _ANSWERS
    answers, _ = await survivors(_one_sentence(attempt, "answer", question=question) for question in asked)
    fresh = [text for text in dict.fromkeys(answers) if 0 < len(text) <= _LONGEST_ATTRIBUTE and not text.endswith("?")]
    kept, points = list(known.sentences), known.vectors
    for text, point in zip(fresh, vectors(attempt, fresh), strict=True):
        if (points @ point).max() <= SAME_ATTRIBUTE:
            kept.append(text)
            points = np.vstack([points, point])
    return clustered(attempt, kept)


async def _one_sentence(attempt: Attempt, prompt: str, **values: object) -> str:
    messages = attempt.few_shot(prompt, built_in("critic")[prompt], "reply", **values)
    reply = await attempt.ask_for_words(messages, turn_pattern("", 1), 40, ["Question", "Answer"])
    # Not the "Sure!" that it may start with.
    return next((sentence for sentence in sentences(reply, len(reply)) if word_count(sentence) > 2), "")
