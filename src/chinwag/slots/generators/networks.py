"""The attention Seq2Seq, the SC-LSTM and TGen's reranker. Meanings and texts are rows of numbers, padded with 0."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from chinwag.slots.generators.lexicon import END

State = tuple[Tensor, ...]
"""What a decoder carries from word to word. Each tensor has one row for each text."""

_EMBEDDING = 64


def as_set(meanings: Tensor, features: int) -> Tensor:
    """A 1 for each feature that a meaning has."""
    return torch.zeros(len(meanings), features + 1, device=meanings.device).scatter(1, meanings, 1.0)[:, 1:]


class Decoder(nn.Module, ABC):
    def __init__(self, words: int, dropout: float) -> None:
        super().__init__()
        self.embed_word = nn.Embedding(words, _EMBEDDING)
        self.choose_word = nn.Linear(_EMBEDDING, words)
        self.dropout = nn.Dropout(dropout)
        nn.init.normal_(self.embed_word.weight, std=0.3)

    @abstractmethod
    def start(self, meanings: Tensor) -> State: ...

    @abstractmethod
    def advance(self, state: State, words: Tensor) -> tuple[Tensor, State]:
        """Read some words. Gives the input of `choose_word` after each, and the state after the last."""

    def penalty(self, state: State, real: Tensor) -> Tensor | float:
        return 0.0

    def loss(self, meanings: Tensor, texts: Tensor) -> Tensor:
        previous = functional.pad(texts[:, :-1], (1, 0), value=END)
        real = functional.pad(texts[:, :-1] != END, (1, 0), value=True)
        outputs, state = self.advance(self.start(meanings), previous)
        surprise = functional.cross_entropy(self.choose_word(self.dropout(outputs[real])), texts[real], reduction="sum")
        # By text, not by word: a batch holds texts of one length, and a mean would favour the short ones.
        return (surprise + self.penalty(state, real)) / len(texts)


class Seq2Seq(Decoder):
    """Attention follows the decoder's LSTM and does not feed it, so a whole text is one fused call."""

    def __init__(self, features: int, words: int, dropout: float = 0.0, size: int = 128) -> None:
        super().__init__(words, dropout)
        self.embed_feature = nn.Embedding(features + 1, _EMBEDDING, padding_idx=0)
        self.encoder = nn.LSTM(_EMBEDDING, _EMBEDDING, batch_first=True)
        self.bridge = nn.Linear(_EMBEDDING, 2 * size + _EMBEDDING)
        self.decoder = nn.LSTM(_EMBEDDING, size, batch_first=True)
        self.query = nn.Linear(size, 2 * _EMBEDDING)
        self.mix = nn.Linear(_EMBEDDING, _EMBEDDING, bias=False)
        self.embed_feature.weight.data *= 0.3

    def start(self, meanings: Tensor) -> State:
        embedded = self.embed_feature(meanings)
        absent = (meanings == 0)[:, None]
        memory = (embedded + self.encoder(embedded)[0]).masked_fill(absent.mT, 0)
        size = self.decoder.hidden_size
        hidden, cell, summary = self.bridge(memory.sum(1) / 3).split([size, size, _EMBEDDING], dim=1)
        return hidden.tanh(), cell, summary[:, None], memory, absent

    def advance(self, state: State, words: Tensor) -> tuple[Tensor, State]:
        hidden, cell, summary, memory, absent = state
        inputs = self.dropout(self.embed_word(words)) + summary
        outputs, (hidden, cell) = self.decoder(inputs, (hidden[None].contiguous(), cell[None].contiguous()))
        query, direct = self.query(outputs).chunk(2, dim=2)
        # Slots are the rows here: a softmax over so short a last dimension is several times slower.
        attention = (memory @ query.mT / _EMBEDDING**0.5).masked_fill(absent.mT, -torch.inf).softmax(1)
        mixed = direct + attention.mT @ self.mix(memory)
        return mixed.tanh(), (hidden[0], cell[0], summary, memory, absent)


class SCLSTM(Decoder):
    """Wen et al. (2015): a reading gate uses up the meaning's vector as the text is written."""

    def __init__(self, features: int, words: int, dropout: float = 0.0, size: int = 80) -> None:
        super().__init__(words, dropout)
        self.widths = [features, 3 * size, size]
        self.from_word = nn.Linear(_EMBEDDING, sum(self.widths))
        self.from_hidden = nn.Linear(size, sum(self.widths), bias=False)
        self.from_meaning = nn.Linear(features, size, bias=False)
        self.project = nn.Linear(size, _EMBEDDING)
        # The reading gate starts open, or the meaning would be gone within three words.
        self.from_word.bias.data[:features] = 3.0

    def start(self, meanings: Tensor) -> State:
        unsaid = as_set(meanings, self.widths[0])
        hidden = unsaid.new_zeros(len(meanings), self.widths[2])
        return hidden, hidden, unsaid[:, None]

    def advance(self, state: State, words: Tensor) -> tuple[Tensor, State]:
        hidden, cell, history = state
        outputs, unsaid = [], [history[:, -1]]
        for word in self.from_word(self.dropout(self.embed_word(words.T))):
            reading, gates, content = (word + self.from_hidden(hidden)).split(self.widths, dim=1)
            admit, keep, emit = gates.sigmoid().chunk(3, dim=1)
            unsaid.append(unsaid[-1] * reading.sigmoid())
            cell = keep * cell + admit * content.tanh() + self.from_meaning(unsaid[-1]).tanh()
            hidden = emit * cell.tanh()
            outputs.append(hidden)
        return self.project(torch.stack(outputs, 1)), (hidden, cell, torch.stack(unsaid, 1))

    def penalty(self, state: State, real: Tensor) -> Tensor:
        """For what is left unsaid at the end, and for using up several slots on one word."""
        history = state[2]
        left = history[torch.arange(len(real)), real.sum(1)].norm(dim=1)
        penalty: Tensor = left.sum() + (1e-4 * 100 ** history.diff(dim=1).norm(dim=2))[real].sum()
        return penalty


class Reranker(nn.Module):
    """Reads a text and says, for each feature, whether the text has it."""

    def __init__(self, features: int, words: int, dropout: float = 0.0, size: int = 48) -> None:
        super().__init__()
        self.embed_word = nn.Embedding(words, 32)
        self.dropout = nn.Dropout(dropout)
        self.reader = nn.LSTM(32, size, batch_first=True, bidirectional=True)
        self.detect = nn.Linear(2 * size, features)
        nn.init.constant_(self.detect.bias, -2.0)

    def forward(self, texts: Tensor) -> Tensor:
        # The strongest evidence at any word, so that a long text is read as well as a short one.
        evidence: Tensor = self.detect(self.reader(self.dropout(self.embed_word(texts)))[0])
        return evidence.max(1).values

    def loss(self, meanings: Tensor, texts: Tensor) -> Tensor:
        wanted = as_set(meanings, self.detect.out_features)
        return functional.binary_cross_entropy_with_logits(self(texts), wanted, reduction="sum") / len(texts)
