import numpy as np
import pandas as pd
import pytest

from skevo import PORTSRegressor, SGPRegressor
from skevo.tables.evidence import with_evidence
from skevo.tables.frames import Frame
from skevo.tables.preparation import read_rows


@pytest.fixture(params=[PORTSRegressor, SGPRegressor])
def regressor(request):
    return request.param


@pytest.fixture(scope="session")
def table():
    """Makes a frame of uniform columns from the names given."""

    def make(names="a b c", n_rows=300, low=1.0, high=5.0, seed=0):
        values = np.random.default_rng(seed).uniform(low, high, (n_rows, len(names.split())))
        return pd.DataFrame(values, columns=names.split())

    return make


@pytest.fixture(scope="session")
def start():
    """Makes a strategy from rows given as a (n_features, n_rows) array, and parameters."""

    def make(kind, X, y, weight=None, **parameters):
        rows = with_evidence(read_rows(Frame(X.T), y, weight))
        model = PORTSRegressor(**{"max_size": 60} | parameters)
        return kind(rows, model._settings(model._loss(()).for_target(rows.y, rows.weight)), 0)

    return make
