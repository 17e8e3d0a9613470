import numpy as np
import pytest

from skevo.losses import read_loss
from skevo.neat.data.samples import as_blocks
from skevo.neat.finishing.rules.pseudo_residuals import steps_and_weights


def mean_step(y, start, loss):
    sample = as_blocks(y[None], y, np.arange(len(y)), np.ones(len(y)), len(y))
    steps, weight = steps_and_weights(sample, np.full(len(y), start), loss)
    return weight @ steps


def test_one_step_nearly_reaches_the_median_whatever_the_outliers():
    y = np.append(np.random.default_rng(0).normal(size=5000), [1e5] * 10)
    assert mean_step(y, -0.5, read_loss("absolute_error")) == pytest.approx(0.5, abs=0.06)


def test_an_exact_fit_takes_no_step():
    assert mean_step(np.ones(10), 1.0, read_loss("absolute_error")) == 0
