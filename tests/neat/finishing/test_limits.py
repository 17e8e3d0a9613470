import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo import NEATRegressor
from skevo.neat.finishing.limits import find_limits
from skevo.neat.network import NO_LIMITS


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def neat(**parameters):
    return NEATRegressor(**{"random_state": 0, "n_runs": 4, "generations": 10} | parameters)


@settings(derandomize=True, deadline=None)
@given(y=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), error=st.floats(0))
def test_the_limits_hold_every_target_and_add_no_sign(y, error):
    low, high = find_limits(np.array(y), error)
    assert low <= min(y) and max(y) <= high
    assert (low < 0) == (min(y) < 0)


def test_the_limits_show_in_every_export(rng):
    X, names = rng.normal(size=(200, 2)), {}
    model = neat().fit(X, rng.poisson(np.exp(X[:, 0] - 1)))
    new = np.vstack([X, 1e6 * X])
    predicted = model.predict(new)
    assert (predicted.min(), predicted.max()) == model.network_.limits
    assert predicted.min() == 0
    exec(model.to_python(), names)
    by_sympy = sympy.lambdify(sympy.symbols("x:2"), model.to_sympy())(*new.T)
    for exported in names["predict"](new), by_sympy:
        assert exported == pytest.approx(predicted, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_row_far_beyond_a_skewed_table_gets_no_wild_prediction(seed):
    rng = np.random.default_rng(seed)
    body = rng.lognormal(0, 2.5, (50, 1))
    brain = body[:, 0] ** 0.75 * rng.lognormal(0, 0.7, 50)
    assert neat().fit(body, brain).predict([[30 * body.max()]]) < 4 * brain.max()


@pytest.mark.parametrize(("noise", "reach"), [(0.6, 2), (0.1, 10), (0.001, 1000)])
def test_a_linear_law_may_be_followed_the_farther_the_cleaner_it_is(rng, noise, reach):
    X = rng.random((500, 3))
    model = neat().fit(X, X @ [1, 2, 3] - 3 + rng.normal(0, noise, 500))
    low, high = model.network_.limits
    assert low < 3 - 6 * reach and 6 * reach - 3 < high


def test_a_warm_start_on_a_few_rows_does_not_narrow_the_limits(table):
    X, y = table
    model = neat(warm_start=True).fit(X, y)
    limits, middle = model.network_.limits, abs(y - 1) < 0.3
    low, high = model.set_params(generations=11).fit(X[middle], y[middle]).network_.limits
    assert low <= limits.low and limits.high <= high


def test_the_published_algorithm_has_no_limits(table):
    model = NEATRegressor.published(population_size=4, generations=1).fit(table[0], table[1] ** 2)
    assert model.network_.limits == NO_LIMITS
