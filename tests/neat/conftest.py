import numpy as np
import pytest


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (200, 3))
    X[:, 2] = rng.lognormal(size=200)
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + np.log(X[:, 2]) + rng.normal(0, 0.1, 200)
