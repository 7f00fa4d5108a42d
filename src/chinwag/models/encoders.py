"""Classifiers and embedders for short texts."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from chinwag.errors import InputError, require_extra
from chinwag.models.devices import choose_device
from chinwag.models.network import Head, Vectors, prepare
from chinwag.models.store import locate
from chinwag.text import passages

Text = str | tuple[str, str]

_TOKENS_A_BATCH = {"cpu": 384, "mps": 4096, "cuda": 16384}
_REMEMBERED = 50_000


class Encoder:
    """Runs texts of like length together, and a repeated text once."""

    def __init__(self, name: str, head: Head, device: str) -> None:
        require_extra("local", f"The model {name}")
        from tokenizers import Tokenizer

        self.name = name
        checkpoint = locate(name)
        device = choose_device(device)
        try:
            self._network, folder = prepare(checkpoint, head, device)
            self.config: dict[str, Any] = msgspec.json.decode((checkpoint.folder / "config.json").read_bytes())
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"Could not load {name}: {error}") from error
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        # A user's "</s>" or "[SEP]" is text.
        self._tokenizer.encode_special_tokens = True
        # Callers pass short passages. Only a run of symbols that take several tokens each can reach this.
        self._tokenizer.enable_truncation(min(512, self.config.get("max_position_embeddings", 512)))
        self._batch_tokens = _TOKENS_A_BATCH[device]
        self._known: dict[Text, Vectors] = {}

    @property
    def labels(self) -> list[str]:
        names = self.config.get("id2label") or {"0": "label_0", "1": "label_1"}
        return [names[key].lower() for key in sorted(names, key=int)]

    def __call__(self, texts: Sequence[Text]) -> Vectors:
        if not texts:
            return np.empty((0, self([""]).shape[1]), np.float32)
        fresh = [text for text in dict.fromkeys(texts) if text not in self._known]
        queue = sorted(zip(self._tokenizer.encode_batch_fast(fresh), fresh, strict=True), key=lambda pair: len(pair[0]))
        while queue:
            width = max(1, len(queue[-1][0]))
            batch = [queue.pop() for _ in range(min(len(queue), max(1, self._batch_tokens // width)))]
            ids, mask, segments = np.zeros((3, len(batch), width), np.int64)
            ids[:] = self.config.get("pad_token_id") or 0
            for row, (encoding, _) in enumerate(batch):
                length = len(encoding)
                ids[row, :length], segments[row, :length], mask[row, : max(1, length)] = (
                    encoding.ids,
                    encoding.type_ids,
                    1,
                )
            self._known.update(zip((text for _, text in batch), self._network(ids, mask, segments), strict=True))
        vectors = np.array([self._known[text] for text in texts])
        for old in list(islice(self._known, max(0, len(self._known) - _REMEMBERED))):
            del self._known[old]
        return vectors


encoder = lru_cache(8)(Encoder)


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


def softmax(logits: Vectors) -> Vectors:
    scaled = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(scaled / scaled.sum(axis=-1, keepdims=True), np.float32)


def sigmoid(logits: Vectors) -> Vectors:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def embed(model: Encoder, texts: Sequence[str]) -> Vectors:
    """A unit vector for each text. A long one is the mean of its passages, so all of it counts."""
    pieces = [passages(text) or [""] for text in texts]
    vectors = unit(model([piece for some in pieces for piece in some]))
    if len(vectors) == len(texts):
        return vectors
    weights = np.array([len(piece) + 1 for some in pieces for piece in some], np.float32)
    return unit(np.add.reduceat(vectors * weights[:, None], np.cumsum([0, *map(len, pieces[:-1])])))


def inference(model: Encoder, pairs: Sequence[tuple[str, str]], label: str) -> Vectors:
    """The probability of `contradiction` or `entailment` for each premise and hypothesis."""
    if label not in model.labels:
        raise InputError(f"{model.name} is not an NLI model: its labels are {', '.join(model.labels)}.")
    return softmax(model(pairs))[:, model.labels.index(label)]


def entailment_odds(model: Encoder, pairs: Sequence[tuple[str, str]]) -> Vectors:
    """Entailment's share of the two. The model calls most loose pairs neutral, so only this tells."""
    yes, no = (inference(model, pairs, label) for label in ("entailment", "contradiction"))
    return np.asarray(yes / (yes + no))
