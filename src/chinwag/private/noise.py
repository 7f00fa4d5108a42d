"""Randomness that nobody can replay: OpenSSL's generator, keyed by the operating system. It takes no seed."""

import ssl

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Floats = NDArray[np.float64]

# One floating-point draw leaves gaps that betray the value it was added to. A sum of several fills them.
_DRAWS = 4


def uniform(count: int) -> Floats:
    """Strictly between 0 and 1."""
    bits = np.frombuffer(ssl.RAND_bytes(8 * count), np.uint64) >> np.uint64(12)
    return (bits + 0.5) / 2**52


def gaussian(count: int, deviation: float) -> Floats:
    if not deviation:
        return np.zeros(count)
    return np.asarray(sum(ndtri(uniform(count)) for _ in range(_DRAWS)) * (deviation / _DRAWS**0.5))


def discrete_laplace(count: int, scale: float) -> Floats:
    return np.asarray(np.floor(-scale * np.log(uniform(count))) - np.floor(-scale * np.log(uniform(count))))
