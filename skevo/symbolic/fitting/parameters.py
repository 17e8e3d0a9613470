"""A chain's parameters: which are free, and which of a law's may be rounded to simple values."""

from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper
from skevo.kernels.least_squares import sweep
from skevo.symbolic.criteria.description_length import (
    OPERATOR,
    Prior,
    exponent_cost,
    is_simple,
    number_cost,
)
from skevo.symbolic.fitting.design import Design
from skevo.symbolic.fitting.jacobian import Jacobian
from skevo.symbolic.fitting.terms import Terms
from skevo.trees.flat import Indices, Nodes

# These are the kinds of parameter. A weight is never rounded, and an intercept only to 0.
HELD, WEIGHT, INTERCEPT, EXPONENT, INNER = range(5)

# A column that keeps less than this share of its square beside the others is left as it is.
_LEAST_PIVOT = 1e-6


class Parameters(NamedTuple):
    """An entry for each parameter, in the order of the Jacobian's columns."""

    places: Indices  # It stands here in the tree, which holds its best value so far.
    kinds: Indices
    decay: Doubles  # This is the prior's cost of its square.
    products: Doubles  # These are the Jacobian's products at the best values.
    spare: Doubles  # This is room for a matrix of the same size.

    @classmethod
    def with_room(cls, order: int) -> Self:
        places, kinds = np.zeros((2, order), np.int64)
        return cls(
            places, kinds, np.zeros(order), np.zeros((order, order)), np.zeros((order, order))
        )


@helper
def read_parameters(
    tree: Nodes,
    terms: Terms,
    count: int,
    design: Design,
    jacobian: Jacobian,
    parameters: Parameters,
) -> bool:
    """Find the parameters, put the tree's own values on trial, and tell if an inner one is free."""
    form, has_free_constants = design.form, False
    for index in range(count):
        if index > len(terms):
            place = jacobian.scratch.program.code[jacobian.constants[index]]["left"]
            kind = INNER if form.constant_steps else HELD
        elif index:
            place, kind = terms[index - 1]["root"], EXPONENT if form.is_product else WEIGHT
        else:
            place, kind = tree[0]["size"] - 1, WEIGHT if form.is_product else INTERCEPT
        value = jacobian.values[index] = tree[place]["value"]
        if form.is_law and kind != WEIGHT and _simple_value(kind, value) == value:
            kind = HELD
        parameters.places[index], parameters.kinds[index] = place, kind
        has_free_constants |= kind == INNER
    return has_free_constants


@helper
def round_parameters(
    tree: Nodes, values: Doubles, noise: float, design: Design, parameters: Parameters
) -> bool:
    """Round those whose simple values save more than they cost, and move the others to suit.

    The cost is a linear estimate, for which `noise` is the error that makes one unit of deviance.
    """
    matrix, kinds, count, is_changed = parameters.spare, parameters.kinds, len(values), False
    _invert_products(count, parameters)
    for index in range(count):
        values[index] = tree[parameters.places[index]]["value"]
    while True:
        chosen, most = -1, 0.0
        for index in range(count):
            simple = _simple_value(kinds[index], values[index])
            saving = design.criterion.node_cost * _saving(
                design.prior, kinds[index], values[index], simple
            )
            saving -= (values[index] - simple) ** 2 / (-matrix[index, index] * noise)
            if kinds[index] > WEIGHT and saving > most:
                chosen, most = index, saving
        if chosen < 0:
            break
        simple = _simple_value(kinds[chosen], values[chosen])
        shift = (simple - values[chosen]) / matrix[chosen, chosen]
        for index in range(count):
            values[index] += shift * matrix[chosen, index] if kinds[index] != HELD else 0.0
        values[chosen], kinds[chosen], is_changed = simple, HELD, True
        sweep(matrix, count, chosen, -1.0)
    for index in range(count):
        tree[parameters.places[index]]["value"] = values[index]
    return is_changed


@helper
def _invert_products(count: int, parameters: Parameters) -> None:
    """Leave minus the inverse of the free parameters' products in the spare matrix."""
    matrix, products = parameters.spare, parameters.products
    for row in range(count):
        for column in range(row + 1):
            matrix[row, column] = matrix[column, row] = products[row, column]
    for index in range(count):
        if (
            parameters.kinds[index] != HELD
            and matrix[index, index] > _LEAST_PIVOT * products[index, index] > 0
        ):
            sweep(matrix, count, index, 1.0)
        else:
            parameters.kinds[index] = HELD


@helper
def _simple_value(kind: int, value: float) -> float:
    nearest = np.rint(2 * value) / 2
    return 0.0 if kind == INTERCEPT or not is_simple(nearest) else nearest


@helper
def _saving(prior: Prior, kind: int, value: float, simple: float) -> float:
    if kind == EXPONENT:
        return exponent_cost(prior, value) - exponent_cost(prior, simple)
    return number_cost(prior, value) - (number_cost(prior, simple) if simple else -OPERATOR)
