"""Made-up logs, and a language model small enough to train in a test."""

import random
import secrets
import ssl
import string
from pathlib import Path

import pytest

_TEMPLATES = {
    "SET_TIMER": ["start a timer for [SL:LENGTH {number} minutes ]", "count down [SL:LENGTH {number} seconds ]"],
    "PLAY_MUSIC": ["play some [SL:GENRE {genre} ]", "put on [SL:GENRE {genre} ] in the [SL:ROOM {room} ]"],
    "HOP": ["hop up and down [SL:TIMES {number} times ]", "jump around the [SL:ROOM {room} ]"],
}
_VALUES = {
    "number": ["2", "5", "10", "20", "45"],
    "genre": ["jazz", "folk", "opera", "blues", "techno"],
    "room": ["kitchen", "garage", "hall", "attic"],
}


def utterances(count, intents=tuple(_TEMPLATES), seed=0):
    dice, rows = random.Random(seed), []
    for _ in range(count):
        intent = dice.choice(intents)
        body = dice.choice(_TEMPLATES[intent]).format(**{name: dice.choice(it) for name, it in _VALUES.items()})
        rows.append((" ".join(word for word in body.split() if word[0] not in "[]"), f"[IN:{intent} {body} ]"))
    return rows


def write_table(path, rows, header=("utterance", "semantic_parse")):
    Path(path).write_text("".join("\t".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path


def replay_noise(monkeypatch, seed=0):
    """For a test of what a model learns, whose chance of failing by luck cannot be worked out.

    The product takes no seed, so this replaces the system's generators under it.
    """
    import torch

    dice = random.Random(seed)
    monkeypatch.setattr(ssl, "RAND_bytes", dice.randbytes)
    monkeypatch.setattr(secrets, "choice", dice.choice)
    for module in (random, secrets):
        monkeypatch.setattr(module, "SystemRandom", lambda: dice)
    torch.manual_seed(seed)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("tiny")
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    texts = [f" {text}" for text, _ in utterances(200)]
    # With all 256 bytes, nearly every text of an untrained model would be broken UTF-8, and unusable.
    alphabet = list(string.ascii_letters + string.digits + ".,?!~:[]_")
    trainer = trainers.BpeTrainer(special_tokens=["<end>"], initial_alphabet=alphabet, show_progress=False)
    pieces.train_from_iterator(texts, trainer)
    pieces.save(str(folder / "tokenizer.json"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), eos_token="<end>")
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer), "n_embd": 32, "n_layer": 2, "n_head": 2, "initializer_range": 0.1}
    GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)).save_pretrained(folder)
    return str(folder)
