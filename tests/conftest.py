"""Fixtures for all folders. `line` is an estimator on the shared base that needs no compiling."""

import pickle
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from skevo import NEATRegressor, load
from skevo.base.regressor import EvolutionaryRegressor
from skevo.formulas.formula import call, number, total, variable
from skevo.formulas.functions import BUILT_IN
from skevo.kernels.random import new_stream, restart
from skevo.neat.data.samples import as_blocks, as_table
from skevo.networks.activations import GAINS, NAMES
from skevo.networks.genome import GENE, OUTPUT, append, arrange, source_id, target_id
from skevo.networks.population import new_population
from skevo.storage.state import read_array, read_real
from skevo.tables.rows import TrainingRows


@dataclass
class Line:
    slopes: np.ndarray
    intercept: float

    @property
    def features(self):
        return range(len(self.slopes))

    @property
    def complexity(self):
        return len(self.slopes)

    def predict(self, inputs):
        return self.slopes @ inputs + self.intercept

    @property
    def steps(self):
        terms = [call("mul", slope, variable(at)) for at, slope in enumerate(self.slopes)]
        return [total([*terms, number(self.intercept)])]

    def to_state(self, texts):
        return {"slopes": self.slopes, "intercept": self.intercept}


@dataclass
class LineRun:
    rows: object
    n_evaluations: int
    on_step: object
    stop_reason, finishing_seconds = None, 0.0

    def advance(self, threads, most):
        if self.on_step:
            self.on_step(self)
        self.n_evaluations += 1
        return [{"best_loss": 1 / self.n_evaluations, "n_evaluations": self.n_evaluations}]

    def finish(self, seconds):
        root = np.sqrt(self.rows.weight)
        design = np.vstack([self.rows.X, np.ones_like(root)]) * root
        solution = np.linalg.lstsq(design.T, self.rows.y * root)[0]
        return Line(solution[:-1], float(solution[-1]))

    def records(self):
        return {}

    def checkpoint(self):
        return dict


class LineRegressor(EvolutionaryRegressor):
    """Calls `on_step(run)` at the start of each generation."""

    def __init__(
        self,
        *,
        population_size=2,
        generations=3,
        max_time=None,
        warm_start=False,
        n_jobs=None,
        random_state=None,
        verbose=0,
        on_step=None,
    ):
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.on_step = on_step

    def _start(self, rows, table, seed, previous, n_outputs):
        return LineRun(rows, previous.n_evaluations if previous else 0, self.on_step)

    @staticmethod
    def _model_from_state(state, texts):
        slopes = read_array(state, "slopes", np.float64, (len(texts),))
        return Line(slopes, read_real(state, "intercept"))


@pytest.fixture
def line():
    return LineRegressor()


@pytest.fixture
def clean():
    """A table with a float, an integer, a boolean and a text column, and its target."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.integers(8, 80, 120) / 8,
            "count": rng.integers(0, 9, 120),
            "flag": rng.random(120) < 0.5,
            "kind": rng.choice(["oak", "elm", "ash"], 120, p=[0.5, 0.3, 0.2]),
        }
    )
    y = 2 * X["size"] - X["count"] + X["flag"] + 3 * (X["kind"] == "elm") + rng.normal(0, 0.1, 120)
    return X, y.to_numpy()


@pytest.fixture
def rows_of():
    """Gives the rows that an algorithm would be handed by `fit`."""

    def rows_of(X, y, sample_weight=None):
        runs = []
        LineRegressor(generations=1, on_step=runs.append).fit(X, y, sample_weight)
        return runs[0].rows

    return rows_of


class Stored:
    """An example file of a stored format, the rows that it was asked about, and its answers."""

    def __init__(self, name):
        self.file = file = Path(__file__).parent / "estimators" / "stored" / name
        self.model = load(file) if file.suffix == ".json" else pickle.loads(file.read_bytes())
        answers = "Network.csv" if file.stem == "Network" else "predictions.csv"
        if file.parent.name == "stored" and file.suffix == ".pickle":
            answers = "pickled_predictions.csv"  # Format 1's pickles hold other fits than its JSON.
        self.rows = pd.read_csv(file.with_name(answers))
        if "date" in self.rows:
            self.rows["date"] = pd.to_datetime(self.rows["date"], utc=True)

    @property
    def X(self):
        return self.rows[self.model.feature_names_in_]

    @property
    def predictions(self):
        return self.rows[self.file.stem]


@pytest.fixture
def stored(request):
    """Opens the example that a test names, by `parametrize("stored", ..., indirect=True)`."""
    return Stored(request.param)


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_raises():
    """A job started in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def formulas():
    """A strategy for any formula of three variables."""
    numbers = st.sampled_from([-2.0, -1.0, 0.0, 0.3, 0.5, 1.0, 2.0, 3.7])
    leaves = st.builds(variable, st.integers(0, 2)) | st.builds(number, numbers)

    def branches(parts):
        arities = {function.name: function.arity for function in BUILT_IN} | {"neg": 1}
        calls = [st.builds(call, st.just(name), *[parts] * n) for name, n in arities.items()]
        return st.one_of(*calls, st.builds(call, st.just("pow"), parts, numbers))

    return st.recursive(leaves, branches, max_leaves=8)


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
    """Builders of genomes and samples, and plain NumPy twins of NEAT's kernels."""

    functions = FUNCTIONS

    @staticmethod
    def settings(*arguments, **parameters):
        return Kit.learning(*arguments, **parameters).evolution

    @staticmethod
    def learning(n_features=3, published=False, **parameters):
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
