import numpy as np
import pytest

from lm.trie import spell_out


@pytest.fixture(scope="session")
def corpus():
    """Seeded sentences with Zipf's skew, so that counts of 1 to 4 all occur."""
    rng = np.random.default_rng(0)
    return [[f"w{rank % 150}" for rank in rng.zipf(1.4, rng.integers(1, 9))] for _ in range(400)]


@pytest.fixture(scope="session")
def distribution():
    """The probability of each of a model's words after a history."""
    return lambda model, history: np.exp([model.log_prob(word, history) for word in model.words])


@pytest.fixture(scope="session")
def listed():
    """All of a model's n-grams, as tuples of words."""

    def ngrams(model):
        tables = [spell_out(model.levels[:n], np.arange(size)) for n, size in enumerate(model.sizes, start=1)]
        return [tuple(model.words[word] for word in row) for table in tables for row in table]

    return ngrams
