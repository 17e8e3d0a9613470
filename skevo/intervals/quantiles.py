"""The quantiles of the standardised errors, whose skew and bias may change with the prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from skevo.intervals.errors import Errors, effective_size
from skevo.intervals.knots import find_knots, hat_functions, read_knots
from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read_array, require

# Quantiles are kept at these log-odds, in which an exponential tail is a straight line.
_LOG_ODDS = np.linspace(-8, 8, 33)
# These numbers were chosen on the development tables.
_ROWS_PER_KNOT = 150
_MOST_KNOTS = 8
_PRIOR_ROWS = 50.0  # Each knot also gets so many rows' worth of all the errors.


@dataclass(frozen=True, eq=False)
class Quantiles:
    knots: Doubles  # These are predictions.
    table: Doubles  # It has a row for each knot, and a column for each of `_LOG_ODDS`.

    def __call__(self, log_odds: float, predictions: Doubles) -> Doubles:
        at_knots = [_extend(np.array(log_odds), _LOG_ODDS, row) for row in self.table]
        return np.interp(predictions, self.knots, at_knots)

    def to_state(self) -> State:
        return {"knots": self.knots, "table": self.table}

    @classmethod
    def from_state(cls, state: State) -> Self:
        knots = read_knots(state)
        table = read_array(state, "table", float, [len(knots), len(_LOG_ODDS)])
        rise = np.isfinite(table).all() and (table[:, 1:] >= table[:, :-1]).all()
        require(rise, "the quantiles do not rise")
        return cls(knots, table)


def fit_quantiles(errors: Errors, standardised: Doubles) -> Quantiles:
    rows, order = errors.rows, np.argsort(standardised, kind="stable")
    n_rows = effective_size(rows.weight, rows)
    n_knots = int(np.clip(n_rows // _ROWS_PER_KNOT, 1, _MOST_KNOTS))
    knots = find_knots(errors.predictions, (np.arange(n_knots) + 0.5) / n_knots)
    weights = rows.weight * (hat_functions(errors.predictions, knots) + _PRIOR_ROWS / n_rows)
    table = [
        _quantiles(standardised[order], weight[order], effective_size(weight, rows))
        for weight in weights
    ]
    medians = np.median(table, axis=1, keepdims=True)
    inflated = np.nan_to_num(medians + errors.inflation * (table - medians))
    return Quantiles(knots, np.maximum.accumulate(inflated, axis=1))


def _quantiles(ordered: Doubles, weight: Doubles, n_rows: float) -> Doubles:
    """Give conformal quantiles: a new error lies below the i-th of n with a chance of i/(n + 1)."""
    ranks = n_rows * (np.cumsum(weight) - weight / 2) / weight.sum() + 0.5
    return _extend(_LOG_ODDS, logit(ranks / (n_rows + 1)), ordered)


def _extend(wanted: Doubles, log_odds: Doubles, quantiles: Doubles) -> Doubles:
    """Interpolate, and continue each tail at its mean slope from the median."""
    median, ends = np.interp(0.0, log_odds, quantiles), [0, -1]
    lower, upper = np.nan_to_num((quantiles[ends] - median) / log_odds[ends])
    beyond = wanted - wanted.clip(*log_odds[ends])
    return np.interp(wanted, log_odds, quantiles) + beyond * np.where(beyond < 0, lower, upper)
