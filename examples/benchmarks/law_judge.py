"""Whether a formula is a law: it must read as the law does, and have the law's form."""

import numpy as np
import sympy
from scipy.optimize import least_squares

SPARE_NODES = 2
TOLERANCE = 1e-6  # This is the root mean square of the relative errors.
WORST_ERROR = 1e3  # An undefined row counts as this, so that the refit can go on.


def size(formula):
    """The nodes of the formula as a person writes it, in which a/b and a - b have three."""
    if formula.is_number or formula.is_Symbol:
        return 1
    match formula:
        case sympy.Pow(base=base, exp=-1):
            return size(base)
        case sympy.Add(args=operands):
            return sum(size(each) + 1 for each in operands) - 1
        case sympy.Mul(args=operands):
            return sum(size(each) + 1 for each in operands if each != -1) - 1
    return 1 + sum(size(each) for each in formula.args)


def has_only_plain_powers(formula):
    """Whole and half exponents are plain, and 1.01 is not."""
    exponents = [power.exp for power in formula.atoms(sympy.Pow) if power.exp.is_number]
    return all((2 * float(exponent)).is_integer() for exponent in exponents)


def reads_like(formula, law):
    return (
        size(formula) <= size(law.evalf()) + SPARE_NODES
        and formula.free_symbols.issubset(law.free_symbols)
        and (has_only_plain_powers(formula) or not has_only_plain_powers(law))
    )


def with_free_numbers(formula):
    """The formula with a symbol for each measured number and for its scale, and their values."""
    values = {}

    def symbol_for(number):
        symbol = sympy.Dummy()
        values[symbol] = float(number)
        return symbol

    # A whole exponent stays fixed, since a negative base allows no other.
    formula = formula.replace(
        lambda part: part.is_Pow and part.exp.is_Float and float(part.exp).is_integer(),
        lambda power: power.base ** int(power.exp),
    )
    return symbol_for(1) * formula.replace(lambda part: part.is_Float, symbol_for), values


def can_match(formula, X, y):
    """Whether the formula gives these noiseless rows once its numbers are refitted to them."""
    form, values = with_free_numbers(formula)
    evaluate = sympy.lambdify([*sympy.symbols(list(X)), *values], form)
    columns, numbers = X.to_numpy().T, np.array(list(values.values()))
    magnitudes = np.abs(y) + np.median(np.abs(y)) / 1000  # A row near a root must not dominate.

    def relative_errors(multiples):
        with np.errstate(all="ignore"):
            errors = (evaluate(*columns, *(multiples * numbers)) - y) / magnitudes
        return np.where(np.isnan(errors), WORST_ERROR, np.clip(errors, -WORST_ERROR, WORST_ERROR))

    settings = dict.fromkeys(["ftol", "xtol", "gtol"], 1e-14) | {"diff_step": 1e-7, "max_nfev": 80}
    for x_scale in (1.0, "jac"):  # Either way of scaling the steps stalls on some laws.
        fit = least_squares(relative_errors, np.ones_like(numbers), x_scale=x_scale, **settings)
        if np.mean(fit.fun**2) < TOLERANCE**2:
            return True
    return False


def is_the_law(formula, law, X, y):
    return reads_like(formula, law) and can_match(formula, X, y)
