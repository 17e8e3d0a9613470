import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import RidgeCV, ridge_regression

from skevo.losses import LOSSES
from skevo.losses.logistic import LogisticLoss, as_log_odds
from skevo.neat.data import ridge
from skevo.neat.data.samples import as_blocks, as_table

SQUARED = LOSSES["squared_error"]


def linear_sample(n_rows, n_features, n_relevant):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_features, n_rows))
    y = X[:n_relevant].sum(axis=0) / np.sqrt(n_relevant) + rng.normal(0, 0.5, n_rows)
    return as_blocks(np.vstack([X, y]), y, np.arange(n_rows), rng.uniform(1, 2, n_rows), n_rows)


@pytest.mark.parametrize("n_features", [5, 300])
def test_the_weights_are_those_of_ridge_regression(n_features):
    sample = linear_sample(1500, n_features, n_features)
    chosen, (X, y, weight) = ridge.choose_ridge(sample, SQUARED), as_table(sample)
    assert len(chosen.inputs) == n_features + 1
    expected = ridge_regression(X, y, chosen.alpha, sample_weight=1500 * weight)
    assert chosen.weights(sample, SQUARED) == pytest.approx(expected, abs=1e-4)
    assert 0.23 < chosen.error < 0.4  # The noise's variance is 0.25.


def test_a_wide_table_is_screened_without_an_exact_solution(monkeypatch):
    def narrow_only(gram):
        assert len(gram) <= 256
        return eigh(gram)

    eigh = np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", narrow_only)
    inputs = ridge.choose_ridge(linear_sample(800, 600, 3), SQUARED).inputs
    assert inputs[:4].tolist() == [0, 1, 2, 3]
    assert len(inputs) < 7


@pytest.mark.parametrize("shape", [(200, 6), (31, 29), (30, 29), (12, 29)])
def test_the_penalty_its_error_and_its_weights_are_those_of_ridge_cv(shape):
    X, y, _ = as_table(linear_sample(*shape, 3))
    X[:, -1] = X[:, -2]
    expected = RidgeCV(ridge._ALPHAS, fit_intercept=False).fit(X, y)
    alpha, error = ridge._choose_alpha(X, y)
    assert (alpha, error) == pytest.approx((expected.alpha_, -expected.best_score_))
    assert ridge._solve(X, y, alpha) == pytest.approx(expected.coef_)


def test_a_penalty_that_rounding_would_swallow_still_gives_a_solution():
    X = np.full((64, 2), 2.0**20)
    assert X @ ridge._solve(X, np.ones(64), 1e-6) == pytest.approx(1)


def test_a_bag_forgets_the_start_that_saw_the_other_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X, ones, loss = rng.normal(size=(10, 900)), np.ones(900), LogisticLoss()
    y = as_log_odds(rng.random(900) < expit(2 * X[0]), ones, 900)
    variables = np.vstack([X, y / loss.spread])
    whole, bag = (as_blocks(variables, y, np.arange(n), ones[:n], n) for n in (900, 300))
    chosen = ridge.choose_ridge(whole, loss)
    weights = chosen.weights(bag, loss)
    monkeypatch.setattr(ridge, "_LAST_STEP", 0)
    own = chosen._replace(start=0 * chosen.start).weights(bag, loss)
    assert np.linalg.norm(weights - own) < 0.1 * np.linalg.norm(chosen.start - own)
