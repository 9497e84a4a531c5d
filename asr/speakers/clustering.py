"""Spectral clustering: windows that are each other's neighbours form a graph, whose loose parts are the voices."""

import numpy as np
import scipy.linalg

from asr.speakers.embedding import unit

_NEIGHBOURS = 6
_NEIGHBOUR_SHARE = 0.06
_LOOSE = 0.25  # Eigenvalues below this count as parts of the graph.
_KMEANS_STARTS = 5


def spectral_clusters(embeddings: np.ndarray, least: int = 1) -> np.ndarray:
    """A label for each of a sequence of half-overlapping windows.

    A graph in k separate parts has k zero eigenvalues, and one in k loosely joined parts has k small ones.
    """
    count = len(embeddings)
    index = np.arange(len(embeddings))
    cosines = embeddings @ embeddings.T
    cosines[np.abs(index[:, None] - index) <= 1] = -1  # Windows that share frames are alike for that reason alone.
    # In a short recording, more neighbours than a voice has windows to offer would tie it to the other voices.
    neighbours = max(2, min(_NEIGHBOURS, (count - 4) // 3), round(_NEIGHBOUR_SHARE * count))
    nearest = np.argsort(-cosines, axis=1)[:, :neighbours]
    links = np.zeros((count, count))
    links[index[:, None], nearest] = 1
    links = links + links.T
    scale = links.sum(axis=1) ** -0.5
    values, vectors = scipy.linalg.eigh(np.eye(count) - scale[:, None] * links * scale)
    clusters = min(count, max(least, int((values < _LOOSE).sum())))
    if clusters == 1:
        return np.zeros(count, int)
    from sklearn.cluster import KMeans  # It takes half a second to import.

    return KMeans(clusters, n_init=_KMEANS_STARTS, random_state=0).fit_predict(unit(vectors[:, :clusters]))
