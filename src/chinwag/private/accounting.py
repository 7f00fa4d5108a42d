"""Dividing one budget between the size of the data, the noised counts and DP-SGD."""

import math
from collections.abc import Mapping

import msgspec

from chinwag.errors import InputError

CENSUS_SHARE = 0.03
"""Of ε. What follows depends on the noised size, so the two parts are added, which is always valid."""
_SELECTION_SHARE = 0.5
"""Of δ: the chance that anything which only one unit holds passes a threshold."""
_GRID = 2e-3
_LEAST_NOISE, _MOST_NOISE = 0.2, 1e4


class Noise(msgspec.Struct, frozen=True):
    """Each deviation is a multiple of the most that one unit can add."""

    rate: float
    """The chance that a step takes a unit."""
    steps: int
    gradient: float
    counts: dict[str, float]
    selection_delta: float


def check_budget(epsilon: float, delta: float) -> None:
    if not epsilon >= 0.05:
        raise InputError("--epsilon must be at least 0.05. Usual values lie between 1 and 8.")
    if not 1e-12 <= delta <= 1e-3:
        raise InputError("--delta must lie between 1e-12 and 1e-3, and should be well under one over the data's size.")


def epsilon_of(noise: Noise, delta: float) -> float:
    """By Google's privacy loss distribution accountant, for data that differ by one added or removed unit."""
    from dp_accounting import GaussianDpEvent, PoissonSampledDpEvent
    from dp_accounting.pld import PLDAccountant

    accountant = PLDAccountant(value_discretization_interval=_GRID / max(1, noise.gradient))
    if noise.counts:
        # Gaussian releases compose into one, exactly.
        accountant.compose(GaussianDpEvent(sum(deviation**-2 for deviation in noise.counts.values()) ** -0.5))
    accountant.compose(PoissonSampledDpEvent(noise.rate, GaussianDpEvent(noise.gradient)), noise.steps)
    spent = accountant.get_epsilon(delta - noise.selection_delta)
    return float(spent - math.log1p(-noise.selection_delta))


def calibrate(epsilon: float, delta: float, rate: float, steps: int, shares: Mapping[str, float]) -> Noise:
    """The least noise for the gradients, once each count has its share of what a lone Gaussian release would get."""
    if math.isinf(epsilon):
        return Noise(rate, steps, 0.0, dict.fromkeys(shares, 0.0), 0.0)
    from dp_accounting import get_sigma_gaussian

    selection_delta = delta * _SELECTION_SHARE
    alone = get_sigma_gaussian(epsilon, delta - selection_delta)
    counts = {name: float(alone / share**0.5) for name, share in shares.items()}
    low, high = _LEAST_NOISE, _MOST_NOISE
    while high / low > 1.005:
        # Large deviations are slow to account for, so the search climbs from below.
        middle = min(math.sqrt(low * high), max(1.0, 2 * low))
        enough = epsilon_of(Noise(rate, steps, middle, counts, selection_delta), delta) <= epsilon
        low, high = (low, middle) if enough else (middle, high)
    if high == _MOST_NOISE:
        raise InputError(f"No amount of noise fits {steps:,} steps into this budget. Take fewer, or raise --epsilon.")
    return Noise(rate, steps, high, counts, selection_delta)
