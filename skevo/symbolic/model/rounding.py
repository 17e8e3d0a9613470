"""Find how many digits each number of a formula needs in its text."""

import math

import numpy as np

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula
from skevo.formulas.printing import ALL_DIGITS, round_number
from skevo.kernels.arrays import Doubles, norm
from skevo.losses.noise import Noise
from skevo.tables.rows import TrainingRows

_ROWS = 200
# Rounding may move a prediction by about its standard error, but by no less than the first share
# of the target's spread, and by no more than the second.
_STANDARD_ERRORS, _FINEST, _COARSEST = 2.0, 5e-4, 2e-3
# A number has at least so many digits: the second if less than the third share is unexplained.
_FEWEST_DIGITS, _FEWEST_IF_EXACT, _EXACT = 3, 4, 1e-6


@np.errstate(all="ignore")
def supported_digits(
    formula: Formula, rows: TrainingRows, noise: Noise, fitted: Doubles
) -> tuple[int, ...]:
    """Start from the fewest digits, and add them where they help most until the text will do.

    A number that is not among the `fitted` keeps all its digits, and equal ones stay equal.
    """
    function, numbers, head = to_function(formula), formula.numbers, rows.head(_ROWS)
    predictions = function(head.X, numbers) + np.zeros(len(head.y))
    unexplained = noise.unexplained(head.y, predictions, head.weight)
    if is_exact := not unexplained > _EXACT:
        noise = Noise(1.0)
    root = np.sqrt(noise.row_weights(predictions, predictions, head.weight))
    spread = norm(root * (head.y - np.mean(root**2 * head.y))) / math.sqrt(len(root))
    share = _STANDARD_ERRORS * np.sqrt(unexplained / rows.n_observations)
    tolerance = spread * np.clip(np.nan_to_num(share), _FINEST, _COARSEST)

    digits = np.full(len(numbers), _FEWEST_IF_EXACT if is_exact else _FEWEST_DIGITS)
    digits[~np.isin(np.abs(numbers), np.abs(fitted))] = ALL_DIGITS
    # The first trials round one number each, and the last rounds them all.
    is_equal = np.abs(numbers)[:, None] == np.abs(numbers)
    is_rounded = np.column_stack([is_equal, np.ones(len(numbers), bool)])
    for _ in range(ALL_DIGITS * len(numbers)):
        rounded = np.array(list(map(round_number, numbers, digits)))
        trials = np.where(is_rounded, rounded[:, None], numbers[:, None])[:, :, None]
        errors = np.abs((function(head.X, trials) - predictions) * root).max(axis=1)
        errors = np.nan_to_num(errors, nan=np.inf)
        if errors[-1] <= tolerance or (rounded == numbers).all():
            return tuple(digits.tolist())
        digits = np.minimum(digits + (errors[:-1] >= errors[:-1].max() / 2), ALL_DIGITS)
    return (ALL_DIGITS,) * len(numbers)
