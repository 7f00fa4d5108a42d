"""One-run auditing (Steinke, Nasr and Jagielski, 2023). It can refute a guarantee, and never prove one."""

import logging
import math
import random
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import bisect
from scipy.special import expit
from scipy.stats import binom

from chinwag.errors import InputError
from chinwag.models.devices import choose_device
from chinwag.models.store import locate
from chinwag.private import mechanism
from chinwag.private.clipping import TOKENS_A_PACK
from chinwag.private.defaults import DEFAULT_DELTA, DEFAULT_MODEL
from chinwag.private.losses import draw_rivals, record_losses
from chinwag.private.network import Network
from chinwag.private.noise import Floats
from chinwag.private.packing import packs
from chinwag.private.recipe import LONGEST, Settings, noise_for
from chinwag.private.scripts import script_of
from chinwag.private.trees import Labelled

log = logging.getLogger(__name__)

_WORDS, _STEPS, _RATE = 5, 24, 0.5
_DOUBT = 0.05


@dataclass
class Trial:
    guesses: int
    right: int
    lower_bound: float
    """On ε, with 95% confidence."""


@dataclass
class Audit:
    epsilon: float
    canaries: int
    private: Trial
    control: Trial
    """The same training with no noise."""
    refuted: bool
    control_caught: bool


def lower_bound(canaries: int, guesses: int, right: int, delta: float) -> float:
    def excess(epsilon: float) -> float:
        tails = binom.sf(np.arange(right, -1, -1) - 1, guesses, expit(epsilon))
        slack = ((tails[1:] - tails[0]) / np.arange(1, right + 1)).max(initial=0)
        return float(tails[0] + 2 * canaries * delta * slack - _DOUBT)

    return 0.0 if excess(0) >= 0 else float(bisect(excess, 0, 30, xtol=1e-5))


def audit(
    epsilon: float = 3,
    *,
    canaries: int = 400,
    delta: float = DEFAULT_DELTA,
    model: str = DEFAULT_MODEL,
    device: str = "auto",
) -> Audit:
    """Train on random canaries, each put in by a coin, then guess the coins from the model. It reads no data."""
    Settings(epsilon, delta).check()
    # Fixed beforehand: the highest quarter are guessed in, the lowest out.
    guesses = 2 * (canaries // 4)
    if canaries < 4 or (reach := lower_bound(canaries, guesses, guesses, delta)) <= epsilon:
        most = f" can show ε of {reach:.2f} at most, which" if canaries >= 4 else ""
        raise InputError(
            f"{canaries:,} canaries{most} cannot refute {epsilon:g}. Each doubling of --canaries adds about 0.7."
        )
    network, dice = Network(locate(model), choose_device(device)), random.SystemRandom()
    tokens = network.tokenizer.batch_decode([[token] for token in range(len(network.vocabulary))])
    choices = [token[1:] for token in tokens if token.startswith(" ") and token[1:].isalpha()]
    records = [Labelled(" ".join(dice.choices(choices, k=_WORDS))) for _ in range(canaries)]
    before = _losses(network, records)

    def trial(spent: float) -> Trial:
        coins = np.array([dice.random() < 0.5 for _ in records])
        units = [[record] for record, coin in zip(records, coins, strict=True) if coin]
        settings = Settings(spent, delta, "one-stage", steps=_STEPS, batch_size=round(_RATE * canaries / 2))
        noise = noise_for(settings, canaries // 2, network.device)
        network.reset()
        words = mechanism.count_words(units, network, "utterances", settings, noise)
        trainer = mechanism.trainer(units, network, "utterances", settings, noise, words, canaries // 2)
        for step in range(noise.steps):
            trainer.step(step, noise.steps)
        ranked = coins[np.argsort(before - _losses(network, records))]
        right = int((~ranked[: guesses // 2]).sum() + ranked[-guesses // 2 :].sum())
        return Trial(guesses, right, lower_bound(canaries, guesses, right, delta))

    log.info("Training with noise")
    private = trial(epsilon)
    log.info("Training the control, without noise")
    control = trial(math.inf)
    return Audit(epsilon, canaries, private, control, private.lower_bound > epsilon, control.lower_bound > epsilon)


@torch.inference_mode()
def _losses(network: Network, records: list[Labelled]) -> Floats:
    scripts = [script_of(network, record, LONGEST["utterances"]) for record in records]
    rivals = draw_rivals(network, list(range(len(network.vocabulary))))
    losses: dict[int, float] = {}
    for pack in packs(scripts, network.start_token, TOKENS_A_PACK["cpu"], network.device):
        losses |= dict(zip(map(id, pack.scripts), record_losses(network, pack, rivals).tolist(), strict=True))
    return np.array([losses[id(script)] for script in scripts])
