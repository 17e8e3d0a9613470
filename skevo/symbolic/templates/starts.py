"""Multi-start search for a curve's constants, from starts of the sizes that its form suggests."""

import numpy as np

from skevo.formulas.curve import Curve
from skevo.formulas.dimensions import analyse
from skevo.kernels.arrays import Doubles
from skevo.losses.residual import SQUARED_ERROR
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.polishing.curve_fit import CurveFit, Effort
from skevo.symbolic.templates.frequencies import frequencies_of
from skevo.tables.rows import TrainingRows

# These are rules of thumb.
ROWS = 256  # The starts race on so many rows.
# Of so many starts that are drawn, each stage takes on so many of the best, with this effort.
_DRAWN = 160
_STAGES = (
    (48, Effort(damping=0.1, most_steps=7, negligible_gain=0.1)),
    (8, Effort(damping=1e-3, most_steps=40, negligible_gain=1e-4)),
)
_LOOK = Effort(damping=1.0, most_steps=0, negligible_gain=0.0)  # This only projects.
_CAUTIOUS = Effort(damping=1.0, most_steps=150, negligible_gain=1e-7)
_N_KEPT = 6
# After the first round, this share of the starts are kept optima with a few constants drawn anew.
_SHARE_REDRAWN = 0.6
# The search ends after so many idle rounds: if fresh starts keep finding the best, and otherwise.
_PATIENCE_IF_EASY, _PATIENCE = 3, 12
# Two optima are as good if their errors are within this share.
_TIE = 1e-6
# These shares of the drawn values are negative, and off by up to five decades.
_SHARE_NEGATIVE, _SHARE_WILD = 0.25, 0.1


class StartSearch:
    """Keeps the best distinct `optima`. Of equal ones, it keeps the nearest to the given start.

    In `given`, a constant with no start is NaN. One that is not `drawn` always starts as given.
    """

    def __init__(
        self,
        curve: Curve,
        given: Doubles,
        drawn: np.ndarray,
        rows: TrainingRows,
        yardstick: Yardstick,
    ) -> None:
        self._given, self._drawn, self._rows = given, drawn, rows
        self._home = given  # This is where the given start leads.
        self._fit = CurveFit(curve, rows, yardstick, projects=True)
        self._is_linear = np.array(curve.is_linear, bool)
        # Each column, and the target, is a dimension of its own.
        units, ones = np.eye(len(rows.X) + 1), curve.at(np.ones_like(curve.values))
        self._exponents = analyse(ones, units[:-1], units[-1], range(len(given))).units
        self._frequencies = [each for each in frequencies_of(curve, rows) if drawn[each.index]]
        self.optima, self.errors = np.empty((0, len(given))), np.empty(0)
        self.n_evaluations = self._n_rounds = self._n_idle = self._n_found = 0

    @property
    def is_done(self) -> bool:
        if self._n_rounds and not (self._drawn & ~self._is_linear).any():
            return True
        return self._n_idle >= (_PATIENCE_IF_EASY if self._n_found > self._n_rounds else _PATIENCE)

    @np.errstate(all="ignore")
    def step(self, rng: np.random.Generator) -> None:
        if not self._n_rounds and not np.isnan(self._given).all():
            self._follow_given(rng)
        fresh = self._draw(rng, _DRAWN)
        n_redrawn = round(_SHARE_REDRAWN * _DRAWN) if len(self.optima) else 0
        if n_redrawn:
            kept = self.optima[(len(self.optima) * rng.random(n_redrawn) ** 2).astype(int)]
            chance = 1.5 / max(int(np.sum(self._drawn & ~self._is_linear)), 2)
            fresh[:n_redrawn] = np.where(rng.random(kept.shape) < chance, fresh[:n_redrawn], kept)
        values, errors, origins = self._race(fresh)
        record = self.errors[0] if len(self.errors) else np.inf
        self._keep(values, errors)
        if len(self.errors) and self.errors[0] < record * (1 - 100 * _TIE) - 1e-24:
            self._n_idle = self._n_found = 0
        else:
            self._n_idle += 1
        is_best = errors <= self.errors[:1].max(initial=0) * (1 + 100 * _TIE) + 1e-24
        self._n_found += int(np.sum(is_best & (origins >= n_redrawn)))
        self._n_rounds += 1

    def _follow_given(self, rng: np.random.Generator) -> None:
        has_start = ~np.isnan(self._given)
        if (has_start | self._is_linear).all():
            # Projection forgets the linear starts, which tell like terms apart.
            plain = CurveFit(self._fit.curve, self._rows, self._fit.yardstick)
            start, free = np.where(has_start, self._given, 1.0)[None], plain.all
            self._home = plain.descend(start, free, _CAUTIOUS)[0]
            starts = [self._home, self._rough().descend(start, free, _LOOK)[0]]
            values, errors = self._fit.descend(np.vstack(starts), free, _CAUTIOUS)
        else:
            values, errors, _ = self._race(
                np.where(has_start, self._given, self._draw(rng, _DRAWN))
            )
        self._keep(values, errors)

    def _race(self, starts: Doubles) -> tuple[Doubles, Doubles, np.ndarray]:
        """Descend in stages, with ever fewer starts, and tell which of them are left."""
        rough, origins, free = self._rough(), np.arange(len(starts)), self._fit.all
        values, errors = rough.descend(starts, free, _LOOK)
        self.n_evaluations += len(starts)
        for fit, (count, effort) in zip((rough, self._fit), _STAGES, strict=True):
            best = np.argsort(errors, kind="stable")[:count]
            (values, errors), origins = fit.descend(values[best], free, effort), origins[best]
        return values, errors, origins

    def _rough(self) -> CurveFit:
        """Stand in for any other loss by least squares around the best fit, which can project."""
        fit, yardstick = self._fit, self._fit.yardstick
        if yardstick.loss.is_least_squares:
            return fit
        best = fit.curve.at(self.optima[0]).formula if len(self.optima) else None
        rows = yardstick.as_least_squares(best, self._rows) if best else self._rows
        return CurveFit(fit.curve, rows, Yardstick.of(rows, SQUARED_ERROR), projects=True)

    def _keep(self, values: Doubles, errors: Doubles) -> None:
        """Add optima. With no start to be near, a tie goes to the fewest minus signs."""
        values, errors = np.vstack([self.optima, values]), np.append(self.errors, errors)
        distances = np.nansum(
            np.abs(values - self._home) / (np.abs(values) + np.abs(self._home)), 1
        )
        order = np.lexsort([np.abs(values).sum(1), np.sum(values < 0, 1), distances.round(3)])
        kept: list[tuple[float, Doubles]] = []
        for error, each in zip(errors[order].tolist(), values[order], strict=True):
            if error < np.inf and all(
                abs(error - known) > _TIE * known + 1e-26 for known, _ in kept
            ):
                kept.append((error, each))
        kept = sorted(kept, key=lambda pair: pair[0])[:_N_KEPT]
        self.errors = np.array([error for error, _ in kept])
        self.optima = np.reshape([each for _, each in kept], (len(kept), len(self._given)))

    def _draw(self, rng: np.random.Generator, count: int) -> Doubles:
        """Give each constant a column's value, a share of its range, or about its size."""
        columns = np.vstack([self._rows.X, self._rows.y])
        shape = (count, len(self._given), len(columns))
        cells = columns[np.arange(len(columns)), rng.integers(columns.shape[1], size=shape)]
        shares = np.ptp(columns, axis=1) * 10 ** rng.uniform(-2.3, 0.3, shape)
        kinds = rng.integers(3, size=(*shape[:2], 1))
        sizes = np.abs(np.choose(kinds, [cells, shares, cells * np.exp(rng.normal(0, 1.5, shape))]))
        values = np.prod(np.where(sizes > 0, sizes, 1.0) ** self._exponents, axis=2)
        is_plain = ~self._exponents.any(axis=1)
        values *= np.exp(rng.normal(0, 1, values.shape) * is_plain)
        values *= 10 ** (
            rng.uniform(-5, 5, values.shape) * (rng.random(values.shape) < _SHARE_WILD)
        )
        values *= np.where(rng.random(values.shape) < _SHARE_NEGATIVE, -1, 1)
        left = self._fit.residuals(self.optima[0]) if len(self.optima) else self._rows.y
        for frequency in self._frequencies:
            values[::2, frequency.index] = frequency.draw(left - left.mean(), len(values[::2]), rng)
        return np.where(self._drawn, values, self._given)
