import numpy as np
import pytest

from skevo import NEATRegressor
from skevo.kernels.random import new_stream, restart
from skevo.neat.activations import GAINS, NAMES
from skevo.neat.evolution.genome import GENE, OUTPUT, append, arrange, source_id, target_id
from skevo.neat.evolution.population import new_population
from skevo.neat.learning.samples import as_blocks, as_table
from skevo.tables.rows import TrainingRows

FUNCTIONS = {
    "identity": lambda z: z,
    "asinh": np.arcsinh,
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "step": lambda z: z / (1 + abs(z)),
    "bump": lambda z: 1 / (1 + z**2),
    "relu": lambda z: np.maximum(z, 0),
    "ramp": lambda z: np.clip(z, 0, 1),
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
    def linear(weights, room=0):
        """From the weight of each input's link to the output."""
        links = [(source, OUTPUT, weight, "logistic") for source, weight in weights.items()]
        return Kit.genome(links, 4, room)

    @staticmethod
    def stream(seed):
        restart(stream := new_stream(), seed, 0)
        return stream

    @staticmethod
    def holding(genomes, settings):
        """A population of the given genomes."""
        population = new_population(settings._replace(population_size=len(genomes)))
        for genes, individual, genome in zip(*population.current, genomes, strict=True):
            genes[: len(genome)], individual.n_genes = genome, len(genome)
        return population

    @staticmethod
    def two_layers(activation):
        links = [(0, 10, 0.2), (1, 10, -0.7), (2, 10, 0.4), (3, 20, 0.5), (10, 20, -0.6)]
        last = [(0, OUTPUT, 0.1), (1, OUTPUT, 0.3), (10, OUTPUT, -0.8), (20, OUTPUT, 0.9)]
        genome = Kit.genome([(*link, activation) for link in links + last], 4)
        genome["enabled"][2] = False
        return genome

    @staticmethod
    def error(genome, sample, weights=None):
        X, y, weight = as_table(sample)
        return np.average((Kit.output(genome, X, weights) - y) ** 2, weights=weight)

    @staticmethod
    def rows(y, counts=None):
        """Rows of equal weight with one feature, in the order given."""
        ones, key = np.ones(len(y)), np.arange(len(y), dtype=np.uint64) << np.uint64(40)
        counts = ones if counts is None else counts
        return TrainingRows(ones[None], y, ones, counts.sum(), counts, key)

    @staticmethod
    def sample(n_rows=150, n_features=3):
        rng = np.random.default_rng(0)
        X, weight = rng.normal(size=(n_features, n_rows)), rng.uniform(0.5, 2, n_rows)
        y = np.sin(2 * X[0]) + X[1] * X[-1]
        return as_blocks(np.vstack([X, y]), y, np.arange(n_rows), weight, float(n_rows))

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
