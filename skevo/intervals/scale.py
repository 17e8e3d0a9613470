"""How the size of the errors varies: with the inferred noise, times a factor for some variables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skevo.intervals.errors import Errors, effective_size
from skevo.intervals.knots import find_knots, hat_functions, read_knots
from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise
from skevo.storage.state import State, read, read_array, read_list, read_real, require

# These numbers were chosen on the development tables.
_MOST_FACTORS = 8
_KNOTS_PER_CUBE_ROOT = 0.5  # The knots of a factor grow with the cube root of the rows.
_PRIOR_ROWS = 10.0  # A knot is shrunk as if so many more rows had errors of the usual size.
_COST_PER_KNOT = 2.0  # A factor must gain this much deviance for each knot, as in AIC.
_LARGEST_SIZE = 5.0  # No error counts as more than so many times the usual one.
_SWEEPS = 3  # A new factor, and at the end each one, takes so many steps.
_MOST_SCREENED = 128  # To save time, only so many features pass a rough screening.
_MOST_CANDIDATES = 16  # Only so many variables pass a closer one.


class Factor(NamedTuple):
    feature: int | None  # None stands for the prediction.
    knots: Doubles
    logs: Doubles  # The factor's logarithm is linear between these values at the knots.


@dataclass(frozen=True, eq=False)
class ErrorScale:
    """The size of a row's error: that of the noise at its prediction, times all the factors."""

    noise: Noise
    factors: Sequence[Factor] = ()

    @property
    def features(self) -> list[int]:
        return [factor.feature for factor in self.factors if factor.feature is not None]

    def __call__(self, predictions: Doubles, inputs: Doubles) -> Doubles:
        """Give each row's scale. `inputs` has a row for each of `features`."""
        columns, logs = iter(inputs), np.zeros_like(predictions)
        for feature, knots, values in self.factors:
            logs += np.interp(predictions if feature is None else next(columns), knots, values)
        return self.noise.deviations(predictions) * np.exp(logs)

    def to_state(self, texts: Sequence[str]) -> State:
        factors = [
            {"input": None if feature is None else texts[feature], "knots": knots, "logs": logs}
            for feature, knots, logs in self.factors
        ]
        absolute, relative = float(self.noise.floor), float(self.noise.relative)
        return {"absolute": absolute, "relative": relative, "factors": factors}

    @classmethod
    def from_state(cls, state: State, texts: Sequence[str]) -> Self:
        factors = [_read_factor(each, texts) for each in read_list(state, "factors", dict)]
        return cls(Noise(read_real(state, "absolute", 0), read_real(state, "relative", 0)), factors)


def _read_factor(state: State, texts: Sequence[str]) -> Factor:
    text, knots = read(state, "input", str, type(None)), read_knots(state)
    logs = read_array(state, "logs", float, [len(knots)])
    require(text is None or text in texts, "an input does not exist")
    require(np.isfinite(logs).all(), "a factor is not finite")
    return Factor(None if text is None else texts.index(text), knots, logs)


def fit_scale(errors: Errors, noise: Noise, features: Sequence[int]) -> ErrorScale:
    """Add factors, of the prediction or of these features, while they clearly explain the sizes."""
    if not (0 < noise.floor < math.inf and math.isfinite(noise.relative)):
        return ErrorScale(Noise(1.0))
    sizes = np.abs(errors.residuals) / noise.deviations(errors.predictions)
    if not 0 < sizes.max() < math.inf:
        return ErrorScale(noise)
    return ErrorScale(noise, _FactorFit(errors, sizes).select(features))


class _Candidate(NamedTuple):
    """A factor in the making."""

    factor: Factor
    hats: Doubles  # These are its knots' hat functions, by (knot, row).
    weighted_hats: Doubles  # These are the same, times the rows' weights.
    masses: Doubles  # Each knot rests on so many rows, with those of the prior.
    inverse_information: Doubles


class _FactorFit:
    """Forward selection and backfitting of a log-additive model of the errors' sizes."""

    def __init__(self, errors: Errors, sizes: Doubles) -> None:
        self._errors, self._sizes = errors, sizes
        weight = errors.rows.weight
        n_rows = effective_size(weight, errors.rows)
        self._row_shares = weight / weight.sum()
        self._weight = n_rows * self._row_shares
        self._levels = np.linspace(0, 1, max(2, round(_KNOTS_PER_CUBE_ROOT * n_rows ** (1 / 3))))
        self._rescale(np.zeros(1))

    def select(self, features: Sequence[int]) -> list[Factor]:
        # The luckiest of so many variables gains this much deviance by chance.
        luck, variables = 2 * math.log(1 + len(features)), [None, *self._screened(features)]
        chosen: list[_Candidate] = []
        if len(variables) > _MOST_CANDIDATES:
            gains = self._gains(map(self._candidate, variables))
            variables = [variables[at] for at in np.argsort(gains)[-_MOST_CANDIDATES:]]
        candidates = list(map(self._candidate, variables))
        while candidates and len(chosen) < _MOST_FACTORS:
            gains = self._gains(candidates)
            if not max(gains) > luck:
                break
            chosen.append(candidates.pop(int(np.argmax(gains))))
            for _ in range(_SWEEPS):
                self._step(chosen[-1])
        for candidate in chosen * _SWEEPS:
            self._step(candidate)
        return [each.factor for each in chosen]

    def _screened(self, features: Sequence[int]) -> Sequence[int]:
        """Keep the features whose values, or distances from the mean, best follow the sizes."""
        if len(features) <= _MOST_SCREENED:
            return features
        values, strength = self._errors.rows.X[features], np.zeros(len(features))
        for _ in range(2):
            values -= values.mean(axis=1, keepdims=True)
            scores = values @ (self._weight * self._excess) / np.linalg.norm(values, axis=1)
            values, strength = np.abs(values), np.fmax(strength, np.abs(scores))
        return [features[at] for at in np.argsort(strength)[-_MOST_SCREENED:]]

    def _candidate(self, feature: int | None) -> _Candidate:
        """Start from a factor of 1."""
        values = self._errors.predictions if feature is None else self._errors.rows.X[feature]
        knots = find_knots(values, self._levels)
        hats = hat_functions(values, knots)
        weighted = hats * self._weight
        information = weighted @ hats.T + _PRIOR_ROWS * np.eye(len(hats))
        factor, masses = Factor(feature, knots, np.zeros_like(knots)), information.sum(axis=1)
        return _Candidate(factor, hats, weighted, masses, np.linalg.inv(information))

    def _gains(self, candidates: Iterable[_Candidate]) -> list[float]:
        """Estimate the deviance that each factor would gain, less its cost, by a score test."""
        variance, gains = self._excess**2 @ self._row_shares or math.inf, []
        for each in candidates:
            score, n_free = each.weighted_hats @ self._excess, len(each.hats) - 1
            gain = float(score @ each.inverse_information @ score / variance)
            gains.append(gain - _COST_PER_KNOT * n_free if n_free else -math.inf)
        return gains

    def _step(self, candidate: _Candidate) -> None:
        """Move each knot toward the mean size of the errors around it."""
        logs = candidate.factor.logs
        pulls = candidate.weighted_hats @ self._excess + _PRIOR_ROWS * np.expm1(-logs)
        step = np.log1p(pulls / candidate.masses)
        logs += step
        self._rescale(step @ candidate.hats)

    def _rescale(self, logs: Doubles) -> None:
        """Divide the sizes by a factor, and note how far each then exceeds the usual one."""
        self._sizes = sizes = self._sizes * np.exp(-logs)
        for _ in range(2):
            sizes = np.minimum(sizes / (sizes @ self._row_shares), _LARGEST_SIZE)
        self._excess = sizes / (sizes @ self._row_shares) - 1
