"""MAUVE (Pillutla et al., 2021): how close two sets of texts are, from 0 to 1."""

import warnings

import numpy as np
from numpy.typing import NDArray

from chinwag.models.encoders import unit
from chinwag.models.network import Vectors

_TEXTS_A_CLUSTER = 10
_VARIANCE_KEPT = 0.9
_MIXTURES = np.linspace(1e-6, 1 - 1e-6, 25)
_SCALE = 5


def mauve(ours: Vectors, theirs: Vectors, seed: int = 0) -> float:
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    clusters = max(2, round(min(len(ours), len(theirs)) / _TEXTS_A_CLUSTER))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Repeated texts leave fewer distinct points than clusters.
        points = PCA(_VARIANCE_KEPT, svd_solver="full").fit_transform(unit(np.concatenate([ours, theirs])))
        labels = KMeans(clusters, init="random", n_init=5, max_iter=500, random_state=seed).fit_predict(points)
    p, q = (np.bincount(part, minlength=clusters) / len(part) for part in np.split(labels, [len(ours)]))
    return divergence_area(p, q)


def divergence_area(p: NDArray[np.float64], q: NDArray[np.float64]) -> float:
    mixtures = _MIXTURES[:, None] * p + (1 - _MIXTURES[:, None]) * q
    x, y = (np.exp(-_SCALE * (h[h > 0] * np.log(h[h > 0] / mixtures[:, h > 0])).sum(axis=1)) for h in (q, p))
    # As the mixture moves from q to p, x falls from 1 and y rises to 1.
    x, y = np.r_[1, x, 0], np.r_[0, y, 1]
    return float(np.trapezoid(x, y) - np.trapezoid(y, x)) / 2
