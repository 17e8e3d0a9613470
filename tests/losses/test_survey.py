"""The survey of a loss finds the minima that are known in closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skevo.losses.survey import NoMinimumError, survey

Y, WEIGHT = np.random.default_rng(0).lognormal(size=(2, 500))
MEAN = np.average(Y, weights=WEIGHT)
VARIANCE = np.average((Y - MEAN) ** 2, weights=WEIGHT)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_a_square_has_the_mean_and_the_variance(unit):
    found = survey(lambda y, p: (y - p) ** 2, unit * Y, WEIGHT)
    assert (found.minima.is_positive, found.minima.optima, found.least) == (False, None, 0)
    measured = found.minima.constant / unit, (found.spread / unit) ** 2, found.unit / unit**2
    assert_allclose(measured, [MEAN, VARIANCE, VARIANCE], rtol=1e-6)


def test_a_loss_of_ratios_is_positive_and_has_the_geometric_mean():
    minima = survey(lambda y, p: np.log(p / y) ** 2, Y, WEIGHT).minima
    assert minima.is_positive and not minima.has_zeros
    assert np.log(minima.constant) == pytest.approx(np.average(np.log(Y), weights=WEIGHT), abs=1e-6)


def test_a_penalty_moves_each_rows_best_prediction_and_leaves_a_least_loss():
    found = survey(lambda y, p: (y - p) ** 2 + p**2, Y, WEIGHT)
    assert_allclose(found.minima.at(Y), Y / 2, rtol=1e-5)
    assert found.least == pytest.approx(np.average(Y**2, weights=WEIGHT) / 2)
    assert found.unit == pytest.approx(VARIANCE / 2)


def test_only_a_count_of_zero_gets_a_stand_in():
    counts = np.floor(Y)
    minima = survey(lambda y, p: p - y * np.log(p), counts, WEIGHT).minima
    floored = minima.floored(counts)
    assert minima.has_zeros
    assert_allclose(floored[counts > 0], counts[counts > 0])
    assert_allclose(floored[counts == 0], 1e-4 * np.average(counts, weights=WEIGHT), rtol=1e-5)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda y, p: y * p, "falls without end"),
        (lambda y, p: np.maximum(y - p, 0), "never rises as the prediction grows"),
        (lambda y, p: np.maximum(p - y, 0), "never rises as the prediction falls"),
        (lambda y, p: np.sqrt(y - 1) * (y - p) ** 2, "undefined where y is 0.0"),
        (lambda y, p: np.sqrt(y - p), "undefined for a prediction of"),
    ],
)
def test_a_loss_without_a_minimum_is_told_why(loss, message):
    with pytest.raises(NoMinimumError, match=message):
        survey(loss, Y, WEIGHT)
