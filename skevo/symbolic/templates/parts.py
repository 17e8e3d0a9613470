"""Evolve one part of a template, as a regression of its own on what the rest leaves to it.

Near the present fit the template is linear in the part's value. That gives each row a target for
the part and a weight, as in a step of Gauss-Newton.
"""

from dataclasses import replace

import numpy as np

from skevo.formulas.curve import Curve, constant
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call
from skevo.kernels.arrays import Doubles
from skevo.losses.residual import SQUARED_ERROR
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.constraints.monotonic import Trends
from skevo.symbolic.constraints.units import Units
from skevo.symbolic.polishing.curve_fit import CurveFit
from skevo.symbolic.run import FormulaRun
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.templates.template import Arguments, Filling, Template, applied
from skevo.tables.rows import TrainingRows

# A row says nothing of a part if it weighs under this share of the mean. It is a rule of thumb.
_NO_SAY = 1e-10


def arguments_of(calls: list[Arguments], values: Doubles, X: Doubles) -> Doubles:
    """Evaluate a part's arguments, with the calls of each row side by side."""
    each = [[evaluate(Curve(argument, values).formula, X) for argument in call_] for call_ in calls]
    return np.ascontiguousarray(np.moveaxis(np.array(each), 0, -1).reshape(len(calls[0]), -1))


@np.errstate(all="ignore")
def start_part(
    template: Template,
    name: str,
    filling: Filling,
    rows: TrainingRows,
    settings: TreeSettings,
    seed: int,
) -> FormulaRun:
    """Begin a search for one part, on rows that are to be fitted by least squares."""
    calls, first = template.parts[name], len(filling.values)

    def with_shifts(part: str, arguments: Arguments) -> Formula:
        body = applied(filling.bodies[part], arguments)
        return call("add", body, constant(first + calls.index(arguments))) if part == name else body

    curve = Curve(template.form_with(with_shifts), np.append(filling.values, [0.0] * len(calls)))
    fit = CurveFit(curve, rows, Yardstick(SQUARED_ERROR, 0.0, 1.0))
    slopes = fit.jacobian(curve.values, np.ones_like(rows.y))[first:].T
    X = arguments_of(calls, filling.values, rows.X)
    y = evaluate(filling.bodies[name], X) + (fit.residuals(curve.values)[:, None] / slopes).ravel()
    weight = (rows.weight[:, None] * (slopes / np.abs(slopes).max()) ** 2).ravel()
    has_say = (weight > _NO_SAY * weight.mean()) & np.isfinite(y) & np.isfinite(X).all(axis=0)
    if not has_say.any():  # The part changes nothing, so any constant will do.
        X, y, weight, has_say = np.zeros_like(X), np.ones_like(y), np.ones_like(y), ~has_say
    counts, key = np.repeat(rows.counts, len(calls)), np.repeat(rows.key, len(calls))
    own = TrainingRows(X, y, weight, rows.n_observations, counts, key).take(np.flatnonzero(has_say))
    settings = replace(
        settings,
        loss=SQUARED_ERROR,
        max_size=_room(template, settings.max_size),
        trends=_trends(template, calls, slopes, settings.trends),
        units=settings.units and part_units(template, name, filling, settings.units),
    )
    return FormulaRun(own, argument_texts(len(X)), settings, seed)


def argument_texts(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def _room(template: Template, max_size: int) -> int:
    return max(
        size for size in range(1, max_size + 1) if size == 1 or template.size_with(size) <= max_size
    )


def _trends(template: Template, calls: list[Arguments], slopes: Doubles, trends: Trends) -> Trends:
    """Pass on the trend of a column that only this part reads, if the part has one effect."""
    if len(calls) > 1 or slopes.min() < 0 < slopes.max():
        return {}
    leaves = list(template.form.walk())
    return {
        at: trends[int(argument.value)] * (1 if slopes.max() > 0 else -1)
        for at, argument in enumerate(calls[0])
        if argument.operator == "variable"
        and argument.value in trends
        and leaves.count(argument) == 1
    }


def part_units(template: Template, name: str, filling: Filling, units: Units) -> Units:
    """Give the units of a part's arguments, and its own if the named constants have none."""
    first, (arguments, *_) = len(filling.values), template.parts[name]
    values = np.append(filling.values, np.ones(len(template.parts)))
    places = {part: first + at for at, part in enumerate(template.parts)}
    # The step of a difference has no unit, and gives an extra constant that of an argument.
    form = template.form_with(lambda part, _: constant(places[part]))
    for at, argument in enumerate(arguments):
        form = call("mul", form, call("step", call("sub", argument, constant(len(values) + at))))
    found = units.of_constants(
        Curve(form, np.append(values, np.ones(len(arguments)))), range(first)
    )
    return replace(units, of_features=found[len(values) :], of_target=found[places[name]])
