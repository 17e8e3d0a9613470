import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_gamma_deviance, mean_pinball_loss, mean_poisson_deviance

import skevo

DEVIANCES = {"poisson": mean_poisson_deviance, "gamma": mean_gamma_deviance}
each_link = pytest.mark.parametrize("loss", DEVIANCES)


def neat(**parameters):
    return skevo.NEATRegressor(**{"n_runs": 8, "generations": 12, "random_state": 0} | parameters)


def draw(loss, n_rows, seed=0):
    """Give columns, a target with a sharp interaction, and its mean."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 3))
    mean = np.exp(1.5 * X[:, 0] + (X[:, 1] > 0) * (X[:, 2] > 0))
    return X, rng.poisson(mean) * 1.0 if loss == "poisson" else rng.gamma(3, mean / 3), mean


@each_link
def test_it_nears_the_deviance_of_the_true_mean(loss):
    model, (X, y, mean) = neat(loss=loss).fit(*draw(loss, 2000)[:2]), draw(loss, 4000, seed=1)
    assert DEVIANCES[loss](y, model.predict(X)) < 1.05 * DEVIANCES[loss](y, mean)
    assert model.predict(X).mean() == pytest.approx(mean.mean(), rel=0.04)
    lower, upper = model.predict_interval(X).T
    assert 0.87 < np.mean((lower <= y) & (y <= upper)) < 0.93
    assert model.predict(1e6 * X).min() > 0 and model.predict(1e6 * X).max() < 2 * y.max()


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
def test_a_quantile_covers_its_share_where_the_noise_is_low_and_where_it_is_high(quantile):
    model = neat(loss="quantile", quantile=quantile).fit(*draw("gamma", 8000)[:2])
    X, y, _ = draw("gamma", 8000, seed=1)
    for side in X[:, 0] < 0, X[:, 0] > 0:
        assert np.mean(y[side] < model.predict(X[side])) == pytest.approx(quantile, abs=0.035)


@pytest.mark.parametrize("loss", [*DEVIANCES, "quantile"])
def test_the_history_is_in_scikit_learns_measure_even_after_a_warm_start_on_other_rows(loss):
    model = neat(loss=loss, quantile=0.8, validation_fraction=0, warm_start=True)
    measure = DEVIANCES.get(loss, lambda y, p: mean_pinball_loss(y, p, alpha=0.8))
    for generations, power in (3, 1), (6, 1.5):
        X, y, _ = draw(loss, 300, seed=generations)
        y = y**power - (loss == "quantile")  # The history knows nothing of a floor at 0.
        model.set_params(generations=generations).fit(X, y)
        expected = measure(y, model.predict(X))
        assert model.history_["best_loss"].iloc[-1] == pytest.approx(expected, rel=1e-3)


@each_link
def test_the_link_shows_in_every_export_and_is_stored(loss, tmp_path):
    X, y, _ = draw(loss, 200)
    model, module = neat(loss=loss, n_runs=2, generations=3).fit(X, y), {}
    assert model.network_.nodes["activation"].iloc[-1] == "exp"
    exec(model.to_python(), module)
    assert_allclose(module["predict"](9 * X), model.predict(9 * X), rtol=1e-10)
    function = sympy.lambdify(sympy.symbols("x0:3"), model.to_sympy())
    assert_allclose([function(*row) for row in X[:5]], model.predict(X[:5]), rtol=1e-10)
    skevo.save(model, tmp_path / "model.json")
    assert_array_equal(skevo.load(tmp_path / "model.json").predict(X), model.predict(X))


@each_link
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(loss, unit):
    X, y, _ = draw(loss, 500)
    plain, scaled = (neat(loss=loss).fit(X, y * u).predict(X) / u for u in (1, unit))
    assert DEVIANCES[loss](y, scaled) == pytest.approx(DEVIANCES[loss](y, plain), rel=0.03)


@each_link
def test_a_constant_and_an_exponential_law_are_exact(loss):
    X = draw(loss, 200)[0]
    for y in np.full(200, 3.0), np.exp(X @ [1, 2, 0]):
        model = neat(loss=loss).fit(X, y)
        assert model.stop_reason_ == "exact_fit"
        assert_allclose(model.predict(X), y, rtol=1e-4)


def test_rare_events_keep_their_rate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y = rng.poisson(mean := 0.01 * np.exp(X[:, 0]))
    predicted = neat(loss="poisson", max_samples=1000).fit(X, y).predict(X)
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.15)
    assert np.corrcoef(np.log(predicted), np.log(mean))[0, 1] > 0.9


@pytest.mark.parametrize("loss", [*DEVIANCES, "quantile", "abs(log(prediction/y))"])
def test_the_published_mode_and_tiny_tables_take_any_loss(loss):
    X, y, _ = draw("gamma", 100)
    published = skevo.NEATRegressor.published(generations=5, population_size=20, random_state=0)
    for model in published, neat():
        for n_rows in 1, 3, 12, 100:
            model.set_params(loss=loss, quantile=0.7).fit(X[:n_rows], y[:n_rows])
            assert np.isfinite(model.predict_interval(X)).all()


def test_what_does_not_suit_a_loss_is_refused():
    X, y, _ = draw("poisson", 50)
    with pytest.raises(ValueError, match="only positive"):
        neat(loss="gamma").fit(X, y)
    with pytest.raises(ValueError, match="no negative"):
        neat(loss="poisson").fit(X, y - 1)
    with pytest.raises(ValueError, match="quantile must"):
        neat(loss="quantile").fit(X, y)
    with pytest.raises(ValueError, match="logarithmic link"):
        neat(warm_start=True).fit(X, y).set_params(loss="poisson", generations=20).fit(X, y)
