import numpy as np
import pytest

from skevo.neat.data.samples import as_blocks
from skevo.neat.finishing.rules.bins import find_bins


@pytest.fixture(scope="session")
def binned():
    """Make a sample of continuous, whole, two-valued and constant inputs, and its bins."""

    def make(seed, n_rows, target=lambda X: np.sin(3 * X[0]) + X[1] * X[2]):
        rng = np.random.default_rng(seed)
        whole, rare = rng.integers(-3, 4, n_rows), rng.random(n_rows) < 0.2
        X = np.vstack([rng.normal(size=n_rows), whole, rare, np.ones(n_rows)])
        variables = np.vstack([X, target(X) + rng.normal(0, 0.1, n_rows)])
        sample = as_blocks(
            variables, variables[-1], np.arange(n_rows), rng.uniform(0.5, 2, n_rows), n_rows
        )
        return sample, find_bins(sample, np.arange(1, 5))

    return make
