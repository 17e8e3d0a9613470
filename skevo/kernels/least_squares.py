"""Dot products over blocks of rows, and the small linear systems that they add up to."""

import math

import numpy as np

from skevo.kernels.arrays import Doubles, Floats
from skevo.kernels.jit import helper, summing


@summing
def dot(left: Floats, right: Floats) -> np.float32:
    total = left.dtype.type(0)
    for row in range(len(left)):
        total += left[row] * right[row]
    return total


@helper
def factorise(matrix: Doubles, size: int) -> bool:
    """Replace the lower triangle of `matrix[:size, :size]` by its Cholesky factor.

    The diagonal holds reciprocals. Returns False if the matrix is not positive definite.
    """
    for column in range(size):
        inverse_pivot = 0.0
        for row in range(column, size):
            rest = matrix[row, column]
            for earlier in range(column):
                rest -= matrix[row, earlier] * matrix[column, earlier]
            if row > column:
                matrix[row, column] = rest * inverse_pivot
            elif 0.0 < rest < math.inf:
                inverse_pivot = matrix[row, row] = 1.0 / math.sqrt(rest)
            else:
                return False
    return True


@helper
def solve(factor: Doubles, vector: Doubles, size: int) -> None:
    """Replace `vector[:size]` by the solution of the system that `factorise` prepared."""
    for row in range(size):
        rest = vector[row]
        for earlier in range(row):
            rest -= factor[row, earlier] * vector[earlier]
        vector[row] = rest * factor[row, row]
    for row in range(size - 1, -1, -1):
        solved = vector[row] = vector[row] * factor[row, row]
        for earlier in range(row):
            vector[earlier] -= factor[row, earlier] * solved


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
