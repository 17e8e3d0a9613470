import numpy as np
import pytest

from skevo import NEATRegressor
from skevo.base.protocols import TrainingRows
from skevo.neat.activations import GAINS, NAMES
from skevo.neat.genome import GENE, append, arrange, source_id, target_id
from skevo.neat.samples import take_sample
from skevo.neat.scaling import standard_scaling

FUNCTIONS = {
    "identity": lambda z: z,
    "asinh": np.arcsinh,
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "step": lambda z: z / (1 + abs(z)),
    "bump": lambda z: 1 / (1 + z**2),
    "relu": lambda z: np.maximum(z, 0),
}


class Kit:
    """Builders, and plain NumPy twins of the kernels."""

    functions = FUNCTIONS

    @staticmethod
    def settings(n_features=3, published=False, **parameters):
        make = NEATRegressor.published if published else NEATRegressor
        return make(**parameters)._settings(n_features)

    @staticmethod
    def genome(links, n_inputs, room=0):
        """From (source id, target id, weight, activation's name)."""
        genes = np.zeros(len(links) + room, GENE)
        for size, (source, target, weight, name) in enumerate(links):
            append(genes, size, source, target, weight, NAMES.index(name))
        arrange(genes, len(links), n_inputs)
        return genes

    @staticmethod
    def rows(n_rows=150, n_features=3):
        rng = np.random.default_rng(0)
        X, weight = rng.normal(size=(n_features, n_rows)), rng.uniform(0.5, 2, n_rows)
        y = np.sin(2 * X[0]) + X[1] * X[-1]
        return TrainingRows(X, y, weight / weight.mean(), float(n_rows))

    @staticmethod
    def sample(rows):
        return take_sample(rows, np.arange(len(rows.y)), standard_scaling(rows))

    @staticmethod
    def output(genome, inputs, weights=None):
        """The genome's output for inputs of shape (n_rows, n_inputs), by ids rather than slots."""
        values = dict(enumerate(inputs.T))
        sources, targets = source_id(genome["innovation"]), target_id(genome["innovation"])
        weights = (genome["weight"] if weights is None else weights) * genome["enabled"]
        for node in np.unique(targets):
            into = np.flatnonzero(targets == node)
            kind = genome["activation"][into[0]]
            z = sum(float(weights[link]) * values[sources[link]] for link in into)
            values[node] = FUNCTIONS[NAMES[kind]](float(GAINS[kind]) * z)
        return values[targets[-1]]

    @staticmethod
    def check_network(genome, n_inputs):
        """Sorted, without cycles or loose ends, and with the right slots."""
        sources, targets = source_id(genome["innovation"]), target_id(genome["innovation"])
        ids = np.union1d(np.arange(n_inputs), targets)
        assert (np.diff(genome["innovation"]) > 0).all()
        assert (sources < targets).all()
        assert (ids[genome["source"]] == sources).all()
        assert (ids[genome["target"]] == targets).all()


@pytest.fixture(scope="session")
def kit():
    return Kit


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (200, 3))
    X[:, 2] = rng.lognormal(size=200)
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + np.log(X[:, 2]) + rng.normal(0, 0.1, 200)
