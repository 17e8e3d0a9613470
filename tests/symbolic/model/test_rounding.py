import numpy as np

from skevo.formulas.formula import call, variable
from skevo.losses.noise import Noise
from skevo.symbolic.model.rounding import supported_digits


def test_a_number_keeps_the_digits_that_the_predictions_need(rows_of):
    """Far from 0, a small change of the frequency is a large one of the phase."""
    x = np.linspace(1000, 1010, 100)
    wave = call("mul", 1.23456789, call("sin", call("mul", 2.3456789, variable(0))))
    y = 1.23456789 * np.sin(2.3456789 * x) + 0.05 * np.random.default_rng(0).normal(size=100)
    amplitude, frequency = supported_digits(wave, rows_of(x[:, None], y), Noise(0.05), wave.numbers)
    assert amplitude <= 4 and frequency >= 6
