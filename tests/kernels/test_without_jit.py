import os
import subprocess
import sys

from skevo.search import SGP, RoyalTree, evolve

SCRIPT = """
import warnings
import numpy as np
from skevo import NEATRegressor, PORTSRegressor, SGPRegressor
from skevo.search import PORTS, SGP, RoyalTree, SymbolicRegression, evolve

warnings.simplefilter("error")
rng = np.random.default_rng(0)
X = rng.uniform(-2, 3, (40, 2))
y = 2 * X[:, 0] + np.sin(X[:, 1]) + rng.normal(0, 0.1, 40)
tiny = {"population_size": 12, "generations": 3, "random_state": 0}
for estimator in NEATRegressor, PORTSRegressor, SGPRegressor:
    assert estimator(**tiny).fit(X, y).score(X, y) > 0.8
    estimator.published(**tiny).fit(X, y)
evolve(SymbolicRegression(X, y), PORTS(), cache=True, **tiny)
print(evolve(RoyalTree(3), SGP(), **tiny).history.to_csv())
"""


def test_everything_runs_silently_as_plain_python():
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    outcome = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True, timeout=300
    )
    assert (outcome.returncode, outcome.stderr) == (0, "")
    compiled = evolve(RoyalTree(3), SGP(), population_size=12, generations=3, random_state=0)
    assert outcome.stdout.split() == compiled.history.to_csv().split()
