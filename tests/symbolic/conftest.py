import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from skevo import PORTSRegressor, SGPRegressor
from skevo.formulas.formula import ARITY, call, number, variable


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
def formulas():
    """A strategy for any formula of three variables."""
    numbers = st.sampled_from([-2.0, -1.0, 0.0, 0.3, 0.5, 1.0, 2.0, 3.7])
    leaves = st.builds(variable, st.integers(0, 2)) | st.builds(number, numbers)

    def branches(parts):
        operators = [name for name, arity in ARITY.items() if arity and name != "pow"]
        calls = [st.builds(call, st.just(name), *[parts] * ARITY[name]) for name in operators]
        return st.one_of(*calls, st.builds(call, st.just("pow"), parts, numbers))

    return st.recursive(leaves, branches, max_leaves=8)
