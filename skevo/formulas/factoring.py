"""Shorten a law by taking common factors out of its sums, or into them."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import attrgetter

from skevo.formulas.algebra import (
    Idiom,
    Product,
    Sum,
    add_sums,
    expand,
    multiply,
    simplify,
    write_sum,
)
from skevo.formulas.formula import Formula, call

# Out of a sum of so many terms, even a square that only one of them has may be taken.
_FEW_TERMS = 2


def shorten(
    formula: Formula, idiom: Idiom, length: Callable[[Formula], float] = attrgetter("size")
) -> Formula:
    """Rewrite one part after another, while that makes the whole shorter."""
    shortest = simplify(formula, idiom)
    while True:
        rewritten = dict.fromkeys([*_variants(shortest, idiom), cleared(shortest, idiom)])
        variants = {simplify(each, idiom): None for each in rewritten}
        best = min(variants, key=length, default=shortest)
        if length(best) >= length(shortest):
            return shortest
        shortest = best


def cleared(formula: Formula, idiom: Idiom) -> Formula:
    """Clear the denominators of every sum, from the inside out, as in (a - b)/b for a/b - 1."""

    def clear(part: Formula) -> Formula:
        part = part._replace(operands=tuple(map(clear, part.operands)))
        if part.operator in ("add", "sub"):
            terms = expand(part, idiom)
            least = _least_powers(terms)
            common = tuple((base, power) for base, power in least.items() if not base.operands)
            return _taken_out(terms, common, idiom) or part
        return part

    return simplify(clear(formula), idiom)


def divided_through(formula: Formula, idiom: Idiom) -> Formula:
    """Write x/(k + x) as 1/(k/x + 1), which holds x once, though it is undefined at 0."""
    formula = formula._replace(
        operands=tuple(divided_through(each, idiom) for each in formula.operands)
    )
    terms = expand(formula, idiom) if formula.operator == "div" else {}
    for factors, coefficient in terms.items() if len(terms) == 1 else ():
        for bracket, power in factors:
            inner = expand(bracket, idiom)
            bases = (
                {base for product in inner for base, _ in product}
                if power == -1 and len(inner) > 1
                else ()
            )
            if shared := tuple((base, -own) for base, own in factors if base in bases):
                rest = tuple(
                    each for each in factors if each[0] != bracket and each[0] not in bases
                )
                below = write_sum(_each_times(inner, {shared: 1.0}))
                return call("div", write_sum({rest: coefficient}), below)
    return formula


def _variants(formula: Formula, idiom: Idiom) -> Iterator[Formula]:
    """The formula with any one of its sums or products rewritten in any one way."""
    if formula.operator in ("mul", "div"):
        yield from _multiplied_out(formula, idiom)
    if formula.operator == "div" and any(
        part.operator == "exp" for part in formula.operands[0].walk()
    ):
        yield divided_through(formula, idiom)  # An exponential makes no compound fraction.
    if formula.operator in ("add", "sub"):
        yield from _factored(formula, idiom)
        yield from _grouped(formula, idiom)
        yield from _squares(formula, idiom)
    for index, operand in enumerate(formula.operands):
        before, after = formula.operands[:index], formula.operands[index + 1 :]
        for variant in _variants(operand, idiom):
            yield formula._replace(operands=(*before, variant, *after))


def _multiplied_out(product: Formula, idiom: Idiom) -> Iterator[Formula]:
    """With the other factors taken into any one bracket, which may then be tidied in turn."""
    for factors, coefficient in expand(product, idiom).items():
        for base, power in factors:
            if abs(power) == 1 and base.operator in ("add", "sub"):
                others = tuple((each, own * power) for each, own in factors if each != base)
                if coefficient < 0:  # The minus sign may go into the bracket.
                    turned = call(
                        "pow", write_sum(multiply(expand(base, idiom), {(): -1.0})), power
                    )
                    rest = tuple(factor for factor in factors if factor[0] != base)
                    yield call("mul", write_sum({rest: -coefficient}), turned)
                bracket = write_sum(_each_times(expand(base, idiom), {others: 1.0}))
                tidied = *_squares(bracket, idiom), *_grouped(bracket, idiom)
                for each in (bracket, *tidied, *_factored(bracket, idiom, True)):
                    yield call("mul", coefficient, call("pow", each, power))


def _each_times(terms: Sum, factor: Sum) -> Sum:
    products = (multiply({product: value}, factor) for product, value in terms.items())
    return {key: value for product in products for key, value in product.items()}


def _factored(total: Formula, idiom: Idiom, shared_only: bool = False) -> Iterator[Formula]:
    """Take out what all terms share; or else all denominators, one base, or one square."""
    terms = expand(total, idiom)
    cleared = tuple(_least_powers(terms).items())
    shared = tuple((base, power) for base, power in cleared if power > 0)
    others = [] if shared_only else [cleared, *((factor,) for factor in cleared)]
    if not shared_only and len(terms) <= _FEW_TERMS:
        others += [(factor,) for product in terms for factor in product if factor[1] >= 2]
    for common in dict.fromkeys([shared, *others]):
        if variant := _taken_out(terms, common, idiom):
            yield variant


def _grouped(total: Formula, idiom: Idiom) -> Iterator[Formula]:
    """Take out of all terms but one what they share, in a sum of three or four."""
    terms = expand(total, idiom)
    for apart in terms if len(terms) in (3, 4) else ():
        others = {product: value for product, value in terms.items() if product != apart}
        for group in _factored(write_sum(others), idiom, shared_only=True):
            yield call("add", group, write_sum({apart: terms[apart]}))


def _least_powers(terms: Sum) -> dict[Formula, float]:
    powers = [dict(product) for product in terms]
    bases = sorted({base for term in powers for base in term})
    least = {base: min(term.get(base, 0.0) for term in powers) for base in bases}
    return {base: power for base, power in least.items() if power}


def _taken_out(terms: Sum, common: Product, idiom: Idiom) -> Formula | None:
    if not common or any(power % 1 and base not in idiom.positive for base, power in common):
        return None
    inverse = {tuple((base, -power) for base, power in common): 1.0}
    return call("mul", write_sum({common: 1.0}), write_sum(_each_times(terms, inverse)))


def _squares(total: Formula, idiom: Idiom) -> Iterator[Formula]:
    """Multiply out the squares of brackets, and complete the square of any one base."""
    terms = expand(total, idiom)
    opened: Sum = {}
    for product, value in terms.items():
        parts = {product: value}
        for base, power in product:
            if power == 2 and base.operator in ("add", "sub"):
                inner, others = expand(base, idiom), tuple(at for at in product if at[0] != base)
                rows = [_each_times(inner, {key: value * each}) for key, each in inner.items()]
                parts = _each_times(reduce(add_sums, rows), {others: 1.0})
        opened = add_sums(opened, parts)
    yield write_sum(opened)
    for product, value in opened.items():
        root = tuple((base, power / 2) for base, power in product)
        if root and root in opened:
            shift = opened[root] / (2 * value)
            square = call("mul", value, call("square", write_sum({root: 1.0, (): shift})))
            rest = {key: each for key, each in opened.items() if key not in (product, root)}
            yield call("add", square, write_sum(add_sums(rest, {(): -value * shift**2})))
