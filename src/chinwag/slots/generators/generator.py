"""A trained generator, and its folder."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from chinwag.errors import InputError
from chinwag.formats.versioned import read_versioned
from chinwag.slots.generators.fitting import BATCH, fit
from chinwag.slots.generators.lexicon import Facts, Lexicon, Planner, delexicalise
from chinwag.slots.generators.networks import SCLSTM, Decoder, Reranker, Seq2Seq

FORMAT = 1
DESCRIPTION, WEIGHTS = "generator.json", "weights.safetensors"

_TEXTS_TO_SEE = 240_000
_FEWEST_STEPS = 300


class Description(msgspec.Struct):
    format: int
    system: str
    epochs: int
    lexicon: Lexicon


def default_epochs(texts: int) -> int:
    return max(min(30, round(_TEXTS_TO_SEE / texts)), math.ceil(_FEWEST_STEPS / math.ceil(texts / BATCH)))


class Generator(nn.Module):
    def __init__(self, description: Description) -> None:
        super().__init__()
        self.description = description
        self.lexicon = description.lexicon
        # A corpus that is read many times is small enough to be learned by heart.
        dropout = 0.25 if description.epochs > 10 else 0.0
        shape = len(self.lexicon.features), len(self.lexicon.words), dropout
        self.decoder: Decoder = SCLSTM(*shape) if description.system == "sclstm" else Seq2Seq(*shape)
        self.reranker = Reranker(*shape) if description.system == "tgen" else None

    @classmethod
    def learn(
        cls, examples: Sequence[tuple[Facts, str]], system: str, epochs: int | None, copy: Collection[str], seed: int
    ) -> Generator:
        planner = Planner.learn(examples, copy)
        plans = [planner.plan(facts) for facts, _ in examples]
        tokens = [delexicalise(text, plan) for (_, text), plan in zip(examples, plans, strict=True)]
        lexicon = Lexicon.learn(planner, plans, tokens)
        meanings, texts = list(map(lexicon.number_plan, plans)), list(map(lexicon.number_text, tokens))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            generator = cls(Description(FORMAT, system, epochs or default_epochs(len(texts)), lexicon))
            fit(generator.decoder, meanings, texts, generator.description.epochs)
            if generator.reranker:
                fit(generator.reranker, meanings, texts, generator.description.epochs)
        return generator

    def save(self, folder: Path) -> None:
        # The library's own writer hides a full disk in an error of its own.
        (folder / WEIGHTS).write_bytes(save(self.state_dict()))
        (folder / DESCRIPTION).write_bytes(msgspec.json.format(msgspec.json.encode(self.description)))

    @classmethod
    def load(cls, folder: Path) -> Generator:
        description = read_versioned(folder / DESCRIPTION, Description, FORMAT, "a folder from `slots train`")
        try:
            generator = cls(description)
            generator.load_state_dict(load_file(folder / WEIGHTS))
        except (SafetensorError, OSError, RuntimeError) as error:
            raise InputError(f"{folder} is damaged: {error}") from error
        return generator.eval()
