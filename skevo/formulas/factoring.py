"""Shorten a law by taking common factors out of its sums, or into them."""

from collections.abc import Iterator

from skevo.formulas.algebra import Idiom, Sum, expand, multiply, simplify, write_sum
from skevo.formulas.formula import Formula, call


def shorten(formula: Formula, idiom: Idiom) -> Formula:
    """Factor one sum after another, while that makes the whole shorter."""
    shortest = simplify(formula, idiom)
    while True:
        variants = (simplify(variant, idiom) for variant in _variants(shortest, idiom))
        best = min(variants, key=lambda variant: variant.size, default=shortest)
        if best.size >= shortest.size:
            return shortest
        shortest = best


def _variants(formula: Formula, idiom: Idiom) -> Iterator[Formula]:
    """The formula with any one of its sums or products rewritten in any one way."""
    if formula.operator in ("mul", "div"):
        yield from _multiplied_out(formula, idiom)
    if formula.operator in ("add", "sub"):
        yield from _factored(formula, idiom)
    for index, operand in enumerate(formula.operands):
        before, after = formula.operands[:index], formula.operands[index + 1 :]
        for variant in _variants(operand, idiom):
            yield formula._replace(operands=(*before, variant, *after))


def _multiplied_out(product: Formula, idiom: Idiom) -> Iterator[Formula]:
    """With the other factors taken into any one bracket."""
    for factors, coefficient in expand(product, idiom).items():
        for base, power in factors:
            if power == 1 and base.operator in ("add", "sub"):
                others = {tuple(each for each in factors if each[0] != base): coefficient}
                yield write_sum(_each_times(expand(base, idiom), others))


def _each_times(terms: Sum, factor: Sum) -> Sum:
    products = (multiply({product: value}, factor) for product, value in terms.items())
    return {key: value for product in products for key, value in product.items()}


def _factored(total: Formula, idiom: Idiom) -> Iterator[Formula]:
    """Take out what all terms share; or else all denominators, or any one base."""
    terms = expand(total, idiom)
    powers = [dict(product) for product in terms]
    bases = sorted({base for term in powers for base in term})
    least = {base: min(term.get(base, 0.0) for term in powers) for base in bases}
    shared = tuple((base, power) for base, power in least.items() if power > 0)
    cleared = tuple((base, power) for base, power in least.items() if power)
    for common in dict.fromkeys([shared, cleared, *((factor,) for factor in cleared)]):
        if common and not any(power % 1 for _, power in common):
            inverse = {tuple((base, -power) for base, power in common): 1.0}
            yield call("mul", write_sum({common: 1.0}), write_sum(_each_times(terms, inverse)))
