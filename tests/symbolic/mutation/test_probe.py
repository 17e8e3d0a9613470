"""What guides a mutation, against NumPy."""

import numpy as np
import pytest
from numba import njit

from skevo.formulas.parsing import Parser
from skevo.kernels.random import new_stream
from skevo.kernels.threads import Threads
from skevo.symbolic.mutation.initial_constants import _strongest_wave
from skevo.symbolic.mutation.probe import Probe, probe_chain, score_test
from skevo.symbolic.strategies.sum_law import SumLawStrategy
from skevo.trees.encoding import to_tree
from skevo.trees.flat import stack

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (2, 120))
WEIGHT = RNG.uniform(0.5, 2, 120)


@njit
def look(chain, columns, probe):
    probe_chain(chain, False, columns, probe)


@njit
def strongest_wave(u, root_weight, probe, stream):
    return _strongest_wave(u, root_weight, probe, stream)


@njit
def promised(column, probe):
    return score_test(column, probe)


def probed(start, y, text):
    strategy = start(SumLawStrategy, X, y, WEIGHT, parsimony=0)
    trees = stack([to_tree(Parser("ab").parse(text))], strategy.grammar.max_size)
    with Threads() as threads:
        strategy.losses(trees, np.zeros(1, np.int64), threads)
    probe = Probe.with_room(trees.shape[1])
    look(trees[0], strategy.design.columns, probe)
    return strategy.design.columns, probe


def test_the_score_test_promises_what_least_squares_delivers(start):
    columns, probe = probed(start, 2 * X[0] + 0.3 * X[0] * X[1] ** 2, "a + b")
    a, b, target, root = columns.astype(float)
    design = np.column_stack([np.ones(120), a, b, a * b * b]) * root[:, None]
    before, after = (np.linalg.lstsq(each, target) for each in (design[:, :3], design))
    gain, coefficient = promised(design[:, 3].astype(np.float32), probe)
    assert gain == pytest.approx(before[1][0] - after[1][0], rel=1e-2)
    assert coefficient == pytest.approx(after[0][3], rel=1e-2)


def test_the_periodogram_starts_a_wave_near_the_true_one(start):
    columns, probe = probed(start, 5 * X[0] + np.sin(17 * X[1] + 1), "a")
    frequency, phase = strongest_wave(columns[1], columns[-1], probe, new_stream())
    found = np.sin(frequency * columns[1] + phase)
    assert np.corrcoef(found, np.sin(17 * columns[1] + 1))[0, 1] > 0.9
