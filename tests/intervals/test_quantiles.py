import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from skevo.intervals import Errors, calibrate, read_calibration
from skevo.intervals.knots import hat_functions
from skevo.intervals.quantiles import fit_quantiles

RNG = np.random.default_rng(0)
PREDICTIONS, ERRORS = np.linspace(0, 1, 4000), RNG.exponential(size=4000)


def test_hat_functions_interpolate_and_are_level_beyond_the_knots():
    knots, heights, values = np.array([0.0, 1, 4]), np.array([2.0, -1, 5]), np.linspace(-2, 6, 33)
    assert heights @ hat_functions(values, knots) == pytest.approx(
        np.interp(values, knots, heights)
    )


@pytest.mark.parametrize("log_odds", [-2, 0, 2])
def test_the_skew_may_change_with_the_prediction(kit, log_odds):
    errors = ERRORS * np.sign(PREDICTIONS - 0.5)
    quantiles = fit_quantiles(Errors(kit.rows(PREDICTIONS + errors), PREDICTIONS), errors)
    low, high = quantiles(log_odds, np.array([0.0, 1.0]))
    assert np.mean(low > -ERRORS) == pytest.approx(expit(log_odds), abs=0.08)
    assert np.mean(high > ERRORS) == pytest.approx(expit(log_odds), abs=0.08)


def test_inflation_widens_the_quantiles_about_their_median(kit):
    rows = kit.rows(PREDICTIONS + ERRORS)
    plain, wide = (fit_quantiles(Errors(rows, PREDICTIONS, each), ERRORS) for each in (1, 2))
    median = plain(0, PREDICTIONS)
    assert_allclose(wide(3, PREDICTIONS) - median, 2 * (plain(3, PREDICTIONS) - median))


def test_an_extra_deviation_gives_exact_rows_a_normal_interval_and_is_stored(kit):
    errors = Errors(kit.rows(PREDICTIONS), PREDICTIONS, extra_deviation=2.0)
    state = calibrate(errors, is_non_negative=False).to_state(["a"])
    assert state["doubt"] == 2
    stored = read_calibration({"calibration": state}, ["a"])
    assert_allclose(stored.interval(np.ones(1), np.zeros((0, 1)), 0.95), [[-2.92, 4.92]], atol=1e-3)
