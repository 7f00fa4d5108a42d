"""Checks and times the CUDA paths on randomly initialised models, for a machine that has no weights.

Takes two folders that hold a configuration and a tokeniser: a chat model's and an NLI model's.
"""

import asyncio
import re
import sys
import tempfile
import time

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

from chinwag.models.embedded.model import EmbeddedModel
from chinwag.models.encoders import Encoder
from chinwag.models.request import Message, Request, Sampling
from chinwag.models.settings import ModelSettings

PATTERN = r"Alice: [a-z ]{60,80}\.(\nBob: [a-z ]{60,80}\.\nAlice: [a-z ]{60,80}\.){4}"
PROMPT = "Write a conversation about the weather on the coast. " * 45


def initialised(kind, source, folder):
    with torch.device("cuda"):
        model = kind.from_config(AutoConfig.from_pretrained(source)).eval()
    tokenizer = AutoTokenizer.from_pretrained(source)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


async def decode(folder):
    model = EmbeddedModel(ModelSettings(model=folder, device="cuda"))
    window = (await model.open()).window
    for count in (2, window):
        started = time.perf_counter()
        requests = [
            Request([Message("user", PROMPT + "x" * draw)], Sampling(900), draw, PATTERN) for draw in range(count)
        ]
        replies = await asyncio.gather(*map(model.complete, requests))
    rate = sum(reply.new_tokens for reply in replies) / (time.perf_counter() - started)
    held = sum(reply.finish == "complete" and bool(re.fullmatch(PATTERN, reply.text)) for reply in replies)
    print(f"{torch.cuda.get_device_name()}: {rate:,.0f} new tokens/s; {held} of {window} replies match the pattern")


with tempfile.TemporaryDirectory() as chat, tempfile.TemporaryDirectory() as nli:
    initialised(AutoModelForCausalLM, sys.argv[1], chat)
    asyncio.run(decode(chat))
    exact, tokenizer = initialised(AutoModelForSequenceClassification, sys.argv[2], nli)
    pairs = [(f"I have {n} dogs" + " at home" * (n % 5), "I do not have any pets.") for n in range(5000)]
    encoder = Encoder(nli, "labels", "cuda")
    expected = torch.cat([exact(**tokenizer(*pair, return_tensors="pt").to("cuda")).logits for pair in pairs[:9]])
    error = np.abs(encoder(pairs[:9]) - expected.detach().cpu().numpy()).max()
    started = time.perf_counter()
    encoder(pairs)
    print(
        f"NLI: {len(pairs) / (time.perf_counter() - started):,.0f} pairs/s; largest difference in a logit {error:.1e}"
    )
