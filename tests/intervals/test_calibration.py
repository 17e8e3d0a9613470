import numpy as np
import pytest

from skevo.intervals import Errors, calibrate, read_calibration
from skevo.tables.rows import TrainingRows


def calibrated(X, y, predictions):
    ones = np.ones(len(y))
    rows = TrainingRows(X, y, ones, len(y), ones, np.arange(len(y), dtype=np.uint64))
    return calibrate(Errors(rows, predictions), is_non_negative=False)


def test_even_noise_gets_the_normal_quantiles_and_no_factor():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 8000))
    calibration = calibrated(X, X[0] + rng.normal(size=8000), X[0])
    assert not calibration.scale.factors
    for confidence, reach in (0.5, 0.674), (0.9, 1.645), (0.99, 2.576):
        bounds = calibration.interval(X[0], X[:0], confidence) - X[0, :, None]
        assert bounds.mean(axis=0) == pytest.approx([-reach, reach], rel=0.07)


def test_the_two_features_that_matter_are_found_among_many():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (400, 2000))
    y = X[0] + np.exp(X[7]) * (0.2 + X[300] ** 2) * rng.normal(size=2000)
    assert sorted(calibrated(X, y, X[0]).features) == [7, 300]


def test_proportional_noise_is_followed_beyond_the_rows():
    rng = np.random.default_rng(0)
    X = 10 ** rng.uniform(0, 3, (1, 500))
    calibration = calibrated(X, X[0] * rng.normal(1, 0.01, 500), X[0])
    bounds = calibration.interval(np.array([1e6]), X[:0, :1], 0.9)
    assert np.ptp(bounds) == pytest.approx(2 * 1.645e4, rel=0.25)


def test_few_rows_still_cover():
    rng, hits = np.random.default_rng(0), []
    for y in rng.normal(size=(200, 108)):
        calibration = calibrated(np.zeros((0, 8)), y[:8], np.zeros(8))
        [(lower, upper)] = calibration.interval(np.zeros(1), np.zeros((0, 1)), 0.9)
        hits.append((lower < y[8:]) & (y[8:] < upper))
    assert 0.87 < np.mean(hits) < 0.93


def test_damaged_state_is_refused():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (1, 500))
    state = calibrated(X, X[0] * rng.normal(size=500), np.zeros(500)).to_state(["a"])
    with pytest.raises(ValueError, match="input does not exist"):
        read_calibration({"calibration": state}, ["b"])
    state["quantiles"]["table"] *= -1
    with pytest.raises(ValueError, match="do not rise"):
        read_calibration({"calibration": state}, ["a"])
