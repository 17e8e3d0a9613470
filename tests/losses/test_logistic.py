import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, rel_entr

from skevo.formulas.evaluation import evaluate
from skevo.losses.logistic import LogisticLoss, as_log_odds


@pytest.fixture
def case():
    """A fitted loss, its target, some scores, and their residuals."""
    rng = np.random.default_rng(0)
    y = as_log_odds(rng.random(50) < 0.3, np.ones(50), 50)
    loss, scores = LogisticLoss().for_target(y, np.ones(50)), rng.normal(0, 3, 50)
    return loss, y, scores, loss.residuals(y, scores, loss.spread)


def test_the_target_follows_the_rule_of_succession():
    y = as_log_odds(np.array([True, False, False, False]), np.ones(4), 4)
    assert_allclose(expit(y), [2 / 3, 1 / 5, 1 / 5, 1 / 5])


def test_a_row_s_loss_is_its_deviance(case):
    loss, y, scores, residuals = case
    expected = 2 * (rel_entr(expit(y), expit(scores)) + rel_entr(expit(-y), expit(-scores)))
    assert_allclose(loss.values(residuals, y), expected, 1e-9)
    assert_allclose(evaluate(loss.of_predictions(loss.spread), np.array([y, scores])), expected)


def test_the_working_step_has_the_loss_s_slope(case):
    loss, y, _, residuals = case
    slopes = (loss.values(residuals + 1e-6, y) - loss.values(residuals - 1e-6, y)) / 4e-6
    weights, steps = loss.working(residuals, y)
    assert_allclose([loss.slopes(residuals, y), weights * steps], [slopes, slopes], 1e-5)
    assert np.abs(steps).max() * loss.spread == pytest.approx(8)


def test_huge_scores_have_finite_losses_and_weights(case):
    loss, y, _, residuals = case
    assert np.isfinite([loss.values(1e6 * residuals, y), *loss.working(1e6 * residuals, y)]).all()
