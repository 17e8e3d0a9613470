"""Polynomials that stand in for a template's parts, so that its constants are about right first."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from skevo.formulas.curve import Curve, constant
from skevo.formulas.formula import Formula, call, total, variable
from skevo.kernels.arrays import Doubles
from skevo.symbolic.templates.parts import arguments_of
from skevo.symbolic.templates.template import FilledCurve, Filling, Template, applied
from skevo.tables.statistics import mean_and_spread

# A pilot has at most so many terms, and at least so many rows for each. Both are rules of thumb.
_MOST_TERMS, _ROWS_PER_TERM = 24, 8
PLANE, CURVED = 1, 5  # These are degrees.


def with_pilots(
    template: Template, filling: Filling, X: Doubles, degree: int
) -> tuple[FilledCurve, list[int]]:
    """Add a polynomial of weights 0 to each part, and tell which constants are the intercepts."""
    bodies, intercepts, count = {}, [], len(filling.values)
    n_terms = min(_MOST_TERMS, X.shape[1] // _ROWS_PER_TERM // max(len(template.parts), 1))
    for name, calls in template.parts.items():
        terms = list(islice(_terms(arguments_of(calls, filling.values, X), degree), n_terms))
        weighted = [call("mul", constant(count + 1 + at), term) for at, term in enumerate(terms)]
        bodies[name] = total([filling.bodies[name], constant(count), *weighted])
        intercepts.append(count)
        count += 1 + len(terms)
    form = template.form_with(lambda name, arguments: applied(bodies[name], arguments))
    values = np.pad(filling.values, (0, count - len(filling.values)))
    return FilledCurve(Curve(form, values, template.names), bodies), intercepts


def _terms(arguments: Doubles, most: int) -> Iterator[Formula]:
    """Yield the powers of the standardised arguments and of their pairs, by degree."""
    n_levels = {}
    for index, values in enumerate(np.nan_to_num(arguments)):
        mean, spread = mean_and_spread(values, np.ones_like(values))
        scaled = call("div", call("sub", variable(index), mean), spread or 1.0)
        n_levels[scaled] = len(np.unique(values))
    for degree in range(1, most + 1):
        yield from (_raised(each, degree) for each, n in n_levels.items() if n > degree)
        for u, v in combinations(n_levels, 2):
            for power in range(max(1, degree - n_levels[v] + 1), min(degree, n_levels[u])):
                yield call("mul", _raised(u, power), _raised(v, degree - power))


def _raised(base: Formula, power: int) -> Formula:
    return base if power == 1 else call("mul", base, _raised(base, power - 1))
