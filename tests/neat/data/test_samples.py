import numpy as np
import pytest

from skevo.losses.residual import SQUARED_ERROR
from skevo.neat.data.samples import Pool, as_table
from skevo.tables.scaling import Scaling

AS_IT_IS = Scaling.of([0, 0], 1)


def test_a_row_that_repeats_by_chance_is_that_many_observations(kit):
    rows = kit.rows(np.arange(3.0), counts=np.array([1, 4, 1.3]))
    pool = Pool(rows, rows.key[:0], AS_IT_IS, SQUARED_ERROR)
    _, y, weight = as_table(pool.sample(*pool.draw(100)))
    assert len(set(pool.keys)) == 6
    assert np.bincount(y.astype(int)).tolist() == [1, 4, 1]
    assert np.bincount(y.astype(int), weight) == pytest.approx(1 / 3)


def test_hard_rows_join_every_sample_that_allows_them_at_their_due_weight(kit):
    rows = kit.rows(np.repeat([0.0, 1.0], [990, 10]))
    pool = Pool(rows, rows.key[-10:], AS_IT_IS, SQUARED_ERROR)
    _, y, weight = as_table(pool.sample(*pool.draw(50, 0.3)))
    assert (len(y), y.sum(), weight @ y) == (60, 10, pytest.approx(0.01))
    chosen, _ = pool.draw(50, allowed=np.arange(1000) < 994)
    assert chosen[chosen >= 990].size == 4
