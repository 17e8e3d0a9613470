from itertools import repeat

import numpy as np
import pytest

from skevo.losses import LOSSES
from skevo.neat.data.samples import Pool
from skevo.neat.evolving.evaluation import new_buffers
from skevo.neat.evolving.validation import Validation, residuals_of
from skevo.networks.genome import OUTPUT
from skevo.tables.scaling import Scaling

Y = np.linspace(-1, 3, 100)


def loss_of_constants(kit, constants, out_of_bag, loss="squared_error"):
    pool = Pool(kit.rows(Y), np.zeros(0, np.uint64), Scaling.of([0, 0], 1), LOSSES[loss])
    validation = Validation(pool, np.array(out_of_bag), 100, LOSSES[loss])
    genomes = [kit.genome([(0, OUTPUT, constant, "identity")], 2) for constant in constants]
    buffers = repeat(new_buffers(kit.learning(1), 2))
    validation.observe(map(residuals_of, genomes, validation.samples, buffers))
    return validation.loss()


@pytest.mark.parametrize(("loss", "power"), [("squared_error", 2), ("absolute_error", 1)])
def test_each_row_is_judged_by_the_members_that_left_it_out(kit, loss, power):
    expected = np.mean(abs(Y - np.where(Y < 1, 0.5, 2)) ** power) ** (2 / power)
    assert loss_of_constants(kit, [0.5, 2], [Y < 1, Y >= 1], loss) == pytest.approx(expected)


def test_the_variance_that_more_members_would_average_away_is_taken_off(kit):
    everywhere = np.ones(100, bool)
    loss = loss_of_constants(kit, [0, 1, 9, 9], [everywhere, everywhere, ~everywhere, ~everywhere])
    assert loss == pytest.approx(np.mean((Y - 0.5) ** 2) - np.var([0, 1], ddof=1) * (1 / 2 - 1 / 4))
