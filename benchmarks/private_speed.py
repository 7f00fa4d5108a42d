"""DP-SGD steps on TOPv2, beside Opacus in each of its tunings: python -m benchmarks.private_speed"""

import argparse
import random
import statistics
import time
import warnings
from functools import partial

import torch
from opacus import GradSampleModule
from opacus.grad_sample import GradSampleModuleFastGradientClipping
from opacus.optimizers import DPOptimizer, DPOptimizerFastGradientClipping
from peft import LoraConfig, get_peft_model
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from benchmarks.corpora import FOLDER
from chinwag.models.adapters import SCALE, load_frozen
from chinwag.models.devices import choose_device
from chinwag.models.store import locate
from chinwag.private import mechanism
from chinwag.private.accounting import Noise
from chinwag.private.defaults import DEFAULT_MODEL
from chinwag.private.intake import read_openly
from chinwag.private.network import RANK, Network, use_quick_kernels
from chinwag.private.recipe import Settings, noise_for

BATCH = 256


def chinwag_stepper(network, words):
    """One trainer for all the steps, as in a run."""
    units = []
    trainer = mechanism.trainer(units, network, "utterances", Settings(3), Noise(1, 100, 1.0, {}, 0), words, BATCH)

    def step(records):
        units[:] = [[record] for record in records]
        trainer.step(50, 100)

    return step


def peft_body(network, adapter_dtype):
    """The same model, kernels and trainable weights, in the layers that Opacus can hook."""
    adapters = LoraConfig(r=RANK, lora_alpha=SCALE * RANK, target_modules="all-linear", fan_in_fan_out=True)
    body = get_peft_model(load_frozen(locate(DEFAULT_MODEL), network.device), adapters).get_base_model()
    use_quick_kernels(body.base_model)
    for weight in body.parameters():
        if weight.requires_grad:
            weight.data = weight.data.to(adapter_dtype)
    return body.base_model


def opacus_step(network, body, records, mode, size, by_length=True):
    """It is spared Chinwag's head, secure noise, and logits for the padding."""
    device = network.device
    wrap, optimise = {
        "hooks": (GradSampleModule, DPOptimizer),
        "ghost": (GradSampleModuleFastGradientClipping, DPOptimizerFastGradientClipping),
    }[mode]
    module = wrap(body.train(), loss_reduction="sum", strict=False)
    for layer in body.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0
    adam = torch.optim.Adam([weight for weight in body.parameters() if weight.requires_grad], 1e-3, fused=True)
    optimiser = optimise(adam, noise_multiplier=1, max_grad_norm=1, expected_batch_size=BATCH, loss_reduction="sum")
    texts = [[network.start_token, *it, network.start_token] for it in network.tokens([f" {r.text}" for r in records])]
    texts = sorted(texts, key=len) if by_length else texts
    for start in range(0, len(texts), size):
        tokens = pad_sequence([torch.tensor(it) for it in texts[start : start + size]], True, -1).to(device)
        states = module(input_ids=tokens[:, :-1].clamp(min=0), use_cache=False).last_hidden_state
        scored = tokens[:, 1:] >= 0
        each = cross_entropy((states[scored] @ network.vocabulary.T).float(), tokens[:, 1:][scored], reduction="none")
        losses = torch.zeros(len(tokens), device=device).index_add(0, scored.nonzero()[:, 0], each)
        losses.sum().backward(retain_graph=mode == "ghost")
        if mode == "ghost":
            optimiser.zero_grad()
            clipped = (module.get_clipping_coef() * losses).sum()
            module.disable_hooks()
            clipped.backward()
            module.enable_hooks()
        optimiser.signal_skip_step(start + size < len(texts))
        optimiser.step()
        optimiser.zero_grad()
    module.to_standard_module().eval()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    warnings.simplefilter("ignore")
    records = read_openly(sorted(FOLDER.glob("topv2/*_eval.tsv*")))
    ours = Network(locate(DEFAULT_MODEL), choose_device("auto"))
    noise = noise_for(Settings(3), len(records), ours.device)
    words = mechanism.count_words([[it] for it in records], ours, "utterances", Settings(3), noise)
    steps = {"Chinwag": chinwag_stepper(ours, words)}
    for dtype in dict.fromkeys((torch.float32, ours.vocabulary.dtype)):
        theirs = partial(opacus_step, ours, peft_body(ours, dtype))
        tunings = [("hooks", 16, True), ("hooks", 32, True), ("hooks", 64, True), ("ghost", 32, True)]
        for mode, size, by_length in [*tunings, ("hooks", 32, False)]:
            name = f"Opacus, {dtype} adapters, {mode}, {size} at a time, {'sorted' if by_length else 'unsorted'}"
            steps[name] = partial(theirs, mode=mode, size=size, by_length=by_length)
    rates = {name: [] for name in steps}
    for step in steps.values():
        step(records[:BATCH])
    for number in range(rounds):
        batch = random.Random(number).sample(records, BATCH)
        for name, step in steps.items():
            # The first round finds Opacus's best tuning.
            if not number or name in ("Chinwag", max(list(rates)[1:], key=lambda it: rates[it][0])):
                start = time.perf_counter()
                step(batch)
                rates[name].append(BATCH / (time.perf_counter() - start))
    for name, measured in rates.items():
        print(f"{name}: {statistics.median(measured):.1f} examples/s", [round(it, 1) for it in measured])


if __name__ == "__main__":
    main()
