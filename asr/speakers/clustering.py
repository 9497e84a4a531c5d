"""Clustering windows by voice: first into too many clusters, which are joined while they seem to be one speaker."""

import numpy as np
from scipy.cluster import hierarchy

# These were chosen on talks staged from held-out training speakers, and on calls.
SAME_SPEAKER = 0.7  # the least likeness at which two clusters are joined
_LEAST_BLOCKS = 8  # A cluster with fewer joins the one most like it.
_BLOCKS_A_CLUSTER = 18
_MOST_CLUSTERS = 20
_OVERLAP = 8  # windows in a row, which share so much of their speech that they count as one


def too_many_clusters(embeddings: np.ndarray, least: int) -> np.ndarray:
    """A label from 0 for each window, by Ward's method on every second one."""
    if len(embeddings) < 3:
        return np.zeros(len(embeddings), int)
    count = max(least, int(np.clip(len(embeddings) / _BLOCKS_A_CLUSTER, 2, _MOST_CLUSTERS)))
    labels = hierarchy.fcluster(hierarchy.linkage(embeddings[::2], "ward"), count, "maxclust")
    return labels.repeat(2)[: len(embeddings)] - 1


def cluster_sums(embeddings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([embeddings[labels == label].sum(axis=0) for label in range(labels.max() + 1)])


def join(embeddings: np.ndarray, labels: np.ndarray, least: int) -> np.ndarray:
    """New labels from 0, after joining the likest clusters over and over. At least `least` remain."""
    sums = cluster_sums(embeddings, labels).astype(float)
    products = sums @ sums.T
    sizes = np.bincount(labels).astype(float)
    group = np.arange(len(sizes))
    while len(sizes) > least:
        likeness = _likeness(products, sizes)
        one, other = divmod(int(likeness.argmax()), len(sizes))
        if sizes.min() < _LEAST_BLOCKS:
            one = int(sizes.argmin())
            other = int(likeness[one].argmax())
        elif likeness[one, other] < SAME_SPEAKER:
            break
        products[other] += products[one]
        products[:, other] += products[:, one]
        sizes[other] += sizes[one]
        kept = np.arange(len(sizes)) != one
        products = products[kept][:, kept]
        sizes = sizes[kept]
        group[group == one] = other
        group -= group > one
    return group[labels]


def _likeness(products: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The cosine that each two clusters would have with endless speech, from the dot products of their sums.

    A window is its voice plus noise, and a short cluster's mean keeps some of that. Left in, the noise would part a
    speaker who says little from themselves, or ask for a threshold at which two who share a line are one.
    """
    means = products / np.outer(sizes, sizes)
    squares = means.diagonal()
    noisiness = 1 / np.maximum(sizes / _OVERLAP, 1)
    noise = min(0.9, (sizes @ (1 - squares)) / max(1, sizes @ (1 - noisiness)))
    distances = squares[:, None] + squares - 2 * means - noise * (noisiness[:, None] + noisiness)
    likeness = 1 - distances / (2 * (1 - noise))
    np.fill_diagonal(likeness, -np.inf)
    return likeness
