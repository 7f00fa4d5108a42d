"""DP-SGD. The `Noise` that was accounted for is the one thing that sets the sampling and the noise."""

import secrets
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from chinwag.private import noise as secure
from chinwag.private.accounting import Noise
from chinwag.private.clipping import clipped_sum
from chinwag.private.losses import draw_rivals
from chinwag.private.network import Network
from chinwag.private.packing import Script

# The noise walks each weight a distance of the rate times the root of the steps, and that is what must stay small.
_WALK, _FASTEST, _WITHOUT_NOISE = 0.065, 0.01, 5e-3
_WARM_UP, _COOL_DOWN = 0.04, 0.6
_BETAS = (0.5, 0.99)


def poisson_sample[Record](units: Sequence[Sequence[Record]], rate: float) -> list[Record]:
    """Each unit enters by a coin of its own, with one of its records."""
    return [secrets.choice(units[place]) for place in np.flatnonzero(secure.uniform(len(units)) < rate).tolist()]


class Trainer[Record]:
    """Nothing leaves it but the weights and Adam's averages, which are functions of the noised sums."""

    def __init__(
        self,
        network: Network,
        units: Sequence[Sequence[Record]],
        script_of: Callable[[Record], Script],
        noise: Noise,
        common_tokens: list[int],
        margin: float,
    ) -> None:
        self._network, self._units, self._script_of = network, units, script_of
        self._noise, self._common_tokens, self._margin = noise, common_tokens, margin
        self._weights = [layer.weight for layer in network.trained_layers().values()]
        # Adam ignores the gradient's scale, so the sum needs no divisor, which could betray the batch's size.
        self.optimiser = torch.optim.Adam(self._weights, betas=_BETAS, fused=True)

    def noised_sum(self) -> list[Tensor]:
        """An empty batch gives noise alone, and is a step like any other."""
        scripts = [self._script_of(record) for record in poisson_sample(self._units, self._noise.rate)]
        sums = clipped_sum(self._network, scripts, draw_rivals(self._network, self._common_tokens), self._margin)
        noised = []
        for total in sums:
            draws = torch.from_numpy(secure.gaussian(total.numel(), self._noise.gradient)).view_as(total)
            noised.append((total.cpu() + draws).float().to(total.device))
        return noised

    def step(self, number: int, steps: int) -> None:
        for weight, gradient in zip(self._weights, self.noised_sum(), strict=True):
            weight.grad = gradient
        rise, fall = (number + 1) / (_WARM_UP * steps), (1 - number / steps) / _COOL_DOWN
        peak = min(_FASTEST, _WALK / steps**0.5) if self._noise.gradient else _WITHOUT_NOISE
        self.optimiser.param_groups[0]["lr"] = peak * min(1, rise, fall)
        self.optimiser.step()
