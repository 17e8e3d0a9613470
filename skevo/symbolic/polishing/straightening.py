"""Put a line, a parabola or a logarithm in the place of a curve that only imitates one.

The table strategy favours bounded terms, so it writes a*b as 39*sin(0.0252*a*b). In a regression
the law strategies offer the plain form, and a classifier has none of those.
"""

from collections.abc import Iterator

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, variable
from skevo.kernels.arrays import Doubles

# A curve imitates a shape if they correlate this well. The value is a rule of thumb.
_LEAST_CORRELATION = 0.9


def straightened(formula: Formula, X: Doubles) -> Iterator[Formula]:
    """Yield the formula with one curve replaced, for each curve and each shape that it imitates."""
    yield from _fitted_shapes(formula, X)
    for at, operand in enumerate(formula.operands if formula.operator != "log" else ()):
        before, after = formula.operands[:at], formula.operands[at + 1 :]
        for other in straightened(operand, X):
            yield formula._replace(operands=(*before, other, *after))


@np.errstate(all="ignore")
def _fitted_shapes(part: Formula, X: Doubles) -> list[Formula]:
    """Scale and shift each shape that it imitates to match it."""
    if not (shapes := _plainer_shapes(part)):
        return []
    fitted, values = [], evaluate(part, X)
    for shape in shapes:
        own = evaluate(shape, X)
        correlation = np.corrcoef(own, values)[0, 1]
        if shape != part and abs(correlation) > _LEAST_CORRELATION:
            slope = correlation * values.std() / own.std()
            fitted.append(
                call("add", call("mul", slope, shape), values.mean() - slope * own.mean())
            )
    return fitted


def _plainer_shapes(part: Formula) -> list[Formula]:
    """A feature as it stands may itself imitate its logarithm."""
    if part.operator == "variable":
        return [call("log", part)]
    if not part.function or len(part.operands) > 1:
        return []
    if len(part.variables) != 1:
        return [*part.operands]
    only = variable(part.variables[0])
    return [*part.operands, call("pow", only, 2), call("log", only)]
