import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skevo

SMALL_BUDGETS = {
    "NEATRegressor": {"population_size": 10, "n_runs": 3, "patience": None},
    "PORTSRegressor": {"population_size": 40},
    "SGPRegressor": {"population_size": 40},
}


def small(name):
    return getattr(skevo, name)(generations=8, random_state=0, **SMALL_BUDGETS[name])


@pytest.fixture(params=SMALL_BUDGETS)
def model(request):
    """Each estimator in turn, seeded and on a small budget."""
    return small(request.param)


@pytest.fixture
def models():
    """All three at once, for tests that have to start a process."""
    return [small(name) for name in SMALL_BUDGETS]


@pytest.fixture(params=["default", "published"])
def either(request, model):
    """Each estimator with its extensions, and then as published."""
    if request.param == "default":
        return model
    return model.published(population_size=30, generations=8, random_state=0)


@pytest.fixture
def data():
    """A noisy table with gaps and a text column, and its target."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 3, (150, 3)), columns=["a", "b", "c"])
    X["kind"] = rng.choice(["oak", "elm", "ash"], 150)
    y = 2 * X.a + np.sin(X.b) - X.c**2 / 2 + 4 * (X.kind == "elm") + rng.normal(0, 0.3, 150)
    X.loc[::25, "a"] = np.nan
    return X, y.to_numpy()


@pytest.fixture
def in_new_process(tmp_path):
    """Runs a script in a new interpreter, with `values` as variables, and gives its `result`."""

    def run(script, env=None, **values):
        (tmp_path / "values.pickle").write_bytes(pickle.dumps(values))
        lines = [
            "import pathlib, pickle, sys",
            f"sys.path.insert(1, {str(Path(skevo.__file__).parent.parent)!r})",
            "globals().update(pickle.loads(pathlib.Path('values.pickle').read_bytes()))",
            textwrap.dedent(script),
            "pathlib.Path('result.pickle').write_bytes(pickle.dumps(result))",
        ]
        command = [sys.executable, "-c", "\n".join(lines)]
        subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=300)
        return pickle.loads((tmp_path / "result.pickle").read_bytes())

    return run
