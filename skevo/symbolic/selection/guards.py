"""A visible floor or ceiling, for a formula that would otherwise predict something absurd."""

from functools import cached_property

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call
from skevo.formulas.terms import Guarded, has_diminishing_returns
from skevo.kernels.arrays import Doubles
from skevo.symbolic.constraints.box import box_of
from skevo.symbolic.constraints.laws import CONVINCING, CONVINCING_IF_LONG, LONGEST_LAW
from skevo.symbolic.fitting.inputs import round_down
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import plausible_range

# These are rules of thumb.
# A formula is tried on so many rows, each with one feature at an end of its likely range.
_PROBES = 1024
# So many rows stand for a large table.
_ROWS = 8192
# That range reaches beyond the data by so many times the width of their outer tenth.
_TAIL_WIDTHS = 3.0
# It reaches up to so many times further if that tenth is wider than their bulk.
_HEAVIEST = 10.0
# What is no law is trusted beyond the data only as far as if it left this share unexplained.
_LEFT_BEYOND_THE_DATA = 0.25


class Guards:
    """Keeps predictions within reach of the training targets, and of their sign."""

    def __init__(self, rows: TrainingRows, settings: TreeSettings) -> None:
        self._rows, loss = rows, settings.loss
        response = loss.response(rows.y)
        if len(response) > _ROWS:
            response = np.append(response[:_ROWS], [response.min(), response.max()])
        self._targets = np.exp(response) if loss.is_logged else response

    def around(self, formula: Formula, unexplained: float) -> Formula:
        """Give a formula the guards that it needs. A law may go where it will, beyond the rows."""
        is_short = formula.size <= LONGEST_LAW
        is_law = unexplained < (CONVINCING if is_short else CONVINCING_IF_LONG)
        is_law = is_law or has_diminishing_returns(formula)
        reached = evaluate(formula, self._rows.X[:, :_ROWS] if is_law else self._probes)
        left = unexplained if is_short or is_law else max(unexplained, _LEFT_BEYOND_THE_DATA)
        low, high = plausible_range(self._targets, left)
        step = np.ptp(self._targets) / 10
        if (reached < low - 1e-9 * step).any():
            formula = Guarded(*call("max", formula, low and round_down(low, min(step, abs(low)))))
        if (reached > high).any():
            formula = Guarded(*call("min", formula, -round_down(-high, step)))
        return formula

    @cached_property
    @np.errstate(all="ignore")
    def _probes(self) -> Doubles:
        """Make rows such as may come later: with a feature far out, or mixed from several rows."""
        X, rng = self._rows.head(_ROWS).X, np.random.default_rng(0)
        ends, tenths = np.quantile(X, [[0, 1], [0.1, 0.9]], axis=1).transpose(0, 2, 1)
        tails, bulk = ends - tenths, np.ptp(tenths, axis=1, keepdims=True)
        heaviness = np.clip(np.abs(tails) / np.where(bulk > 0, bulk, np.inf), 1, _HEAVIEST)
        reach, box = ends + _TAIL_WIDTHS * heaviness * tails, box_of(self._rows)
        has_both_signs = (ends[:, :1] < 0) & (ends[:, 1:] > 0)
        is_outward = (reach * ends > 0) & (abs(reach) > abs(ends))  # Toward 0, the box holds.
        is_flag = ((ends[:, :1] == X) | (ends[:, 1:] == X)).all(axis=1, keepdims=True)
        reach = np.where(is_flag, ends, np.where(has_both_signs | is_outward, reach, box))
        places = np.arange(_PROBES)
        pushed, features = X[:, places % X.shape[1]], places % len(X)
        pushed[features, places] = reach[features, rng.integers(2, size=_PROBES)]
        mixed = np.take_along_axis(X, rng.integers(X.shape[1], size=(len(X), _PROBES)), axis=1)
        return np.hstack([X[:, :_PROBES], pushed, mixed])
