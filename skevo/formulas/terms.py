"""Take a finished formula apart: its floor and ceiling, its link, and the terms of its sum."""

from collections.abc import Container

from skevo.formulas.formula import Formula, call, number


class Guarded(Formula):
    """A call of max or min that was put around a finished formula, as its floor or its ceiling."""


def unguarded(formula: Formula) -> Formula:
    return unguarded(formula.operands[0]) if isinstance(formula, Guarded) else formula


def without_bounds(formula: Formula, fitted: Container[float] = ()) -> Formula:
    """Take any floor and ceiling off a formula that came from text, unless they were `fitted`."""
    match formula:
        case Formula("max" | "min", (inner, Formula("number", _, bound))) if bound not in fitted:
            return without_bounds(inner, fitted)
    return formula


def terms_of(formula: Formula) -> list[Formula]:
    """List the signed terms of a sum, or of the logarithm of a product with an exponential."""
    factors = _factors(formula, 1.0)
    if not any(base.operator == "exp" for base, _ in factors):
        return _signed_terms(formula)
    terms = []
    for base, power in factors:
        inner = _signed_terms(base.operands[0]) if base.operator == "exp" else [call("log", base)]
        terms += [term if power == 1 else call("mul", power, term) for term in inner]
    return terms


def has_diminishing_returns(formula: Formula) -> bool:
    """Tell whether it is a product of powers of variables, all of them between 0 and 1."""
    factors = _factors(formula, 1.0)
    return all(not base.variables or (not base.operands and 0 < p < 1) for base, p in factors)


def _factors(formula: Formula, power: float) -> list[tuple[Formula, float]]:
    match formula:
        case Formula("mul" | "div" as operator, (left, right)):
            return _factors(left, power) + _factors(right, power if operator == "mul" else -power)
        case Formula("pow", (base, Formula("number", _, exponent))):
            return [(base, power * exponent)]
        case Formula("sqrt", (base,)):
            return [(base, power / 2)]
    return [(formula, power)]


def _signed_terms(formula: Formula) -> list[Formula]:
    if formula.operator not in ("add", "sub"):
        return [formula]
    left, right = map(_signed_terms, formula.operands)
    return left + (right if formula.operator == "add" else list(map(negated, right)))


def negated(term: Formula) -> Formula:
    """Put a minus sign before a term's first factor."""
    if term.operator in ("mul", "div"):
        return call(term.operator, negated(term.operands[0]), term.operands[1])
    return number(-term.value) if term.operator == "number" else call("neg", term)
