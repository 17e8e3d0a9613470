import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.networks.genome import OUTPUT, arrange, count_hidden, target_id
from skevo.networks.mutation import add_node, draw_activation, mutate, mutate_weights, prune

# Run as plain Python, the random streams wrap around in NumPy's integers.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")


def test_a_split_disables_the_link_and_equal_splits_share_a_node(kit):
    def split(seed, key):
        genes = kit.linear({1: 0.5}, room=2)
        assert add_node(genes, 1, kit.settings(published=True), kit.stream(seed), key) == 3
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
    assert prune(genes, 5, 4, kit.stream(0)) == 2
    assert genes["weight"][:2].tolist() == [0, 0.5]


def test_weight_mutation_touches_a_fifth_and_keeps_within_bounds(kit):
    genes = np.tile(kit.linear({0: 7.9}), 3000)
    mutate_weights(genes, len(genes), kit.stream(0))
    assert np.mean(genes["weight"] != np.float32(7.9)) == pytest.approx(0.2, abs=0.03)
    assert np.mean(abs(genes["weight"]) <= 1) == pytest.approx(0.02, abs=0.01)
    assert genes["weight"].max() == 8


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), room=st.integers(0, 30), max_nodes=st.integers(0, 8))
def test_mutations_leave_a_network_that_fits_its_room(kit, seed, room, max_nodes):
    rates = {"add_node_probability": 0.3, "add_link_probability": 0.5, "prune_probability": 0.5}
    options = kit.settings(published=True, max_nodes=max_nodes, **rates)
    genes, size, stream = kit.linear(dict.fromkeys(range(4), 0.5), room), 4, kit.stream(seed)
    for generation in range(40):
        size = mutate(genes, size, options, stream, generation)
        kit.check_network(genes[:size], 4)
        assert count_hidden(genes, size, 4) <= max_nodes


def test_every_allowed_activation_is_drawn_however_many_there_are(kit):
    stream = kit.stream(0)
    assert {draw_activation(1 << 2 | 1 << 11, stream) for _ in range(50)} == {2, 11}
