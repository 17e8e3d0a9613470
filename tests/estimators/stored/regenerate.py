"""Write a saved file of each estimator, and its predictions, beside this script.

These stand for users' files. Once a format is released, keep its files and make them load.
"""

from pathlib import Path

import numpy as np

import skevo
from skevo import NEATRegressor, PORTSRegressor, SGPRegressor
from skevo.datasets import load_abalone

folder = Path(__file__).parent
X, y = load_abalone(return_X_y=True)
X = X[["sex", "diameter", "shucked_weight", "shell_weight"]]
X.loc[::10, "shell_weight"] = np.nan
rows = X.head(30).copy()
small = {"population_size": 6, "generations": 8, "random_state": 0}
for model in NEATRegressor(n_runs=2, **small), PORTSRegressor(**small), SGPRegressor(**small):
    name = type(model.fit(X, y)).__name__
    skevo.save(model, folder / f"{name}.json")
    rows[name] = model.predict(X.head(30))
rows.to_csv(folder / "predictions.csv", index=False)
