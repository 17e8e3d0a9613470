"""Start the frequencies of a curve's waves at the peaks of a periodogram."""

import math

import numpy as np

from skevo.formulas.curve import Curve
from skevo.formulas.evaluation import evaluate
from skevo.kernels.arrays import Doubles
from skevo.tables.rows import TrainingRows

# These are rules of thumb.
# The periodogram has so many points to a cycle, up to so many cycles over the range for each row.
_OVERSAMPLING, _CYCLES_PER_ROW = 4, 2
# The starts are drawn from so many of its highest points.
_PEAKS = 12


class Frequency:
    """A constant that multiplies, or divides, the phase of a wave."""

    def __init__(self, index: int, power: float, phases: Doubles, rows: TrainingRows) -> None:
        self.index = index
        # On an even grid, a faster wave than this is an alias.
        steps = np.diff(np.unique(phases))
        fastest = min(_CYCLES_PER_ROW * len(phases), np.ptp(phases) / steps.min() / 2)
        cycles = np.arange(2, max(_OVERSAMPLING * fastest, 3)) / _OVERSAMPLING
        factors = cycles * math.tau / np.ptp(phases)
        self._values = factors**power
        self._waves = np.exp(1j * factors[:, None] * (phases - phases.min())) * rows.weight

    def draw(self, residuals: Doubles, count: int, rng: np.random.Generator) -> Doubles:
        peaks = np.argsort(-np.abs(self._waves @ residuals))[:_PEAKS]
        return self._values[rng.choice(peaks, count)]


@np.errstate(all="ignore")
def frequencies_of(curve: Curve, rows: TrainingRows) -> list[Frequency]:
    found, ones = {}, np.ones_like(curve.values)
    waves = [part for part in curve.form.walk() if part.function and part.function.is_wave]
    for (phase,) in (wave.operands for wave in waves):
        phases = evaluate(Curve(phase, ones).formula, rows.X)
        for index in (~each for each in phase.variables if each < 0 and ~each not in found):
            doubled = evaluate(Curve(phase, ones + (np.arange(len(ones)) == index)).formula, rows.X)
            power = np.log2(np.ptp(doubled) / np.ptp(phases))
            if abs(abs(power) - 1) < 1e-6:
                found[index] = Frequency(index, round(power), phases, rows)
    return list(found.values())
