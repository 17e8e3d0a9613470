"""A loss that is given as text agrees with the same loss in NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skevo import NEATRegressor, PORTSRegressor, SGPRegressor
from skevo.formulas.evaluation import evaluate
from skevo.losses import read_loss

Y, WEIGHT, PREDICTIONS = np.random.default_rng(0).lognormal(size=(3, 300))
IN_NUMPY = {
    "poisson": lambda y, p: 2 * (y * np.log(y / p) - y + p),
    "gamma": lambda y, p: 2 * (np.log(p / y) + y / p - 1),
    "abs(log(prediction/y))": lambda y, p: np.abs(np.log(p / y)),
    "(y - prediction)**4": lambda y, p: (y - p) ** 4,
    "(y - prediction)**2 + prediction**2": lambda y, p: (y - p) ** 2 + p**2,
}


@pytest.mark.parametrize("text", IN_NUMPY)
def test_residuals_and_predictions_both_give_the_users_loss(text):
    loss = read_loss(text).for_target(Y, WEIGHT)
    spread = loss.scale_of(Y, WEIGHT)[1]
    values = loss.values(loss.residuals(Y, PREDICTIONS, spread), Y)
    direct = evaluate(loss.of_predictions(spread), np.array([Y, PREDICTIONS]))
    expected = np.average(IN_NUMPY[text](Y, PREDICTIONS), weights=WEIGHT)
    for each in values, direct:
        unexplained = loss.unexplained(np.average(each, weights=WEIGHT))
        assert loss.in_units(unexplained, spread) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "degree", "degree_for_laws"),
    [
        ("(y - prediction)**4", 4, 2),
        ("abs(log(prediction/y))", 1, 1),
        ("log(1 + (y - prediction)**2)", 2, 1),
        ("gamma", 2, 2),
    ],
)
def test_its_growth_is_measured_near_0_and_among_outliers(text, degree, degree_for_laws):
    loss = read_loss(text).for_target(Y, WEIGHT)
    assert (loss.degree, loss.for_laws.degree) == (degree, degree_for_laws)


def test_another_spread_only_rescales_the_residuals():
    loss = read_loss("gamma").for_target(Y, WEIGHT)
    assert_allclose(loss.with_spread(0.1).values(3 * Y, Y), loss.with_spread(0.3).values(Y, Y))


@pytest.mark.parametrize("text", IN_NUMPY)
def test_a_loss_that_has_been_used_pickles(text):
    loss = read_loss(text).for_target(Y, WEIGHT)
    values = loss.values(PREDICTIONS, Y)
    assert_array_equal(pickle.loads(pickle.dumps(loss)).values(PREDICTIONS, Y), values)


@pytest.mark.parametrize(
    ("name", "y"), [("poisson", [-1, 2]), ("poisson", [0, 0]), ("gamma", [0, 2])]
)
def test_a_deviance_refuses_a_target_outside_its_distribution(name, y):
    with pytest.raises(ValueError, match=f"loss='{name}' needs a target with"):
        read_loss(name).for_target(np.array(y, float), np.ones(2))


@pytest.mark.parametrize("kind", [PORTSRegressor, SGPRegressor, NEATRegressor])
def test_a_misspelt_loss_is_told_the_valid_names_with_the_default_first(kind):
    with pytest.raises(ValueError, match=f"loss must be one of '{kind().loss}', "):
        kind(loss="Auto").fit(Y[:, None], Y)
