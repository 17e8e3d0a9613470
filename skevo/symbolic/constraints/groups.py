"""Dimensionless groups: products of powers of the features whose units cancel.

By Buckingham's theorem, a law with no dimensional constant is one product with the target's unit,
times some function of such groups.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial, reduce
from itertools import combinations, islice
from math import lcm

import numpy as np

from skevo.formulas.algebra import simplify
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, number, variable
from skevo.kernels.arrays import Doubles
from skevo.symbolic.constraints.units import Units
from skevo.tables.rows import TrainingRows

# These are rules of thumb.
# So many sets of features are tried, and so many groups are offered if fewer would do.
_MOST_TRIED, _MOST_GROUPS = 1500, 12
# Groups are offered with their reciprocals if that makes no more than this.
_FEW_GROUPS = 8
_LARGEST_DENOMINATOR = 12


def find_groups(rows: TrainingRows, units: Units) -> tuple[Formula, list[Formula]] | None:
    """Give the product that best matches the target, and the groups, unless there is no such."""
    if units.of_target is None:
        return None
    # Sizes are left out, as a plain number converts between km and m.
    dimensions = np.vstack([units.of_features, units.of_target]) @ units.meanings[:, :-1]
    circuits = sorted(_circuits(dimensions), key=lambda powers: np.abs(powers).sum())
    scales = [_product(-powers[:-1] / powers[-1]) for powers in circuits if powers[-1]]
    misfits = [_misfit(scale, rows) for scale in scales]
    if not dimensions.any() or min(misfits, default=np.inf) == np.inf:
        return None
    groups = _choose([each[:-1] for each in circuits if not each[-1]], rows)
    return (scales[int(np.argmin(misfits))], groups) if groups else None


def _choose(circuits: list[Doubles], rows: TrainingRows) -> list[Formula]:
    """Take enough groups to make all others, the simplest first, and more while there is room."""
    chosen: list[Doubles] = []
    groups, reciprocals, rank = [], [], 0
    for powers in circuits:
        is_new = np.linalg.matrix_rank([*chosen, powers]) > rank
        if (is_new or len(chosen) < _MOST_GROUPS) and (both := _either_way_up(powers, rows)):
            chosen.append(powers)
            groups.append(both[0])
            reciprocals += both[1:] if np.count_nonzero(powers) > 1 else []
            rank += int(is_new)
    return groups + reciprocals if len(groups + reciprocals) <= _FEW_GROUPS else groups


def _circuits(dimensions: Doubles) -> Iterator[Doubles]:
    """Yield the whole powers by which each minimal set of these units cancels."""
    n, found = len(dimensions), list[set[int]]()
    sizes = range(1, int(np.linalg.matrix_rank(dimensions)) + 2 if dimensions.any() else 2)
    subsets = (set(each) for size in sizes for each in combinations(range(n), size))
    for subset in islice(subsets, _MOST_TRIED):
        if not any(known <= subset for known in found):
            own = dimensions[sorted(subset)]
            squares, vectors = np.linalg.eigh(own @ own.T)
            if squares[0] < 1e-9:
                found.append(subset)
                powers = np.zeros(n)
                powers[sorted(subset)] = _whole(vectors[:, 0])
                yield powers


def _whole(direction: Doubles) -> Doubles:
    ratios = direction / np.abs(direction).min()
    denominators = (Fraction(each).limit_denominator(_LARGEST_DENOMINATOR) for each in ratios)
    return (ratios * lcm(*(each.denominator for each in denominators))).round(9)


def _product(powers: Doubles) -> Formula:
    factors = [call("pow", variable(index), power) for index, power in enumerate(powers) if power]
    return simplify(reduce(partial(call, "mul"), factors, number(1)))


@np.errstate(all="ignore")
def _either_way_up(powers: Doubles, rows: TrainingRows) -> list[Formula]:
    """List a group and its reciprocal, if finite: the shorter first, or else the smaller."""
    options = {group: evaluate(group, rows.X) for group in map(_product, (powers, -powers))}
    ranks = {g: (g.size, np.median(np.abs(v))) for g, v in options.items() if np.isfinite(v).all()}
    return sorted(ranks, key=ranks.__getitem__)


@np.errstate(all="ignore")
def _misfit(scale: Formula, rows: TrainingRows) -> float:
    """Measure how much the target varies beside a product, on logarithms."""
    values = evaluate(scale, rows.X)
    ratios = np.log(np.abs(rows.y / values))[(rows.y != 0) & (values != 0)]
    is_usable = np.isfinite(values).all() and 2 * len(ratios) > np.count_nonzero(rows.y)
    return float(np.std(ratios)) if is_usable else np.inf
