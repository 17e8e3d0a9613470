"""What the benchmarks share: the real tables' splits, the peers, and the clock."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits


def seconds(call, *arguments, clock=time.process_time):
    """The CPU time of one call, with the peers' libraries held to one thread."""
    with threadpool_limits(1):
        started = clock()
        call(*arguments)
        return clock() - started


def standardised(model):
    """The peers get standardised inputs and targets; skevo gets the raw table."""
    pipeline = make_pipeline(StandardScaler(), model)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def operon(**settings):
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(n_threads=1, random_state=0, **settings)


def tuned_operon(**changes):
    settings = {
        "allowed_symbols": "add,sub,mul,aq,exp,tanh,constant,variable",
        "objectives": ["r2", "length"],
        "optimizer_iterations": 5,
        "tournament_size": 3,
        "max_evaluations": 500_000,
        "model_selection_criterion": "bayesian_information_criterion",
    }
    return operon(**settings | changes)


def read_splits(folder, n_splits=3):
    """Of each CSV file, target last: at most 2,000 rows, in random 75/25 splits."""
    for index, path in enumerate(sorted(Path(folder).glob("*.csv"))):
        frame = pd.read_csv(path)
        table = (frame.sample(2000, random_state=0) if len(frame) > 2000 else frame).to_numpy(float)
        for train, test in ShuffleSplit(n_splits, test_size=0.25, random_state=0).split(table):
            yield path.stem, "odd" if index % 2 else "even", table[train], table[test]


def measure(model, splits):
    """A row per split: the test R2, floored at -1, its lead over ridge, the size and the time."""
    rows = []
    for name, half, train, test in splits:
        fitted, ridge = clone(model), standardised(RidgeCV()).fit(train[:, :-1], train[:, -1])
        spent = seconds(fitted.fit, train[:, :-1], train[:, -1])
        r2, linear = (max(each.score(test[:, :-1], test[:, -1]), -1) for each in (fitted, ridge))
        rows.append((name, half, r2, r2 - linear, getattr(fitted, "complexity_", np.nan), spent))
    return pd.DataFrame(rows, columns=["set", "half", "r2", "lead", "size", "seconds"])


def summarise(scores):
    """The halves, even and odd, are the files at those positions in alphabetical order, from 0."""
    return {
        "mean R2": scores.r2.mean(),
        **scores.groupby("half").r2.mean(),
        "worst against ridge": scores.lead.min(),
        "median complexity": scores["size"].median(),
        "seconds": scores.seconds.mean(),
    }


def warm_up(model):
    """Compile a skevo estimator's kernels, or load them, before any timing."""
    X = np.random.default_rng(0).uniform(1, 2, (300, 3))
    clone(model).set_params(generations=12).fit(X, np.sin(5 * X.prod(axis=1)))
    return model
