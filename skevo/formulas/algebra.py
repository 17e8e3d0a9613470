"""Tidy a formula as a person would: gather like terms, cancel factors, fold numbers.

A formula is expanded to a sum of products of powers, and written back. Brackets are never
multiplied out. The result is defined wherever the original is, and has the same values there.
"""

import math
from collections import Counter
from collections.abc import Collection
from functools import reduce
from typing import NamedTuple

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, number

# Bases with their exponents, in order. The empty product is 1.
Product = tuple[tuple[Formula, float], ...]
# Products with their coefficients.
Sum = dict[Product, float]

_QUARTER_TURNS = (("sin", 1.0), ("cos", 1.0), ("sin", -1.0), ("cos", -1.0))
# A wave is written as a cosine if its phase is then within so many quarter turns of 0.
_COSINE_WITHIN = 0.3
# exp(a + c) is exp(c)*exp(a) only while that leaves both factors well within range.
_LARGEST_FOLDED_EXPONENT = 30


class Idiom(NamedTuple):
    """How formulas are to be written for one table and one function set."""

    # These stay whole, such as `x - 1e9`, which would lose its digits if taken apart.
    anchors: Collection[Formula] = ()
    swaps_waves: bool = True  # If so, sin may become cos, and cos sin.
    positive: Collection[Formula] = ()  # These variables are never negative.


PLAIN = Idiom()


def simplify(formula: Formula, idiom: Idiom = PLAIN) -> Formula:
    with np.errstate(all="ignore"):
        return write_sum(expand(formula, idiom))


def with_common_coefficient(formula: Formula, idiom: Idiom) -> Formula:
    """Write a sum as a coefficient times a bracket, in which one coefficient is 1."""
    terms = expand(formula, idiom)
    if len(terms) < 2:
        return formula
    coefficient, product = _as_product(terms)
    return call("mul", coefficient, product[0][0])


def expand(formula: Formula, idiom: Idiom) -> Sum:
    operator = formula.operator
    if operator == "number":
        return _constant(formula.value)
    if operator == "variable" or (operator in ("add", "sub") and formula in idiom.anchors):
        return _atom(formula)
    a, b = (*[expand(operand, idiom) for operand in formula.operands], {})[:2]
    match operator:
        case "add" | "sub":
            return add_sums(a, _scale(b, 1.0 if operator == "add" else -1.0))
        case "neg":
            return _scale(a, -1.0)
        case "mul" | "div":
            return multiply(a, b if operator == "mul" else _power(b, -1.0, idiom))
        case "sqrt":
            return _power(a, 0.5, idiom)
        case "pow" if _is_constant(b):
            return _power(a, b.get((), 0.0), idiom)
    whole = formula._replace(operands=tuple(map(write_sum, [a, b][: len(formula.operands)])))
    if _is_constant(a) and _is_constant(b):
        return _constant(evaluate(whole, np.empty((0, 1)))[0])
    match operator:
        case "exp" if abs(a.get((), 0.0)) < _LARGEST_FOLDED_EXPONENT:
            return _exp(a, idiom)
        case "log":
            return _log(a, idiom)
        case "abs":
            coefficient, product = _as_product(a)
            return _scale(_atom(call("abs", write_sum({product: 1.0}))), abs(coefficient))
        case "step":
            return _step(a, idiom)
        case "sin" | "cos":
            return _wave(operator, a, idiom)
    if formula.function and formula.function.is_odd and a[min(filter(None, a))] < 0:
        return _scale(_atom(call(operator, write_sum(_scale(a, -1.0)))), -1.0)
    return _atom(whole)


def _constant(value: float) -> Sum:
    return {(): float(value)} if value else {}


def _atom(base: Formula) -> Sum:
    return {((base, 1.0),): 1.0}


def _is_constant(terms: Sum) -> bool:
    return not any(terms)


def _scale(terms: Sum, factor: float) -> Sum:
    return {product: value * factor for product, value in terms.items() if value * factor}


def add_sums(left: dict, right: dict) -> dict:
    """Add coefficients (or exponents), dropping those that cancel to rounding error."""
    total = dict(left)
    for key, value in right.items():
        total[key] = total.get(key, 0.0) + value
        if abs(total[key]) < 1e-14 * abs(value):
            del total[key]
    return total


def _as_product(terms: Sum) -> tuple[float, Product]:
    """A sum becomes one bracket, scaled so that as many coefficients as possible are 1."""
    if len(terms) <= 1:
        return next(((value, product) for product, value in terms.items()), (0.0, ()))
    sizes = Counter(_tidy(abs(terms[product])) for product in sorted(filter(None, terms)))
    scale = sizes.most_common(1)[0][0]
    scale *= -1 if max(terms.values()) < 0 else 1
    return scale, ((_write_terms({key: value / scale for key, value in terms.items()}), 1.0),)


def multiply(left: Sum, right: Sum) -> Sum:
    if _is_constant(left) or _is_constant(right):
        factor, terms = (left, right) if _is_constant(left) else (right, left)
        return _scale(terms, factor.get((), 0.0))
    (first, factors), (second, others) = _as_product(left), _as_product(right)
    return _scale({tuple(sorted(add_sums(dict(factors), dict(others)).items())): first}, second)


def _power(terms: Sum, exponent: float, idiom: Idiom) -> Sum:
    if exponent in (0, 1):
        return terms if exponent else _constant(1)
    if exponent % 2 == 0 and all(value < 0 for product, value in terms.items() if product):
        terms = _scale(terms, -1.0)  # People write (x - 1)**2, not (1 - x)**2.
    coefficient, product = _as_product(terms)
    # The root of a product or of a square must stay whole, as its parts may be negative.
    signed = [
        power for base, power in product if base.operator != "exp" and base not in idiom.positive
    ]
    is_whole = coefficient < 0 or len(signed) > 1 or any(power % 2 == 0 for power in signed)
    if exponent % 1 and product and is_whole:
        coefficient = abs(coefficient)
        product = ((_write_terms(_scale(terms, 1 / coefficient)), 1.0),)
    raised = tuple((base, power * exponent) for base, power in product)
    with np.errstate(all="ignore"):  # A formula with an infinite number is refused later.
        return _scale({raised: 1.0}, float(np.power(coefficient, exponent)))


def _step(terms: Sum, idiom: Idiom) -> Sum:
    """Only the sign counts, so step(2 - 2*b/a) is step(a - b) for a positive a."""
    powers = sorted(pair for product in terms for pair in product)
    for base, power in dict(reversed(powers)).items():  # This keeps each base's least power.
        if power < 0 and base in idiom.positive:
            factor: Sum = {((base, -power),): 1.0}
            terms = reduce(add_sums, (multiply({key: terms[key]}, factor) for key in terms))
    if _is_constant(terms):
        return _constant(terms.get((), 0.0) > 0)
    return _atom(call("step", write_sum(_scale(terms, 1 / abs(terms[min(filter(None, terms))])))))


def _exp(terms: Sum, idiom: Idiom) -> Sum:
    """A factor for each term, so that exponentials merge; exp(c*log(a)) is a**c."""
    result = _constant(math.exp(terms.get((), 0.0)))
    for product in filter(None, terms):
        inner = write_sum({product: 1.0})
        base = expand(inner.operands[0], idiom) if inner.operator == "log" else None
        result = multiply(result, _power(base or _atom(call("exp", inner)), terms[product], idiom))
    return result


def _log(terms: Sum, idiom: Idiom) -> Sum:
    coefficient, product = _as_product(terms)
    (base, power), *others = product
    if coefficient < 0 or others or (power % 2 == 0 and base.operator != "exp"):
        base, power = _write_terms(_scale(terms, 1 / abs(coefficient))), 1.0
    inner = expand(base.operands[0], idiom) if base.operator == "exp" else _atom(call("log", base))
    return add_sums(_scale(inner, power), _constant(math.log(abs(coefficient))))


def _wave(name: str, terms: Sum, idiom: Idiom) -> Sum:
    """Make the argument start with a plus, and the phase as small as it can be."""
    sign = 1.0
    if terms[min(filter(None, terms))] < 0:
        terms, sign = _scale(terms, -1.0), 1.0 if name == "cos" else -1.0
    if abs(terms.get((), 0.0)) < 1e3:
        phase = terms.get((), 0.0) / (math.pi / 2)
        parity = 0
        if idiom.swaps_waves:  # It is a sine, unless a cosine would have next to no phase.
            is_cosine = abs((phase + (name == "cos")) % 2 - 1) < _COSINE_WITHIN
            parity = int(is_cosine != (name == "cos"))
        turns = 2 * round((phase - parity) / 2) + parity
        if abs(phase - turns) < 1e-14:
            terms = terms | _constant(turns * math.pi / 2)
        terms = add_sums(terms, _constant(-turns * math.pi / 2))
        name, flip = _QUARTER_TURNS[(turns + (name == "cos")) % 4]
        sign *= flip
    return _scale(_atom(call(name, write_sum(terms))), sign)


def _tidy(value: float) -> float:
    """Undo the last bit's rounding error, so that 0.1*10 is 1."""
    rounded = float(f"{value:.12g}")
    return rounded if abs(rounded - value) <= 1e-15 * abs(value) else value


def write_sum(terms: Sum) -> Formula:
    """With a common coefficient outside a bracket, if there is one."""
    sizes = {_tidy(abs(value)) for product, value in terms.items() if product}
    if len(sizes) == 1 and sum(map(bool, terms)) > 1 and 1 not in sizes:
        varying = {product: value for product, value in terms.items() if product}
        scale, bracket = _as_product(varying)
        terms = {bracket: scale} | _constant(terms.get((), 0.0))
    return _write_terms(terms)


def _write_terms(terms: Sum) -> Formula:
    """Short terms first and the constant last, but starting with a plus where possible."""
    written = [(_write_product(abs(terms[key]), key), key) for key in terms]
    is_series = len({base for product in terms for base, _ in product}) == 1  # It goes by power.
    written.sort(key=lambda term: (not term[1], 0 if is_series else term[0].size, term[1]))
    if not written:
        return number(0)
    opening = next((term for term in written if terms[term[1]] > 0), written[0])
    written.remove(opening)
    total = opening[0] if terms[opening[1]] > 0 else _write_product(terms[opening[1]], opening[1])
    for term, key in written:
        total = call("add" if terms[key] > 0 else "sub", total, term)
    return total


def _write_product(coefficient: float, product: Product) -> Formula:
    above: list[Formula] = []
    below: list[Formula] = []
    roots: list[tuple[Formula, float]] = []
    exponent: Sum = {}
    for base, power in sorted(product, key=lambda factor: bool(factor[0].operands)):
        power = _tidy(power)
        if base.operator == "exp":
            exponent[((base.operands[0], 1.0),)] = power
        elif abs(power) == 0.5:
            roots.append((base, 2 * power))
        else:
            factor = base if abs(power) == 1 else call("pow", base, abs(power))
            (above if power > 0 else below).append(factor)
    if roots:
        sign = max(power for _, power in roots)
        radicand = _write_product(1.0, tuple((base, power * sign) for base, power in roots))
        (above if sign > 0 else below).append(call("sqrt", radicand))
    if exponent:
        above.append(call("exp", write_sum(add_sums({}, _reopened(exponent)))))

    coefficient = _tidy(coefficient)
    if abs(coefficient) != 1 or not above:
        above.insert(0, number(coefficient))
    elif coefficient < 0:
        above[0] = call("neg", above[0])
    return call("div", _chain(above), _chain(below)) if below else _chain(above)


def _reopened(exponent: Sum) -> Sum:
    """Take apart the products in an exponent, so that their coefficients join them."""
    parts = [
        _scale(
            expand(base, Idiom(swaps_waves=False))
            if base.operator in ("mul", "div")
            else _atom(base),
            power,
        )
        for ((base, _),), power in exponent.items()
    ]
    return reduce(add_sums, parts)


def _chain(factors: list[Formula]) -> Formula:
    return reduce(lambda left, right: call("mul", left, right), factors)
