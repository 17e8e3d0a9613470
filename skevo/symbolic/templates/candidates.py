"""The ways of filling in a template that have been tried, and the choice among them."""

import math
from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from skevo.formulas.algebra import simplify
from skevo.formulas.curve import Curve, constant
from skevo.formulas.formula import Formula
from skevo.formulas.signs import with_tidy_signs
from skevo.kernels.clock import now
from skevo.losses.residual import ABSOLUTE_ERROR
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.constraints.admissibility import Constraints
from skevo.symbolic.constraints.laws import MOST_NUMBERS
from skevo.symbolic.constraints.units import Units
from skevo.symbolic.model.front import Front
from skevo.symbolic.polishing.curve_fit import CAREFUL, THOROUGH, CurveFit, Effort
from skevo.symbolic.polishing.polisher import Polisher
from skevo.symbolic.polishing.snapping import is_snapped, snap
from skevo.symbolic.selection.pareto import Selection
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.templates.parts import part_units
from skevo.symbolic.templates.penalty import fit_monotonic
from skevo.symbolic.templates.template import FilledCurve, Filling, Template
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import extreme_rows, stratified_sample

# Units are checked with this value for an exponent that has no start, as it is nothing special.
_ANY_VALUE = math.pi / 4
# Of optima within so much deviance, the first is kept, which is where the user's start leads.
_TIE = 0.01
# The user's own form is worth a longer proof of its trends than an evolved one.
_MOST_BOXES = 30_000


class _Candidate(NamedTuple):
    filling: Filling
    curve: Curve  # Its constants are those that are reported.


class Best(NamedTuple):
    """How good the best filling is."""

    criterion: float
    loss: float
    is_exact: bool


class Candidates:
    """The fillings that are defined on a sample, and keep to the size, units and trends."""

    def __init__(self, template: Template, rows: TrainingRows, settings: TreeSettings) -> None:
        if (size := template.size_with(1)) > settings.max_size:
            raise ValueError(f"The template has {size} nodes, and max_size is {settings.max_size}.")
        if settings.units:
            _check_units(template, settings.units)
        self._template, self._rows, self._settings = template, rows, settings
        self.yardstick = Yardstick.of(rows, settings.loss)
        self.polisher = Polisher.of(rows, self.yardstick, settings)
        self._constraints = Constraints(settings, rows, _MOST_BOXES)
        self._start_on(self.polisher.sample(extreme_rows(rows)))

    def __len__(self) -> int:
        return len(self._known)

    def refit(self, filling: Filling) -> Filling:
        """Fit the named constants and, unless there are many, the parts' numbers."""
        return self.fitted(self._curve(filling), CAREFUL if self._template.parts else THOROUGH)

    def fitted(self, filled: FilledCurve, effort: Effort) -> Filling:
        return filled.filling(self.polisher.refit(filled.curve, self.sample, effort).values)

    def without_outliers(self, filling: Filling) -> Filling:
        """Refit from the least absolute error, as outliers hide by pulling a fit to them."""
        filled, yardstick = self._curve(filling), Yardstick.of(self.sample, ABSOLUTE_ERROR)
        values = CurveFit(filled.curve, self.sample, yardstick).solve(filled.curve.values)
        return self.refit(filled.filling(values))

    @np.errstate(all="ignore")
    def snapped(self, filling: Filling) -> Filling:
        """Simplify the parts' numbers together, since one part may undo a factor of another."""
        filled = self._curve(filling)
        fit = CurveFit(filled.curve, *self.polisher.weighted(filled.curve.formula, self.sample))
        values, bodies = filled.filling(snap(fit).values)
        return self.refit(Filling(values, {name: simplify(body) for name, body in bodies.items()}))

    def add(self, filling: Filling, may_constrain: bool = False) -> bool:
        """Keep a filling if it is allowed, or if `may_constrain`, the nearest monotonic one."""
        curve = self._reported(filling)
        formula = with_tidy_signs(curve.formula)
        if (
            self._selection.judge.error(formula) == math.inf
            or formula.size > self._settings.max_size
        ):
            return False
        if (holds := self._constraints.keeps_trends)(formula):
            self._known[formula] = _Candidate(filling, curve)
            return True
        if may_constrain and holds(formula) is None and not self._template.parts:
            raise ValueError(
                "The best fit of the template seems to keep monotonic_cst, but that cannot be "
                "proved. Write the template to name each constrained column less often."
            )
        filled, trends = self._curve(filling), self._settings.trends
        constrained = may_constrain and fit_monotonic(
            filled.curve, self.sample, self.yardstick, trends, holds
        )
        return bool(constrained) and self.add(filled.filling(constrained.values))  # type: ignore[union-attr]

    def best(self) -> Filling:
        return self._known[next(iter(self._ranked()))].filling

    def ranked(self) -> list[Filling]:
        return [self._known[each].filling for each in self._ranked()] if self._known else []

    def describe_best(self) -> Best:
        (formula, score), judge = next(iter(self._ranked().items())), self._selection.judge
        return Best(score, self.yardstick.in_units(judge.error(formula)), judge.is_exact(formula))

    def error(self, filling: Filling) -> float:
        return self._selection.judge.error(self._curve(filling).curve.formula)

    def front(self, n_rows: int, deadline: float, start: Filling | None) -> Front:
        """Fit to so many rows: the best candidate in any case, and the others if time lasts.

        The user's `start` is fitted again too, as the sample may have missed what it aims at.
        """
        if self.sample is self._rows:
            return self._selection.front(self._ranked(), deadline)
        final = copy(self)
        final._start_on(stratified_sample(self._rows, n_rows, extreme_rows(self._rows)))
        for index, filling in enumerate([start, *self.ranked()] if start else self.ranked()):
            is_due = index <= bool(start) or not len(final) or now() < deadline
            if is_due and not final.add(final.refit(filling), may_constrain=not len(final)):
                final.add(filling)
        return final._selection.front(final._ranked(), deadline)

    def _reported(self, filling: Filling) -> Curve:
        """Make the curve that users see. A factor of 1 that units need goes within a part."""
        template, units = self._template, self._settings.units
        curve = template.curve(filling, _is_one).curve
        if not units or units.mended(curve) is curve:
            return curve
        bodies = {
            name: part_units(template, name, filling, units).mended(Curve(body, np.empty(0))).form
            for name, body in filling.bodies.items()
        }
        return units.mended(template.curve(Filling(filling.values, bodies), _is_one).curve)

    def _curve(self, filling: Filling) -> FilledCurve:
        is_long = sum(len(body.numbers) for body in filling.bodies.values()) > MOST_NUMBERS
        is_fixed: Callable[[float], bool] = (lambda value: True) if is_long else is_snapped
        return self._template.curve(filling, is_fixed)

    def _ranked(self) -> dict[Formula, float]:
        if not self._known:
            raise _undefined_error(self._settings)
        if self._template.parts:
            return self._selection.ranked(self._known)
        deviances = {
            each: self._selection.judge.noise_and_deviance(each)[1] for each in self._known
        }
        least = min(deviances.values())
        return {next(each for each in deviances if deviances[each] <= least + _TIE): 0.0}

    def _start_on(self, sample: TrainingRows) -> None:
        """Begin with no candidates, and judge them on this sample."""
        self.sample = sample
        self._known: dict[Formula, _Candidate] = {}
        given = () if self._template.parts else self._known
        self._selection = Selection(
            self._rows, sample, self.yardstick, self._settings, given, None, self._known_curve
        )

    def _known_curve(self, formula: Formula) -> Curve:
        return self._known[formula].curve


def _is_one(value: float) -> bool:
    return abs(value) == 1


def _undefined_error(settings: TreeSettings) -> ValueError:
    also = ", or broke monotonic_cst" if settings.trends else ""
    return ValueError(
        f"With all the constants that were tried, the template or the loss was undefined on some "
        f"training row{also}. Check the form, or give starts, as in {{K=0.1}}."
    )


def _check_units(template: Template, units: Units) -> None:
    """A named constant, a part and a measured number such as 9.81 may carry any unit."""
    first = len(template.names)
    stand_ins = {name: constant(first + at) for at, name in enumerate(template.parts)}
    form = template.form_with(lambda name, _: stand_ins[name])
    values = np.append(
        np.nan_to_num(template.starts, nan=_ANY_VALUE), [_ANY_VALUE] * len(stand_ins)
    )
    curve = Curve(form, values).freed(is_fixed=lambda value: 2 * value % 1 == 0 or value == math.pi)
    for piece, cause in units.analyse(curve).faults[:1]:
        written = dict(zip(curve.form.walk(), form.walk(), strict=True))[piece]
        raise template.source.error(
            f"what begins here {cause}. Check units and target_unit, or add a constant such as "
            "{k} to carry the unit, which whole numbers and halves cannot.",
            template.places.get(written, 0),
        )
