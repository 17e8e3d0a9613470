import numpy as np
import pytest
from sklearn.linear_model import RidgeCV, ridge_regression

from skevo.losses import LOSSES
from skevo.neat.learning import founders
from skevo.neat.learning.samples import as_blocks, as_table

SQUARED = LOSSES["squared_error"]


def linear_sample(n_rows, n_features, n_relevant):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_features, n_rows))
    y = X[:n_relevant].sum(axis=0) / np.sqrt(n_relevant) + rng.normal(0, 0.5, n_rows)
    return as_blocks(np.vstack([X, y]), y, np.arange(n_rows), rng.uniform(1, 2, n_rows), n_rows)


@pytest.mark.parametrize("n_features", [5, 300])
def test_the_weights_are_those_of_ridge_regression(n_features):
    sample = linear_sample(1500, n_features, n_features)
    ridge, (X, y, weight) = founders.choose_ridge(sample, SQUARED), as_table(sample)
    assert len(ridge.inputs) == n_features + 1
    expected = ridge_regression(X, y, ridge.alpha, sample_weight=1500 * weight)
    assert ridge.weights(sample, SQUARED) == pytest.approx(expected, abs=1e-4)
    assert 0.23 < ridge.error < 0.4  # The noise's variance is 0.25.


def test_a_wide_table_is_screened_without_an_exact_solution(monkeypatch):
    def narrow_only(self, X, y):
        assert min(X.shape) <= 256
        return fit(self, X, y)

    fit = RidgeCV.fit
    monkeypatch.setattr(RidgeCV, "fit", narrow_only)
    inputs = founders.choose_ridge(linear_sample(800, 600, 3), SQUARED).inputs
    assert inputs[:4].tolist() == [0, 1, 2, 3]
    assert len(inputs) < 7
