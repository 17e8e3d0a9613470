import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import skevo


def fanned(n_rows, seed):
    """The mean follows the first column, and the noise the second."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (n_rows, 3))
    return X, 5 * X[:, 0] + (0.1 + X[:, 1]) * rng.normal(size=n_rows)


def covers(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


def test_it_widens_with_a_column_that_the_mean_does_not_use(model):
    X, y = fanned(4000, 1)
    bounds = model.fit(*fanned(2000, 0)).predict_interval(X)
    calm, noisy = X[:, 1] < 0.25, X[:, 1] > 0.75
    assert 0.87 < covers(bounds, y).mean() < 0.93
    assert all(0.85 < covers(bounds, y)[part].mean() < 0.95 for part in (calm, noisy))
    assert np.diff(bounds)[noisy].mean() > 3 * np.diff(bounds)[calm].mean()


@pytest.mark.filterwarnings("ignore:The model is undefined")
def test_intervals_nest_and_are_finite(either, data):
    X, y = data
    either.fit(X, y)
    X = pd.concat([X, X.assign(b=1e300), X.assign(c=np.nan, kind="new")])
    confidences = 1e-300, 0.1, 0.5, 0.9, 0.9999, np.nextafter(1, 0)
    bounds = np.array([either.predict_interval(X, each) for each in confidences])
    assert bounds.shape == (6, len(X), 2) and np.isfinite(bounds).all()
    rising = np.concatenate([bounds[::-1, :, 0], bounds[:, :, 1]])
    assert (rising[1:] >= rising[:-1]).all()
    assert (np.diff(rising[:, : len(y)], axis=0)[6:] > 0).all()


def test_a_skewed_positive_target_gets_skewed_positive_bounds(model):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (3000, 1))
    y = (1 + 9 * X[:, 0]) * rng.exponential(size=3000)
    bounds = model.fit(X[:1500], y[:1500]).predict_interval(X[1500:])
    assert 0.03 < np.mean(y[1500:] < bounds[:, 0]) < 0.07
    assert 0.03 < np.mean(y[1500:] > bounds[:, 1]) < 0.07
    assert model.predict_interval(X - 1, 0.999999).min() >= 0


def test_weights_count(model):
    rng = np.random.default_rng(0)
    X, is_calm = rng.uniform(0, 1, (1000, 1)), np.arange(1000) < 500
    y = X[:, 0] + np.where(is_calm, 0.1, 1.0) * rng.normal(size=1000)
    bounds = model.fit(X, y, np.where(is_calm, 1, 1e-3)).predict_interval(X)
    assert np.diff(bounds).mean() == pytest.approx(0.33, rel=0.2)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_matter(model, unit):
    X, y = fanned(500, 0)
    plain, scaled = (clone(model).fit(X, y * u).predict_interval(X) / u for u in (1, unit))
    assert np.diff(scaled).mean() == pytest.approx(np.diff(plain).mean(), rel=0.1)


def test_an_exact_fit_and_a_constant_have_next_to_no_width(model):
    X = np.random.default_rng(0).uniform(1, 2, (100, 2))
    for y in 3 * X[:, 0] - X[:, 1], np.full(100, -7.0), np.zeros(100):
        assert_allclose(model.fit(X, y).predict_interval(X).T, [y, y], atol=1e-4)


@pytest.mark.parametrize("n_rows", [2, 3, 6, 12])
def test_a_few_noisy_rows_leave_a_wide_interval(either, n_rows):
    rng = np.random.default_rng(n_rows)
    X, y = rng.normal(size=(n_rows, 2)), rng.normal(size=n_rows)
    assert np.diff(either.fit(X, y).predict_interval(X)).mean() > y.std()


def test_one_row_gives_its_own_target(model):
    assert_allclose(model.fit([[1.0]], [5.0]).predict_interval([[2.0]]), [[5, 5]], atol=1e-9)


def test_each_formula_of_the_front_has_its_own_intervals():
    model = skevo.SGPRegressor(generations=8, population_size=40, random_state=0)
    constant, (X, y) = model.fit(*fanned(1000, 0)).select(0), fanned(2000, 1)
    bounds = constant.predict_interval(X)
    assert 0.87 < covers(bounds, y).mean() < 0.93
    assert np.diff(bounds).mean() > 2 * np.diff(model.predict_interval(X)).mean()


def test_files_and_pickles_keep_them(model, tmp_path):
    X, y = fanned(500, 0)
    skevo.save(model.fit(X, y), tmp_path / "model.json")
    for other in skevo.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(other.predict_interval(X, 0.8), model.predict_interval(X, 0.8))


@pytest.mark.parametrize(
    "stored",
    [f"{name}Regressor.json" for name in ["NEAT", "SGP", "format_2/NEAT", "format_2/PORTS"]],
    indirect=True,
)
def test_a_model_of_an_earlier_format_asks_for_a_refit(stored):
    with pytest.raises(ValueError, match="Refit it"):
        stored.model.predict_interval(stored.X)


def test_bad_calls_are_refused(model, data):
    with pytest.raises(NotFittedError):
        model.predict_interval(data[0])
    model.fit(*data)
    for confidence in 0, 1, 90, np.nan, "0.9", None:
        with pytest.raises(ValueError, match="confidence must"):
            model.predict_interval(data[0], confidence)
