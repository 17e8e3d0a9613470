import ctypes
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal

import skevo
from skevo.networks.activations import NAMES
from skevo.search import NEAT, NetworkProblem, evolve
from skevo.storage.document import to_document

X = np.random.default_rng(0).uniform(-1, 1, (9, 3))
FUNCTIONS = {
    "identity": lambda a: a,
    "logistic": lambda a: np.exp(-np.logaddexp(0, -a)),
    "step": lambda a: a / (1 + abs(a)),
    "bump": lambda a: 1 / (1 + a**2),
    "relu": lambda a: a.clip(0),
    "ramp": lambda a: a.clip(0, 1),
}


class Waves(NetworkProblem):
    n_inputs, n_outputs, maximise, output_activation = 3, 2, False, "identity"

    def fitness(self, network):
        return np.mean((network(X) - np.sin(4 * X[:, :2])) ** 2)


@pytest.fixture(scope="module")
def networks():
    rates = {"add_link_probability": 0.3, "prune_probability": 0.3, "activations": NAMES}
    methods = NEAT(**rates), NEAT.published(add_node_probability=0.4, **rates)
    problem = Waves()
    problem.maximise = True  # The published operators need that, and any network will do here.
    settings = {"population_size": 12, "generations": 30, "random_state": 0}
    return [each for m in methods for each in evolve(problem, m, **settings).population]


@pytest.fixture(scope="module")
def network():
    return evolve(Waves(), NEAT(), population_size=40, generations=15, random_state=0).best


def by_the_tables(network, rows):
    values, links = list(rows.T), network.links
    for index, node in network.nodes[network.n_inputs :].iterrows():
        into = links[links.target_node == index]
        terms = (w * values[at] for at, w in zip(into.source_node, into.weight, strict=True))
        values.append(FUNCTIONS[node.activation](sum(terms, np.full(len(rows), node.bias))))
    return np.transpose(values[-network.n_outputs :])


def test_the_tables_show_what_a_call_computes(networks):
    assert len({name for each in networks for name in each.nodes.activation}) == len(NAMES)
    for network in networks:
        assert_allclose(network(X), by_the_tables(network, X), rtol=1e-9, atol=1e-9)
        assert set(network.links.source) >= set(network.nodes.query("kind == 'hidden'").name)
        assert not network.links.source.str.startswith("y").any()


def test_one_row_or_many_in_any_form(network):
    expected, frozen = network(X), np.asfortranarray(X)
    frozen.flags.writeable = False
    for rows in X.tolist(), frozen, pd.DataFrame(X):
        assert_array_equal(network(rows), expected)
    for row in X[4], X[4].tolist(), tuple(X[4]), pd.Series(X[4]):
        assert_array_equal(network(row), expected[4])
        assert network.activate(row) == expected[4].tolist()
    assert_array_equal(network([True, 0, np.float32(1)]), network([1.0, 0.0, 1.0]))
    assert network(X[:0]).shape == (0, 2)


@pytest.mark.parametrize("rows", [1.0, [], [1.0], [1, 2, 3, 4], X.T, X[None]], ids=range(6))
def test_a_wrong_shape_is_refused(network, rows):
    with pytest.raises(ValueError, match=r"shape \(3,\) or \(n_rows, 3\)"):
        network(rows)


def test_the_exports_agree(network):
    assert network.n_hidden
    exec(network.to_python(), module := {})
    assert_allclose(module["predict"](X), network(X), atol=1e-12)
    symbols = sorted(network.to_sympy().free_symbols, key=str)
    assert_allclose(sympy.lambdify(symbols, network.to_sympy())(*X[0]), network(X[0]), atol=1e-12)


@pytest.mark.skipif(not shutil.which("cc"), reason="It needs a C compiler.")
def test_the_c_export_agrees(networks, tmp_path):
    for place, network in enumerate([networks[0], networks[-1]]):
        (tmp_path / "f.c").write_text(network.to_source("c"))
        command = f"cc -Wall -Werror -shared -fPIC f.c -o {place}.so -lm"
        subprocess.run(command.split(), cwd=tmp_path, check=True)
        predict = ctypes.CDLL(tmp_path / f"{place}.so").predict
        predict.argtypes, found = [*[ctypes.c_double] * 3, ctypes.c_void_p], np.empty((len(X), 2))
        for row, outputs in zip(X, found, strict=True):
            predict(*row, outputs.ctypes.data)
        assert_allclose(found, network(X), rtol=1e-9)


def test_a_network_is_saved_and_pickled_whole(networks, tmp_path):
    for network in networks[::5]:
        skevo.save(network, tmp_path / "network.json")
        for again in skevo.load(tmp_path / "network.json"), pickle.loads(pickle.dumps(network)):
            assert again == network and hash(again) == hash(network)
            assert_array_equal(again(X), network(X))
    assert networks[0] != networks[-1]


@pytest.mark.parametrize(
    "stored", ["format_4/Network.json", "format_4/Network.pickle"], indirect=True
)
def test_a_stored_network_opens_and_evolves_on(stored):
    network, rows = stored.model, stored.rows
    assert_allclose(network(rows[["x0", "x1", "x2"]]), rows[["y0", "y1"]], rtol=1e-12)
    later = evolve(Waves(), NEAT(), population=[network] * 30, generations=8, random_state=0)
    assert later.fitness < Waves().fitness(network)


@pytest.mark.parametrize(
    "change",
    [{"n_inputs": 2}, {"n_inputs": 0}, {"n_outputs": 3}, {"version": 99}, {"genome": {}}],
    ids=str,
)
def test_a_file_that_holds_no_network_is_refused(network, change, tmp_path):
    state = {"estimator": "Network"} | network.__getstate__() | change
    (tmp_path / "network.json").write_text(to_document(state))
    with pytest.raises(ValueError, match="Cannot load"):
        skevo.load(tmp_path / "network.json")
