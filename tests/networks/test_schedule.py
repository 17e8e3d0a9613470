import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skevo.networks.activations import ACTIVATIONS, IDENTITY
from skevo.networks.schedule import Schedule
from skevo.networks.wiring import Wiring


def random_wiring(rng, n_inputs, n_nodes):
    """Nodes have from no link to many, in any order of sources, and some are never read."""
    nodes = np.arange(n_inputs, n_inputs + n_nodes)
    target = nodes.repeat(rng.integers(0, 16, n_nodes) * (nodes > 0))
    source, weight = rng.integers(0, target), rng.normal(0, 0.4, len(target))
    activation = rng.integers(0, len(ACTIVATIONS), n_nodes)
    return Wiring(activation, rng.normal(size=n_nodes), source, target, weight)


def plain_output(wiring, inputs):
    values = list(inputs)
    for activation, bias in zip(wiring.activation, wiring.bias, strict=True):
        links = np.flatnonzero(wiring.target == len(values))
        terms = [wiring.weight[link] * values[wiring.source[link]] for link in links]
        sums = sum(terms, np.zeros(inputs.shape[1])) + bias
        values.append(eval(ACTIVATIONS[activation].value, vars(np) | {"a": sums}))
    return values[-1]


@given(st.integers(0, 2**32), st.integers(0, 4), st.integers(1, 30), st.sampled_from([0, 1, 300]))
def test_a_schedule_computes_what_numpy_does(seed, n_inputs, n_nodes, n_rows):
    rng = np.random.default_rng(seed)
    wiring, inputs = random_wiring(rng, n_inputs, n_nodes), rng.normal(size=(n_inputs, n_rows))
    output = Schedule.of(wiring, n_inputs).run(inputs)
    np.testing.assert_allclose(output, plain_output(wiring, inputs), rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_a_row_gets_the_same_bits_alone_as_among_others(seed):
    rng = np.random.default_rng(seed)
    schedule, inputs = Schedule.of(random_wiring(rng, 4, 40), 4), rng.normal(size=(4, 300))
    alone = [schedule.run(inputs[:, [row]])[0] for row in range(300)]
    assert schedule.run(inputs).tolist() == alone


def test_a_wide_layer_needs_only_a_few_registers():
    hidden = np.arange(1, 1001)
    source, target = np.r_[0 * hidden, hidden], np.r_[hidden, np.full(1000, 1001)]
    wiring = Wiring(np.full(1001, IDENTITY), np.zeros(1001), source, target, np.ones(2000))
    schedule = Schedule.of(wiring, 1)
    assert schedule.run(np.array([[2.0]])).tolist() == [2000.0]
    assert schedule.n_registers < 10
