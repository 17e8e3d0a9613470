import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skevo.intervals import Errors
from skevo.intervals.scale import ErrorScale, fit_scale
from skevo.losses.noise import Noise

PREDICTIONS, NORMAL = np.linspace(0, 2, 4000), np.random.default_rng(0).normal(size=4000)
NO_INPUTS = np.zeros((0, 4000))


def test_a_factor_follows_growth_that_the_noise_missed(kit):
    errors = Errors(kit.rows(PREDICTIONS + np.exp(PREDICTIONS) * NORMAL), PREDICTIONS)
    logs = np.log(fit_scale(errors, Noise(1.0), [])(PREDICTIONS, NO_INPUTS))
    assert np.polyfit(PREDICTIONS, logs, 1)[0] == pytest.approx(1, abs=0.1)


def test_proportional_noise_keeps_its_floor_in_storage(kit):
    noise = Noise(0.0, 0.1, least=0.01)
    errors = Errors(kit.rows(PREDICTIONS + noise.deviations(PREDICTIONS) * NORMAL), PREDICTIONS)
    stored = ErrorScale.from_state(fit_scale(errors, noise, []).to_state([]), [])
    assert_allclose(stored(PREDICTIONS, NO_INPUTS), np.hypot(0.01, 0.1 * PREDICTIONS))


@pytest.mark.parametrize("size", [0, np.inf, np.nan])
def test_noise_without_a_size_gives_a_scale_of_1(kit, size):
    scale = fit_scale(Errors(kit.rows(NORMAL), PREDICTIONS), Noise(size), [0])
    assert_array_equal(scale(PREDICTIONS, NO_INPUTS), 1)
