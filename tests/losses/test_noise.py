import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from skevo.losses.noise import NoiseInference

RNG = np.random.default_rng(0)
SIGNAL, NORMAL = np.geomspace(1, 1000, 400), RNG.normal(size=400)
WILD = NORMAL + 60 * RNG.choice([-1, 0, 1], 400, p=[0.03, 0.94, 0.03])


def infer(y, predictions=SIGNAL, weight=None, varies=True):
    weight = np.ones(len(y)) if weight is None else weight / weight.mean()
    return NoiseInference(y, weight, len(y), varies)(predictions)


@pytest.mark.parametrize(
    ("kind", "absolute", "relative"),
    [("constant", 2, 0), ("proportional", 0, 0.03), ("mixed", 1, 0.03)],
)
def test_the_kind_and_size_are_found(kind, absolute, relative):
    deviations = np.hypot(absolute, relative * SIGNAL)
    noise, _ = infer(SIGNAL + deviations * NORMAL)
    assert (noise.kind, noise.degrees_of_freedom) == (kind, np.inf)
    assert noise.deviations(SIGNAL) == pytest.approx(deviations, rel=0.3)
    assert str(noise).startswith(kind)


def test_the_deviance_of_constant_noise_is_that_of_a_normal_distribution():
    noise, deviance = infer(SIGNAL + NORMAL)
    assert deviance == pytest.approx(-2 * stats.norm.logpdf(NORMAL, 0, noise.absolute).sum())


def test_wild_rows_on_both_sides_are_heavy_tails_and_count_for_little():
    noise, _ = infer(SIGNAL + WILD)
    assert noise.degrees_of_freedom < np.inf
    assert noise.absolute == pytest.approx(1, rel=0.3)
    assert noise.row_weights(SIGNAL + WILD, SIGNAL, np.ones(400))[abs(WILD) > 30].max() < 0.01


def test_wild_rows_on_one_side_are_part_of_the_mean():
    assert infer(SIGNAL + NORMAL + 60 * (np.arange(400) % 10 == 0))[0].degrees_of_freedom == np.inf


def test_error_bars_that_explain_the_scatter_leave_constant_noise():
    assert infer(SIGNAL * (1 + 0.03 * NORMAL), weight=SIGNAL**-2)[0].kind == "constant"


def test_noise_that_may_not_vary_is_constant_and_normal():
    noise, _ = infer(SIGNAL * (1 + 0.001 * WILD), varies=False)
    assert (noise.kind, noise.degrees_of_freedom) == ("constant", np.inf)


@given(st.integers(-250, 250), st.sampled_from([0.0, 0.03]))
def test_the_unit_does_not_matter(power, relative):
    y, unit = SIGNAL + np.hypot(1, relative * SIGNAL) * NORMAL, 10.0**power
    plain, scaled = infer(y)[0], infer(unit * y, unit * SIGNAL)[0]
    assert scaled.deviations(unit * SIGNAL) / unit == pytest.approx(plain.deviations(SIGNAL))


def test_undefined_predictions_have_no_likelihood():
    assert infer(SIGNAL, np.where(SIGNAL > 5, SIGNAL, np.nan))[1] == np.inf
