"""Shorten a law by taking common factors out of its sums."""

from collections.abc import Collection, Iterator

from skevo.symbolic.algebra import expand, multiply, simplify, write_sum
from skevo.symbolic.formula import Formula, call


def shorten(formula: Formula, anchors: Collection[Formula]) -> Formula:
    """Factor one sum after another, while that makes the whole shorter."""
    shortest = simplify(formula, anchors)
    while True:
        variants = (simplify(variant, anchors) for variant in _variants(shortest, anchors))
        best = min(variants, key=lambda variant: variant.size, default=shortest)
        if best.size >= shortest.size:
            return shortest
        shortest = best


def _variants(formula: Formula, anchors: Collection[Formula]) -> Iterator[Formula]:
    """The formula with any one of its sums factored in any one way."""
    if formula.operator in ("add", "sub"):
        yield from _factored(formula, anchors)
    for index, operand in enumerate(formula.operands):
        before, after = formula.operands[:index], formula.operands[index + 1 :]
        for variant in _variants(operand, anchors):
            yield formula._replace(operands=(*before, variant, *after))


def _factored(total: Formula, anchors: Collection[Formula]) -> Iterator[Formula]:
    """Take out what all terms share; or else all denominators, or any one base."""
    terms = expand(total, anchors)
    powers = [dict(product) for product in terms]
    bases = sorted({base for term in powers for base in term})
    least = {base: min(term.get(base, 0.0) for term in powers) for base in bases}
    shared = tuple((base, power) for base, power in least.items() if power > 0)
    cleared = tuple((base, power) for base, power in least.items() if power)
    for common in dict.fromkeys([shared, cleared, *((factor,) for factor in cleared)]):
        if common and not any(power % 1 for _, power in common):
            inverse = {tuple((base, -power) for base, power in common): 1.0}
            rest = {}
            for product, coefficient in terms.items():
                rest |= multiply({product: coefficient}, inverse)
            yield call("mul", write_sum({common: 1.0}), write_sum(rest))
