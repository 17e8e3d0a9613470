import numpy as np
import pytest

from skevo.networks.genome import cross, distance

# Run as plain Python, the random streams wrap around in NumPy's integers.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")


def test_distance_counts_unmatched_genes_and_twice_the_mean_weight_difference(kit):
    one, other = kit.linear({0: 1.0, 1: 0.5, 2: 9.0}), kit.linear({0: 0.0, 1: 1.0, 3: 9.0})
    assert distance(one, other, np.inf) == distance(other, one, np.inf) == 2 + 2 * 0.75
    assert distance(one, one, np.inf) == 0
    assert distance(one, other, 0.5) > 0.5


def test_crossover_keeps_the_fitter_structure_and_mixes_matching_genes(kit):
    fitter, other = kit.linear({0: 1, 1: 1, 2: 1}), kit.linear({0: 2, 1: 2, 3: 2})
    other["enabled"][1] = False
    children, stream = np.tile(fitter, (1000, 1)), kit.stream(0)
    for child in children:
        cross(child, other, stream)
    assert (children["innovation"] == fitter["innovation"]).all()
    assert children["weight"].mean(axis=0) == pytest.approx([1.5, 1.5, 1], abs=0.05)
    assert children["enabled"].mean(axis=0) == pytest.approx([1, 0.25, 1], abs=0.05)
