import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.kernels.random import new_stream, restart
from skevo.neat.genome import OUTPUT, arrange, count_hidden, cross, distance, target_id
from skevo.neat.mutation import add_node, mutate, mutate_weights, prune


def linear(kit, weights, room=0):
    links = [(source, OUTPUT, weight, "logistic") for source, weight in weights.items()]
    return kit.genome(links, 4, room)


def stream_of(seed):
    stream = new_stream()
    restart(stream, seed, 0)
    return stream


# Run as plain Python, the random streams wrap around in NumPy's integers.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")


def test_distance_counts_unmatched_genes_and_twice_the_mean_weight_difference(kit):
    one, other = linear(kit, {0: 1.0, 1: 0.5, 2: 9.0}), linear(kit, {0: 0.0, 1: 1.0, 3: 9.0})
    assert distance(one, other, np.inf) == distance(other, one, np.inf) == 2 + 2 * 0.75
    assert distance(one, one, np.inf) == 0
    assert distance(one, other, 0.5) > 0.5


def test_crossover_keeps_the_fitter_structure_and_mixes_matching_genes(kit):
    fitter, other = linear(kit, {0: 1, 1: 1, 2: 1}), linear(kit, {0: 2, 1: 2, 3: 2})
    other["enabled"][1] = False
    children, stream = np.tile(fitter, (1000, 1)), stream_of(0)
    for child in children:
        cross(child, other, stream)
    assert (children["innovation"] == fitter["innovation"]).all()
    assert children["weight"].mean(axis=0) == pytest.approx([1.5, 1.5, 1], abs=0.05)
    assert children["enabled"].mean(axis=0) == pytest.approx([1, 0.25, 1], abs=0.05)


def test_a_split_disables_the_link_and_equal_splits_share_a_node(kit):
    def split(seed, key):
        genes = linear(kit, {1: 0.5}, room=2)
        assert add_node(genes, 1, kit.settings(published=True), stream_of(seed), key) == 3
        arrange(genes, 3, 4)
        return genes

    genes = split(seed=0, key=7)
    assert genes["weight"].tolist() == [1, 0.5, 0.5]
    assert genes["enabled"].tolist() == [True, False, True]
    assert (split(seed=1, key=7)["innovation"] == genes["innovation"]).all()
    assert target_id(split(seed=0, key=8)["innovation"][0]) != target_id(genes["innovation"][0])


def test_pruning_takes_the_weakest_link_and_the_node_that_only_fed_it(kit):
    hidden = [(0, 50, 1.0, "step"), (1, 50, 1.0, "step"), (50, OUTPUT, 0.01, "identity")]
    genes = kit.genome([*hidden, (0, OUTPUT, 0.0, "identity"), (2, OUTPUT, 0.5, "identity")], 4)
    assert prune(genes, 5, 4, stream_of(0)) == 2
    assert genes["weight"][:2].tolist() == [0, 0.5]


def test_weight_mutation_touches_a_fifth_and_keeps_within_bounds(kit):
    genes = np.tile(linear(kit, {0: 7.9}), 3000)
    mutate_weights(genes, len(genes), stream_of(0))
    assert np.mean(genes["weight"] != np.float32(7.9)) == pytest.approx(0.2, abs=0.03)
    assert np.mean(abs(genes["weight"]) <= 1) == pytest.approx(0.02, abs=0.01)
    assert genes["weight"].max() == 8


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), room=st.integers(0, 30), max_nodes=st.integers(0, 8))
def test_mutations_leave_a_network_that_fits_its_room(kit, seed, room, max_nodes):
    rates = {"add_node_probability": 0.3, "add_link_probability": 0.5, "prune_probability": 0.5}
    options = kit.settings(published=True, max_nodes=max_nodes, **rates)
    genes, size, stream = linear(kit, dict.fromkeys(range(4), 0.5), room), 4, stream_of(seed)
    for generation in range(40):
        size = mutate(genes, size, options, stream, generation)
        kit.check_network(genes[:size], 4)
        assert count_hidden(genes, size, 4) <= max_nodes
