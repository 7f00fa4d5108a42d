"""How widely conversations range, and a map of them."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chinwag.metrics.blandness import STOCK_WORDS
from chinwag.models.network import Vectors
from chinwag.text import stems

_MOST_CLUSTERS = 10


@dataclass
class TopicMap:
    points: list[tuple[float, float]]
    """Between 0 and 1 on both axes."""
    clusters: list[int]
    names: list[str]


def effective_topics(vectors: Vectors) -> float:
    """The Vendi score (Friedman and Dieng, 2023): 1 if all are alike, n if n are wholly unrelated."""
    shares = np.linalg.svd(vectors, compute_uv=False) ** 2 / len(vectors)
    shares = shares[shares > 1e-9]
    return float(np.exp(-(shares * np.log(shares)).sum()))


def topic_map(vectors: Vectors, vocabularies: Sequence[set[str]]) -> TopicMap:
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    from sklearn.manifold import TSNE

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Repeated conversations leave fewer distinct points than clusters.
        points = TSNE(perplexity=min(20, len(vectors) / 4), metric="cosine", random_state=0).fit_transform(vectors)
        count = min(_MOST_CLUSTERS, max(1, len(vectors) // 6))
        clusters = KMeans(count, n_init=3, random_state=0).fit_predict(points).tolist()
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    content = [{word for word in words - STOCK_WORDS - ENGLISH_STOP_WORDS if len(word) > 2} for words in vocabularies]
    overall = Counter(word for words in content for word in words)
    names = []
    for cluster in range(count):
        own = Counter(
            word for words, label in zip(content, clusters, strict=True) if label == cluster for word in words
        )
        by_stem: dict[str, str] = {}
        for word in sorted(own, key=lambda word: (-(own[word] ** 2) / (overall[word] + 2), word)):
            by_stem.setdefault("".join(stems(word)).rstrip("i"), word)
        names.append(", ".join(list(by_stem.values())[:3]))
    return TopicMap([(float(x), float(y)) for x, y in points], clusters, names)
