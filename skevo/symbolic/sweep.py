"""The sweep operator, which adds a column to a regression or removes it, in place."""

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper


@helper
def sweep(matrix: Doubles, order: int, pivot: int, direction: float) -> None:
    """Bring a column of a matrix of products into the regression (1) or take it out (-1).

    With a set of columns swept in, their block is minus the inverse of their products, the
    target's row holds their weights, and its diagonal entry is what they leave unexplained.
    """
    inverse, pivots = 1.0 / matrix[pivot, pivot], matrix[pivot]
    for row in range(order):
        if row != pivot:
            entries, share = matrix[row], pivots[row] * inverse
            for column in range(order):
                entries[column] -= share * pivots[column]
            entries[pivot] = direction * share
    for column in range(order):
        pivots[column] *= direction * inverse
    pivots[pivot] = -inverse
