import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from skevo.losses import LOSSES, ResidualLoss
from skevo.tables.statistics import median_and_spread

PINBALL = ResidualLoss("max(0.8*residual, -0.2*residual)", 1, median_and_spread)
ALL = LOSSES | {"pinball": PINBALL}
each_loss = pytest.mark.parametrize("loss", ALL.values(), ids=ALL)


@each_loss
def test_working_weights_give_a_square_the_losss_slope(loss):
    residuals, y = np.array([-7.0, -0.4, 0.3, 2.0]), np.array([1.0, 2.0, 3.0, 9.0])
    loss = loss.for_target(y, np.ones(4))
    slopes = (loss.values(residuals + 1e-6, y) - loss.values(residuals - 1e-6, y)) / 2e-6
    weights, steps = loss.working(residuals, y)
    assert 2 * weights * steps == pytest.approx(slopes, rel=1e-2)


@each_loss
def test_the_best_constant_has_the_least_loss(loss):
    y, weight = np.random.default_rng(0).lognormal(size=(2, 400))
    loss = loss.for_target(y, weight)
    centre, spread = loss.scale_of(y, weight)

    def total(constant):
        return weight @ loss.values((loss.response(y) - constant) / spread, y)

    assert total(centre) == pytest.approx(minimize_scalar(total).fun, rel=1e-3)


@pytest.mark.parametrize(("name", "power"), [("squared_error", 2), ("absolute_error", 1)])
def test_a_loss_comes_back_in_the_users_units(name, power):
    loss, residuals = LOSSES[name], np.array([-3e5, 4e5])
    unexplained = loss.unexplained(loss.values(residuals / 7, residuals).mean())
    assert loss.in_units(unexplained, 7) == pytest.approx(np.mean(np.abs(residuals) ** power))
