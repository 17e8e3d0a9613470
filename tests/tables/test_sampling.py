import numpy as np
import pytest

from skevo.tables.sampling import hard_rows, stratified_sample


def test_hard_rows_are_the_few_that_hold_much_of_the_loss():
    losses = np.random.default_rng(0).normal(size=100_000) ** 2
    assert not len(hard_rows(losses))
    losses[[5, 70_000]] = 1e4, 2e4
    assert hard_rows(losses).tolist() == [70_000, 5]


def test_a_sample_with_hard_rows_estimates_the_loss_without_bias(rows_of):
    y = np.random.default_rng(0).normal(size=50_000)
    y[:4] += 300
    rows = rows_of(np.arange(len(y))[:, None], y)
    sample = stratified_sample(rows, 2000, hard_rows(rows.y**2))
    assert len(sample.y) == 2004
    assert np.mean(sample.weight * sample.y**2) == pytest.approx(np.mean(y**2), rel=0.02)
