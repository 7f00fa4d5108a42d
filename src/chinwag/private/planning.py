"""What a run would cost, from a declared size. No data is opened."""

import time
from dataclasses import dataclass

from chinwag.errors import InputError
from chinwag.models.devices import choose_device
from chinwag.models.store import locate
from chinwag.private import grammar, histograms, mechanism
from chinwag.private.accounting import Noise
from chinwag.private.decoding import Decoder
from chinwag.private.defaults import DEFAULT_DELTA, DEFAULT_MODEL
from chinwag.private.network import Network
from chinwag.private.recipe import Method, Settings, Trees, noise_for, step_ranges
from chinwag.private.trees import Labelled, tree_of

# It stands for a typical record when the machine is timed.
_TEXT = "is the bakery on Mill Lane open tomorrow?"
_MEANING = "ask_hours(place[the bakery on Mill Lane], day[tomorrow])"
_TIMED, _TOKENS = 64, 10


@dataclass
class Plan:
    steps: int
    batch_size: int
    noise: float
    """On the gradients, as a multiple of the clipping norm."""
    label_threshold: float | None
    """About how many units must use a label for it to be released."""
    minutes: float
    """For utterances of ten tokens, on this machine as loaded now."""


def plan(
    size: int,
    epsilon: float,
    n: int,
    *,
    method: Method = "two-stage",
    trees: Trees = "counts",
    delta: float = DEFAULT_DELTA,
    has_schema: bool = False,
    model: str = DEFAULT_MODEL,
    steps: int | None = None,
    batch_size: int | None = None,
    device: str = "auto",
) -> Plan:
    """`size` is the number of users, dialogues or records, whichever is protected."""
    if size < 1:
        raise InputError("--size must be at least 1.")
    settings = Settings(epsilon, delta, method, trees, model, steps, batch_size, has_schema)
    settings.check()
    network = Network(locate(model), choose_device(device))
    noise = noise_for(settings, size, network.device)
    record = Labelled(_TEXT, tree_of(_TEXT, _MEANING))
    seconds = 0.0
    for stage, span in step_ranges(settings, noise).items():
        trainer = mechanism.trainer(
            [[record]] * _TIMED, network, stage, settings, Noise(1, 2, 0, {}, 0), mechanism.Words(), _TIMED
        )
        trainer.noised_sum()
        start = time.perf_counter()
        trainer.noised_sum()
        seconds += (time.perf_counter() - start) / _TIMED * noise.rate * size * len(span)
    decoder = Decoder(network, _TOKENS, 1, 0, 0)
    start = time.perf_counter()
    decoder.write([record.tree.shape()] * _TIMED)
    seconds += (time.perf_counter() - start) / _TIMED * n * len(settings.stages)
    threshold = histograms.threshold(*grammar.selection(noise, "labels")) if "labels" in noise.counts else None
    return Plan(noise.steps, round(noise.rate * size), noise.gradient, threshold, seconds / 60)
