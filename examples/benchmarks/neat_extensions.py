"""What each extension and each niching rule adds to NEATRegressor, on a folder of CSV files.

Each file has its target last. At most 2,000 rows are used, in three 75/25 splits, and each test R2
is floored at -1. "even" and "odd" are the files at those positions in alphabetical order; "worst"
is the worst split against ridge regression's R2 on it.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skevo import NEATRegressor

CHANGES = [
    {},
    {"niching": "standard"},
    {"niching": "rank"},
    {"niching": "topology"},
    {"niching": "hybrid"},
    {"target_species": 1},
    {"training_steps": 0},
    {"n_candidates": 0},
    {"prune_probability": 0},
    {"activations": ("step",)},
    {"activations": ("logistic",)},
    {"regularization": 0},
    {"validation_fraction": 0},
    {"n_runs": 1},
]


def read_splits(folder):
    for path in sorted(Path(folder).glob("*.csv")):
        frame = pd.read_csv(path)
        table = (frame.sample(2000, random_state=0) if len(frame) > 2000 else frame).to_numpy(float)
        for train, test in ShuffleSplit(3, test_size=0.25, random_state=0).split(table):
            yield table[train], table[test]


def measure(model, splits):
    """The test R2 as a row for each file, and the mean CPU seconds of a fit."""
    scores, seconds = [], 0.0
    for train, test in splits:
        started = time.process_time()
        fitted = clone(model).fit(train[:, :-1], train[:, -1])
        seconds += time.process_time() - started
        scores.append(max(fitted.score(test[:, :-1], test[:, -1]), -1))
    return np.reshape(scores, (-1, 3)), seconds / len(splits)


def main(folder, seed=0):
    splits = list(read_splits(folder))
    default = NEATRegressor(random_state=seed)
    models = {"random forest": RandomForestRegressor(random_state=seed)}
    for change in CHANGES:
        if not change or not change.items() <= default.get_params().items():
            name = ", ".join(f"{key}={value!r}" for key, value in change.items()) or "default"
            models[name] = clone(default).set_params(**change)
    models["published"] = NEATRegressor.published(random_state=seed)
    measure(clone(default).set_params(generations=2), splits[:3])  # compiles, or loads the kernels
    ridge, _ = measure(make_pipeline(StandardScaler(), RidgeCV()), splits)
    print(f"{'':28} mean R2    even     odd   worst  seconds")
    for name, model in models.items():
        scores, seconds = measure(model, splits)
        figures = scores.mean(), scores[::2].mean(), scores[1::2].mean(), (scores - ridge).min()
        print(f"{name:28}", *(f"{x:7.4f}" for x in figures), f"{seconds:8.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
