import numpy as np
import pytest


@pytest.fixture(scope="session")
def corpus():
    """Seeded sentences with Zipf's skew, so that counts of 1 to 4 all occur."""
    rng = np.random.default_rng(0)
    return [[f"w{rank % 150}" for rank in rng.zipf(1.4, rng.integers(1, 9))] for _ in range(400)]
