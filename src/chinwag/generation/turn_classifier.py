"""A classifier of one label of a turn: logistic regression on embeddings of the turn and the one before."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from chinwag.errors import InputError
from chinwag.models.encoders import embed
from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf
from chinwag.records import Conversation
from chinwag.text import plainly_spaced

Place = tuple[Conversation, int]

# Labels that mean "nothing here". Where one exists it is most of the data, and finding it earns no credit.
_NO_LABEL = ("neutral", "none", "no emotion")
_CONTEXT_WEIGHT, _MARK_WEIGHT = 0.6, 0.3
_PENALTY = 0.5


def labelled_turns(conversations: Sequence[Conversation], label: str, generated_only: bool = False) -> list[Place]:
    return [
        (conversation, position)
        for conversation in conversations
        for position, turn in enumerate(conversation.turns)
        if label in turn.labels and (turn.extra.get("generated") or not generated_only)
    ]


class TurnClassifier:
    def __init__(
        self, shelf: Shelf, label: str, real: Sequence[Conversation], augmented: Sequence[Conversation] = ()
    ) -> None:
        self.label = label
        self._shelf = shelf
        known, new = labelled_turns(real, label), labelled_turns(augmented, label, generated_only=True)
        answers = self._answers(known + new)
        classes, counts = np.unique(answers, return_counts=True)
        if len(classes) < 2:
            raise InputError(f"A classifier needs turns with at least two values of '{label}'.")
        self._blank = next((name for name in _NO_LABEL if name in classes), None)
        # However many rounds there have been, the generated turns together count no more than the real ones.
        weights = np.array([1.0] * len(known) + [min(1, len(known) / max(1, len(new)))] * len(new))
        if self._blank:
            weights *= np.sqrt(counts.max() / counts)[np.searchsorted(classes, answers)]
        self._model = LogisticRegression(alpha=_PENALTY, max_iter=300, tol=1e-3)
        self._model.fit(self._features(known + new), answers, weights)

    def predict(self, turns: Sequence[Place]) -> tuple[list[str], Vectors]:
        """The likeliest label of each turn, and the entropy of its chances."""
        chances = self._model.predict_proba(self._features(turns))
        return self._model.classes_[chances.argmax(1)].tolist(), -(chances * np.log(chances + 1e-12)).sum(1)

    def score(self, conversations: Sequence[Conversation]) -> float:
        """Micro-F1 without the neutral label, which is accuracy where there is none."""
        if not (turns := labelled_turns(conversations, self.label)):
            raise InputError(f"No validation turn has the label '{self.label}'.")
        guesses, answers = np.array(self.predict(turns)[0]), np.array(self._answers(turns))
        right = np.sum((guesses == answers) & (answers != self._blank))
        return float(2 * right / max(1, np.sum(guesses != self._blank) + np.sum(answers != self._blank)))

    def _answers(self, turns: Sequence[Place]) -> list[str]:
        return [str(conversation.turns[position].labels[self.label]) for conversation, position in turns]

    def _features(self, turns: Sequence[Place]) -> Vectors:
        own, before = (
            [plainly_spaced(each.turns[position - back].text) if position >= back else "" for each, position in turns]
            for back in (0, 1)
        )
        # An embedding all but ignores punctuation, which is much of an act or a mood.
        marks = [
            [text.endswith("?"), "?" in text, "!" in text, last.endswith("?")]
            for text, last in zip(own, before, strict=True)
        ]
        vectors = embed(self._shelf["embedder"], own + before)
        parts = [vectors[: len(own)], _CONTEXT_WEIGHT * vectors[len(own) :], _MARK_WEIGHT * np.array(marks)]
        return np.hstack(parts, dtype=np.float32)
