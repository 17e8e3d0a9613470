"""Fixtures for all folders. `line` is an estimator on the shared base that needs no compiling."""

import signal
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from skevo.base.regressor import EvolutionaryRegressor
from skevo.formulas.formula import call, number, total, variable
from skevo.formulas.functions import BUILT_IN
from skevo.storage.state import read_array, read_real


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
    stop_reason = None

    def step(self, threads):
        if self.on_step:
            self.on_step(self)
        self.n_evaluations += 1
        return {"best_loss": 1 / self.n_evaluations}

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

    def _start(self, rows, table, seed, previous):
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
