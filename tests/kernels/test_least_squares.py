import numpy as np
import pytest

from skevo.kernels.arrays import aligned_zeros
from skevo.kernels.least_squares import dot, factorise, solve, sweep


@pytest.mark.parametrize("size", [1, 2, 7])
def test_solves_like_numpy(size):
    rng = np.random.default_rng(size)
    design, vector = rng.normal(size=(30, 8)), rng.normal(size=8)
    matrix = design.T @ design
    expected = np.linalg.solve(matrix[:size, :size], vector[:size])
    assert factorise(matrix, size)
    solve(matrix, vector, size)
    np.testing.assert_allclose(vector[:size], expected)


@pytest.mark.parametrize("entry", [0.0, -1.0, np.nan, np.inf])
def test_refuses_what_is_not_positive_definite(entry):
    assert not factorise(np.diag([1.0, entry]), 2)


def test_aligned_dot():
    block = aligned_zeros(2, 64)
    block[:] = np.arange(128).reshape(2, 64)
    assert block.ctypes.data % 64 == 0
    assert dot(block[0], block[1]) == block[0] @ block[1]


def test_sweeping_regresses_like_numpy_and_can_be_undone():
    columns = np.random.default_rng(0).normal(size=(30, 4))
    matrix = columns.T @ columns
    for pivot, direction in (0, 1), (1, 1), (2, 1), (1, -1):
        sweep(matrix, 4, pivot, direction)
    weights, squares, *_ = np.linalg.lstsq(columns[:, [0, 2]], columns[:, 3])
    np.testing.assert_allclose(matrix[3, [0, 2, 3]], [*weights, *squares])
